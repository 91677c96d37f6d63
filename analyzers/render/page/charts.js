// What the charts over time share: their span, its axis, and zooming by pointer, button and key.

const MARGIN = { left: 72, right: 12, top: 22, bottom: 24 };
const SHORTEST_VIEW = 1e-7;
const COARSE_PIXELS = 4; // what is merged and wider than this would pass for detail

/** @type {View} */
const view = { process: data.menu[0], whole: [0, 1], from: 0, until: 1, moment: null };

const isZoomed = () => view.from > view.whole[0] || view.until < view.whole[1];

/**
 * Shows that much time from there, or as near as the run allows.
 * @param {number} from
 * @param {number} length
 */
function zoomTo(from, length) {
  const [start, end] = view.whole;
  length = Math.max(length, SHORTEST_VIEW);
  const isWhole = length >= (end - start) * 0.999;
  view.from = isWhole ? start : Math.min(Math.max(from, start), end - length);
  view.until = isWhole || from + length >= end ? end : view.from + length;
  if (view.moment !== null && (view.moment < view.from || view.moment > view.until))
    view.moment = null;
  drawView();
}

/** @type {(factor: number, centre?: number) => void} */
function zoomBy(factor, centre = view.moment ?? (view.from + view.until) / 2) {
  const length = (view.until - view.from) * factor;
  zoomTo(centre - length / 2, length);
}

/** @param {number} part of the view's length */
const panBy = (part) => zoomTo(view.from + (view.until - view.from) * part, view.until - view.from);

const resetZoom = () => zoomTo(0, Infinity);

/** @param {number} seconds */
function bringIntoView(seconds) {
  if (seconds < view.from || seconds > view.until) zoomBy(1, seconds);
}

/** @param {() => number | undefined} centre */
function zoomKeys(centre) {
  const zoomIn = () => zoomBy(1 / 3, centre());
  return { "+": zoomIn, "=": zoomIn, "-": () => zoomBy(3, centre()), 0: resetZoom };
}

/**
 * @param {any} parent
 * @param {() => number | undefined} centre
 */
function addZoomButtons(parent, centre) {
  /** @type {[name: string, text: string, action: () => void][]} */
  const buttons = [
    ["zoom-in", "Zoom in", () => zoomBy(1 / 3, centre())],
    ["zoom-out", "Out", () => zoomBy(3, centre())],
    ["earlier", "←", () => panBy(-1 / 2)],
    ["later", "→", () => panBy(1 / 2)],
    ["reset", "Reset", resetZoom],
  ];
  for (const [name, text, action] of buttons) {
    const button = parent.append("button").attr("class", name).text(text).on("click", action);
    button.attr("aria-label", name.replace("-", " "));
  }
}

/**
 * The command for a page of just this span, which has room for what this one has merged.
 * @param {any} parent
 * @param {number[]} [span]
 */
function addCloserLook(parent, span) {
  let times = "";
  if (span) {
    const [from, until] = [span[0], Math.max(span[1], span[0] + SHORTEST_VIEW)];
    const decimals = decimalsFor((until - from) / 100);
    /** @type {(seconds: number, round: (number: number) => number) => string} */
    const word = (seconds, round) =>
      (round(seconds * 10 ** decimals) / 10 ** decimals).toFixed(decimals);
    times = ` --from ${word(from, Math.floor)}s --until ${word(until, Math.ceil)}s`;
  }
  const command = `${data.closer} --process ${view.process.pid}${times} --html closer.html`;
  parent.append("code").attr("class", "command").text(command);
}

/**
 * An empty chart over the view's span of time, with its axis.
 * @param {any} parent
 * @param {number} height
 * @returns {Chart}
 */
function addTimeChart(parent, height) {
  const width = Math.max(parent.node().clientWidth, 200);
  const svg = parent.append("svg").attr("width", width).attr("height", height);
  const x = d3.scaleLinear([view.from, view.until], [MARGIN.left, width - MARGIN.right]);
  const count = Math.floor(width / 130);
  const format = x.tickFormat(count, "f");
  /** @param {number} at */
  const label = (at) => `${format(at)} s`;
  const ticks = x
    .ticks(count)
    .filter((/** @type {number} */ at) => x(at) + label(at).length * 3.3 < width);
  svg
    .append("g")
    .attr("transform", `translate(0,${height - MARGIN.bottom})`)
    .call(d3.axisBottom(x).tickValues(ticks).tickFormat(label));
  const pixel = (view.until - view.from) / (width - MARGIN.left - MARGIN.right);
  return { svg, x: x.clamp(true), pixel };
}

/**
 * Lets a drag zoom all charts, and reports a click or a tap. Unlike D3's brush, this leaves a
 * finger that moves up or down to scroll the page.
 * @param {Chart} chart
 * @param {(across: number, down: number, reach: number) => void} onClick in pixels
 * @param {(across: number, down: number, reach: number) => string} describe
 */
function addPointer({ svg, x }, onClick, describe) {
  const [left, right] = x.range();
  const height = svg.attr("height") - MARGIN.bottom;
  const overlay = svg.append("rect").attr("class", "overlay").attr("height", height);
  overlay.attr("x", left).attr("width", right - left);
  const selection = svg.append("rect").attr("class", "selection").attr("height", height);
  /** @type {() => [across: number, down: number, reach: number]} */
  const place = () => {
    const [across, down] = d3.mouse(svg.node());
    return [x(x.invert(across)), down, d3.event.pointerType === "touch" ? 8 : 2];
  };
  /** @type {number | null} */
  let start = null;
  const cancel = () => {
    start = null;
    selection.attr("width", 0);
  };
  overlay.on("pointerdown", () => {
    if (d3.event.button) return;
    [start] = place();
    overlay.node().setPointerCapture(d3.event.pointerId);
  });
  overlay.on("pointermove", () => {
    const [across] = place();
    if (start !== null)
      selection.attr("x", Math.min(start, across)).attr("width", Math.abs(across - start));
  });
  overlay.on("pointercancel", cancel);
  overlay.on("pointerup", () => {
    if (start === null) return;
    const [across, down, reach] = place();
    const [from, until] = [Math.min(start, across), Math.max(start, across)];
    cancel();
    if (until - from <= reach + 1) onClick(across, down, reach);
    else zoomTo(x.invert(from), x.invert(until) - x.invert(from));
  });
  addTip(overlay, () => describe(...place()));
}
