// Copies, fills and NVTX ranges on lanes, and the table of copies.

const LANE_HEIGHT = 22;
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

/**
 * @param {Bar} bar
 * @param {string[]} names
 * @param {boolean} isRange
 */
function describeBar([start, end, count, bytes, way, name], names, isRange) {
  const when = `${formatSeconds(end - start)} from ${formatSeconds(start)}`;
  const what = isRange ? names[name] : `${WAYS[way]} at ${names[name]}`;
  const size = isRange ? "" : `${formatSize(bytes)}, `;
  return count > 1
    ? `${formatNumber(count)} together: ${size}${when}\nThe largest: ${what}`
    : `${what}\n${size}${when}`;
}

/**
 * @param {any} group
 * @param {any} x
 * @param {Lane} lane
 * @param {string[] | null} captions the names to write on ranges
 */
function drawLane(group, x, lane, captions) {
  const [[from, until], [left, right]] = [x.domain(), x.range()];
  group
    .append("text")
    .attr("x", left - 6)
    .attr("y", 14)
    .attr("text-anchor", "end")
    .text(lane.name);
  const track = group
    .append("rect")
    .attr("class", "track")
    .attr("height", LANE_HEIGHT - 3);
  track.attr("x", left).attr("width", right - left);
  for (const [start, end, count, , way, name] of lane.bars) {
    if (end < from || start > until) continue;
    const width = Math.max(x(end) - x(start), 1);
    const bar = group
      .append("rect")
      .attr("class", "bar")
      .attr("height", LANE_HEIGHT - 3);
    bar.attr("x", x(start)).attr("width", width);
    bar.attr("fill", captions ? d3.schemePastel2[name % 7] : wayColour(way));
    if (captions && width > 30) {
      const caption = captions[name] + (count > 1 ? ` and ${count - 1} more` : "");
      const text = group
        .append("text")
        .attr("class", "caption")
        .attr("x", x(start) + 3);
      text.attr("y", 14).text(caption.slice(0, (width - 6) / 7));
    }
  }
}

/**
 * @param {Process} process
 * @param {View} view
 */
function drawLanes({ lanes: { on_device, streams, ranges, names } }, view) {
  const parent = d3.select("#lanes").text("");
  const lanes = [...ranges, ...streams];
  if (!lanes.length) return;
  const legend = parent.append("div").attr("class", "hint");
  const used = new Set(streams.flatMap((lane) => lane.bars.map((bar) => bar[4])));
  for (const way of [...used].sort())
    addKey(legend.append("span").attr("class", "key"), wayColour(way), WAYS[way]);
  legend
    .append("span")
    .text(
      on_device
        ? "Bars show when each ran on the device."
        : "Bars show the calls. Record with --device-times to see when each ran on the device.",
    );
  const chart = addTimeChart(parent, lanes.length * LANE_HEIGHT + 8 + MARGIN.bottom, view);
  lanes.forEach((lane, i) => {
    const group = chart.svg.append("g").attr("transform", `translate(0,${8 + i * LANE_HEIGHT})`);
    drawLane(group, chart.x, lane, i < ranges.length ? names : null);
  });
  const layer = addZoom(chart, view);
  addTip(layer, () => {
    const [across, down] = d3.mouse(layer.node());
    const index = Math.min(Math.max(Math.floor((down - 8) / LANE_HEIGHT), 0), lanes.length - 1);
    /** @param {Bar} bar */
    const distance = ([start, end]) => Math.max(chart.x(start) - across, across - chart.x(end), 0);
    const near = lanes[index].bars.filter((bar) => distance(bar) <= 2);
    const [bar] = near.sort((a, b) => distance(a) - distance(b));
    return bar ? describeBar(bar, names, index < ranges.length) : lanes[index].name;
  });
}

function drawCopies() {
  const parent = d3.select("#copies");
  const rows = data.transfers.by_site;
  if (!rows.length) {
    parent.append("p").attr("class", "hint").text("No copies were recorded.");
    return;
  }
  /** @param {TransferRow} row */
  const bandwidth = (row) =>
    row.bytes_per_second === null
      ? "unknown"
      : `${d3
          .format(".3s")(row.bytes_per_second)
          .replace(/[a-zA-Z]?$/, " $&")}B/s${row.timed_by === "call" ? "*" : ""}`;
  parent
    .append("h3")
    .text(data.process_count > 1 ? "By call site, in all processes" : "By call site");
  addTable(
    parent,
    ["Copies", "Size", "In calls", "Bandwidth", "Direction", "Host memory", "Call site"],
    rows.map((row) => ({
      cells: [
        formatNumber(row.count),
        formatSize(row.bytes),
        formatSeconds(row.call_seconds),
        bandwidth(row),
        formatDirection(row.direction),
        row.host_memory ?? "",
        `${row.call} at ${row.where}`,
      ],
    })),
  );
  if (rows.some((row) => row.timed_by === "call"))
    parent.append("p").attr("class", "hint").text("* From the time that blocking calls took.");
}
