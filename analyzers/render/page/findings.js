// Findings and advice: headlines that open to show their stacks.

const PROCESSES_NAMED = 12;

/**
 * The user's own frames stand out, and runs of others' are folded, as in the terminal.
 * @param {any} parent
 * @param {Partial<Stacked>} stacked
 */
function addStack(parent, { stack = [], site }) {
  if (!stack.length) return;
  const box = parent.append("div").attr("class", "stack");
  /** @type {(into: any, index: number) => void} */
  const addFrame = (into, index) => {
    const { label, own, device } = data.frames[index];
    const line = into.append("div").text(label);
    line.classed("own", own).classed("site", index === site);
    if (device) line.append("i").text("in the kernel");
  };
  const folds = stack.some((index) => data.frames[index].own);
  /** @param {number} at */
  const isFolded = (at) => folds && !data.frames[stack[at]].own && !data.frames[stack[at]].device;
  for (let first = 0, end = 0; first < stack.length; first = end) {
    for (end = first + 1; end < stack.length && isFolded(first) && isFolded(end); ) end++;
    const into = end - first > 1 ? box.append("details") : box;
    if (into !== box) into.append("summary").text(`${end - first} library frames`);
    for (const index of stack.slice(first, end)) addFrame(into, index);
  }
}

/**
 * A headline with its place, which opens to show more.
 * @param {any} parent
 * @param {{tone: string, label: string, headline: string, open: boolean}} head
 * @param {number | null} site
 * @param {string[]} remarks
 */
function addItem(parent, { tone, label, headline, open }, site, remarks) {
  const item = parent.append("details").attr("class", `item ${tone}`).property("open", open);
  const summary = item.append("summary");
  summary.append("b").text(label);
  summary.append("span").text(headline);
  const place = summary.append("span").attr("class", "place");
  if (site !== null) place.text("at ").append("code").text(data.frames[site].label);
  const rest = remarks.filter(Boolean).join(", ");
  if (rest) place.append("span").text(site === null ? rest : `, ${rest}`);
  return item;
}

const processByIndex = new Map(data.menu.map((process) => [process.index, process]));

/** @param {number[]} ranks in rising order */
function formatRanks(ranks) {
  /** @type {number[][]} */
  const runs = [];
  ranks.forEach((rank, i) => {
    if (rank === ranks[i - 1] + 1) runs[runs.length - 1][1] = rank;
    else runs.push([rank]);
  });
  const named = runs.slice(0, 8).map((run) => run.join("-"));
  return `${ranks.length > 1 ? "ranks" : "rank"} ${named.join(", ")}${runs[8] ? ", ..." : ""}`;
}

/** @param {Finding} finding */
function describeSpread({ processes, ranks, left_out }) {
  const [count, total] = [processes.length + (left_out?.processes ?? 0), data.summary.processes];
  const first = processByIndex.get(processes[0]);
  if (count === 1 && first) return total > 1 || ranks.length ? `in ${nameProcess(first)}` : "";
  const share = count === total ? `all ${total}` : `${count} of ${total}`;
  return `in ${share} processes${ranks.length ? ` (${formatRanks(ranks)})` : ""}`;
}

/**
 * The message of a merged leak has only the figures of its first process.
 * @param {Finding} finding
 */
function headlineOf({ is_leak, count, message, bytes = 0, blocks = 0, call, reachable }) {
  if (!is_leak || count === 1) return message;
  const what = bytes
    ? `${formatCount(blocks, "block")} (${formatCount(bytes, "byte")})`
    : formatCount(blocks, "object");
  const rest = reachable ? ", and are still reachable" : "";
  return `${what} from ${call} were never ${bytes ? "freed" : "destroyed"}${rest}`;
}

/**
 * The two things that nothing orders, next to each other.
 * @param {any} item
 * @param {Side[]} sides
 */
function addSides(item, sides) {
  /** @type {Record<string, string>} */
  const verbs = { atomic: "atomically updates" };
  // One name for both, as in a graph, would explain nothing; a call such as cudaFree has none.
  /** @param {Side} side */
  const hasStream = (side) => sides[0].stream !== sides[1].stream && side.stream !== "";
  const pair = item.append("div").attr("class", "pair");
  sides.forEach((side, i) => {
    const box = pair.append("div").attr("class", "side");
    box
      .append("h4")
      .text(`The ${i ? "second" : "first"}${hasStream(side) ? `, on ${side.stream}` : ""}`);
    const doer = side.kernel ? `Kernel ${side.kernel}` : side.call;
    box.append("p").text(`${doer} ${verbs[side.action] ?? `${side.action}s`} the memory.`);
    addStack(box, side);
  });
}

/**
 * @param {any} item
 * @param {Finding} finding
 */
function addProcessButtons(item, finding) {
  if (data.menu.length < 2 || !data.traced) return;
  const line = item.append("p").attr("class", "who hint").text("Charts of ");
  for (const index of finding.processes.slice(0, PROCESSES_NAMED)) {
    const process = processByIndex.get(index);
    if (!process) continue;
    const button = line.append("button").text(nameProcess(process));
    button.on("click", () => {
      showProcess(data.menu.indexOf(process));
      d3.select("#process").node().focus();
      d3.select("#memory").node().scrollIntoView();
    });
  }
  if (finding.processes.length > PROCESSES_NAMED) line.append("span").text("and more");
}

/**
 * @param {any} parent
 * @param {Finding} finding
 * @param {boolean} counts false if a baseline or a suppression accepts it
 * @param {boolean} open
 */
function addFinding(parent, finding, counts, open) {
  const { severity, rule, count, thread, sides, status } = finding;
  const headline = headlineOf(finding);
  const head = {
    tone: counts ? severity : "accepted",
    label: `${severity}: ${rule}`,
    headline,
    open,
  };
  const item = addItem(parent, head, finding.site, [
    thread ? `thread (${thread.index.join(", ")}) of block (${thread.block.join(", ")})` : "",
    count > 1 && !finding.is_leak ? `${formatNumber(count)} times` : "",
    describeSpread(finding),
  ]);
  if (headline !== finding.message) item.append("p").text(`The first time: ${finding.message}.`);
  /** @param {Partial<Stacked>} stacked */
  const isOnASide = ({ stack }) =>
    stack?.length && sides?.some((side) => `${side.stack}` === `${stack}`);
  if (!isOnASide(finding)) addStack(item, finding);
  if (sides) addSides(item, sides);
  if (finding.range) item.append("p").text(`In the range: ${finding.range}`);
  for (const detail of finding.details ?? []) {
    item.append("p").text(detail.text);
    if (!isOnASide(detail)) addStack(item, detail);
  }
  const answer = status?.code ? `CUDA returned ${status.name}. ` : "CUDA accepted the call. ";
  const more = addHint(item, `${status ? answer : ""}More: `);
  more.append("code").text(`cuwarden explain ${rule}`);
  addProcessButtons(item, finding);
}

function explainNoFindings() {
  const { processes, baselined, suppressed } = data.summary;
  if (!processes) return "Nothing was checked: no process initialised CUDA.";
  const kind = baselined || suppressed ? "None besides those that are accepted" : "None";
  return data.gaps.length ? `${kind} in what was seen, but the report is incomplete.` : `${kind}.`;
}

function drawFindings() {
  const section = d3.select("#findings");
  if (!data.findings.length) addHint(section, explainNoFindings());
  /** @type {["findings" | "baselined" | "suppressed", string][]} */
  const lists = [
    ["findings", ""],
    ["baselined", "In the baseline"],
    ["suppressed", "Suppressed"],
  ];
  for (const [key, title] of lists) {
    const [list, leftOut] = [data[key], data.left_out?.[key] ?? 0];
    if (!list.length) continue;
    const parent = title ? section.append("div").attr("id", key) : section;
    if (title) parent.append("h3").text(`${title}: ${formatNumber(list.length + leftOut)}`);
    list.forEach((finding, i) => addFinding(parent, finding, !title, !title && i < 3));
    if (leftOut) addHint(parent, `And ${formatNumber(leftOut)} more, which --json lists.`);
  }
}

function drawAdvice() {
  const section = d3.select("#advice");
  if (!data.traced) addHint(section, "Not looked for: advice needs a trace.");
  else if (!data.advice.length)
    addHint(section, "None. Only a run with --hash-payloads shows data that is sent twice.");
  data.advice.forEach((advice, i) => {
    const share = d3.format(".2~p")(advice.share);
    const over = advice.process_count > 1 ? ` over ${advice.process_count} processes` : "";
    const time = formatSeconds(Number(advice.saved_seconds.toPrecision(2)));
    const label = advice.saved_memory_bytes
      ? `Save ${formatSize(advice.saved_memory_bytes)}${over} (${share} of the peak)`
      : `Save about ${time}${over} (${share} of the run)`;
    const headline = `${advice.call}: ${advice.message}`;
    const item = addItem(section, { tone: "", label, headline, open: i < 5 }, advice.site, []);
    if (advice.stack.length > 1) addStack(item, advice);
    item.append("p").text(advice.remedy);
    if (advice.assumes) addHint(item, advice.assumes);
  });
  if (data.left_out?.advice)
    addHint(section, `And ${formatNumber(data.left_out.advice)} more, which --json lists.`);
}
