// The choice of a process and of its memory, and the start of the page.

/** @param {Process} process */
function labelProcess(process) {
  const { failure, over_budget, errors, warnings, ending } = process;
  const failed = failure || over_budget || errors;
  const isCutShort = ending === "cut-off" || ending === "terminated" || ending === "running";
  const facts = [
    failure,
    over_budget && "over budget",
    errors && formatCount(errors, "error"),
    warnings && formatCount(warnings, "warning"),
    ending === "running" && "still running",
    ending === "abrupt" && "called _exit",
    ending === "terminated" && "ended by its job",
    `peak ${isCutShort ? "≥ " : ""}${formatSize(process.peak_device_bytes)}`,
    data.traced && !data.charts[process.chart_index ?? -1] && "no charts",
  ];
  const mark = failed ? "✖ " : warnings || ending === "abrupt" ? "⚠ " : "";
  return `${mark}${capitalise(nameProcess(process))}: ${facts.filter(Boolean).join(", ")}`;
}

/**
 * @param {string} selector
 * @param {string[]} labels
 * @param {(index: number) => void} onChange
 */
function fillMenu(selector, labels, onChange) {
  const menu = d3.select(selector).text("").property("hidden", !labels.length);
  for (const label of labels) menu.append("option").text(label);
  menu.on("change", () => onChange(menu.property("selectedIndex")));
}

function drawView() {
  hideTip();
  d3.selectAll(".zoom-out, .reset").property("disabled", !isZoomed());
  d3.selectAll(".earlier").property("disabled", view.from <= view.whole[0]);
  d3.selectAll(".later").property("disabled", view.until >= view.whole[1]);
  if (view.charts) drawMemory();
  drawLanes();
  drawCopies();
}

/** Puts the choices into the menus, and into the browser's history for Back and Reload. */
function keepChoices() {
  const process = data.menu.indexOf(view.process);
  const usage = view.series ? view.charts?.usage.indexOf(view.series.usage) : -1;
  d3.select("#process").property("selectedIndex", process);
  d3.select("#usage").property("selectedIndex", usage);
  history.replaceState({ pid: view.process.pid, process, usage }, "");
}

/** @param {number} index */
function showUsage(index) {
  const usage = view.charts?.usage[index];
  view.series = usage && seriesOf(usage);
  keepChoices();
  drawView();
  drawFlames();
}

/**
 * The device with the highest peak, or other memory if no device had any. Where a cache holds most
 * of that, its tensors say more.
 * @param {Usage[]} usages
 */
function leadingUsage(usages) {
  const devices = usages.filter((usage) => usage.memory === "device");
  const ranked = [...(devices.length ? devices : usages)].sort(
    (a, b) => b.peak_bytes - a.peak_bytes,
  );
  const tensors = usages.findIndex(
    ({ memory, device, reserved }) =>
      memory === "tensors" &&
      device === ranked[0].device &&
      2 * (reserved?.peak_bytes ?? 0) >= ranked[0].peak_bytes,
  );
  return tensors >= 0 ? tensors : usages.indexOf(ranked[0]);
}

function explainNoCharts() {
  const parent = d3.select("#no-charts").text("");
  if (view.charts) return;
  if (!data.traced) {
    addHint(parent, "No trace was recorded, so there are no charts.");
  } else if (view.process.chart_index === undefined && !data.filters?.process) {
    addHint(parent, "The trace has nothing of this process.");
  } else {
    addHint(parent, "This page leaves out the charts of this process. To see them:");
    addCloserLook(parent);
  }
}

/**
 * @param {number} index in the menu
 * @param {number} [usage]
 */
function showProcess(index, usage) {
  const process = (view.process = data.menu[index]);
  /** @type {Charts | undefined} */
  const charts = (view.charts = data.charts[process.chart_index ?? -1]);
  const { from_seconds: from = 0, until_seconds: until = Infinity } = data.filters ?? {};
  view.whole = [from, Math.max(Math.min(until, charts?.seconds ?? 0), from + SHORTEST_VIEW)];
  [view.from, view.until] = view.whole;
  view.moment = null;
  view.chosen = undefined;
  const command = `On ${process.host}: ${(process.command ?? []).join(" ")}`;
  d3.select("#about").text(data.menu.length > 1 ? command : "");
  d3.select(".charted").property("hidden", !charts);
  explainNoCharts();
  const usages = charts?.usage ?? [];
  const labels = usages.map(({ title, peak_bytes }) => `${title}, peak ${formatSize(peak_bytes)}`);
  fillMenu("#usage", labels, showUsage);
  showUsage(usage !== undefined && usages[usage] ? usage : leadingUsage(usages));
}

function drawCharts() {
  fillMenu("#process", data.menu.map(labelProcess), showProcess);
  d3.select("#process").property("hidden", data.menu.length < 2);
  prepareMemory();
  prepareLanes();
  d3.select("#all-frames").on("change", drawFlames);
  d3.select("#scope input").on("change", drawCopies);
  const { pid, process = 0, usage } = history.state ?? {};
  const first = data.menu.findIndex(({ chart_index }) => chart_index !== undefined);
  if (data.menu[process]?.pid === pid) showProcess(process, usage);
  else showProcess(Math.max(first, 0));

  // A phone's height changes as it scrolls; only a new width needs new charts.
  let width = d3.select("main").property("clientWidth");
  d3.select(window).on("resize", () => {
    const old = width;
    width = d3.select("main").property("clientWidth");
    if (width !== old) drawView();
  });
  d3.select(window).on("hashchange pageshow", keepChoices).on("scroll", hideTip);
}

d3.select("#command").text((data.command ?? data.menu[0]?.command ?? []).join(" "));
d3.select("#credit").append("pre").text(data.licence);
drawVerdict();
drawFilters();
drawTiles();
drawNotices();
drawFindings();
drawAdvice();
if (data.menu.length) {
  drawCharts();
} else {
  d3.selectAll("#memory > div, #transfers > div, #scope").remove();
  addHint(d3.selectAll("#memory, #transfers"), "Nothing was recorded.");
}
