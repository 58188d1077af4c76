// The table of functions.

import { byId, clamp, el, onKeys, shareCell } from '../base/dom.js';
import { formatAmount, formatChange, formatGrowth } from '../base/format.js';
import { VirtualList } from '../base/list.js';
import { memo } from '../base/memo.js';
import { beforeAndAfter, verdictOn } from '../data/comparison.js';
import { isCode, shortNameOf } from '../data/schema.js';
import { functionCell } from './names.js';

/** @import { App } from '../app.js' */
/** @import { Profile } from '../data/schema.js' */
/** @import { Sums } from '../data/weights.js' */

const TABLE_ROW_HEIGHT = 21;

/** The tabs that show the selected function. */
export const FUNCTION_TABS = ['calls', 'source', 'registers'];

/** @param {Profile} profile @param {number} func */
function moduleName({ modules, functions }, func) {
  return modules[functions.module[func]].name;
}

/**
 * @param {Profile} profile @param {Sums} sums @param {Sums | undefined} others The counterpart's.
 * @param {Uint8Array | null} matches
 * @param {string} sort @param {boolean} reversed
 */
function sortFunctions(profile, sums, others, matches, sort, reversed) {
  /** @typedef {(a: number, b: number) => number} Order */
  /** @type {(weights: Float64Array) => Order} */
  const heaviest = (weights) => (a, b) => weights[b] - weights[a];
  /** @type {(textOf: (func: number) => string) => Order} */
  const alphabetical = (textOf) => (a, b) => Number(textOf(a) > textOf(b)) - Number(textOf(a) < textOf(b));
  /** @type {Record<string, Order>} */
  const orders = {
    self: heaviest(sums.self),
    total: heaviest(sums.total),
    name: alphabetical((func) => shortNameOf(profile, func).toLowerCase()),
    module: alphabetical((func) => moduleName(profile, func)),
  };
  const isSampled = (/** @type {number} */ func) => sums.total[func] + (others?.total[func] ?? 0) > 0;
  const funcs = [...sums.total.keys()].filter(
    (func) => isSampled(func) && isCode(profile, func) && matches?.[func] !== 0,
  );
  funcs.sort((a, b) => orders[sort](a, b) || orders.self(a, b) || orders.total(a, b) || a - b);
  return reversed ? funcs.reverse() : funcs;
}

/** The weight, or in a comparison its growth. @param {App} app @param {number} func @param {keyof Sums} part */
function amountCell({ profile, functionSums, counterpart, weights: { unit } }, func, part) {
  const weight = functionSums[part][func];
  if (!counterpart) return el('span', { class: 'amount number muted' }, weight > 0 ? formatAmount(weight, unit) : '');
  const [before, after] = beforeAndAfter(counterpart, weight, counterpart.sums[part][func]);
  const verdict = verdictOn(profile, counterpart, func, after - before, [part]);
  const attributes = {
    class: `amount number ${verdict}`,
    title: formatChange(before, after, unit),
    value: after - before,
  };
  return el('data', attributes, formatGrowth(after - before, unit));
}

/** @param {App} app @param {number} func */
function functionRow(app, func) {
  const { profile, functionSums, weights, state } = app;
  return el(
    'div',
    {
      class: 'columns',
      role: 'option',
      id: `function-${func}`,
      'data-func': func,
      'aria-selected': func === state.func,
    },
    shareCell(functionSums.self[func], weights.whole),
    amountCell(app, func, 'self'),
    shareCell(functionSums.total[func], weights.whole),
    amountCell(app, func, 'total'),
    functionCell(profile, func),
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
    const { tab } = app.state;
    const isAboutFunction = FUNCTION_TABS.includes(tab);
    if (func) app.navigate({ func: Number(func), tab: isAboutFunction || container.id === 'panel' ? tab : 'calls' });
  });
}

/** @param {App} app @returns {() => number} The selected function if the filters leave it, or else the table's first, or else -1. */
export function mountTable(app) {
  const body = byId('functions');
  const headers = byId('table-head').querySelectorAll('button');
  const list = new VirtualList(body, TABLE_ROW_HEIGHT, (/** @type {number} */ func) => functionRow(app, func));
  const sorted = memo(sortFunctions);
  const show = memo((/** @type {number[]} */ funcs) => list.show(funcs));
  const followSelection = memo((/** @type {number} */ func, /** @type {unknown[]} */ ..._order) => {
    list.forEachRow((row, own) => row.setAttribute('aria-selected', String(own === func)));
    list.reveal(Math.max(0, list.items.indexOf(func)));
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
    const { sort, reversed, func } = app.state;
    for (const header of headers) header.dataset.order = header.value !== sort ? '' : reversed ? 'reversed' : 'usual';
    show(sorted(app.profile, app.functionSums, app.counterpart?.sums, app.found.matches, sort, reversed));
    followSelection(func, sort, reversed, app.found.matches);
    body.setAttribute('aria-activedescendant', func < 0 ? '' : `function-${func}`);
  });
  return () => {
    const { func } = app.state;
    const isLeft = func >= 0 && app.functionSums.total[func] + (app.counterpart?.sums.total[func] ?? 0) > 0;
    return isLeft ? func : (list.items[0] ?? -1);
  };
}
