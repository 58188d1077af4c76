// The timeline's row for the heap: how many bytes were in use at each moment.

import { byId, el, fill, prepareCanvas } from './dom.js';
import { formatBytes } from './format.js';
import { labelTest } from './labels.js';
import { memo } from './memo.js';
import { PALETTES } from './palette.js';

/** @import { App } from './app.js' */
/** @import { Profile } from './data.js' */
/** @import { Span } from './state.js' */

/** @typedef {{time: number, sample: number, bytes: number}} HeapChange */

const HEAP_HEIGHT = 56;

/** Each allocation and each release, in time order. @param {Profile} profile @returns {HeapChange[]} */
function heapChanges({ times, samples }) {
  const changes = samples.heldFor.flatMap((span, sample) => {
    const [time, bytes] = [times[sample], samples.weight[sample]];
    const allocation = span === 0 ? [] : [{ time, sample, bytes }];
    return span > 0 ? [...allocation, { time: time + span, sample, bytes: -bytes }] : allocation;
  });
  return changes.sort((a, b) => a.time - b.time);
}

/**
 * The most that was in use during each column, so that no brief peak falls between two.
 * @param {HeapChange[]} changes @param {Span} span @param {number} columns @param {(sample: number) => boolean} counts
 */
function heapLevels(changes, [start, end], columns, counts) {
  const levels = new Float64Array(columns);
  let [level, next] = [0, 0];
  for (let column = -1; column < columns; column++) {
    const columnEnd = start + ((column + 1) * (end - start)) / columns;
    let highest = level;
    for (; next < changes.length && changes[next].time < columnEnd; next++) {
      if (counts(changes[next].sample)) highest = Math.max(highest, (level += changes[next].bytes));
    }
    if (column >= 0) levels[column] = highest;
  }
  return levels;
}

/** @param {App} app @param {() => Span} shownSpan */
export function mountHeap(app, shownSpan) {
  const { profile } = app;
  const { samples } = profile;
  if (profile.inUseMeasure < 0) return;
  byId('heap').hidden = false;
  const changes = heapChanges(profile);
  const canvas = /** @type {HTMLCanvasElement} */ (byId('heap-graph'));

  const paint = memo((/** @type {number} */ width, /** @type {unknown[]} */ ..._inputs) => {
    const { marked, state } = app;
    const hasLabels = labelTest(profile, state.labels);
    const counts = (/** @type {number} */ sample) =>
      hasLabels(sample) && (state.threads.length === 0 || state.threads.includes(samples.thread[sample]));
    const levels = heapLevels(changes, shownSpan(), width, counts);
    const peak = levels.reduce((most, level) => Math.max(most, level), 0);
    fill(byId('heap-peak'), [el('data', { value: peak }, `up to ${formatBytes(peak)}`)]);

    const context = prepareCanvas(canvas, width, HEAP_HEIGHT);
    /** @param {string} colour @param {Float64Array} heights */
    const paintLevels = (colour, heights) => {
      context.fillStyle = colour;
      heights.forEach((level, x) => {
        if (level > 0) context.fillRect(x, HEAP_HEIGHT, 1, -Math.max(1, (HEAP_HEIGHT * level) / peak));
      });
    };
    paintLevels(PALETTES[app.theme].running, levels);
    if (!marked) return;
    const isMarked = (/** @type {number} */ sample) => marked[samples.node[sample]] === 1 && counts(sample);
    paintLevels(PALETTES[app.theme].marked, heapLevels(changes, shownSpan(), width, isMarked));
  });
  const render = () =>
    paint(byId('ruler').clientWidth, shownSpan(), app.state.threads, app.state.labels, app.marked, app.theme);
  addEventListener('resize', render);
  app.addView(render);
}
