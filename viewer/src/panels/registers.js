// The values that the registers held in a function.

import { el, note } from '../base/dom.js';
import { formatCount, formatShare } from '../base/format.js';
import { threadCaption } from '../data/schema.js';

/** @import { App } from '../app.js' */
/** @import { Register, RegisterCounts, RegisterTable } from '../data/schema.js' */

/** Beyond this, a value is more likely an address than a number. */
const LARGEST_DECIMAL = 2n ** 32n;

/** The decimal and the hexadecimal form, or the only one that says something. @param {string} hex */
function formsOf(hex) {
  const signed = BigInt.asIntN(64, BigInt(hex));
  if (signed >= LARGEST_DECIMAL || signed < -LARGEST_DECIMAL) return [hex];
  return signed >= 0 && signed < 10 ? [String(signed)] : [String(signed), hex];
}

/** An argument is a number first, and a register is bits first. @param {Register} register */
function registerRow({ name, samples, distinct, values }) {
  const cells = values.map(([value, count]) => {
    const [form, other] = name.startsWith('arg') ? formsOf(value) : formsOf(value).reverse();
    return el(
      'data',
      { value: count, title: `${BigInt(value)} in ${formatCount(count, 'sample')}` },
      el('code', {}, form),
      other ? el('span', { class: 'other-form muted' }, `(${other})`) : '',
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

/** One section for all threads, or one for each that is chosen. @param {App} app @param {RegisterTable} table */
function tableSections({ profile, state }, table) {
  /** @param {RegisterCounts} counts @param {string} whose */
  const section = ({ samples, registers }, whose) => {
    const title = `${table.set} · ${formatCount(samples, 'sample')} of ${profile.events[table.event].name}${whose}`;
    return el('section', {}, el('h3', {}, title), ...registers.map(registerRow));
  };
  if (state.threads.length === 0) return [section(table, '')];
  if (table.threads.length === 0) return [section(table, ' in all threads, as the page has no room for each')];
  return table.threads
    .filter(({ thread }) => state.threads.includes(thread))
    .map((counts) => section(counts, ` in ${threadCaption(profile.threads[counts.thread])}`));
}

/** Offers the measures that count any of these events. @param {App} app @param {number[]} events */
function otherMeasures(app, events) {
  const buttons = app.profile.measures.flatMap(({ name, scales }, measure) => {
    if (!events.some((event) => scales[event] > 0)) return [];
    const button = el('button', { type: 'button', class: 'link' }, `Show ${name}`);
    button.addEventListener('click', () => app.navigate({ measure }));
    return [button];
  });
  return buttons.length === 0 ? [] : [note('Another event has values for this function.'), el('p', {}, ...buttons)];
}

/** @param {App} app @param {number} subject */
export function registersPanel(app, subject) {
  const { profile, state } = app;
  const { partial, tables: all } = profile.registers;
  if (state.side === 1) return [note('This page holds no registers for the baseline.')];
  if (all.length === 0) return [note('This recording has no registers. Record with --user-regs or --call.')];
  const { scales } = profile.measures[state.measure];
  const ofSubject = all.filter(({ func }) => func === subject);
  if (ofSubject.length === 0)
    return [note('No values here. They show under the functions in which the most samples were taken.')];
  const tables = ofSubject.filter(({ event }) => scales[event] > 0);
  const otherEvents = ofSubject.map(({ event }) => event).filter((event) => !(scales[event] > 0));
  if (tables.length === 0) return otherMeasures(app, otherEvents);
  const sections = tables.flatMap((table) => tableSections(app, table));
  const isFiltered = state.range || state.labels.length + state.focused.length + state.hidden.length > 0;
  return [
    ...(isFiltered ? [note('Of the choices above, only that of threads applies to these values.')] : []),
    ...(partial ? [note('These values are from the start of the recording. `regprof values` counts all of it.')] : []),
    ...(sections.length > 0 ? sections : [note('The chosen threads have no values here.')]),
    ...otherMeasures(app, otherEvents),
  ];
}
