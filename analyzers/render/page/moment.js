// The chosen moment of the memory chart, and what was live then.

/**
 * @param {any} parent
 * @param {Series} series
 * @param {Sample} sample
 */
function addShares(parent, { usage, leaders }, sample) {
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
 * @param {any} parent
 * @param {Stretch} allocated
 * @param {Stretch} reserved
 */
function addReserved(parent, allocated, reserved) {
  const spare = {
    low: Math.max(reserved.low - allocated.high, 0),
    high: reserved.high - allocated.low,
  };
  // With --range, a tensor may be counted and its segment not.
  const rest =
    spare.high >= 0 && !data.filters?.range ? `, of which ${formatLevel(spare)} in no tensor` : "";
  parent
    .append("p")
    .attr("class", "cache")
    .text(`Reserved by the cache: ${formatLevel(reserved)}${rest}.`);
}

/**
 * @param {Series} series
 * @param {number} seconds
 * @param {number} pixel
 */
function showMoment(series, seconds, pixel) {
  const { usage, stretches } = series;
  const stretch = stretches[stretchIndexAt(stretches, seconds)];
  const { from, until, changes, sample } = stretch;
  const parent = d3.select("#moment").text("");
  const isPeak = !changes && sample.bytes === usage.peak_bytes;
  const when = formatMomentIn(stretch, seconds, pixel);
  parent
    .append("h3")
    .text(`Live at ${when}: ${formatLevel(stretch)}${isPeak ? `, the ${namePeak(usage)}` : ""}`);
  const step = Math.min((until - from) / 10, pixel);
  if (changes) {
    addHint(
      parent,
      `This page has merged ${formatCount(changes, "change")} from ${formatMoment(
        from,
        step,
      )} to ` + `${formatMoment(until, step)}. For a closer look:`,
    );
    addCloserLook(parent, [from, until]);
    const kept = `${formatMoment(sample.seconds, step)}, when ${formatSize(
      sample.bytes,
    )} were live`;
    addHint(parent, `The call sites are those at ${kept}.`);
  } else if (until < view.whole[1]) {
    addHint(
      parent,
      `Unchanged for ${formatSeconds(until - from)}, from ${formatMoment(from, step)}.`,
    );
  }
  if (series.reserved.length)
    addReserved(parent, stretch, series.reserved[stretchIndexAt(series.reserved, seconds)]);
  addShares(parent, series, sample);
}

/** The time that the table under the chart is about: the one chosen, else the highest in view. */
function momentShown() {
  if (view.moment !== null || !view.series) return view.moment ?? undefined;
  const highest = highestOf(stretchesIn(view.series.stretches, view.from, view.until));
  return highest ? Math.max(highest.from, view.from) : (view.from + view.until) / 2;
}

/** @param {number} seconds */
function chooseMoment(seconds) {
  seconds = Math.min(Math.max(seconds, view.whole[0]), view.whole[1]);
  bringIntoView(seconds);
  view.moment = seconds;
  drawMemory();
}

/**
 * @param {number} direction 1 or -1
 * @param {boolean} far
 */
function stepMoment(direction, far) {
  const [stretches, now] = [view.series?.stretches ?? [], momentShown() ?? 0];
  const starts = stretches.map((stretch) => stretch.from);
  const next = direction > 0 ? d3.bisectRight(starts, now) : d3.bisectLeft(starts, now) - 1;
  chooseMoment(far ? now + (direction * (view.until - view.from)) / 20 : starts[next] ?? now);
}
