// The copies in view: their totals, and a table by call site that can be sorted.

/** @param {TransferRow} row */
const formatDirection = (row) => row.direction.replace(/_/g, " ");

/** @param {TransferRow} row */
function formatBandwidth({ bytes_per_second: rate, timed_by }) {
  if (rate === null) return "unknown";
  const figure = d3
    .format(".3s")(rate)
    .replace(/[a-zA-Z]?$/, " $&");
  return `${figure}B/s${timed_by === "call" ? "*" : ""}`;
}

/** @type {Column[]} */
const COLUMNS = [
  { heading: "Copies", text: (row) => formatNumber(row.count), number: (row) => row.count },
  { heading: "Size", text: (row) => formatSize(row.bytes), number: (row) => row.bytes },
  {
    heading: "In calls",
    text: (row) => formatSeconds(row.call_seconds),
    number: (row) => row.call_seconds,
  },
  { heading: "Bandwidth", text: formatBandwidth, number: (row) => row.bytes_per_second },
  { heading: "Direction", text: formatDirection },
  { heading: "Host memory", text: (row) => row.host_memory ?? "" },
  { heading: "Call site", text: (row) => `${row.call} at ${row.where}` },
];

// What held the program up longest comes first.
const order = { column: 2, descending: true };

/** @type {(a: TransferRow, b: TransferRow) => number} */
function compareRows(a, b) {
  const { text, number } = COLUMNS[order.column];
  const sign = order.descending ? -1 : 1;
  if (!number) return sign * text(a).localeCompare(text(b), "en", { numeric: true });
  const [left, right] = [number(a), number(b)];
  if (left === null || right === null) return Number(left === null) - Number(right === null);
  return sign * (left - right);
}

/** @param {CopySpan} span */
const overlapsView = ([first, last]) => last >= view.from && first <= view.until;

/**
 * @param {TransferRow} row
 * @returns {TransferRow}
 */
function partInView(row) {
  const spans = (row.spans ?? []).filter(overlapsView);
  const [count, bytes, call_seconds, timed, transfer_seconds] = [2, 3, 4, 5, 6].map((i) =>
    d3.sum(spans, (/** @type {CopySpan} */ span) => span[i]),
  );
  const bytes_per_second = transfer_seconds ? timed / transfer_seconds : null;
  return { ...row, count, bytes, call_seconds, transfer_seconds, bytes_per_second };
}

/**
 * As in `cuwarden transfers`, the device's times are not mixed with those of calls.
 * @param {TransferRow[]} rows
 * @returns {TransferRow}
 */
function sumOf(rows) {
  /** @type {(part: TransferRow[], figure: (row: TransferRow) => number | null) => number} */
  const sum = d3.sum;
  const known = rows.filter((row) => row.transfer_seconds);
  const timed_by = known.some((row) => row.timed_by === "device") ? "device" : "call";
  const timed = known.filter((row) => row.timed_by === timed_by);
  const seconds = sum(timed, (row) => row.transfer_seconds);
  const bytes = sum(timed, (row) => (row.transfer_seconds ?? 0) * (row.bytes_per_second ?? 0));
  return {
    ...rows[0],
    count: sum(rows, (row) => row.count),
    bytes: sum(rows, (row) => row.bytes),
    call_seconds: sum(rows, (row) => row.call_seconds),
    timed_by,
    bytes_per_second: seconds ? bytes / seconds : null,
  };
}

/**
 * @param {any} parent
 * @param {TransferRow[]} rows
 */
function addTotals(parent, rows) {
  const columns = COLUMNS.slice(0, 5);
  const ways = [...new Set(rows.map((row) => row.direction))].sort().reverse();
  const totals = ways.map((way) => sumOf(rows.filter((row) => row.direction === way)));
  const lines = totals.map((total) => ({ cells: columns.map(({ text }) => text(total)) }));
  const all = columns.slice(0, 3).map(({ text }) => text(sumOf(rows)));
  if (ways.length > 1) lines.push({ cells: [...all, "", "all"] });
  addTable(
    parent.append("div").attr("id", "totals"),
    columns.map(({ heading }) => heading),
    lines,
  );
}

/**
 * @param {any} parent
 * @param {TransferRow[]} rows
 */
function drawSites(parent, rows) {
  const lines = [...rows]
    .sort(compareRows)
    .map((row) => ({ cells: COLUMNS.map(({ text }) => text(row)) }));
  const head = addTable(
    parent.text(""),
    COLUMNS.map(({ heading }) => heading),
    lines,
  ).text("");
  const sorted = head.filter(
    (/** @type {string} */ heading) => heading === COLUMNS[order.column].heading,
  );
  sorted.attr("aria-sort", order.descending ? "descending" : "ascending");
  const buttons = head.append("button").text(String);
  buttons.on("click", (/** @type {string} */ _, /** @type {number} */ column) => {
    order.descending = column === order.column ? !order.descending : !!COLUMNS[column].number;
    order.column = column;
    drawSites(parent, rows);
    parent.selectAll("button").nodes()[column].focus();
  });
}

/**
 * @param {any} parent
 * @param {TransferRow[]} rows
 */
function explainEdges(parent, rows) {
  const cut = rows
    .flatMap((row) => row.spans ?? [])
    .filter((span) => overlapsView(span) && (span[0] < view.from || span[1] > view.until));
  if (!cut.length) return;
  const count = d3.sum(cut, (/** @type {CopySpan} */ span) => span[2]);
  addHint(
    parent,
    `Up to ${formatNumber(count)} of these lie outside the span, since this page has merged ` +
      "neighbours. For exact figures:",
  );
  addCloserLook(parent, [view.from, view.until]);
}

function drawCopies() {
  const parent = d3.select("#copies").text("");
  const hasChoice = data.charts.length > 1 && !!view.charts && !isZoomed();
  const scope = d3.select("#scope").property("hidden", !hasChoice).select("input");
  if (!data.traced) {
    addHint(parent, "Not recorded: call sites and times need a trace. The total is at the top.");
    return;
  }
  const ofAll = !view.charts || (hasChoice && scope.property("checked"));
  const source = view.charts && !ofAll ? view.charts.lanes : data.transfers;
  const rows = isZoomed()
    ? source.by_site.map(partInView).filter((row) => row.count)
    : source.by_site;
  const step = (view.until - view.from) / 1000;
  const who =
    data.filters?.process && ofAll
      ? `process ${data.filters.process}`
      : ofAll
      ? "all processes"
      : nameProcess(view.process);
  const when = isZoomed()
    ? `that ended from ${formatMoment(view.from, step)} to ${formatMoment(view.until, step)}`
    : `of ${isFiltered() ? "this part of the" : "the whole"} run`;
  parent.append("h3").text(`Copies ${when}${data.menu.length > 1 ? `, in ${who}` : ""}`);
  if (!rows.length) {
    addHint(parent, "None in the trace.");
    return;
  }
  addTotals(parent, ofAll ? data.transfers.by_direction : rows);
  if (isZoomed()) explainEdges(parent, rows);
  parent.append("h3").text("By call site");
  drawSites(parent.append("div").attr("id", "sites"), rows);
  const leftOut = source.left_out?.by_site;
  if (leftOut)
    addHint(parent, `This page leaves out ${formatCount(leftOut, "smaller call site")}.`);
  if (rows.some((row) => row.timed_by === "call" && row.transfer_seconds))
    addHint(parent, "* From the time that blocking calls took.");
}
