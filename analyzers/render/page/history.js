// What a history says of each time. A sample is exact until the next change; where changes were
// merged, only their bounds are known.

/**
 * Cuts the history into stretches that leave no time out.
 * @param {Sample[]} history
 * @returns {Stretch[]}
 */
function stretchesOf(history) {
  return history.flatMap((sample, i) => {
    const { seconds, bytes, merged } = sample;
    /** @type {Sample | undefined} */
    const next = history[i + 1];
    const until = next?.merged?.from_seconds ?? next?.seconds ?? Infinity;
    const exact = { from: seconds, until, low: bytes, high: bytes, changes: 0, sample };
    if (!merged) return [exact];
    const { from_seconds: from, low_bytes: low, high_bytes: high, count: changes } = merged;
    /** @param {Sample} one */
    const distance = (one) => Math.abs(one.bytes - (low + high) / 2);
    const likest = i && distance(history[i - 1]) < distance(sample) ? history[i - 1] : sample;
    return [{ from, until: seconds, low, high, changes, sample: likest }, exact];
  });
}

/**
 * @param {Stretch[]} stretches
 * @param {number} seconds
 * @returns {number}
 */
function stretchIndexAt(stretches, seconds) {
  const find = d3.bisector((/** @type {Stretch} */ stretch) => stretch.from).right;
  return Math.max(find(stretches, seconds) - 1, 0);
}

/** @type {(stretches: Stretch[], from: number, until: number) => Stretch[]} */
const stretchesIn = (stretches, from, until) =>
  stretches.slice(stretchIndexAt(stretches, from), stretchIndexAt(stretches, until) + 1);

/**
 * The first of the highest among those that are exact.
 * @param {Stretch[]} stretches
 * @returns {Stretch | undefined}
 */
function highestOf(stretches) {
  const exact = stretches.filter((stretch) => !stretch.changes);
  return exact.length ? exact.reduce((a, b) => (b.high > a.high ? b : a)) : undefined;
}

/**
 * The time that a pointer means: its own, as it will be shown, unless a spike that is too thin to
 * hit is within reach.
 * @param {Stretch[]} stretches
 * @param {number} seconds
 * @param {number} pixel in seconds
 * @param {number} reach in pixels
 */
function aimAt(stretches, seconds, pixel, reach) {
  const near = stretchesIn(stretches, seconds - reach * pixel, seconds + reach * pixel);
  const spike = highestOf(near.filter(({ from, until }) => until - from < reach * pixel));
  if (spike && spike.high > Math.max(near[0].high, near[near.length - 1].high)) return spike.from;
  return Number(seconds.toFixed(decimalsFor(pixel)));
}

/** @param {{low: number, high: number}} bounds */
function formatLevel({ low, high }) {
  const [least, most] = [formatSize(low), formatSize(high)];
  return least === most ? least : `between ${least} and ${most}`;
}

/**
 * With enough decimals that the time as shown lies in the stretch.
 * @param {Stretch} stretch
 * @param {number} seconds
 * @param {number} pixel
 */
function formatMomentIn({ from, until }, seconds, pixel) {
  let decimals = decimalsFor(pixel);
  /** @param {number} shown */
  const fits = (shown) => from <= shown && shown < until;
  for (; decimals < 9; decimals++) {
    const nearest = Number(seconds.toFixed(decimals));
    const shown = [nearest, nearest + 10 ** -decimals].find(fits);
    if (shown !== undefined) return `${shown.toFixed(decimals)} s`;
  }
  return `${seconds.toFixed(decimals)} s`;
}
