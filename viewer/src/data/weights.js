// Sums the samples that pass the filters. Every number on the page comes from here.

import { passingSets } from './labels.js';
import { isCode } from './schema.js';

/** @import { Profile, Span } from './schema.js' */
/** @import { Tree } from './tree.js' */

/**
 * @typedef {object} Filters
 * @property {number} side 0 for the recording, 1 for its baseline.
 * @property {number} measure
 * @property {readonly number[]} threads Empty for all.
 * @property {Span | null} range
 * @property {readonly number[]} labels Empty for all.
 */

/** @typedef {{self: Float64Array, total: Float64Array}} Sums */

/**
 * @typedef {object} Weights
 * @property {Filters} filters What chose the samples.
 * @property {Float64Array} self By node.
 * @property {Float64Array} total By node, with its descendants.
 * @property {Sums} charged As `report` has them: each wait ends in its last user frame.
 * @property {number} whole
 * @property {number} samples
 * @property {string} unit
 */

/** @param {Profile} profile @param {number} side */
export function threadsOf({ threads }, side) {
  return [...threads.keys()].filter((thread) => threads[thread].side === side);
}

/** Whether a block had not been freed before `end`. @param {Profile} profile @param {number} sample @param {number} end */
function isInUseUntil({ samples: { time, lifetime } }, sample, end) {
  return lifetime[sample] === 1 || time[sample] + lifetime[sample] >= end;
}

/**
 * Visits the samples that pass the filters, with their weights in the measure. A wait counts for as long as it overlaps
 * the range.
 * @param {Profile} profile @param {Filters} filters @param {(sample: number, weight: number) => void} visit
 */
export function forEachWeight(profile, { side, measure, threads, range, labels }, visit) {
  const { time, node, event, weight, labelSet } = profile.samples;
  const scales = Float64Array.from(profile.measures[measure].scales);
  const isDuration = Uint8Array.from(profile.events, ({ waiting }) => Number(waiting));
  const passes = passingSets(profile, labels);
  const [start, stop] = range ?? profile.sides[side].span;
  const countsInUse = measure === profile.inUseMeasure;
  for (const thread of threads.length > 0 ? threads : threadsOf(profile, side)) {
    const { first, end } = profile.threads[thread];
    for (let sample = first; sample < end && time[sample] < stop; sample++) {
      const scale = scales[event[sample]];
      if (scale === 0 || node[sample] < 0 || passes[labelSet[sample]] === 0) continue;
      let within = weight[sample];
      if (range && isDuration[event[sample]] === 1) {
        within = Math.min(time[sample] + within, stop) - Math.max(time[sample], start);
        if (within <= 0 && time[sample] < start) continue;
      } else if (time[sample] < start || (countsInUse && !isInUseUntil(profile, sample, stop))) {
        continue;
      }
      visit(sample, within * scale);
    }
  }
}

/** Threads with their weights, the heaviest first. @param {Profile} profile @param {Filters} filters */
export function rankThreads(profile, filters) {
  const threads = filters.threads.length > 0 ? filters.threads : threadsOf(profile, filters.side);
  /** @type {Map<number, number>} */
  const weights = new Map(threads.map((thread) => [thread, 0]));
  const byStart = [...threads].sort((a, b) => a - b);
  let [place, sum] = [0, 0];
  forEachWeight(profile, { ...filters, threads: byStart }, (sample, weight) => {
    for (; sample >= profile.threads[byStart[place]].end; sum = 0) weights.set(byStart[place++], sum);
    sum += weight;
  });
  if (sum > 0) weights.set(byStart[place], sum);
  return ranked(weights);
}

/** @param {Tree} tree @param {Float64Array} self @returns {Sums} */
function withTotals({ parent, size }, self) {
  const total = self.slice();
  for (let node = size - 1; node > 0; node--) total[parent[node]] += total[node];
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
  for (let node = 1; node < waited.length; node++) {
    if (waited[node] === 0) continue;
    const leaf = kind[func[node]] === 'waiting' ? parent[node] : node;
    let caller = leaf;
    while (kind[func[caller]] === 'kernel') caller = parent[caller];
    charged[node] -= waited[node];
    charged[isCode(profile, func[caller]) ? caller : leaf] += waited[node];
  }
  return charged;
}

/** @param {Profile} profile @param {Filters} filters @returns {Weights} */
export function weigh(profile, filters) {
  const { tree, events } = profile;
  const { node, event, count } = profile.samples;
  const self = new Float64Array(tree.size);
  const waited = events.some(({ offCpu }) => offCpu) ? new Float64Array(tree.size) : null;
  let samples = 0;
  forEachWeight(profile, filters, (sample, weight) => {
    self[node[sample]] += weight;
    if (waited && events[event[sample]].offCpu) waited[node[sample]] += weight;
    samples += count[sample];
  });
  const plain = withTotals(tree, self);
  const charged = waited ? withTotals(tree, chargeWaits(profile, self, waited)) : plain;
  return { ...plain, filters, charged, whole: plain.total[0], samples, unit: profile.measures[filters.measure].unit };
}

/**
 * By function. A stack adds to a total once, however often it recurses. Waits are the self time of user code, and
 * also count in the totals of the kernel functions that they pass through, as the flame graph draws them.
 * @param {Profile} profile @param {Weights} weights @returns {Sums}
 */
export function sumFunctions({ tree: { func, end, size }, functions }, { total, charged: { self } }) {
  const { length } = functions.name;
  const [selves, totals, countedUntil] = [new Float64Array(length), new Float64Array(length), new Int32Array(length)];
  for (let node = 1; node < size; node = total[node] > 0 ? node + 1 : end[node]) {
    const own = func[node];
    selves[own] += self[node];
    if (node < countedUntil[own]) continue;
    countedUntil[own] = end[node];
    totals[own] += total[node];
  }
  return { self: selves, total: totals };
}

/**
 * Sums some nodes by a key, in the same way.
 * @template Key
 * @param {Tree} tree @param {Sums} byNode @param {Iterable<number>} nodes In preorder. @param {(node: number) => Key} keyOf
 */
export function sumNodes(tree, byNode, nodes, keyOf) {
  /** @type {Map<Key, {self: number, total: number, countedUntil: number}>} */
  const sums = new Map();
  for (const node of nodes) {
    if (byNode.total[node] === 0) continue;
    const key = keyOf(node);
    let sum = sums.get(key);
    if (!sum) sums.set(key, (sum = { self: 0, total: 0, countedUntil: 0 }));
    sum.self += byNode.self[node];
    if (node < sum.countedUntil) continue;
    sum.countedUntil = tree.end[node];
    sum.total += byNode.total[node];
  }
  return sums;
}

/** @param {Weights} weights @param {Uint8Array} marked By node. */
export function markedWeight({ self }, marked) {
  let sum = 0;
  for (let node = 0; node < self.length; node++) sum += self[node] * marked[node];
  return sum;
}

/** The entries, heaviest first. @param {Iterable<[number, number]>} sums */
export function ranked(sums) {
  return [...sums].sort((a, b) => b[1] - a[1] || a[0] - b[0]);
}
