// Flame graphs of holdings: callers above, and what they called below.

const FLAME_ROW = 24;

/**
 * From the outermost frame to the call. Libraries' native frames and frameworks would bury the
 * user's own lines; a model's lines in a Python package are wanted.
 * @param {Holding} holding
 */
function flamePath({ stack, call, library }) {
  // The line at which a cache took a segment says little, once its tensors are known.
  if (library && view.charts?.usage.some((usage) => usage.reserved)) return [library];
  const frames = stack.map((index) => data.frames[index]).reverse();
  const own = frames.filter((frame) => frame.own || frame.script);
  const shown = own.length && !d3.select("#all-frames").property("checked") ? own : frames;
  return [...shown.map((frame) => frame.label), library ? `${call} [${library}]` : call];
}

/**
 * @param {Holding[]} holdings
 * @param {number} total more than their sum, if the page has only the largest
 */
function flameTree(holdings, total) {
  const own = Math.max(total - d3.sum(holdings, (/** @type {Holding} */ one) => one.bytes), 0);
  /** @type {FlameNode} */
  const root = { name: "all", bytes: own, children: new Map() };
  for (const holding of holdings) {
    let node = root;
    for (const name of flamePath(holding)) {
      const child = node.children.get(name) ?? { name, bytes: 0, children: new Map() };
      node.children.set(name, child);
      node = child;
    }
    node.bytes += holding.bytes;
  }
  const tree = d3.hierarchy(root, (/** @type {FlameNode} */ node) => [...node.children.values()]);
  tree.sum((/** @type {FlameNode} */ node) => node.bytes);
  return d3.partition()(
    tree.sort((/** @type {any} */ a, /** @type {any} */ b) => b.value - a.value),
  );
}

/** @param {any} node */
const describeNode = (node) => `${formatSize(node.value)}: ${node.data.name}`;

/**
 * Fills the width with one node, and marks another. A click or Enter widens a node.
 * @param {Flame} flame
 * @param {any} widest
 * @param {any} chosen
 * @returns {void}
 */
function layFlame(flame, widest, chosen) {
  const { frame, canvas, caption, palette } = flame;
  const x = d3.scaleLinear([widest.x0, widest.x1], [0, 100]).clamp(true);
  const nodes = [...widest.ancestors().slice(1), ...widest.descendants()].filter(
    (node) => x(node.x1) - x(node.x0) > 0.2 || node === widest,
  );
  if (!nodes.includes(chosen)) return layFlame(flame, chosen, chosen);
  canvas.text("").style("height", `${(d3.max(nodes.map((node) => node.depth)) + 1) * FLAME_ROW}px`);
  for (const node of nodes) {
    const box = canvas
      .append("div")
      .text(node.data.name)
      .classed("chosen", node === chosen);
    box.style("left", `${x(node.x0)}%`).style("width", `${x(node.x1) - x(node.x0)}%`);
    box.style("top", `${node.depth * FLAME_ROW}px`);
    box.style(
      "background",
      palette(node.children ? 0.22 + (node.data.name.length % 4) * 0.04 : 0.45),
    );
    box.on("click", () => layFlame(flame, node, node));
    addTip(box, () => describeNode(node));
  }
  caption.text(chosen.parent ? describeNode(chosen) : "Click, tap, or use the arrows and Enter.");
  /** @param {any} node */
  const move = (node) => {
    layFlame(flame, widest, node ?? chosen);
    canvas.select(".chosen").node().scrollIntoView({ block: "nearest" });
  };
  const siblings = chosen.parent?.children ?? [];
  addKeys(frame, {
    ArrowUp: () => move(chosen.parent),
    ArrowDown: () => move(chosen.children?.[0]),
    ArrowLeft: () => move(siblings[siblings.indexOf(chosen) - 1]),
    ArrowRight: () => move(siblings[siblings.indexOf(chosen) + 1]),
    Enter: () => layFlame(flame, chosen, chosen),
  });
}

/**
 * @param {string} selector
 * @param {string} title
 * @param {Holding[]} holdings
 * @param {number} total
 * @param {(shade: number) => string} palette
 */
function drawFlame(selector, title, holdings, total, palette) {
  const parent = d3.select(selector).text("");
  const tree = flameTree(holdings, total);
  const objects = d3.sum(holdings, (/** @type {Holding} */ one) => one.blocks);
  const amount = tree.value
    ? formatSize(tree.value)
    : objects
    ? formatCount(objects, "object")
    : "nothing";
  parent.append("h3").text(`${title}: ${amount}`);
  if (!tree.value) return;
  const frame = parent.append("div").attr("class", "scroll").attr("tabindex", 0);
  frame.attr("role", "application").attr("aria-label", title);
  const canvas = frame.append("div").attr("class", "flame");
  const caption = addHint(parent, "").attr("aria-live", "polite");
  layFlame({ frame, canvas, caption, palette }, tree, tree);
}

function drawFlames() {
  const { charts, series } = view;
  if (!charts) return;
  const usage = series?.usage;
  const peak = `The ${usage ? namePeak(usage) : "peak"}, by ${
    usage?.at_end ? "Python line" : "stack"
  }`;
  drawFlame("#peak-flame", peak, usage?.at_peak ?? [], usage?.peak_bytes ?? 0, d3.interpolateBlues);
  const last = `Tensors live at the end${isFiltered() ? " of this part" : ""}`;
  drawFlame(
    "#end-flame",
    last,
    usage?.at_end ?? [],
    usage?.final_bytes ?? 0,
    d3.interpolatePurples,
  );
  d3.select("#end-flame").property("hidden", !usage?.at_end);
  const part = isFiltered() ? ", of this part" : "";
  /** @param {string} list */
  const cut = (list) => (charts.left_out?.[list] ? ", the largest" : "");
  const { leaks, leaked_bytes, still_live, held_by_libraries: held } = charts;
  if (charts.leaks_judged)
    drawFlame("#leak-flame", `Never freed${part}`, leaks, leaked_bytes, d3.interpolateOrRd);
  else
    drawFlame(
      "#leak-flame",
      `Still live, not judged${part}${cut("still_live")}`,
      still_live,
      0,
      d3.interpolateGreys,
    );
  drawFlame(
    "#library-flame",
    `Held by libraries at the end, on devices and pinned${part}${cut("held_by_libraries")}`,
    held,
    0,
    d3.interpolateGreens,
  );
  d3.select("#library-flame").property("hidden", !held.length);
}
