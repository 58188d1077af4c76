// The values that the registers held in a function.

import { el, note } from './dom.js';
import { formatCount, formatShare } from './format.js';

/** @import { App } from './app.js' */
/** @import { Register } from './data.js' */

/** @param {Register} register */
function registerRow({ name, samples, distinct, values }) {
  const cells = values.map(([value, count]) => {
    const title = `${BigInt(value)} in ${formatCount(count, 'sample')}`;
    return el(
      'data',
      { value: count, title },
      el('code', {}, value),
      el('span', { class: 'muted' }, formatShare(count, samples)),
    );
  });
  const rest = values.reduce((left, [, count]) => left - count, samples);
  const others =
    rest > 0
      ? [el('span', { class: 'muted' }, `${formatCount(distinct - values.length)} more: ${formatShare(rest, samples)}`)]
      : [];
  return el('div', { class: 'register' }, el('b', {}, name), el('div', {}, ...cells, ...others));
}

/** Offers the measures that count any of these events. @param {App} app @param {number[]} events */
function otherMeasures(app, events) {
  const buttons = app.profile.measures.flatMap(({ name, scales }, measure) => {
    if (!events.some((event) => scales[event] > 0)) return [];
    const button = el('button', { type: 'button' }, `Show ${name}`);
    button.addEventListener('click', () => app.navigate({ measure }));
    return [button];
  });
  return buttons.length === 0 ? [] : [note('Another event has values for this function.'), el('p', {}, ...buttons)];
}

/** @param {App} app @param {number} subject */
export function registersPanel(app, subject) {
  const { profile, state } = app;
  const { partial, tables: all } = profile.registers;
  if (all.length === 0) return [note('This recording has no registers. Record with --user-regs or --call.')];
  const { scales } = profile.measures[state.measure];
  const ofSubject = all.filter(({ func }) => func === subject);
  if (ofSubject.length === 0)
    return [note('No values here. They show under the functions in which the most samples were taken.')];
  const tables = ofSubject.filter(({ event }) => scales[event] > 0);
  const otherEvents = ofSubject.map(({ event }) => event).filter((event) => !(scales[event] > 0));
  if (tables.length === 0) return otherMeasures(app, otherEvents);
  const filtered = state.range !== null || state.threads.length > 0 || state.labels.length > 0;
  return [
    ...(filtered ? [note('The time range and the choice of threads and labels do not apply to these values.')] : []),
    ...(partial ? [note('These values are from the start of the recording. `regprof values` counts all of it.')] : []),
    ...tables.map(({ set, event, samples, registers }) => {
      const title = `${set} · ${formatCount(samples, 'sample')} of ${profile.events[event].name}`;
      return el('section', {}, el('h3', {}, title), ...registers.map(registerRow));
    }),
    ...otherMeasures(app, otherEvents),
  ];
}
