// What `regprof diff` says of the recording and its baseline.

import { el, note } from '../base/dom.js';
import { formatAmount, formatChange, formatCount } from '../base/format.js';
import { comparedMeasure } from '../data/comparison.js';
import { isCode } from '../data/schema.js';
import { functionCell } from './names.js';

/** @import { App } from '../app.js' */
/** @import { Change, FunctionChange, Profile } from '../data/schema.js' */

const MOST_REAL_ROWS = 100;
const MOST_NOISE_ROWS = 5;

/** @type {Record<string, string>} */
const BASES = {
  self: 'In the function itself',
  own: 'In the function and the library code that it calls',
  total: 'In the function and all that it calls',
};

/** @param {Change} change */
function formatNoise({ margin, before, scale }) {
  return before > 0 ? `±${((100 * margin) / (before * scale)).toFixed(1)}%` : '';
}

/** @param {Profile} profile @param {FunctionChange} judged @param {string} unit */
function changeRow(profile, judged, unit) {
  const change = judged.ranked;
  const func = profile.functions.name.indexOf(judged.name);
  const amount = (/** @type {number} */ weight) =>
    el('data', { class: 'number muted', value: weight }, weight > 0 ? formatAmount(weight, unit) : '');
  const verdict = !change.real ? 'noise' : change.delta > 0 ? 'grew' : 'shrank';
  return el(
    'button',
    func >= 0 && isCode(profile, func) ? { 'data-func': func } : { disabled: '' },
    el('span', { class: `number ${verdict}` }, change.growth),
    el('span', { class: 'number muted margin' }, formatNoise(change)),
    amount(change.before),
    amount(change.after),
    el('span', { class: 'muted', title: BASES[judged.basis] }, judged.basis),
    func >= 0 ? functionCell(profile, func) : el('span', { class: 'name' }, judged.name),
  );
}

/** @param {Profile} profile @param {string} title @param {FunctionChange[]} changes @param {number} most @param {string} unit */
function changeList(profile, title, changes, most, unit) {
  const heads = [['Change'], ['Noise', 'margin'], ['Old'], ['New']].map(([text, kind = '']) =>
    el('span', { class: `number ${kind}` }, text),
  );
  const list = el('section', { class: 'changes', 'aria-label': title }, el('h3', {}, title));
  list.append(changes.length > 0 ? el('div', { class: 'muted' }, ...heads) : note('None.'));
  list.append(...changes.slice(0, most).map((change) => changeRow(profile, change, unit)));
  if (changes.length > most) list.append(note(`And ${formatCount(changes.length - most)} more.`));
  return list;
}

/** @param {App} app */
export function changesPanel({ profile, counterpart }) {
  if (!profile.comparison) return [];
  const { program, functions, newMeasure } = profile.comparison;
  const { unit } = profile.measures[comparedMeasure(profile)];
  const summary =
    `The whole program's ${newMeasure}: ${formatChange(program.before, program.after, unit)}. ` +
    (Math.abs(program.scale - 1) >= 0.005 ? `Without the CPU's change of speed it is ${program.growth}. ` : '') +
    `That is ${program.real ? 'beyond' : 'within'} the noise of ${formatNoise(program)}.`;
  const leading = functions.filter(({ leads }) => leads);
  const parts = functions.filter(({ leads, ranked }) => !leads && ranked.real);
  const noise = functions.filter(({ leads, ranked }) => !leads && !ranked.real && ranked.before + ranked.after > 0);
  return [
    el('p', { class: 'advice' }, summary),
    ...(counterpart?.verdicts ? [] : [note('This list is of the whole recordings, whatever is chosen above.')]),
    changeList(profile, 'Changes beyond noise', leading, MOST_REAL_ROWS, unit),
    ...(parts.length > 0 ? [changeList(profile, 'Parts of changes', parts, MOST_REAL_ROWS, unit)] : []),
    changeList(profile, 'Within noise', noise, MOST_NOISE_ROWS, unit),
    note('A change leaves out what the function has in common with the rest of the program, as in regprof diff.'),
  ];
}
