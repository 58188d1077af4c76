// What the page shows of one box: its look, the line below the graph, and the tooltip.

import { byId, clamp, el } from '../base/dom.js';
import { formatChange, formatRange, formatShare, formatWeight } from '../base/format.js';
import { beforeAndAfter, verdictOn } from '../data/comparison.js';
import { ownNameOf, shortNameOf, threadCaption } from '../data/schema.js';
import { threadsOf } from '../data/weights.js';

/** @import { App } from '../app.js' */
/** @import { Look } from './paint.js' */
/** @import { AnyBox } from './tree.js' */

const VERDICT_WORDS = { grew: 'real', shrank: 'real', noise: 'within noise', unjudged: 'not judged' };

/** The box against the one on the same path in the other recording. @param {App} app */
function changeOf({ profile, counterpart, flameTree }) {
  return (/** @type {AnyBox} */ box) => {
    if (!counterpart || 'span' in box) return null;
    const [before, after] = beforeAndAfter(counterpart, box.weight, flameTree.twinOf(box)?.weight ?? 0);
    const verdict = verdictOn(profile, counterpart, box.func, after - before, ['self', 'total', 'ranked']);
    return { before, after, verdict };
  };
}

/** @param {App['profile']} profile @param {AnyBox} box */
function nameOf(profile, box) {
  if (box.depth > 0 || !('span' in box)) return profile.functions.name[box.func];
  return `${threadCaption(profile.threads[box.thread])} · ${formatRange(box.span)}`;
}

/** @param {App} app @returns {(box: AnyBox) => Look} */
export function lookOf(app) {
  const { profile, state } = app;
  const { matches } = app.found;
  const change = changeOf(app);
  return (box) => {
    const kind = profile.functions.kind[box.func];
    const name = box.weight > 0 || box.depth > 0 ? nameOf(profile, box) : 'no samples pass the filters';
    const changed = change(box);
    return {
      func: box.func,
      kind,
      names: box.depth > 0 ? [name, shortNameOf(profile, box.func), ownNameOf(profile, box.func)] : [name],
      inlined: box.inlined > box.weight / 2,
      guessed: box.guessed / box.weight,
      faint: matches?.[box.func] === 0 && kind !== 'label',
      outlined: box.func === state.func,
      // Grey would not stand out from what the search has not found.
      change: matches && changed?.verdict === 'noise' ? null : changed,
    };
  };
}

/** @param {App} app */
function rootRemark({ profile, state }) {
  if (!state.chart) return state.inverted ? 'the functions that ran, and then their callers' : 'click a box to zoom';
  const hasOthers = state.threads.length !== 1 && threadsOf(profile, state.side).length > 1;
  return hasOthers ? 'the busiest thread; click the name of another' : 'click a box to choose its time';
}

/** @param {App} app @param {AnyBox} box */
function boxRemarks(app, box) {
  const { profile, weights, state } = app;
  const { functions, modules } = profile;
  const kind = functions.kind[box.func];
  if (kind === 'root') return [rootRemark(app)];
  if (kind === 'label') return [profile.labels.keys[state.group]];
  if (kind === 'broken') {
    const rows = app.side.audit.sections.flatMap((section) => section.rows);
    return [rows.find(({ name }) => functions.name[box.func] === `[${name}]`)?.meaning ?? ''];
  }
  /** @param {string} word @param {number} part */
  const partly = (word, part) =>
    part === 0 ? '' : part === box.weight ? word : `${formatShare(part, box.weight)} ${word}`;
  const self = 'span' in box || state.inverted ? 0 : box.nodes.reduce((sum, node) => sum + box.part.selfOf(node), 0);
  return [
    'span' in box ? formatRange(box.span) : '',
    self > 0 ? `self ${formatShare(self, weights.whole)}` : '',
    modules[functions.module[box.func]].name,
    kind === 'kernel' || kind === 'guest' ? kind : '',
    partly('inlined', box.inlined),
    partly('guessed', box.guessed),
  ];
}

/** @param {App} app @param {AnyBox} box */
function describeBox(app, box) {
  const { whole, unit } = app.weights;
  const change = changeOf(app)(box);
  const parts = [
    el('data', { value: box.weight }, `${formatShare(box.weight, whole)} · ${formatWeight(box.weight, unit)}`),
    el('span', { class: 'name' }, nameOf(app.profile, box)),
    el('span', { class: 'muted' }, boxRemarks(app, box).filter(Boolean).join(' · ')),
  ];
  if (!change) return parts;
  const text = `${formatChange(change.before, change.after, unit)}, ${VERDICT_WORDS[change.verdict]}`;
  parts.splice(2, 0, el('data', { value: change.after - change.before, class: change.verdict }, text));
  return parts;
}

/** @param {App} app @param {AnyBox | undefined} box */
export function showCaption(app, box) {
  byId('caption').replaceChildren(...(box ? describeBox(app, box) : []));
}

/** @param {App} app @param {AnyBox} box @param {MouseEvent} pointer */
export function showTooltip(app, box, pointer) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(...describeBox(app, box));
  tooltip.hidden = false;
  const x = clamp(pointer.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8);
  const fitsBelow = pointer.clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.translate = `${x}px ${pointer.clientY + (fitsBelow ? 18 : -tooltip.offsetHeight - 10)}px`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
