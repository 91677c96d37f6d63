// Flame graphs of holdings: callers above, and what they called below.

const FLAME_ROW = 20;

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
    for (const frame of [...holding.stack].reverse().concat(-1)) {
      const name = data.frames[frame] ?? holding.call;
      const child = node.children.get(frame) ?? { name, bytes: 0, children: new Map() };
      node.children.set(frame, child);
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

/**
 * Fills the width with one node; a click picks another.
 * @param {any} canvas
 * @param {any} focus
 * @param {(shade: number) => string} palette
 */
function layFlame(canvas, focus, palette) {
  const x = d3.scaleLinear([focus.x0, focus.x1], [0, 100]).clamp(true);
  const nodes = [...focus.ancestors().slice(1), ...focus.descendants()].filter(
    (node) => x(node.x1) - x(node.x0) > 0.2,
  );
  canvas.text("").style("height", `${(d3.max(nodes.map((node) => node.depth)) + 1) * FLAME_ROW}px`);
  for (const node of nodes) {
    const box = canvas.append("div").text(node.data.name);
    box.style("left", `${x(node.x0)}%`).style("width", `${x(node.x1) - x(node.x0)}%`);
    box.style("top", `${node.depth * FLAME_ROW}px`);
    box.style(
      "background",
      palette(node.children ? 0.22 + (node.data.name.length % 4) * 0.04 : 0.45),
    );
    box.on("click", () => layFlame(canvas, node, palette));
    addTip(box, () => `${node.data.name}\n${formatSize(node.value)}`);
  }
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
  parent.append("h3").text(`${title}: ${tree.value ? formatSize(tree.value) : "nothing"}`);
  if (!tree.value) return;
  const canvas = parent.append("div").attr("class", "scroll").append("div").attr("class", "flame");
  layFlame(canvas, tree, palette);
}
