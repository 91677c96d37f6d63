// How the run fared, and what was not looked at. Nothing here may look better than the run was.

/** @returns {[title: string, tone: string]} */
function judgeRun() {
  const { outcome, endings, budgets } = data.verdict;
  const { errors, warnings, baselined, suppressed, processes } = data.summary;
  if (outcome === "failed") return ["Failed", "error"];
  if (endings.length) return ["The program failed", "error"];
  if (outcome === "unproven") return [processes ? "Incomplete" : "Nothing was checked", "error"];
  if (data.verdict.failed_budget && !budgets.length)
    return ["Failed its budget when it ran", "error"];
  if (!processes) return ["Passed, but nothing was checked", "warning"];
  if (errors) return ["Passed, but with errors that the policy allows", "warning"];
  if (budgets.some((budget) => budget.exceeded)) return ["Passed, but over budget", "warning"];
  if (data.gaps.length) return ["Passed, but incomplete", "warning"];
  if (warnings) return [data.verdict.judge ? "Passed, with warnings" : "Warnings", "warning"];
  if (baselined || suppressed)
    return [data.verdict.judge ? "Passed, with accepted findings" : "Accepted findings", "warning"];
  // Without the policy that the run had, its verdict is not known.
  return data.verdict.judge ? ["Passed", "good"] : ["No findings", "accepted"];
}

/**
 * A list whose tail is folded.
 * @param {any} parent
 * @param {string[]} sentences
 * @param {number} leftOut how many more there are, which the page lacks
 * @param {number} shown
 */
function addSentences(parent, sentences, leftOut = 0, shown = 5) {
  /** @type {(into: any, part: string[]) => void} */
  const list = (into, part) => into.append("ul").selectAll("li").data(part).join("li").text(String);
  if (sentences.length) list(parent, sentences.slice(0, shown));
  const rest = sentences.slice(shown);
  if (!rest.length) return;
  const fold = parent.append("details");
  fold.append("summary").text(`and ${formatNumber(rest.length + leftOut)} more`);
  list(fold, leftOut ? [...rest, "--json has the others."] : rest);
}

function explainStatus() {
  const { judge, status, endings, budgets } = data.verdict;
  const forgotten = "Budgets and a baseline that were given to cuwarden run do not count here.";
  if (!judge) return `Judged by the default policy. ${forgotten}`;
  const exit = `cuwarden ${judge} exited with status ${status}.`;
  if (judge === "run") return exit;
  if (endings.length) return `${exit} It does not pass on the program's own.`;
  return budgets.length || data.summary.baselined ? exit : `${exit} ${forgotten}`;
}

function drawVerdict() {
  const { endings, budgets, warnings_fail, left_out } = data.verdict;
  const { errors, warnings, baselined, suppressed } = data.summary;
  const [title, tone] = judgeRun();
  const parent = d3.select("#verdict").attr("class", tone);
  parent.append("b").text(title);
  /** @type {[count: number, text: string][]} */
  const counts = [
    [errors, formatCount(errors, "error")],
    [warnings, formatCount(warnings, "warning") + (warnings_fail ? " (--fail-on warning)" : "")],
    [baselined, `${formatCount(baselined, "finding")} in the baseline`],
    [suppressed, `${formatCount(suppressed, "finding")} suppressed`],
  ];
  const found = counts.filter(([count]) => count).map(([, text]) => text);
  const spent = [...budgets].sort((a, b) => Number(b.exceeded) - Number(a.exceeded));
  addSentences(parent, endings, left_out?.endings);
  addSentences(parent, [
    ...(found.length ? [`${found.join(", ")}.`] : []),
    ...spent.map((budget) => `${budget.text}.`),
  ]);
  const gaps = data.gaps.map((gap) => `Incomplete: ${gap}`);
  addSentences(parent, gaps, data.left_out?.gaps);
  addHint(parent, explainStatus());
  document.title = `${title}: ${(data.command ?? []).join(" ")} (cuwarden)`;
}

function drawFilters() {
  const { process, device, from_seconds, until_seconds, range } = data.filters ?? {};
  const parts = [
    process !== undefined && `process ${process}`,
    device !== undefined && `device ${device}`,
    range !== undefined && `calls in the range "${range}"`,
    from_seconds !== undefined && `from ${from_seconds} s`,
    until_seconds !== undefined && `until ${until_seconds} s`,
  ].filter(Boolean);
  const text =
    `Memory, transfers and advice show only a part of the run: ${parts.join(", ")}. ` +
    "The verdict, the totals and the findings are those of the whole run.";
  if (parts.length) d3.select("#filters").attr("hidden", null).text(text);
}

const isFiltered = () => Object.keys(data.filters ?? {}).length > 0;

/**
 * The totals of an incomplete report are those of the part that was seen.
 * @param {string} total
 */
const atLeast = (total) => (data.gaps.length ? `≥ ${total}` : total);

/** @returns {Tile} */
function peakTile() {
  const { peak_device_bytes, peak_tensor_bytes, processes } = data.summary;
  const highest = data.menu.find((process) => process.peak_device_bytes === peak_device_bytes);
  const usage = isFiltered() ? undefined : data.charts[highest?.chart_index ?? -1]?.usage;
  const devices = usage?.filter(({ memory }) => memory === "device").length;
  const remarks = [
    peak_tensor_bytes && `up to ${formatSize(peak_tensor_bytes)} in tensors`,
    processes > 1 && "the highest of any one process",
    devices === undefined ? "all devices together" : devices > 1 && `${devices} devices together`,
  ];
  return [
    "Device peak",
    atLeast(formatSize(peak_device_bytes)),
    "",
    remarks.filter(Boolean).join("; "),
  ];
}

/** @returns {Tile} */
function leakTile() {
  const { leaked_bytes, leaked_blocks, processes } = data.summary;
  const unjudged = data.leaks_unjudged;
  if (unjudged === processes && !leaked_blocks) return ["Leaked", "Not judged", "warning"];
  const muted = data.suppressed.some((finding) => finding.is_leak);
  const grew = data.findings.filter((finding) => finding.rule === "growth").length;
  const remarks = [
    leaked_blocks && `in ${formatCount(leaked_blocks, "block")}`,
    unjudged && `not judged in ${unjudged} of ${formatCount(processes, "process", "processes")}`,
    muted && "besides suppressed leaks",
    grew && `memory kept growing at ${formatCount(grew, "place")}`,
  ];
  const isError = data.findings.some(({ is_leak, severity }) => is_leak && severity === "error");
  const tone = isError ? "error" : leaked_blocks || unjudged || muted || grew ? "warning" : "";
  const size = (unjudged ? "≥ " : "") + formatSize(leaked_bytes);
  return ["Leaked", size, tone, remarks.filter(Boolean).join("; ")];
}

/** @returns {Tile[]} */
function launchTile() {
  const { kernels = 0, kernels_checked: checked = 0, kernels_unchecked = 0 } = data.summary;
  const all = checked + kernels_unchecked;
  const launches = formatCount(all || kernels, "launch", "launches");
  if (!all) return kernels ? [["Inside kernels", "Unchecked", "", launches]] : [];
  // Rounded down, so that only all of them read 100%.
  const share = `${Math.floor((100 * checked) / all)}%`;
  const tone = checked < all ? "warning" : "";
  return [["Inside kernels", share, tone, `${formatNumber(checked)} of ${launches} checked`]];
}

function drawTiles() {
  const { calls, errors, warnings, processes, transfers } = data.summary;
  if (!processes) return;
  const copied = d3.sum(Object.values(transfers).map((way) => way.bytes));
  /** @type {Tile[]} */
  const tiles = [
    ["Errors", formatNumber(errors), errors ? "error" : judgeRun()[1] === "good" ? "good" : ""],
    ["Warnings", formatNumber(warnings), warnings ? "warning" : ""],
    peakTile(),
    leakTile(),
    ["Copied", atLeast(formatSize(copied)), ""],
    ["Calls", atLeast(formatNumber(calls)), "", processes > 1 ? `in ${processes} processes` : ""],
    ...launchTile(),
  ];
  if (data.verdict.budgets.some(({ name, exceeded }) => exceeded && /^peak.device$/.test(name)))
    tiles[2][2] = "error";
  for (const [name, value, tone, remark] of tiles) {
    const tile = d3.select("#tiles").append("div").attr("class", `tile ${tone}`).text(name);
    tile.append("b").text(value);
    if (remark) tile.append("small").text(remark);
  }
}

function drawNotices() {
  /** @param {string} note */
  const rank = (note) =>
    /stand-in|its budget/.test(note) ? 0 : note.includes("offsets only") ? 2 : 1;
  const notes = [...data.notes].sort((a, b) => rank(a) - rank(b));
  const { charts = 0, menu = 0 } = data.left_out ?? {};
  if (charts)
    notes.unshift(
      `To stay small, this page has charts of ${data.charts.length} of ` +
        `${formatNumber(data.charts.length + charts)} processes: those that fared worst, then ` +
        `those with the highest peaks.${menu ? ` Its menu lacks ${formatNumber(menu)}.` : ""}`,
    );
  if (notes.length)
    addSentences(d3.select("#notices").attr("class", "notice"), notes, data.left_out?.notes, 2);
}
