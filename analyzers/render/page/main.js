// The text of the report, and the controls that the charts share.

function drawTiles() {
  const { calls, errors = 0, warnings = 0, leaked_bytes = 0, peak_device_bytes } = data.summary;
  const copied = d3.sum(Object.values(data.summary.transfers).map((way) => way.bytes ?? 0));
  const tiles = [
    ["Errors", formatNumber(errors), errors ? "error" : data.gaps?.length ? "" : "good"],
    ["Warnings", formatNumber(warnings), warnings ? "warning" : ""],
    ["Peak on the device", formatSize(peak_device_bytes), ""],
    ["Leaked", formatSize(leaked_bytes), leaked_bytes ? "error" : ""],
    ["Copied", formatSize(copied), ""],
    ["Calls", formatNumber(calls), ""],
  ];
  for (const [name, value, tone] of tiles)
    d3.select("#tiles")
      .append("div")
      .attr("class", `tile ${tone}`)
      .text(name)
      .append("b")
      .text(value);
}

function drawNotices() {
  /** @type {(text: string, tone?: string) => void} */
  const add = (text, tone = "") =>
    d3.select("#notices").append("div").attr("class", `notice ${tone}`).text(text);
  for (const gap of data.gaps ?? []) add(`Incomplete: ${gap}`, "warning");
  for (const note of data.notes ?? []) add(`Note: ${note}`);
  if (data.process_count > data.processes.length)
    add(
      `Of ${data.process_count} processes, the charts have the ${data.processes.length} with the highest peaks.`,
    );
  if (data.finding_count > data.findings.length)
    add(
      `Of ${formatNumber(data.finding_count)} findings, this page has the first ${data.findings.length}.`,
    );
}

/**
 * A headline that opens to show more.
 * @param {string} section
 * @param {string} tone
 * @param {string} label
 * @param {string} headline
 * @param {boolean} open
 */
function addItem(section, tone, label, headline, open) {
  const item = d3
    .select(section)
    .append("details")
    .attr("class", `item ${tone}`)
    .property("open", open);
  const summary = item.append("summary");
  summary.append("b").text(label);
  summary.append("span").text(headline);
  return item;
}

function drawFindings() {
  if (!data.findings.length) d3.select("#findings").append("p").attr("class", "hint").text("None.");
  data.findings.forEach((finding, i) => {
    const tone = finding.severity === "error" ? "error" : "warning";
    const times = finding.count > 1 ? ` (${formatNumber(finding.count)} times)` : "";
    const item = addItem(
      "#findings",
      tone,
      `${tone}: ${finding.rule}`,
      finding.message + times,
      i < 3,
    );
    addStack(item, finding.stack);
    if (finding.range) item.append("p").text(`In the range: ${finding.range}`);
    for (const detail of finding.details ?? []) {
      item.append("p").text(detail.text);
      addStack(item, detail.stack);
    }
  });
}

function drawAdvice() {
  if (!data.advice.length) d3.select("#advice").append("p").attr("class", "hint").text("None.");
  data.advice.forEach((advice, i) => {
    const share = d3.format(".2~p")(advice.share);
    const saving = advice.saved_memory_bytes
      ? `Save ${formatSize(advice.saved_memory_bytes)} (${share} of the peak)`
      : `Save about ${formatSeconds(Number(advice.saved_seconds.toPrecision(2)))} (${share} of the run)`;
    const item = addItem("#advice", "", saving, `${advice.call}: ${advice.message}`, i < 5);
    addStack(item, advice.stack);
    item.append("p").text(advice.remedy);
    if (advice.assumes) item.append("p").attr("class", "hint").text(advice.assumes);
  });
}

/**
 * @param {string} selector
 * @param {string[]} labels
 * @param {number} least with no more labels than this, the menu is hidden
 * @param {() => void} onChange
 */
function fillMenu(selector, labels, least, onChange) {
  const menu = d3
    .select(selector)
    .text("")
    .attr("hidden", labels.length > least ? null : "");
  for (const label of labels) menu.append("option").text(label);
  menu.on("change", onChange);
}

/** @type {(selector: string) => number} */
const chosen = (selector) => d3.select(selector).property("selectedIndex");

function showUsage() {
  const process = data.processes[chosen("#process")];
  /** @type {Usage | undefined} */
  const usage = process.usage[chosen("#usage")];
  const whole = [
    usage?.history[0].seconds ?? 0,
    usage?.history.slice(-1)[0].seconds ?? process.seconds,
  ];
  /** @type {View} */
  const view = {
    from: 0,
    until: 0,
    zoom(span) {
      [view.from, view.until] = span ?? whole;
      view.until = Math.max(view.until, view.from + 1e-8);
      d3.select("#reset").property("disabled", !span);
      drawMemory(usage, view);
      drawLanes(process, view);
    },
  };
  view.zoom(null);
  d3.select("#reset").on("click", () => view.zoom(null));
  d3.select(window).on("resize", () =>
    view.zoom(d3.select("#reset").property("disabled") ? null : [view.from, view.until]),
  );
  drawFlame(
    "#peak-flame",
    "The peak, by stack",
    usage?.at_peak ?? [],
    usage?.peak_bytes ?? 0,
    d3.interpolateBlues,
  );
  if (process.leaks_judged)
    drawFlame(
      "#leak-flame",
      "Never freed",
      process.leaks,
      process.leaked_bytes,
      d3.interpolateOrRd,
    );
  else
    drawFlame("#leak-flame", "Still live, not judged", process.still_live, 0, d3.interpolateGreys);
  const held = process.held_by_libraries;
  drawFlame("#library-flame", "Held by libraries at the end", held, 0, d3.interpolateGreens);
  d3.select("#library-flame").property("hidden", !held.length);
}

function showProcess() {
  const process = data.processes[chosen("#process")];
  d3.select("#command").text(process.command);
  document.title = `cuwarden: ${process.command}`;
  fillMenu(
    "#usage",
    process.usage.map((usage) => usage.title),
    0,
    showUsage,
  );
  showUsage();
}

drawTiles();
drawNotices();
drawFindings();
drawAdvice();
drawCopies();
d3.select("#credit").append("pre").text(data.licence);
if (data.processes.length) {
  /** @param {Process} process */
  const label = ({ title, peak_device_bytes }) => `${title}, peak ${formatSize(peak_device_bytes)}`;
  fillMenu("#process", data.processes.map(label), 1, showProcess);
  showProcess();
} else {
  d3.select("#memory .controls").text("No trace was recorded, so there are no charts.");
}
