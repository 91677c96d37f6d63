// Live bytes over time, stacked by call site.

const CHART_HEIGHT = 260;

/** @type {(sample: Sample, site: number) => number} */
const shareOf = (sample, site) => sample.site_bytes[sample.sites.indexOf(site)] ?? 0;

/**
 * The sites that get a colour: those that hold the most at some moment.
 * @param {Usage} usage
 * @returns {number[]}
 */
function leadingSites(usage) {
  /** @type {Map<number, number>} */
  const most = new Map();
  for (const { sites, site_bytes } of usage.history)
    site_bytes.forEach((bytes, i) => most.set(sites[i], Math.max(most.get(sites[i]) ?? 0, bytes)));
  /** @type {(site: number) => [site: number, unrest: number]} */
  const withUnrest = (site) => {
    const levels = usage.history.map((sample) => shareOf(sample, site));
    const changes = levels.map((level, i) => Math.abs(level - (levels[i - 1] ?? 0)));
    return [site, d3.sum(changes) / (most.get(site) ?? 1)];
  };
  const largest = [...most].sort((a, b) => b[1] - a[1]).slice(0, 9);
  // The steadiest go at the bottom, where a leak shows as a plain wedge.
  const layers = largest.map(([site]) => withUnrest(site)).sort((a, b) => a[1] - b[1]);
  return layers.map(([site]) => site);
}

/**
 * @param {number[]} leaders
 * @param {number} site
 * @returns {string}
 */
const siteColour = (leaders, site) => d3.schemeTableau10[leaders.indexOf(site)] ?? GREY;

/**
 * @param {Usage} usage
 * @param {number} seconds
 * @returns {number}
 */
function sampleIndexAt(usage, seconds) {
  const find = d3.bisector((/** @type {Sample} */ sample) => sample.seconds).right;
  return Math.max(find(usage.history, seconds) - 1, 0);
}

/**
 * The highest sample within two pixels, so that a thin spike can be hit.
 * @param {Usage} usage
 * @param {any} x
 * @param {number} seconds
 */
function sampleNear(usage, x, seconds) {
  const [first, last] = [-2, 2].map((side) => sampleIndexAt(usage, x.invert(x(seconds) + side)));
  return usage.history.slice(first, last + 1).reduce((a, b) => (b.bytes > a.bytes ? b : a));
}

/**
 * @param {Usage} usage
 * @param {number[]} leaders
 * @param {Sample} sample
 */
function showMoment(usage, leaders, sample) {
  const parent = d3.select("#moment").text("");
  const isPeak = sample.seconds === usage.peak_seconds && sample.bytes === usage.peak_bytes;
  const when = `${isPeak ? "the peak, " : ""}${formatSeconds(sample.seconds)}`;
  parent.append("h3").text(`Live at ${when}: ${formatSize(sample.bytes)}`);
  /** @type {(bytes: number, name: string, colour: string) => {cells: string[], colour: string}} */
  const row = (bytes, name, colour) => ({
    cells: [formatSize(bytes), d3.format(".1%")(bytes / sample.bytes), name],
    colour,
  });
  const rows = sample.site_bytes.map((bytes, i) =>
    row(bytes, usage.sites[sample.sites[i]], siteColour(leaders, sample.sites[i])),
  );
  const rest = sample.bytes - d3.sum(sample.site_bytes);
  if (rest > 0) rows.push(row(rest, "smaller call sites", GREY));
  if (rows.length) addTable(parent, ["Size", "Share", "Allocated at"], rows);
}

/**
 * @param {{svg: any, x: any}} chart
 * @param {any} y
 * @param {Sample[]} samples
 * @param {number[]} leaders
 */
function drawLayers({ svg, x }, y, samples, leaders) {
  const area = d3.area().curve(d3.curveStepAfter);
  area.x((/** @type {unknown} */ _, /** @type {number} */ i) => x(samples[i].seconds));
  area.y0((/** @type {number[]} */ band) => y(band[0]));
  area.y1((/** @type {number[]} */ band) => y(band[1]));
  const totals = samples.map((sample) => [0, sample.bytes]);
  svg.append("path").attr("fill", GREY).attr("d", area(totals));
  for (const layer of d3.stack().keys(leaders).value(shareOf)(samples)) {
    const path = svg.append("path").attr("class", "layer");
    path.attr("fill", siteColour(leaders, layer.key)).attr("d", area(layer));
  }
  // The outline keeps a spike that is thinner than a pixel in sight.
  svg.append("path").attr("class", "total").attr("d", area.lineY1()(totals));
}

/**
 * @param {{svg: any, x: any}} chart
 * @param {any} y
 * @param {Usage} usage
 */
function markPeak({ svg, x }, y, usage) {
  const [at, level] = [x(usage.peak_seconds), y(usage.peak_bytes)];
  const mark = svg.append("g").attr("transform", `translate(${at},${level})`);
  mark.append("circle").attr("class", "peak").attr("r", 4);
  mark
    .append("text")
    .attr("class", "peak")
    .attr("y", -8)
    .attr("text-anchor", at > x.range()[1] - 60 ? "end" : "middle")
    .text(`peak ${formatSize(usage.peak_bytes)}`);
}

/**
 * @param {any} svg
 * @param {number} highest
 * @param {number} width
 */
function addByteAxis(svg, highest, width) {
  const unit = 1024 ** Math.floor(Math.log2(highest) / 10);
  const ticks = d3.ticks(0, highest / unit, 5).map((/** @type {number} */ tick) => tick * unit);
  const y = d3.scaleLinear([0, highest], [CHART_HEIGHT - MARGIN.bottom, MARGIN.top]);
  svg
    .append("g")
    .attr("transform", `translate(${MARGIN.left},0)`)
    .call(d3.axisLeft(y).tickValues(ticks).tickFormat(formatSize).tickSizeInner(-width));
  return y;
}

/**
 * @param {Usage | undefined} usage
 * @param {View} view
 */
function drawMemory(usage, view) {
  const parent = d3.select("#chart").text("");
  if (!usage) {
    d3.select("#moment").text("");
    parent.append("p").attr("class", "hint").text("This process allocated nothing.");
    return;
  }
  const chart = addTimeChart(parent, CHART_HEIGHT, view);
  const { svg, x } = chart;
  const last = sampleIndexAt(usage, view.until);
  const first = sampleIndexAt(usage, view.from - 1e-10);
  const samples = usage.history.slice(first, last + 1);
  const highest = samples.reduce((a, b) => (b.bytes > a.bytes ? b : a));
  samples.push({ ...usage.history[last], seconds: view.until });
  const y = addByteAxis(svg, Math.max(highest.bytes, 1), x.range()[1] - MARGIN.left);
  const leaders = leadingSites(usage);
  drawLayers(chart, y, samples, leaders);
  if (view.from <= usage.peak_seconds && usage.peak_seconds <= view.until)
    markPeak(chart, y, usage);

  const cursor = svg
    .append("line")
    .attr("class", "cursor")
    .attr("y1", y.range()[0])
    .attr("y2", MARGIN.top);
  /** @type {(sample: Sample, seconds: number) => void} */
  const choose = (sample, seconds) => {
    cursor.attr("x1", x(seconds)).attr("x2", x(seconds));
    showMoment(usage, leaders, sample);
  };
  const layer = addZoom(chart, view, (seconds) => choose(sampleNear(usage, x, seconds), seconds));
  addTip(layer, () => {
    const seconds = x.invert(d3.mouse(layer.node())[0]);
    return `${formatSize(sampleNear(usage, x, seconds).bytes)} at ${formatSeconds(seconds)}`;
  });
  choose(highest, highest.seconds);
}
