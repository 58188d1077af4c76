// How busy a thread was over time, as the bars of its track.

import { passingSets } from '../data/labels.js';
import { threadsOf } from '../data/weights.js';

/** @import { Profile, Span } from '../data/schema.js' */

/** @typedef {{running: Float64Array, waiting: Float64Array}} Activity Weights by bar. */

/** @param {Float64Array} bars @param {number} from In bars. @param {number} to @param {number} weight */
function spread(bars, from, to, weight) {
  const first = Math.floor(from);
  if (to <= first + 1) {
    if (first >= 0 && first < bars.length) bars[first] += weight;
    return;
  }
  for (let bar = Math.max(0, first); bar < Math.min(to, bars.length); bar++) {
    bars[bar] += (weight * (Math.min(to, bar + 1) - Math.max(from, bar))) / (to - from);
  }
}

/** The bars of all threads, for one choice of what to count and of the time to show. */
export class ActivityBars {
  /** @type {Map<number, Activity>} */
  #byThread = new Map();
  /** @type {number | undefined} */
  #peak;

  /**
   * @param {Profile} profile @param {number} measure @param {readonly number[]} labels @param {Span} span
   * @param {number} count
   */
  constructor(profile, measure, labels, span, count) {
    this.profile = profile;
    this.scales = Float64Array.from(profile.measures[measure].scales);
    this.isTime = profile.measures[measure].unit === 'nanoseconds';
    this.passes = passingSets(profile, labels);
    this.span = span;
    this.count = count;
  }

  /** @param {number} thread */
  of(thread) {
    const activity = this.#byThread.get(thread) ?? this.marked(thread, null);
    this.#byThread.set(thread, activity);
    return activity;
  }

  /**
   * A clock's sample stands for the time before it, and a wait for the time after it. Other events are instants.
   * @param {number} thread @param {Uint8Array | null} marked By node. Null counts all. @returns {Activity}
   */
  marked(thread, marked) {
    const { profile, scales, passes, isTime } = this;
    const { time, node, event, weight, labelSet } = profile.samples;
    const { first, end } = profile.threads[thread];
    const [running, waiting] = [new Float64Array(this.count), new Float64Array(this.count)];
    const isDuration = Uint8Array.from(profile.events, (each) => Number(each.waiting));
    const start = this.span[0];
    const barsPerNanosecond = this.count / (this.span[1] - start);
    for (let sample = first; sample < end; sample++) {
      if (node[sample] < 0 || (marked !== null && marked[node[sample]] === 0)) continue;
      const scaled = weight[sample] * scales[event[sample]] * passes[labelSet[sample]];
      if (scaled === 0) continue;
      const length = isTime ? scaled * barsPerNanosecond : 0;
      const at = (time[sample] - start) * barsPerNanosecond;
      if (isDuration[event[sample]] === 1) spread(waiting, at, at + length, scaled);
      else spread(running, at - length, at, scaled);
    }
    return { running, waiting };
  }

  /** The weight of a full bar: all of its time, or else that of the busiest bar of any thread. @param {number} side */
  fullWeight(side) {
    if (this.isTime) return (this.span[1] - this.span[0]) / this.count;
    const peakOf = (/** @type {number} */ thread) => Math.max(...this.marked(thread, null).running);
    return (this.#peak ??= threadsOf(this.profile, side).reduce((peak, thread) => Math.max(peak, peakOf(thread)), 1));
  }
}
