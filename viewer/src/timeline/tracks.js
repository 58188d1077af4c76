// The timeline's rows: one for each thread, the busiest first.

import { afterNextPicture, byId, clamp, el, prepareCanvas } from '../base/dom.js';
import { formatShare } from '../base/format.js';
import { VirtualList } from '../base/list.js';
import { memo } from '../base/memo.js';
import { PALETTES } from '../base/palette.js';
import { rankThreads } from '../data/weights.js';
import { ActivityBars } from './activity.js';

/** @import { App } from '../app.js' */
/** @import { Profile } from '../data/schema.js' */

/** @typedef {{thread: number, share: number, text: string}} Track */

const TRACK_HEIGHT = 22;
const BAR_HEIGHT = TRACK_HEIGHT - 4;
const BAR_PIXELS = 3;

/** @param {Profile} profile @param {number} side @param {number} measure @returns {Track[]} */
function rankTracks(profile, side, measure) {
  const weights = rankThreads(profile, { side, measure, threads: [], range: null, labels: [] });
  const whole = weights.reduce((sum, [, weight]) => sum + weight, 0);
  return weights.map(([thread, weight]) => ({ thread, share: weight / whole, text: formatShare(weight, whole) }));
}

/** A click shows one thread, or all again; with Ctrl or Shift it adds or removes one. @param {App} app @param {Track} track */
function threadButton(app, { thread, text }) {
  const { name, pid, tid } = app.profile.threads[thread];
  const { threads } = app.state;
  const chosen = threads.includes(thread);
  const button = el(
    'button',
    {
      id: `thread-${thread}`,
      'aria-pressed': chosen,
      title: pid === null || tid === null ? name : `${name}: thread ${tid} of process ${pid}`,
    },
    el('span', { class: 'name' }, name),
    el('span', { class: 'muted' }, String(tid ?? '')),
    el('span', { class: 'number' }, text),
  );
  button.addEventListener('click', (event) => {
    const adding = event.ctrlKey || event.metaKey || event.shiftKey;
    const others = threads.filter((other) => other !== thread);
    if (adding) app.navigate({ threads: chosen ? others : [...others, thread] });
    else app.navigate({ threads: chosen && others.length === 0 ? [] : [thread] });
  });
  return button;
}

/** @param {App} app @param {CanvasRenderingContext2D} context @param {number} width @param {ActivityBars} bars @param {number} thread */
function paintActivity({ theme, marked, state }, context, width, bars, thread) {
  const full = bars.fullWeight(state.side);
  const edgeOf = (/** @type {number} */ bar) => Math.round((bar * width) / bars.count);
  /** Neighbours of one height are one rectangle. @param {string} colour @param {Float64Array[]} parts */
  const paint = (colour, ...parts) => {
    context.fillStyle = colour;
    for (let bar = 0, start = 0, height = 0; bar <= bars.count; bar++) {
      const weight = bar < bars.count ? parts[0][bar] + (parts[1]?.[bar] ?? 0) : 0;
      const next = weight > 0 ? clamp(Math.round((BAR_HEIGHT * weight) / full), 1, BAR_HEIGHT) : 0;
      if (next === height) continue;
      if (height > 0) context.fillRect(edgeOf(start), BAR_HEIGHT, edgeOf(bar) - edgeOf(start), -height);
      start = bar;
      height = next;
    }
  };
  const { running, waiting } = bars.of(thread);
  paint(PALETTES[theme].waiting, running, waiting);
  paint(PALETTES[theme].running, running);
  if (marked) paint(PALETTES[theme].marked, ...Object.values(bars.marked(thread, marked)));
}

/** @param {App} app */
export function mountTracks(app) {
  const rank = memo(rankTracks);
  const barsFor = memo(
    (/** @type {ConstructorParameters<typeof ActivityBars>} */ ...what) => new ActivityBars(...what),
  );
  let width = 0;

  /** Without times, it is one bar for the thread's share. @param {HTMLElement} row @param {Track} track */
  const paintTrack = (row, { thread, share }) => {
    const canvas = row.querySelector('canvas') ?? row.appendChild(el('canvas'));
    const context = prepareCanvas(canvas, width, BAR_HEIGHT);
    if (app.side.timed) {
      const count = Math.max(1, Math.round(width / BAR_PIXELS));
      const bars = barsFor(app.profile, app.state.measure, app.state.labels, app.shownSpan, count);
      paintActivity(app, context, width, bars, thread);
    } else {
      context.fillStyle = PALETTES[app.theme].running;
      context.fillRect(0, BAR_HEIGHT / 3, share * width, BAR_HEIGHT / 3);
    }
    return row;
  };

  const list = new VirtualList(byId('tracks'), TRACK_HEIGHT, (/** @type {Track} */ track) => {
    const { threads } = app.state;
    const left = threads.length > 0 && !threads.includes(track.thread);
    return paintTrack(el('div', { class: left ? 'track left-out' : 'track' }, threadButton(app, track)), track);
  });
  const rebuild = memo((/** @type {Track[]} */ tracks, /** @type {unknown} */ _chosen) => list.show(tracks));
  // Marking takes a pass over all samples, for which a zoom should not wait.
  const repaintSoon = afterNextPicture(() => list.forEachRow(paintTrack));
  const repaint = memo((/** @type {unknown[]} */ ..._inputs) => list.items.length > 0 && repaintSoon());
  const render = () => {
    const { side, measure, threads, labels, func } = app.state;
    width = byId('ruler').clientWidth;
    repaint(width, labels, app.shownSpan, app.found.matches ?? func, app.theme);
    rebuild(rank(app.profile, side, measure), threads);
  };
  addEventListener('resize', render);
  app.addView(render);
}
