// Text from the program only ever reaches the page through `.text()`, so it stays text.

/** @type {Data} */
const data = JSON.parse(d3.select("#data").text());

const MARGIN = { left: 210, right: 16, top: 22, bottom: 24 };
const GREY = "#aab2bd";

/** @param {number} number */
const formatNumber = (number) => number.toLocaleString("en-US");

/** @param {number} bytes */
function formatSize(bytes) {
  const units = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  const unit = bytes < 1024 ? 0 : Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** unit).toFixed(unit ? 1 : 0)} ${units[unit]}`;
}

/** @param {number} seconds */
function formatSeconds(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${d3.format(".4~r")(seconds * scale)} ${unit}`;
}

/** @param {string} direction */
const formatDirection = (direction) => direction.replace(/_/g, " ");

/**
 * @param {any} parent
 * @param {number[] | undefined} stack
 */
function addStack(parent, stack) {
  if (stack?.length)
    parent.append("pre").text(`at ${stack.map((i) => data.frames[i]).join("\n   ")}`);
}

/**
 * @param {any} parent
 * @param {string} colour
 * @param {string} text
 */
function addKey(parent, colour, text) {
  parent.append("span").attr("class", "swatch").style("background", colour);
  parent.append("span").text(text);
}

/**
 * @param {any} parent
 * @param {string[]} headings
 * @param {{cells: string[], colour?: string}[]} rows a colour marks the last cell
 */
function addTable(parent, headings, rows) {
  const table = parent.append("div").attr("class", "scroll").append("table");
  const head = table.append("tr");
  for (const heading of headings) head.append("th").text(heading);
  for (const { cells, colour } of rows) {
    const row = table.append("tr");
    cells.forEach((cell, i) => {
      if (colour && i === cells.length - 1) addKey(row.append("td"), colour, cell);
      else row.append("td").text(cell);
    });
  }
}

/**
 * @template T
 * @param {any} selection
 * @param {(datum: T) => string} describe
 */
function addTip(selection, describe) {
  const tip = d3.select("#tip");
  selection.on("mouseleave", () => tip.attr("hidden", ""));
  selection.on("mousemove.tip", (/** @type {T} */ datum) => {
    tip.attr("hidden", null).text(describe(datum));
    const left = Math.min(d3.event.clientX + 12, window.innerWidth - tip.node().offsetWidth - 20);
    tip.style("left", `${left}px`).style("top", `${d3.event.clientY + 16}px`);
  });
}

/**
 * An empty chart over the view's span of time, with its axis.
 * @param {any} parent
 * @param {number} height
 * @param {View} view
 */
function addTimeChart(parent, height, view) {
  const width = Math.max(parent.node().clientWidth, 480);
  const svg = parent.append("svg").attr("width", width).attr("height", height);
  const x = d3.scaleLinear([view.from, view.until], [MARGIN.left, width - MARGIN.right]);
  const ticks = Math.floor(width / 130);
  const tick = x.tickFormat(ticks, "f");
  svg
    .append("g")
    .attr("transform", `translate(0,${height - MARGIN.bottom})`)
    .call(
      d3
        .axisBottom(x)
        .ticks(ticks)
        .tickFormat((/** @type {number} */ at) => `${tick(at)} s`),
    );
  return { svg, x: x.clamp(true) };
}

/**
 * Lets a drag zoom all charts, and reports a plain click.
 * @param {{svg: any, x: any}} chart
 * @param {View} view
 * @param {(seconds: number) => void} [onClick]
 */
function addZoom({ svg, x }, view, onClick) {
  const [left, right] = x.range();
  const brush = d3.brushX().extent([
    [left, 0],
    [right, svg.attr("height") - MARGIN.bottom],
  ]);
  const layer = svg.append("g").attr("class", "zoom").call(brush);
  brush.on("end", () => {
    const span = d3.event.selection;
    if (!d3.event.sourceEvent?.clientX) return;
    if (span && span[1] - span[0] > 3) view.zoom(span.map(x.invert));
    else onClick?.(x.invert(d3.mouse(layer.node())[0]));
  });
  return layer;
}
