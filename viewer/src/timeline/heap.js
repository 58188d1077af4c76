// The timeline's row for the heap: how many bytes were in use at each moment.

import { byId, el, fill, prepareCanvas } from '../base/dom.js';
import { formatBytes } from '../base/format.js';
import { memo } from '../base/memo.js';
import { PALETTES } from '../base/palette.js';
import { passingSets } from '../data/labels.js';
import { threadsOf } from '../data/weights.js';

/** @import { App } from '../app.js' */
/** @import { Profile, Span } from '../data/schema.js' */

/** @typedef {{time: number, sample: number, bytes: number}} HeapChange */

const HEAP_HEIGHT = 56;

/** Each allocation and each release, in time order. @param {Profile} profile @param {number} side @param {readonly number[]} threads */
function heapChanges(profile, side, threads) {
  const { time, weight, lifetime } = profile.samples;
  /** @type {HeapChange[]} */
  const changes = [];
  for (const thread of threads.length > 0 ? threads : threadsOf(profile, side)) {
    for (let sample = profile.threads[thread].first; sample < profile.threads[thread].end; sample++) {
      if (lifetime[sample] > 0) changes.push({ time: time[sample], sample, bytes: weight[sample] });
      if (lifetime[sample] > 1)
        changes.push({ time: time[sample] + lifetime[sample] - 1, sample, bytes: -weight[sample] });
    }
  }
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

/** @param {App} app */
export function mountHeap(app) {
  if (app.profile.inUseMeasure < 0) return;
  byId('heap').hidden = false;
  const changesOf = memo(heapChanges);
  const canvas = /** @type {HTMLCanvasElement} */ (byId('heap-graph'));

  const paint = memo(
    (/** @type {HeapChange[]} */ changes, /** @type {number} */ width, /** @type {unknown[]} */ ..._inputs) => {
      const { marked, profile, state } = app;
      const { samples } = profile;
      const passes = passingSets(profile, state.labels);
      const counts = (/** @type {number} */ sample) =>
        passes[samples.labelSet[sample]] === 1 && samples.node[sample] >= 0;
      const levels = heapLevels(changes, app.shownSpan, width, counts);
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
      paintLevels(PALETTES[app.theme].marked, heapLevels(changes, app.shownSpan, width, isMarked));
    },
  );
  const render = () => {
    const { side, threads, labels } = app.state;
    paint(
      changesOf(app.profile, side, threads),
      byId('ruler').clientWidth,
      app.shownSpan,
      labels,
      app.marked,
      app.theme,
    );
  };
  addEventListener('resize', render);
  app.addView(render);
}
