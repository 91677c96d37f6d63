// Text from the program only ever reaches the page through `.text()`, so it stays text.

/** @type {Data} */
const data = JSON.parse(d3.select("#data").text());

const GREY = "#aab2bd";
const UNITS = ["bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];

/** @param {number} number */
const formatNumber = (number) => number.toLocaleString("en-US");

/** @type {(count: number, noun: string, plural?: string) => string} */
const formatCount = (count, noun, plural = `${noun}s`) =>
  `${formatNumber(count)} ${count === 1 ? noun : plural}`;

/** @param {number} bytes */
function formatSize(bytes) {
  if (bytes < 1024) return formatCount(Math.round(bytes), "byte");
  const unit = Math.floor(Math.log2(bytes) / 10);
  return `${(bytes / 1024 ** unit).toFixed(1)} ${UNITS[unit]}`;
}

/**
 * A length of time. For a point in time, see formatMoment.
 * @param {number} seconds
 */
function formatSeconds(seconds) {
  const [scale, unit] = seconds >= 1 ? [1, "s"] : seconds >= 1e-3 ? [1e3, "ms"] : [1e6, "µs"];
  return `${d3.format(".4~r")(seconds * scale)} ${unit}`;
}

/**
 * How many decimals tell two times apart that differ by `step`.
 * @param {number} step
 */
const decimalsFor = (step) => Math.min(Math.max(Math.ceil(-Math.log10(step)), 3), 9);

/** @type {(seconds: number, step: number) => string} */
const formatMoment = (seconds, step) => `${seconds.toFixed(decimalsFor(step))} s`;

/** @param {Process} process */
function nameProcess({ rank, pid, command = [] }) {
  const words = command.slice(0, 8).map((word) => word.replace(/^.*\//, ""));
  const script = words.slice(1).find((word) => /\.(py|jl|R)$/.test(word));
  const program = [words[0], script].filter(Boolean).join(" ").slice(0, 60);
  return `${rank === null ? "" : `rank ${rank}, `}process ${pid}${program && ` (${program})`}`;
}

/** @param {string} text */
const capitalise = (text) => text[0].toUpperCase() + text.slice(1);

/** @type {(parent: any, text: string) => any} */
const addHint = (parent, text) => parent.append("p").attr("class", "hint").text(text);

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
 * Returns the cells of the headings.
 * @param {any} parent
 * @param {string[]} headings
 * @param {{cells: string[], colour?: string}[]} rows a colour marks the last cell
 */
function addTable(parent, headings, rows) {
  const table = parent.append("div").attr("class", "scroll").append("table");
  const head = table.append("thead").append("tr").selectAll("th").data(headings).join("th");
  const body = table.append("tbody");
  for (const { cells, colour } of rows) {
    const row = body.append("tr");
    cells.forEach((text, i) => {
      const cell = row.append("td").attr("data-heading", headings[i]);
      if (colour && i === cells.length - 1) addKey(cell, colour, text);
      else cell.text(text);
    });
  }
  return head.attr("scope", "col").text(String);
}

const hideTip = () => d3.select("#tip").attr("hidden", "");

/**
 * For a mouse. What it says must also be within reach of a tap and of the keys.
 * @param {any} selection
 * @param {() => string} describe
 */
function addTip(selection, describe) {
  selection.on("pointerleave.tip", hideTip);
  selection.on("pointermove.tip", () => {
    const { clientX, clientY, pointerType } = d3.event;
    if (pointerType === "touch") return;
    const tip = d3.select("#tip").attr("hidden", null).text(describe());
    const { offsetWidth, offsetHeight } = tip.node();
    const { clientWidth, clientHeight } = document.documentElement;
    const fitsBelow = clientY + 16 + offsetHeight <= clientHeight - 8;
    tip.style("left", `${Math.max(Math.min(clientX + 12, clientWidth - offsetWidth - 8), 8)}px`);
    tip.style("top", `${fitsBelow ? clientY + 16 : Math.max(clientY - 12 - offsetHeight, 8)}px`);
  });
}

/**
 * @param {any} selection
 * @param {Record<string, (event: KeyboardEvent) => void>} actions by the key's name
 */
function addKeys(selection, actions) {
  selection.on("keydown", () => {
    /** @type {KeyboardEvent} */
    const event = d3.event;
    if (!actions[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    hideTip();
    actions[event.key](event);
  });
}
