// Who calls a function, and whom it calls.

import { el, note, shareCell } from '../base/dom.js';
import { formatAmount, formatCount } from '../base/format.js';
import { isCode } from '../data/schema.js';
import { nodesOf } from '../data/tree.js';
import { ranked, sumNodes } from '../data/weights.js';
import { functionCell } from './names.js';

/** @import { App } from '../app.js' */

/** So many rows come at first, and with each click. */
const NEIGHBOURS_AT_ONCE = 20;

/** @param {App} app @param {[number, number][]} neighbours @param {number} whole @returns {HTMLElement[]} */
function neighbourRows(app, neighbours, whole) {
  const { profile, weights } = app;
  const rows = neighbours
    .slice(0, NEIGHBOURS_AT_ONCE)
    .map(([func, weight]) =>
      el(
        'button',
        { class: 'neighbour', ...(isCode(profile, func) ? { 'data-func': func } : { disabled: '' }) },
        shareCell(weight, whole),
        el('span', { class: 'number muted' }, formatAmount(weight, weights.unit)),
        functionCell(profile, func),
      ),
    );
  const rest = neighbours.slice(NEIGHBOURS_AT_ONCE);
  if (rest.length === 0) return rows;
  const more = el('button', { class: 'link' }, `And ${formatCount(rest.length)} more`);
  more.addEventListener('click', () => {
    const next = neighbourRows(app, rest, whole);
    more.replaceWith(...next);
    next[0].focus();
  });
  return [...rows, more];
}

/** @param {App} app @param {string} title @param {number} whole @param {Map<number, {total: number}>} sums By function. */
function neighbourList(app, title, whole, sums) {
  const rows = neighbourRows(app, ranked([...sums].map(([func, { total }]) => [func, total])), whole);
  return el(
    'section',
    { 'aria-label': title },
    el('h3', {}, title),
    ...(rows.length > 0 ? rows : [note('None in these samples.')]),
  );
}

/** Shares are of the function's total. As in `report`, it is not its own caller. @param {App} app @param {number} subject */
export function callsPanel(app, subject) {
  const { profile, weights } = app;
  const { tree } = profile;
  const { func, parent, end } = tree;
  // A wait is the self time of user code, and so no call of it. In the kernel it is what a function led to.
  const byNode = profile.functions.kind[subject] === 'kernel' ? weights : weights.charged;
  const nodes = nodesOf(tree, subject).filter((node) => byNode.total[node] > 0);
  const called = nodes.filter((node) => parent[node] > 0 && func[parent[node]] !== subject);
  const children = [];
  for (const node of nodes) {
    for (let child = node + 1; child < end[node]; child = end[child]) if (func[child] !== subject) children.push(child);
  }
  const callerSums = sumNodes(tree, byNode, called, (node) => func[parent[node]]);
  const calleeSums = sumNodes(tree, byNode, Int32Array.from(children).sort(), (node) => func[node]);

  const total = app.functionSums.total[subject];
  const callees = neighbourList(app, 'Callees', total, calleeSums);
  if (nodes.some((node) => func[parent[node]] === subject)) callees.append(note('It also calls itself.'));
  return [el('div', { class: 'pair' }, neighbourList(app, 'Callers', total, callerSums), callees)];
}
