// How busy a thread was over time, as the bars of its track.

/** @import { Profile } from './data.js' */
/** @import { Span } from './state.js' */

/** @typedef {{running: Float64Array, waiting: Float64Array, marked: Float64Array}} Activity Weights by bar. */

/** @param {Float64Array} bars @param {number} from In bars. @param {number} to @param {number} weight */
function spread(bars, from, to, weight) {
  if (to === from && from >= 0 && from < bars.length) bars[Math.floor(from)] += weight;
  for (let bar = Math.max(0, Math.floor(from)); bar < Math.min(to, bars.length) && to > from; bar++) {
    bars[bar] += (weight * (Math.min(to, bar + 1) - Math.max(from, bar))) / (to - from);
  }
}

/**
 * A clock's sample stands for the time before it, and a wait for the time after it. Other events are instants.
 * @param {Profile} profile @param {number} thread @param {number} measure @param {Span} span @param {number} barCount
 * @param {Uint8Array | null} marked By node.
 * @param {(sample: number) => boolean} counts
 * @returns {Activity}
 */
export function activityOf(profile, thread, measure, [start, end], barCount, marked, counts = () => true) {
  const { samples, events, times } = profile;
  const { scales, unit } = profile.measures[measure];
  const bars = () => new Float64Array(barCount);
  const activity = { running: bars(), waiting: bars(), marked: bars() };
  const barsPerNanosecond = barCount / (end - start);
  for (const sample of profile.threadSamples[thread]) {
    const weight = samples.weight[sample] * scales[samples.event[sample]];
    if (weight === 0 || !counts(sample)) continue;
    const { waiting } = events[samples.event[sample]];
    const length = unit === 'nanoseconds' ? weight * barsPerNanosecond : 0;
    const from = (times[sample] - start) * barsPerNanosecond - (waiting ? 0 : length);
    spread(waiting ? activity.waiting : activity.running, from, from + length, weight);
    if (marked?.[samples.node[sample]]) spread(activity.marked, from, from + length, weight);
  }
  return activity;
}

/**
 * The weight of a full bar: all of its time, or else that of the busiest bar of any thread.
 * @param {Profile} profile @param {number} measure @param {Span} span @param {number} barCount
 */
export function fullBarWeight(profile, measure, span, barCount) {
  if (profile.measures[measure].unit === 'nanoseconds') return (span[1] - span[0]) / barCount;
  const peakOf = (/** @type {number} */ thread) =>
    Math.max(...activityOf(profile, thread, measure, span, barCount, null).running);
  return profile.threads.reduce((peak, _, thread) => Math.max(peak, peakOf(thread)), 1);
}
