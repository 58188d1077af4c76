// Who calls a function, and whom it calls.

import { isCode } from './data.js';
import { el, note, shareCell } from './dom.js';
import { formatAmount, formatCount } from './format.js';
import { ranked, sumBy } from './weights.js';

/** @import { App } from './app.js' */

const MOST_NEIGHBOURS = 200;

/**
 * @param {App} app @param {string} title @param {number} whole
 * @param {(node: number) => number} neighbourOf The other function, if the call into a node is of interest.
 */
function neighbourList({ profile, weights }, title, whole, neighbourOf) {
  const neighbours = ranked(sumBy(profile.tree, weights, neighbourOf).total);
  const rows = neighbours.slice(0, MOST_NEIGHBOURS).map(([func, weight]) => {
    const name = profile.functions.name[func];
    return el(
      'button',
      isCode(profile, func) ? { 'data-func': func } : { disabled: '' },
      shareCell(weight, whole),
      el('span', { class: 'number muted' }, formatAmount(weight, weights.unit)),
      el('span', { class: 'name', title: name }, name),
    );
  });
  const list = el('section', { class: 'neighbours', 'aria-label': title }, el('h3', {}, title), ...rows);
  if (rows.length === 0) list.append(note('None in these samples.'));
  if (neighbours.length > rows.length) list.append(note(`And ${formatCount(neighbours.length - rows.length)} more.`));
  return list;
}

/** Shares are of the function's total. As in `report`, it is not its own caller. @param {App} app @param {number} subject */
export function callsPanel(app, subject) {
  const { func, parent } = app.profile.tree;
  const total = app.functionSums.total.get(subject) ?? 0;
  /** @param {number} node @param {number} neighbour */
  const across = (node, neighbour) =>
    func[node] === subject && func[neighbour] !== subject && neighbour > 0 ? func[neighbour] : -1;
  const callers = neighbourList(app, 'Callers', total, (node) => across(node, parent[node]));
  const callees = neighbourList(app, 'Callees', total, (node) => across(parent[node], node));
  const recurses = func.some(
    (own, node) => own === subject && func[parent[node]] === subject && app.weights.charged.total[node] > 0,
  );
  if (recurses) callees.append(note('It also calls itself.'));
  return [el('div', { class: 'pair' }, callers, callees)];
}
