// The timeline's rows: one for each thread, the busiest first.

import { activityOf, fullBarWeight } from './activity.js';
import { byId, el, prepareCanvas } from './dom.js';
import { formatShare } from './format.js';
import { labelTest } from './labels.js';
import { VirtualList } from './list.js';
import { memo } from './memo.js';
import { PALETTES } from './palette.js';

/** @import { App } from './app.js' */
/** @import { Profile } from './data.js' */
/** @import { Span } from './state.js' */

/** @typedef {{thread: number, share: string}} Track */

const TRACK_HEIGHT = 22;
const BAR_PIXELS = 3;

/** @param {Profile} profile @param {number} measure @returns {Track[]} */
function rankTracks({ threadSamples, samples, measures }, measure) {
  const { scales } = measures[measure];
  const weightOf = (/** @type {number} */ sample) => samples.weight[sample] * scales[samples.event[sample]];
  const weights = threadSamples.map((ofThread) => ofThread.reduce((sum, sample) => sum + weightOf(sample), 0));
  const whole = weights.reduce((sum, weight) => sum + weight, 0);
  const order = [...weights.keys()].sort((a, b) => weights[b] - weights[a]);
  return order.map((thread) => ({ thread, share: formatShare(weights[thread], whole) }));
}

/** A click shows one thread, or all again; with Ctrl or Shift it adds or removes one. @param {App} app @param {Track} track */
function threadButton(app, { thread, share }) {
  const { name, pid, tid } = app.profile.threads[thread];
  const { threads } = app.state;
  const chosen = threads.includes(thread);
  const button = el(
    'button',
    {
      id: `thread-${thread}`,
      'aria-pressed': chosen,
      title: pid === null ? name : `${name}: thread ${tid} of process ${pid}`,
    },
    el('span', { class: 'name' }, name),
    el('span', { class: 'muted' }, String(tid ?? '')),
    el('span', { class: 'number' }, share),
  );
  button.addEventListener('click', (event) => {
    const adding = event.ctrlKey || event.metaKey || event.shiftKey;
    const others = threads.filter((other) => other !== thread);
    if (adding) app.navigate({ threads: chosen ? others : [...others, thread] });
    else app.navigate({ threads: chosen && others.length === 0 ? [] : [thread] });
  });
  return button;
}

/** @param {App} app @param {() => Span} shownSpan */
export function mountTracks(app, shownSpan) {
  const { profile } = app;
  const rank = memo(rankTracks);
  const hasLabels = memo(labelTest);
  const scale = memo(fullBarWeight);

  /** @param {number} thread */
  const paintTrack = (thread) => {
    const canvas = el('canvas');
    const width = byId('ruler').clientWidth;
    const height = TRACK_HEIGHT - 4;
    const context = prepareCanvas(canvas, width, height);
    const barCount = Math.max(1, Math.round(width / BAR_PIXELS));
    const full = scale(profile, app.state.measure, shownSpan(), barCount);
    const { running, waiting, marked } = activityOf(
      profile,
      thread,
      app.state.measure,
      shownSpan(),
      barCount,
      app.marked,
      hasLabels(profile, app.state.labels),
    );
    const palette = PALETTES[app.theme];
    /** @param {string} colour @param {Float64Array} bars */
    const paintBars = (colour, bars) => {
      context.fillStyle = colour;
      bars.forEach((weight, bar) => {
        const [left, right] = [bar, bar + 1].map((edge) => Math.round((edge * width) / barCount));
        if (weight > 0) context.fillRect(left, height, right - left, -Math.max(1, height * Math.min(1, weight / full)));
      });
    };
    paintBars(
      palette.waiting,
      waiting.map((weight, bar) => weight + running[bar]),
    );
    paintBars(palette.running, running);
    paintBars(palette.marked, marked);
    return canvas;
  };

  const list = new VirtualList(byId('tracks'), TRACK_HEIGHT, (/** @type {Track} */ track) => {
    const { threads } = app.state;
    const left = threads.length > 0 && !threads.includes(track.thread);
    return el('div', { class: left ? 'track left-out' : 'track' }, threadButton(app, track), paintTrack(track.thread));
  });
  const redraw = memo((/** @type {unknown[]} */ ..._inputs) => list.show(rank(profile, app.state.measure)));
  app.addView(() => redraw(app.state.measure, app.state.threads, app.state.labels, shownSpan(), app.marked, app.theme));
}
