// The controls above the timeline and above the flame graph, and the keys that stand for them.

import { byId, el, fill, onKeys } from './base/dom.js';
import { formatCount, formatShare, formatWeight } from './base/format.js';
import { memo } from './base/memo.js';
import { activeChoices, mountChips } from './chips.js';
import { markedWeight } from './data/weights.js';
import { toggleGrouping } from './panels/labels.js';
import { initialState, TABS, tabsOf } from './state.js';
import { toggleMagnifier } from './timeline/timeline.js';

/** @import { App } from './app.js' */

/** @param {App} app */
function mountHeader(app) {
  const { filter, comparison } = app.profile;
  byId('written-with').hidden = filter === '';
  byId('written-with').textContent = filter;
  byId('written-with').title = `This page was written with ${filter}`;
  byId('baseline').hidden = !comparison;
  app.addView(() => {
    const { title, audit } = app.side;
    const { whole, unit, samples } = app.weights;
    byId('title').textContent = byId('title').title = app.state.side === 1 ? `Baseline: ${title}` : title;
    byId('trust').textContent = audit.headline;
    byId('trust').classList.toggle('doubtful', !audit.good);
    byId('summary').replaceChildren(
      el('data', { value: whole }, formatWeight(whole, unit)),
      // Another tool's sums may not say how many samples they are of.
      samples > 0 || whole === 0 ? el('data', { value: samples, class: 'muted' }, formatCount(samples, 'sample')) : '',
    );
  });
}

/** @param {App} app */
function mountSearch(app) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  // The panel then follows the first match.
  input.addEventListener('input', () => app.update({ search: input.value, ...(input.value.trim() && { func: -1 }) }));
  const leave = (/** @type {string} */ search, /** @type {string} */ next) => {
    app.update({ search });
    byId(next).focus();
  };
  onKeys(input, { Enter: () => leave(input.value, 'functions'), Escape: () => leave('', 'flame') });
  const weightOf = memo(markedWeight);
  app.addView(() => {
    const { found, weights, state } = app;
    if (input.value !== state.search) input.value = state.search;
    const marked = found.matches && app.marked;
    if (!marked) return byId('matched').replaceChildren(found.remark);
    const weight = weightOf(weights, marked);
    const text = weight > 0 ? `${formatShare(weight, weights.whole)} matched` : 'no match';
    return byId('matched').replaceChildren(el('data', { value: weight }, text));
  });
}

/** @param {App} app */
function mountMeasures(app) {
  const select = /** @type {HTMLSelectElement} */ (byId('measure'));
  fill(
    select,
    app.profile.measures.map(({ name }) => el('option', {}, name)),
  );
  select.disabled = select.length === 1;
  select.addEventListener('change', () => app.navigate({ measure: select.selectedIndex }));
  app.addView(() => (select.selectedIndex = app.state.measure));
}

/** Undoes one thing at a time, the narrowest first. @param {App} app */
function escapeOneStep(app) {
  const { search, chart, func } = app.state;
  if (search !== '') app.update({ search: '' });
  else if (func >= 0 && !chart && app.zoomed.depth === 0) app.update({ func: -1 });
  else app.navigate(activeChoices(app)[0]?.lift ?? { window: null, func: -1 });
}

/** Threads and moments belong to one run. @param {App} app */
function switchSides(app) {
  const { comparison, sides } = app.profile;
  if (!comparison) return;
  const side = 1 - app.state.side;
  app.navigate({ side, threads: [], range: null, window: null, chart: app.state.chart && sides[side].timed });
}

/** @param {App} app */
export function mountToolbar(app) {
  mountHeader(app);
  mountMeasures(app);
  mountChips(app);
  mountSearch(app);

  const buttons = {
    flip: () => app.update({ flipped: !app.state.flipped }),
    invert: () => app.navigate({ inverted: !app.state.inverted, chart: false, zoom: [] }),
    chart: () => app.side.timed && app.navigate({ chart: !app.state.chart, inverted: false, zoom: [] }),
    baseline: () => switchSides(app),
    theme: () => app.update({ theme: app.theme === 'dark' ? 'light' : 'dark' }),
    trust: () => {
      app.update({ tab: 'audit' });
      byId('details').scrollIntoView({ block: 'nearest' });
    },
    help: () => /** @type {HTMLDialogElement} */ (byId('keys')).showModal(),
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener('click', action);
  app.addView(() => {
    const { flipped, inverted, chart, side } = app.state;
    for (const [id, isOn] of Object.entries({ flip: flipped, invert: inverted, chart, baseline: side === 1 }))
      byId(id).setAttribute('aria-pressed', String(isOn));
    byId('chart').hidden = !app.side.timed;
  });
  onKeys(document.body, {
    '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
    '?': buttons.help,
    f: buttons.flip,
    l: buttons.invert,
    t: buttons.chart,
    b: buttons.baseline,
    d: buttons.theme,
    e: () => app.navigate({ measure: (app.state.measure + 1) % app.profile.measures.length }),
    g: () => toggleGrouping(app),
    m: () => toggleMagnifier(app),
    0: () => app.navigate({ ...initialState(app.profile), theme: app.state.theme }),
    Escape: () => escapeOneStep(app),
    ...Object.fromEntries(tabsOf(app.profile).map((tab) => [TABS.indexOf(tab) + 1, () => app.update({ tab })])),
  });
}
