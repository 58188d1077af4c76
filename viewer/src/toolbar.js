// The controls above the timeline and above the flame graph, and the keys that stand for them.

import { byId, el, fill, onKeys } from './dom.js';
import { formatCount, formatDuration, formatShare, formatWeight } from './format.js';
import { toggleGrouping } from './labels_panel.js';
import { markedWeight } from './search.js';
import { initialState, tabsOf } from './state.js';
import { toggleMagnifier } from './timeline.js';

/** @import { App } from './app.js' */
/** @import { State } from './state.js' */

/** What narrows the view, each with the change that lifts it, in the order that Escape takes them. @param {App} app */
function activeFilters({ state, profile }) {
  /** @type {{label: string, lift: Partial<State>}[]} */
  const filters = [];
  const { zoom, threads, range } = state;
  if (zoom.length > 0)
    filters.push({ label: `zoom: ${profile.functions.name[zoom.at(-1) ?? 0]}`, lift: { zoom: [], func: -1 } });
  if (range)
    filters.push({
      label: `${formatDuration(range[0])} to ${formatDuration(range[1])}`,
      lift: { range: null, window: null },
    });
  if (threads.length > 0) {
    const { name, tid } = profile.threads[threads[0]];
    filters.push({
      label: threads.length > 1 ? `${threads.length} threads` : `${name} ${tid ?? ''}`,
      lift: { threads: [] },
    });
  }
  const { keys, key: keyOf, caption } = profile.labels;
  for (const key of new Set(state.labels.map((label) => keyOf[label]))) {
    const chosen = state.labels.filter((label) => keyOf[label] === key);
    filters.push({
      label: `${keys[key]}: ${chosen.length > 1 ? `${chosen.length} values` : caption[chosen[0]]}`,
      lift: { labels: state.labels.filter((label) => keyOf[label] !== key) },
    });
  }
  if (state.group >= 0) filters.push({ label: `by ${keys[state.group]}`, lift: { group: -1, zoom: [] } });
  return filters;
}

/** @param {App} app */
function mountSummary(app) {
  app.addView(() => {
    const { whole, unit, samples } = app.weights;
    byId('summary').replaceChildren(
      el('data', { value: whole }, formatWeight(whole, unit)),
      el('data', { value: samples, class: 'muted' }, formatCount(samples, 'sample')),
    );
    const chips = activeFilters(app).map(({ label, lift }) => {
      const chip = el('button', { class: 'chip', title: `Clear ${label}` }, el('span', { class: 'name' }, label));
      chip.addEventListener('click', () => app.navigate(lift));
      return chip;
    });
    fill(byId('filters'), chips);
  });
}

/** @param {App} app */
function mountSearch(app) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  input.addEventListener('input', () => app.update({ search: input.value }));
  const leave = (/** @type {string} */ search, /** @type {string} */ next) => {
    app.update({ search });
    byId(next).focus();
  };
  onKeys(input, { Enter: () => leave(input.value, 'functions'), Escape: () => leave('', 'flame') });
  app.addView(() => {
    const { matches, marked, weights, state } = app;
    if (input.value !== state.search) input.value = state.search;
    const weight = matches && marked ? markedWeight(weights, marked) : 0;
    const text = weight > 0 ? `${formatShare(weight, weights.whole)} matched` : 'no match';
    fill(byId('matched'), matches ? [el('data', { value: weight }, text)] : []);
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
  const { search, zoom, func } = app.state;
  if (search !== '') app.update({ search: '' });
  else if (zoom.length === 0 && func >= 0) app.update({ func: -1 });
  else app.navigate(activeFilters(app)[0]?.lift ?? { window: null });
}

/** @param {App} app */
export function mountToolbar(app) {
  const { title, audit, measures } = app.profile;
  byId('title').textContent = byId('title').title = title;
  byId('trust').textContent = audit.headline;
  byId('trust').classList.toggle('doubtful', !audit.good);
  mountMeasures(app);
  mountSummary(app);
  mountSearch(app);

  const buttons = {
    flip: () => app.update({ flipped: !app.state.flipped }),
    invert: () => app.navigate({ inverted: !app.state.inverted, zoom: [] }),
    theme: () => app.update({ theme: app.theme === 'dark' ? 'light' : 'dark' }),
    trust: () => app.update({ tab: 'audit' }),
    help: () => /** @type {HTMLDialogElement} */ (byId('keys')).showModal(),
  };
  for (const [id, action] of Object.entries(buttons)) byId(id).addEventListener('click', action);
  app.addView(() => {
    byId('flip').setAttribute('aria-pressed', String(app.state.flipped));
    byId('invert').setAttribute('aria-pressed', String(app.state.inverted));
  });
  onKeys(document.body, {
    '/': () => /** @type {HTMLInputElement} */ (byId('search')).select(),
    '?': buttons.help,
    f: buttons.flip,
    l: buttons.invert,
    d: buttons.theme,
    e: () => app.navigate({ measure: (app.state.measure + 1) % measures.length }),
    g: () => toggleGrouping(app),
    m: () => toggleMagnifier(app),
    0: () => app.navigate({ ...initialState(app.profile), theme: app.state.theme }),
    Escape: () => escapeOneStep(app),
    ...Object.fromEntries(tabsOf(app.profile).map((tab, i) => [i + 1, () => app.update({ tab })])),
  });
}
