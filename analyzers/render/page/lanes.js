// Copies, fills and NVTX ranges on lanes.

const LANE = { height: 38, name: 16, bar: 19 };
const WAYS = [
  "host to device",
  "device to host",
  "device to device",
  "peer to peer",
  "host to host",
  "fill",
];

/** @param {number} way */
const wayColour = (way) => d3.schemeTableau10[way];

/** @returns {Lane[]} */
const allLanes = () => [
  ...(view.charts?.lanes.ranges ?? []),
  ...(view.charts?.lanes.streams ?? []),
];

/** @param {number} lane */
const isRangeLane = (lane) => lane < (view.charts?.lanes.ranges.length ?? 0);

/** @param {Bar} bar */
const isInView = ([start, end]) => end >= view.from && start <= view.until;

/** @param {ChosenBar} chosen */
function describeBar({ lane, bar }) {
  if (!bar) return allLanes()[lane].name;
  const [start, end, count, bytes, way, name] = bar;
  const when = `${formatSeconds(end - start)} from ${formatMoment(start, (end - start) / 10)}`;
  const subject = view.charts?.lanes.names[name];
  const what = isRangeLane(lane) ? subject : `${WAYS[way]} at ${subject}`;
  const size = isRangeLane(lane) ? "" : `${formatSize(bytes)}, `;
  return count > 1
    ? `${formatNumber(count)} merged: ${size}within ${when}\nThe largest: ${what}`
    : `${what}\n${size}${when}`;
}

/**
 * @param {any} group
 * @param {any} x
 * @param {Lane} lane
 * @param {string[] | null} captions the names to write on ranges
 */
function drawLane(group, x, lane, captions) {
  const [left, right] = x.range();
  /** @type {(kind: string, from: number, width: number) => any} */
  const addBox = (kind, from, width) =>
    group
      .append("rect")
      .attr("class", kind)
      .attr("x", from)
      .attr("width", width)
      .attr("y", LANE.name)
      .attr("height", LANE.bar);
  group.append("text").attr("x", left).attr("y", 12).text(lane.name);
  addBox("track", left, right - left);
  for (const bar of lane.bars.filter(isInView)) {
    const [start, end, count, , way, name] = bar;
    const width = Math.max(x(end) - x(start), 1);
    const box = addBox("bar", x(start), width);
    box.attr("fill", captions ? d3.schemePastel2[name % 7] : wayColour(way));
    if (count > 1 && width > COARSE_PIXELS) {
      box.attr("opacity", 0.45);
      addBox("merged", x(start), width);
    }
    if (captions && width > 30) {
      const caption = captions[name] + (count > 1 ? ` and ${count - 1} more` : "");
      const text = group
        .append("text")
        .attr("class", "caption")
        .attr("x", x(start) + 3);
      text.attr("y", LANE.name + 14).text(caption.slice(0, (width - 6) / 7));
    }
  }
}

/**
 * @param {any} x
 * @param {number} across
 * @param {number} down
 * @param {number} reach
 * @returns {ChosenBar}
 */
function barNear(x, across, down, reach) {
  const lanes = allLanes();
  const lane = Math.min(Math.max(Math.floor(down / LANE.height), 0), lanes.length - 1);
  /** @param {Bar} bar */
  const distance = ([start, end]) => Math.max(x(start) - across, across - x(end), 0);
  const near = lanes[lane].bars.filter((bar) => isInView(bar) && distance(bar) <= reach);
  return { lane, bar: near.sort((a, b) => distance(a) - distance(b))[0] };
}

/** Marks the chosen bar and describes it, without drawing the others again. */
function showBar() {
  const { chosen, lanesChart } = view;
  const parent = d3.select("#bar");
  lanesChart?.svg.select(".cursor").remove();
  if (!chosen || !lanesChart) {
    parent.text(
      "Drag to zoom. Click or tap a bar. Keys: ← → for bars, ↑ ↓ for lanes; + − 0 to zoom.",
    );
    return;
  }
  parent.text(describeBar(chosen));
  const { svg, x } = lanesChart;
  const [start, end, count] = chosen.bar ?? [view.from, view.until, 0];
  if (count > 1) addCloserLook(parent, [start, end]);
  const mark = svg.insert("rect", ".overlay").attr("class", "cursor");
  mark.attr("x", x(start) - 2).attr("width", x(end) - x(start) + 5);
  mark.attr("y", chosen.lane * LANE.height + LANE.name - 2).attr("height", LANE.bar + 4);
}

/** @param {ChosenBar} chosen */
function chooseBar(chosen) {
  view.chosen = chosen;
  if (chosen.bar && !isInView(chosen.bar)) bringIntoView(chosen.bar[0]);
  showBar();
}

/** @param {number} direction 1 or -1 */
function stepBar(direction) {
  const { lane = 0, bar } = view.chosen ?? {};
  const { bars } = allLanes()[lane];
  chooseBar({ lane, bar: bar ? bars[bars.indexOf(bar) + direction] ?? bar : bars.find(isInView) });
}

/** @param {number} direction 1 or -1 */
function stepLane(direction) {
  const lanes = allLanes();
  const lane = view.chosen
    ? Math.min(Math.max(view.chosen.lane + direction, 0), lanes.length - 1)
    : 0;
  const bars = lanes[lane].bars.filter(isInView);
  const time = view.chosen?.bar?.[0] ?? view.from;
  chooseBar({ lane, bar: bars.find(([, end]) => end >= time) ?? bars[bars.length - 1] });
}

function drawLanes() {
  const parent = d3.select("#lanes").text("");
  const lanes = allLanes();
  d3.select("#with-lanes").property("hidden", !lanes.length);
  if (!view.charts || !lanes.length) return;
  const { on_device, streams, names } = view.charts.lanes;
  const legend = parent.append("div").attr("class", "hint");
  const used = new Set(streams.flatMap((lane) => lane.bars.map((bar) => bar[4])));
  for (const way of [...used].sort())
    addKey(legend.append("span").attr("class", "key"), wayColour(way), WAYS[way]);
  const meaning = legend.append("span");
  const chart = (view.lanesChart = addTimeChart(
    parent,
    lanes.length * LANE.height + MARGIN.bottom,
  ));
  lanes.forEach((lane, i) => {
    const group = chart.svg.append("g").attr("transform", `translate(0,${i * LANE.height})`);
    drawLane(group, chart.x, lane, isRangeLane(i) ? names : null);
  });
  const sentences = [
    data.menu.length > 1 && `${capitalise(nameProcess(view.process))}.`,
    on_device
      ? "Bars show when each ran on the device."
      : "Bars show the calls. Record with --device-times to see when each ran on the device.",
    !chart.svg.select(".merged").empty() &&
      "A hatched bar stands for several, and the gaps between.",
  ];
  meaning.text(sentences.filter(Boolean).join(" "));
  addPointer(
    chart,
    (...place) => chooseBar(barNear(chart.x, ...place)),
    (...place) => describeBar(barNear(chart.x, ...place)),
  );
  if (view.chosen?.bar && !isInView(view.chosen.bar)) view.chosen = undefined;
  showBar();
}

function prepareLanes() {
  const centre = () => view.chosen?.bar && (view.chosen.bar[0] + view.chosen.bar[1]) / 2;
  addZoomButtons(d3.select("#transfers .zoom"), centre);
  addKeys(d3.select("#lanes"), {
    ...zoomKeys(centre),
    ArrowLeft: () => stepBar(-1),
    ArrowRight: () => stepBar(1),
    ArrowUp: () => stepLane(-1),
    ArrowDown: () => stepLane(1),
  });
}
