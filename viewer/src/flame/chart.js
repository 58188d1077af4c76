// The flame chart: one thread's stacks in time order. A box lasts for as long as consecutive samples agree in the
// stack down to it. So each sample closes the boxes in which it differs from the one before, and opens its own.

import { GUESSED, INLINED } from '../data/schema.js';
import { forEachWeight, rankThreads } from '../data/weights.js';
import { NARROWEST_PIXELS } from './tree.js';

/** @import { Profile, Span } from '../data/schema.js' */
/** @import { Filters } from '../data/weights.js' */
/** @import { Placed } from './tree.js' */

/**
 * @typedef {object} ChartBox One function's run of samples.
 * @property {number} func
 * @property {number} depth
 * @property {number} weight
 * @property {number} inlined
 * @property {number} guessed
 * @property {number} thread
 * @property {Span} span The range that holds its samples.
 */

/** The number of levels from the root in which two stacks agree. @param {Profile} profile @param {number} a @param {number} b */
function sharedDepth({ tree: { depth, parent, func, frame }, frames: { flags } }, a, b) {
  while (depth[a] > depth[b]) a = parent[a];
  while (depth[b] > depth[a]) b = parent[b];
  let shared = depth[a];
  for (; a !== b; a = parent[a], b = parent[b]) {
    if (func[a] !== func[b] || flags[frame[a]] !== flags[frame[b]]) shared = depth[a] - 1;
  }
  return shared;
}

/** The median distance of a thread's first samples. @param {Profile} profile @param {Filters} filters */
function usualInterval(profile, filters) {
  /** @type {number[]} */
  const times = [];
  forEachWeight(profile, filters, (sample) => times.length < 1000 && times.push(profile.samples.time[sample]));
  const intervals = times.slice(1).map((time, i) => time - times[i]);
  return intervals.sort((a, b) => a - b)[intervals.length >> 1] ?? 1;
}

class ChartBuilder {
  /** By depth: when the open box began, and the sum of the weights before it. @type {number[]} */
  #starts = [];
  /** @type {number[]} */
  #sumsAtStart = [];
  #node = 0;
  #end;
  sum = 0;
  /** @type {Placed[][]} */
  rows = [[]];

  /** @param {Profile} profile @param {number} thread @param {Span} span @param {number} width */
  constructor(profile, thread, span, width) {
    this.profile = profile;
    this.thread = thread;
    this.origin = this.#end = span[0];
    this.pixelsPerNanosecond = width / (span[1] - span[0]);
  }

  /** @param {number} node @param {number} from @param {number} to @param {number} weight */
  add(node, from, to, weight) {
    // Timers jitter, so only a pause longer than a sample and than a pixel parts two boxes.
    const isPause = from - this.#end > Math.max(to - from, 1 / this.pixelsPerNanosecond);
    const shared = isPause ? 0 : sharedDepth(this.profile, this.#node, node);
    this.closeDownTo(shared);
    const start = Math.max(from, this.#end);
    for (let depth = shared; depth < this.profile.tree.depth[node]; depth++) {
      this.#starts[depth] = start;
      this.#sumsAtStart[depth] = this.sum;
    }
    this.#node = node;
    this.#end = Math.max(to, start);
    this.sum += weight;
  }

  /** @param {number} shared */
  closeDownTo(shared) {
    const { depth, parent } = this.profile.tree;
    while (this.rows.length <= depth[this.#node]) this.rows.push([]);
    for (let node = this.#node; depth[node] > shared; node = parent[node]) this.#close(node, depth[node]);
  }

  /** @param {number} node @param {number} depth */
  #close(node, depth) {
    const start = this.#starts[depth - 1];
    const x = (start - this.origin) * this.pixelsPerNanosecond;
    const width = (this.#end - start) * this.pixelsPerNanosecond;
    const row = this.rows[depth];
    const previous = row[row.length - 1];
    const crowdsPrevious = previous && (previous.box ? previous.x : previous.x + previous.width) + NARROWEST_PIXELS > x;
    if (width < NARROWEST_PIXELS && crowdsPrevious) {
      previous.box = null;
      previous.width = Math.max(1, x + width - previous.x);
      return;
    }
    const { tree, frames } = this.profile;
    const weight = this.sum - this.#sumsAtStart[depth - 1];
    const flags = frames.flags[tree.frame[node]];
    const [inlined, guessed] = [flags & INLINED ? weight : 0, flags & GUESSED ? weight : 0];
    /** @type {Span} */
    const span = [Math.floor(start), Math.max(Math.ceil(this.#end), Math.floor(start) + 1)];
    const box = { func: tree.func[node], depth, weight, inlined, guessed, thread: this.thread, span };
    row.push({ box, x, width: Math.max(width, 1) });
  }
}

/** From a thread's first sample to the end of its last. @param {Profile} profile @param {number} thread @param {Span} within @returns {Span} */
function lifeOf({ threads, samples: { time, event, weight }, events }, thread, within) {
  const { first, end } = threads[thread];
  let last = time[end - 1];
  for (let sample = first; sample < end; sample++) {
    if (events[event[sample]].waiting) last = Math.max(last, time[sample] + weight[sample]);
  }
  const [start, stop] = [Math.max(time[first], within[0]), Math.min(last + 1, within[1])];
  return start < stop ? [start, stop] : within;
}

/**
 * Of the busiest thread that passes the filters. Without a range, it shows as much of `shown` as that thread lived.
 * @param {Profile} profile @param {Filters} chosen @param {Span} shown @param {number} width @returns {Placed[][]}
 */
export function layOutChart(profile, chosen, shown, width) {
  const [thread] = rankThreads(profile, { ...chosen, range: chosen.range ?? shown })[0] ?? [];
  if (thread === undefined) return [];
  const span = chosen.range ?? lifeOf(profile, thread, shown);
  const filters = { ...chosen, threads: [thread], range: span };
  const { time, node, event } = profile.samples;
  const isTime = profile.measures[filters.measure].unit === 'nanoseconds';
  const interval = isTime ? 0 : usualInterval(profile, { ...filters, range: null });
  const builder = new ChartBuilder(profile, thread, span, width);
  forEachWeight(profile, filters, (sample, weight) => {
    // A wait stands for the time after it. Any other sample stands for the time up to and including its own moment.
    const from = Math.max(time[sample], span[0]);
    if (profile.events[event[sample]].waiting) builder.add(node[sample], from, from + weight, weight);
    else builder.add(node[sample], from + 1 - (isTime ? weight : interval), from + 1, weight);
  });
  builder.closeDownTo(0);
  const root = { func: profile.tree.func[0], depth: 0, weight: builder.sum, inlined: 0, guessed: 0, thread, span };
  builder.rows[0].push({ box: root, x: 0, width });
  return builder.rows;
}
