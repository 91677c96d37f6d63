// Live bytes over time, stacked by call site.

const CHART_HEIGHT = 260;

/** @type {(stretch: Stretch, pixel: number) => boolean} */
const isCoarse = ({ from, until, changes }, pixel) =>
  changes > 0 && until - from > COARSE_PIXELS * pixel;

/** @type {(sample: Sample, site: number) => number} */
const shareOf = (sample, site) => sample.site_bytes[sample.sites.indexOf(site)] ?? 0;

/**
 * The sites that get a colour: those that hold the most at some moment.
 * @param {Sample[]} history
 * @returns {number[]}
 */
function leadingSites(history) {
  /** @type {Map<number, number>} */
  const most = new Map();
  for (const { sites, site_bytes } of history)
    site_bytes.forEach((bytes, i) => most.set(sites[i], Math.max(most.get(sites[i]) ?? 0, bytes)));
  /** @type {(site: number) => [site: number, unrest: number]} */
  const withUnrest = (site) => {
    const levels = history.map((sample) => shareOf(sample, site));
    const changes = levels.map((level, i) => Math.abs(level - (levels[i - 1] ?? 0)));
    return [site, d3.sum(changes) / (most.get(site) ?? 1)];
  };
  const largest = [...most].sort((a, b) => b[1] - a[1]).slice(0, 9);
  // The steadiest go at the bottom, where a leak shows as a plain wedge.
  const layers = largest.map(([site]) => withUnrest(site)).sort((a, b) => a[1] - b[1]);
  return layers.map(([site]) => site);
}

/** @type {(usage: Usage) => Series} */
const seriesOf = (usage) => ({
  usage,
  stretches: stretchesOf(usage.history),
  reserved: stretchesOf(usage.reserved?.history ?? []),
  leaders: leadingSites(usage.history),
});

/** @type {(leaders: number[], site: number) => string} */
const siteColour = (leaders, site) => d3.schemeTableau10[leaders.indexOf(site)] ?? GREY;

/**
 * Such as "peak on device 1": with several devices or a filter, it is not the run's peak.
 * @param {Usage} usage
 */
function namePeak({ memory, device }) {
  const devices = view.charts?.usage.filter((other) => other.memory === memory).length ?? 0;
  /** @type {Record<string, string>} */
  const kinds = { device: "", tensors: "tensor ", pinned_tensors: "pinned tensor " };
  const kind = kinds[memory] ?? `${memory} `;
  return `${kind}peak${devices > 1 ? ` on device ${device}` : ""}${
    isFiltered() ? " of this part" : ""
  }`;
}

/**
 * An area of steps, from a pair of byte counts for each stretch.
 * @param {any} x
 * @param {any} y
 * @param {Stretch[]} stretches
 */
function stepsOver(x, y, stretches) {
  const steps = [...stretches, { ...stretches[stretches.length - 1], from: view.until }];
  const area = d3.area().curve(d3.curveStepAfter);
  area.x((/** @type {unknown} */ _, /** @type {number} */ i) => x(steps[i].from));
  area.y0((/** @type {number[]} */ band) => y(band[0]));
  area.y1((/** @type {number[]} */ band) => y(band[1]));
  return { steps, area };
}

/**
 * What a framework's cache holds, behind the tensors that it hands out.
 * @param {Chart} chart
 * @param {any} y
 * @param {Stretch[]} stretches
 */
function drawReserved({ svg, x }, y, stretches) {
  const { steps, area } = stepsOver(x, y, stretches);
  const bounds = steps.map(({ low, high }) => [low, high]);
  svg
    .append("path")
    .attr("class", "spare")
    .attr("d", area(steps.map(({ low }) => [0, low])));
  if (steps.some(({ low, high }) => low < high))
    svg.append("path").attr("class", "merged").attr("d", area(bounds));
  svg.append("path").attr("class", "reserved").attr("d", area.lineY1()(bounds));
  const most = formatSize(Math.max(...steps.map((step) => step.high)));
  d3.select("#legend").text(
    `Allocated to tensors, under the line of what the cache reserved: up to ${most}.`,
  );
}

/**
 * Solid is what was certainly live, and hatched what may have been.
 * @param {Chart} chart
 * @param {any} y
 * @param {Stretch[]} stretches
 * @param {number[]} leaders
 */
function drawLayers({ svg, x, pixel }, y, stretches, leaders) {
  const { steps, area } = stepsOver(x, y, stretches);
  svg
    .append("path")
    .attr("class", "live")
    .attr("fill", GREY)
    .attr("d", area(steps.map(({ low }) => [0, low])));
  /** @type {(stretch: Stretch, site: number) => number} */
  const share = ({ sample }, site) => shareOf(sample, site);
  for (const layer of d3.stack().keys(leaders).value(share)(steps)) {
    const bands = steps.map(({ low }, i) => [0, 1].map((side) => Math.min(layer[i][side], low)));
    const path = svg.append("path").attr("class", "layer");
    path.attr("fill", siteColour(leaders, layer.key)).attr("d", area(bands));
  }
  const borrowed = steps.map((step) => [0, isCoarse(step, pixel) ? step.low : 0]);
  svg.append("path").attr("class", "pale").attr("d", area(borrowed));
  const doubts = steps.map(({ low, high }) => [low, high]);
  if (steps.some(({ low, high }) => low < high))
    svg.append("path").attr("class", "merged").attr("d", area(doubts));
  // The outline keeps a spike that is thinner than a pixel in sight.
  svg.append("path").attr("class", "total").attr("d", area.lineY1()(doubts));
}

/**
 * @param {Chart} chart
 * @param {any} y
 * @param {Usage} usage
 */
function markPeak({ svg, x }, y, usage) {
  const [at, level] = [x(usage.peak_seconds), y(usage.peak_bytes)];
  svg.append("circle").attr("class", "peak").attr("r", 4).attr("cx", at).attr("cy", level);
  const label = svg.append("text").attr("class", "peak").attr("text-anchor", "middle");
  label.text(`${namePeak(usage)} ${formatSize(usage.peak_bytes)}`);
  const half = label.node().getComputedTextLength() / 2;
  label.attr("x", Math.min(Math.max(at, half), svg.attr("width") - half)).attr("y", MARGIN.top - 8);
}

/**
 * @param {any} svg
 * @param {number} highest
 * @param {number} width
 */
function addByteAxis(svg, highest, width) {
  const power = Math.max(Math.floor(Math.log2(highest / 5) / 10), 0);
  const ticks = d3.ticks(0, highest / 1024 ** power, 5).filter(Number.isInteger);
  const values = ticks.map((/** @type {number} */ tick) => tick * 1024 ** power);
  /** @param {number} bytes */
  const label = (bytes) => `${formatNumber(bytes / 1024 ** power)} ${UNITS[power]}`;
  const y = d3.scaleLinear([0, highest], [CHART_HEIGHT - MARGIN.bottom, MARGIN.top]);
  svg
    .append("g")
    .attr("transform", `translate(${MARGIN.left},0)`)
    .call(d3.axisLeft(y).tickValues(values).tickFormat(label).tickSizeInner(-width));
  return y;
}

/**
 * @param {Stretch[]} visible
 * @param {number} pixel
 */
function explainMerging(visible, pixel) {
  const merged = visible.filter((stretch) => stretch.changes);
  const parent = d3.select("#merged").text("");
  if (!merged.length) return;
  const coarse = merged.some((stretch) => isCoarse(stretch, pixel));
  parent.text(
    "Some changes are merged: hatching spans their lowest and highest levels." +
      (coarse ? " Pale colours are those of a neighbouring moment." : "") +
      (isZoomed() ? " For a closer look at this span:" : ""),
  );
  if (isZoomed()) addCloserLook(parent, [view.from, view.until]);
}

function drawMemory() {
  const parent = d3.select("#chart").text("");
  const { series } = view;
  d3.select("#legend").text("");
  if (!series) {
    d3.selectAll("#moment, #merged").text("");
    addHint(
      parent,
      `This process allocated nothing${isFiltered() ? " that the filters take" : ""}.`,
    );
    return;
  }
  const { usage, stretches, leaders } = series;
  const chart = addTimeChart(parent, CHART_HEIGHT);
  const { svg, x, pixel } = chart;
  const visible = stretchesIn(stretches, view.from, view.until);
  const highest = Math.max(...visible.map((stretch) => stretch.high), 1);
  const reserved = stretchesIn(series.reserved, view.from, view.until);
  const top = Math.max(highest, ...reserved.map((stretch) => stretch.high));
  const y = addByteAxis(svg, top, x.range()[1] - MARGIN.left);
  if (reserved.length) drawReserved(chart, y, reserved);
  drawLayers(chart, y, visible, leaders);
  if (
    view.from <= usage.peak_seconds &&
    usage.peak_seconds <= view.until &&
    usage.peak_bytes <= highest
  )
    markPeak(chart, y, usage);
  explainMerging([...visible, ...reserved], pixel);

  const moment = momentShown() ?? view.from;
  const cursor = svg.append("line").attr("class", "cursor");
  cursor.attr("x1", x(moment)).attr("x2", x(moment)).attr("y1", y(0)).attr("y2", MARGIN.top);
  showMoment(series, moment, pixel);
  /** @type {(across: number, reach: number) => number} */
  const aim = (across, reach) => aimAt(visible, x.invert(across), pixel, reach);
  addPointer(
    chart,
    (across, _, reach) =>
      chooseMoment(Math.min(Math.max(aim(across, reach), view.from), view.until)),
    (across, _, reach) => {
      const seconds = aim(across, reach);
      const stretch = stretches[stretchIndexAt(stretches, seconds)];
      return `${formatLevel(stretch)} at ${formatMomentIn(stretch, seconds, pixel)}`;
    },
  );
}

function prepareMemory() {
  addZoomButtons(d3.select("#memory .zoom"), momentShown);
  addKeys(d3.select("#chart"), {
    ...zoomKeys(momentShown),
    ArrowLeft: (event) => stepMoment(-1, event.shiftKey),
    ArrowRight: (event) => stepMoment(1, event.shiftKey),
    Home: () => chooseMoment(view.from),
    End: () => chooseMoment(view.until),
  });
}
