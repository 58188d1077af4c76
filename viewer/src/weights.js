// Sums the samples that pass the filters. Every number on the page comes from here.

import { isCode } from './data.js';
import { labelTest } from './labels.js';

/** @import { Profile, Tree } from './data.js' */
/** @import { Span } from './state.js' */

/** @typedef {{measure: number, threads: readonly number[], range: Span | null, labels: readonly number[]}} Filters */

/**
 * @typedef {object} Weights
 * @property {Filters} filters What chose the samples.
 * @property {Float64Array} self By node.
 * @property {Float64Array} total By node, with its descendants.
 * @property {{self: Float64Array, total: Float64Array}} charged For tables: each wait ends in its last user frame.
 * @property {number} whole
 * @property {number} samples
 * @property {string} unit
 */

/** @typedef {{self: Map<number, number>, total: Map<number, number>}} Sums */

/**
 * A sample's weight within a range, or -1 if it lies outside. A wait counts for as long as it overlaps the range.
 * @param {Profile} profile @param {number} sample @param {Span} range
 */
export function weightWithin({ times, samples, events }, sample, range) {
  const time = times[sample];
  const weight = samples.weight[sample];
  if (time >= range[1]) return -1;
  if (!events[samples.event[sample]].waiting) return time >= range[0] ? weight : -1;
  if (time < range[0] && time + weight <= range[0]) return -1;
  return Math.min(time + weight, range[1]) - Math.max(time, range[0]);
}

/** Whether a block had not been freed before a range's last moment. @param {Profile} profile @param {number} sample @param {Span} range */
function isInUseAtEnd({ times, samples, duration }, sample, range) {
  const span = samples.heldFor[sample];
  return span < 0 || times[sample] + span >= Math.min(range[1], duration) - 1;
}

/** @param {Tree} tree @param {Float64Array} self */
function withTotals(tree, self) {
  const total = self.slice();
  for (let node = tree.size - 1; node > 0; node--) total[tree.parent[node]] += total[node];
  return { self, total };
}

/**
 * Every wait ends in the scheduler, so the user code that asked for it says more.
 * @param {Profile} profile @param {Float64Array} self @param {Float64Array} waited By node: the part of `self` that waited.
 */
function chargeWaits(profile, self, waited) {
  const { func, parent } = profile.tree;
  const { kind } = profile.functions;
  const charged = self.slice();
  waited.forEach((weight, node) => {
    if (weight === 0) return;
    const leaf = kind[func[node]] === 'waiting' ? parent[node] : node;
    let caller = leaf;
    while (kind[func[caller]] === 'kernel') caller = parent[caller];
    charged[node] -= weight;
    charged[isCode(profile, func[caller]) ? caller : leaf] += weight;
  });
  return charged;
}

/**
 * Visits the samples that pass the filters, with their weights in the measure.
 * @param {Profile} profile @param {Filters} filters @param {(sample: number, weight: number) => void} visit
 */
export function forEachWeight(profile, { measure, threads, range, labels }, visit) {
  const { samples, threadSamples } = profile;
  const { scales } = profile.measures[measure];
  const span = range ?? [0, Infinity];
  const hasLabels = labelTest(profile, labels);
  for (const ofThread of threads.length > 0 ? threads.map((thread) => threadSamples[thread]) : threadSamples) {
    for (const sample of ofThread) {
      const scale = scales[samples.event[sample]];
      const weight = scale > 0 && hasLabels(sample) ? weightWithin(profile, sample, span) : -1;
      if (weight < 0 || (measure === profile.inUseMeasure && !isInUseAtEnd(profile, sample, span))) continue;
      visit(sample, weight * scale);
    }
  }
}

/**
 * @param {Profile} profile @param {number} measure @param {readonly number[]} threads @param {Span | null} range
 * @param {readonly number[]} labels
 * @returns {Weights}
 */
export function weigh(profile, measure, threads, range, labels) {
  const { tree, samples } = profile;
  const { unit } = profile.measures[measure];
  const filters = { measure, threads, range, labels };
  const self = new Float64Array(tree.size);
  const waited = profile.events.some((event) => event.offCpu) ? new Float64Array(tree.size) : null;
  let count = 0;
  forEachWeight(profile, filters, (sample, weight) => {
    self[samples.node[sample]] += weight;
    if (waited && profile.events[samples.event[sample]].offCpu) waited[samples.node[sample]] += weight;
    count++;
  });
  const plain = withTotals(tree, self);
  const charged = waited ? withTotals(tree, chargeWaits(profile, self, waited)) : plain;
  return { ...plain, filters, charged, whole: plain.total[0], samples: count, unit };
}

/**
 * Sums nodes by a key. A stack adds to a key's total once, however often recursion repeats that key.
 * @param {Tree} tree @param {Weights} weights @param {(node: number) => number} keyOf Negative to leave a node out.
 * @returns {Sums}
 */
export function sumBy(tree, weights, keyOf) {
  const { self, total } = weights.charged;
  /** @type {Sums} */
  const sums = { self: new Map(), total: new Map() };
  /** @type {Map<number, number>} */
  const countedUntil = new Map();
  for (let node = 1; node < tree.size; node = total[node] > 0 ? node + 1 : tree.end[node]) {
    const key = total[node] > 0 ? keyOf(node) : -1;
    if (key < 0) continue;
    if (self[node] > 0) sums.self.set(key, (sums.self.get(key) ?? 0) + self[node]);
    if (node < (countedUntil.get(key) ?? 0)) continue;
    countedUntil.set(key, tree.end[node]);
    sums.total.set(key, (sums.total.get(key) ?? 0) + total[node]);
  }
  return sums;
}

/** The entries, heaviest first. @param {Map<number, number>} sums */
export function ranked(sums) {
  return [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}
