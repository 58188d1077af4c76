// The timeline's ruler, and the choice of a range on it.

import { byId, clamp, el, fill, onKeys } from '../base/dom.js';
import { memo } from '../base/memo.js';
import { mountHeap } from './heap.js';
import { mountTracks } from './tracks.js';

/** @import { App } from '../app.js' */
/** @import { Profile, Span } from '../data/schema.js' */

const SHORTEST_DRAG_PIXELS = 3;
const KEY_STEPS = 20;

/** Ticks at round times, at least 80 pixels apart. @param {Span} span @param {number} width */
function rulerTicks([start, end], width) {
  const least = Math.max(1, ((end - start) * 80) / Math.max(width, 80));
  const power = 10 ** Math.floor(Math.log10(least));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
  const [unit, name] = end >= 1e9 ? [1e9, 's'] : [1e6, 'ms'];
  const decimals = Math.max(0, -Math.floor(Math.log10(step / unit)));
  const lastLabel = end - least / 2;
  const ticks = [];
  for (let tick = Math.ceil(start / step); tick * step < lastLabel && ticks.length < 100; tick++) {
    const label = el('span', {}, `${((tick * step) / unit).toFixed(decimals)} ${name}`);
    label.style.left = `${(100 * (tick * step - start)) / (end - start)}%`;
    ticks.push(label);
  }
  return ticks;
}

/** @param {number} a @param {number} b @returns {Span} */
function spanBetween(a, b) {
  const start = Math.round(Math.min(a, b));
  return [start, Math.max(Math.round(Math.max(a, b)), start + 1)];
}

/** A drag chooses a range, or moves the edge that it starts on. A click clears the range. @param {App} app */
function chooseByDragging(app) {
  const timeline = byId('timeline');
  timeline.addEventListener('pointerdown', (down) => {
    const { left, width } = byId('ruler').getBoundingClientRect();
    if (!app.side.timed || down.button !== 0 || down.clientX < left || down.clientX > left + width) return;
    const [start, end] = app.shownSpan;
    const timeAt = (/** @type {number} */ x) => start + (end - start) * clamp((x - left) / width, 0, 1);
    const grip = (5 * (end - start)) / width;
    const edge = app.state.range?.findIndex((time) => Math.abs(time - timeAt(down.clientX)) < grip) ?? -1;
    const anchor = app.state.range?.[1 - edge] ?? timeAt(down.clientX);
    let dragged = false;
    // A range of the heap asks what it has added to that.
    const measure = down.target === byId('heap-graph') ? app.profile.inUseMeasure : app.state.measure;

    const drag = new AbortController();
    const follow = (/** @type {PointerEvent} */ move) => {
      dragged ||= Math.abs(move.clientX - down.clientX) >= SHORTEST_DRAG_PIXELS;
      if (dragged) app.preview({ measure, range: spanBetween(anchor, timeAt(move.clientX)) });
    };
    const finish = () => {
      drag.abort();
      app.navigate(dragged ? {} : { range: null });
    };
    timeline.setPointerCapture(down.pointerId);
    timeline.addEventListener('pointermove', follow, { signal: drag.signal });
    timeline.addEventListener('pointerup', finish, { signal: drag.signal });
    timeline.addEventListener('pointercancel', finish, { signal: drag.signal });
  });
}

/** The arrows move the range, and with Shift its end. @param {App} app */
function chooseByKeys(app) {
  /** @param {number} direction @param {boolean} resizing */
  const nudge = (direction, resizing) => {
    const [first, last] = app.shownSpan;
    const step = (last - first) / KEY_STEPS;
    if (!app.state.range) return app.navigate({ range: spanBetween(first, first + step) });
    const [start, end] = app.state.range;
    if (resizing) return app.update({ range: spanBetween(start, clamp(end + direction * step, start + step, last)) });
    const shift = clamp(direction * step, first - start, last - end);
    return app.update({ range: spanBetween(start + shift, end + shift) });
  };
  onKeys(byId('ruler'), {
    ArrowLeft: ({ shiftKey }) => nudge(-1, shiftKey),
    ArrowRight: ({ shiftKey }) => nudge(1, shiftKey),
  });
}

/** Another tool's profile may name none. @param {Profile} profile @param {number} side */
function knowsThreads({ threads }, side) {
  return threads.some((one) => one.side === side && (one.tid !== null || one.name !== '[unknown]'));
}

/** Makes the range fill the timeline, or shows all of the recording again. @param {App} app */
export function toggleMagnifier(app) {
  const { range, window } = app.state;
  app.navigate({ window: String(range) === String(window) ? null : range });
}

/** @param {App} app */
export function mountTimeline(app) {
  const ruler = byId('ruler');
  const brush = byId('brush');
  const showTicks = memo((/** @type {Span} */ span, /** @type {number} */ width, /** @type {boolean} */ timed) => {
    fill(ruler, timed ? rulerTicks(span, width) : ['Sums, without times']);
  });
  const render = () => {
    byId('timeline').hidden = !app.side.timed && !knowsThreads(app.profile, app.state.side);
    const width = ruler.clientWidth;
    const [start, end] = app.shownSpan;
    const { range } = app.state;
    const percent = (/** @type {number} */ time) => `${100 * clamp((time - start) / (end - start), 0, 1)}%`;
    const { timed } = app.side;
    ruler.inert = !timed;
    byId('timeline').classList.toggle('untimed', !timed);
    showTicks(app.shownSpan, width, timed);
    brush.hidden = !range;
    brush.style.setProperty('--from', percent(range?.[0] ?? start));
    brush.style.setProperty('--to', percent(range?.[1] ?? end));
    byId('timeline-hint').hidden = Boolean(range || app.state.window);
    byId('timeline-hint').textContent = timed ? 'Click a thread, drag a range' : 'Click a thread';
    byId('magnify').hidden = !range && !app.state.window;
    byId('magnify').textContent =
      range && String(range) !== String(app.state.window) ? 'Magnify range' : 'Whole recording';
  };
  byId('magnify').addEventListener('click', () => toggleMagnifier(app));
  addEventListener('resize', render);
  chooseByDragging(app);
  chooseByKeys(app);
  app.addView(render);
  mountHeap(app);
  mountTracks(app);
}
