// What the page says about one box: in the line below the graph, and in the tooltip.

import { byId, clamp, el } from './dom.js';
import { formatShare, formatWeight } from './format.js';

/** @import { Box, FlameTree } from './flame_tree.js' */

/** @param {FlameTree} tree @param {Box} box */
function boxFigures({ weights }, box) {
  const text = `${formatShare(box.weight, weights.whole)} · ${formatWeight(box.weight, weights.unit)}`;
  return el('data', { value: box.weight }, text);
}

/** @param {FlameTree} tree @param {Box} box */
function boxRemarks({ profile, weights, inverted, group }, box) {
  const { functions, modules, audit } = profile;
  const kind = functions.kind[box.func];
  if (kind === 'root') return [inverted ? 'the functions that ran, and then their callers' : 'click a box to zoom'];
  if (kind === 'label') return [profile.labels.keys[group]];
  if (kind === 'broken') {
    const rows = audit.sections.flatMap((section) => section.rows);
    return [rows.find(({ name }) => functions.name[box.func] === `[${name}]`)?.meaning ?? ''];
  }
  /** @param {string} word @param {number} part */
  const partly = (word, part) =>
    part === 0 ? '' : part === box.weight ? word : `${formatShare(part, box.weight)} ${word}`;
  const self = inverted ? 0 : box.nodes.reduce((sum, node) => sum + box.part.selfOf(node), 0);
  return [
    self > 0 ? `self ${formatShare(self, weights.whole)}` : '',
    modules[functions.module[box.func]].name,
    kind === 'kernel' || kind === 'guest' ? kind : '',
    partly('inlined', box.inlined),
    partly('guessed', box.guessed),
  ];
}

/** @param {FlameTree} tree @param {Box} box */
function describeBox(tree, box) {
  const remarks = boxRemarks(tree, box).filter(Boolean).join(' · ');
  const name = tree.profile.functions.name[box.func];
  return [boxFigures(tree, box), el('span', { class: 'name' }, name), el('span', { class: 'muted' }, remarks)];
}

/** @param {FlameTree} tree @param {Box} box */
export function showCaption(tree, box) {
  byId('caption').replaceChildren(...describeBox(tree, box));
}

/** @param {FlameTree} tree @param {Box} box @param {MouseEvent} pointer */
export function showTooltip(tree, box, pointer) {
  const tooltip = byId('tooltip');
  tooltip.replaceChildren(...describeBox(tree, box));
  tooltip.hidden = false;
  const x = clamp(pointer.clientX + 12, 0, innerWidth - tooltip.offsetWidth - 8);
  const fitsBelow = pointer.clientY + 18 + tooltip.offsetHeight < innerHeight;
  tooltip.style.translate = `${x}px ${pointer.clientY + (fitsBelow ? 18 : -tooltip.offsetHeight - 10)}px`;
}

export function hideTooltip() {
  byId('tooltip').hidden = true;
}
