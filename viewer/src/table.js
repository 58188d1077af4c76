// The table of functions.

import { isCode } from './data.js';
import { byId, clamp, el, onKeys, shareCell } from './dom.js';
import { formatAmount } from './format.js';
import { VirtualList } from './list.js';
import { memo } from './memo.js';

/** @import { App } from './app.js' */
/** @import { Profile } from './data.js' */
/** @import { Sums } from './weights.js' */

const TABLE_ROW_HEIGHT = 21;

/** @param {Profile} profile @param {number} func */
function moduleName({ modules, functions }, func) {
  return modules[functions.module[func]].name;
}

/**
 * @param {Profile} profile @param {Sums} sums @param {Uint8Array | null} matches
 * @param {string} sort @param {boolean} reversed
 */
function sortFunctions(profile, sums, matches, sort, reversed) {
  /** @typedef {(a: number, b: number) => number} Order */
  /** @type {(weights: Map<number, number>) => Order} */
  const heaviest = (weights) => (a, b) => (weights.get(b) ?? 0) - (weights.get(a) ?? 0);
  /** @type {(textOf: (func: number) => string) => Order} */
  const alphabetical = (textOf) => (a, b) => Number(textOf(a) > textOf(b)) - Number(textOf(a) < textOf(b));
  /** @type {Record<string, Order>} */
  const orders = {
    self: heaviest(sums.self),
    total: heaviest(sums.total),
    name: alphabetical((func) => profile.functions.name[func].toLowerCase()),
    module: alphabetical((func) => moduleName(profile, func)),
  };
  const funcs = [...sums.total.keys()].filter((func) => isCode(profile, func) && matches?.[func] !== 0);
  funcs.sort((a, b) => orders[sort](a, b) || orders.self(a, b) || orders.total(a, b) || a - b);
  return reversed ? funcs.reverse() : funcs;
}

/** @param {App} app @param {number} func */
function functionRow({ profile, functionSums, weights, state }, func) {
  const name = profile.functions.name[func];
  const self = functionSums.self.get(func) ?? 0;
  const total = functionSums.total.get(func) ?? 0;
  const amount = (/** @type {number} */ weight) => {
    return el('span', { class: 'number muted' }, weight > 0 ? formatAmount(weight, weights.unit) : '');
  };
  return el(
    'div',
    {
      class: 'columns',
      role: 'option',
      id: `function-${func}`,
      'data-func': func,
      'aria-selected': func === state.func,
    },
    shareCell(self, weights.whole),
    amount(self),
    shareCell(total, weights.whole),
    amount(total),
    el('span', { class: 'name', title: name }, name),
    el(
      'span',
      { class: 'module muted', title: profile.modules[profile.functions.module[func]].path },
      moduleName(profile, func),
    ),
  );
}

/** Selects the function of the row or button that is clicked in `container`. @param {App} app @param {HTMLElement} container */
export function selectOnClick(app, container) {
  container.addEventListener('click', ({ target }) => {
    const func = target instanceof Element ? target.closest('[data-func]')?.getAttribute('data-func') : null;
    if (func)
      app.navigate({ func: Number(func), tab: ['audit', 'labels'].includes(app.state.tab) ? 'calls' : app.state.tab });
  });
}

/** @param {App} app @returns {() => number} The selected function, or else the table's first, or else -1. */
export function mountTable(app) {
  const body = byId('functions');
  const headers = byId('table-head').querySelectorAll('button');
  const list = new VirtualList(body, TABLE_ROW_HEIGHT, (/** @type {number} */ func) => functionRow(app, func));
  const sorted = memo(sortFunctions);
  const followSelection = memo((/** @type {number} */ func, /** @type {unknown[]} */ ..._order) => {
    list.reveal(Math.max(0, list.items.indexOf(func)));
    list.show(list.items);
  });

  for (const header of headers) {
    header.addEventListener('click', () => {
      app.update({ sort: header.value, reversed: app.state.sort === header.value && !app.state.reversed });
    });
  }
  selectOnClick(app, body);
  const step = (/** @type {number} */ rows) => {
    const index = clamp(list.items.indexOf(app.state.func) + rows, 0, list.items.length - 1);
    app.update({ func: list.items[index] ?? -1 });
  };
  const page = () => Math.floor(body.clientHeight / TABLE_ROW_HEIGHT);
  onKeys(body, {
    ArrowDown: () => step(1),
    ArrowUp: () => step(-1),
    PageDown: () => step(page()),
    PageUp: () => step(-page()),
    Home: () => step(-Infinity),
    End: () => step(Infinity),
  });

  app.addView(() => {
    const { sort, reversed, func, search } = app.state;
    for (const header of headers) header.dataset.order = header.value !== sort ? '' : reversed ? 'reversed' : 'usual';
    list.show(sorted(app.profile, app.functionSums, app.matches, sort, reversed));
    followSelection(func, sort, reversed, search);
    body.setAttribute('aria-activedescendant', func < 0 ? '' : `function-${func}`);
  });
  return () => (app.state.func >= 0 ? app.state.func : (list.items[0] ?? -1));
}
