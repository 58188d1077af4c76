// The values of one label with their weights. A click filters the rest of the page by a value.

import { byId, el, fill, onKeys, shareCell } from '../base/dom.js';
import { formatAmount, formatCount } from '../base/format.js';
import { VirtualList } from '../base/list.js';
import { memo } from '../base/memo.js';
import { absenceOf, labelsOfSets } from '../data/labels.js';
import { forEachWeight, ranked } from '../data/weights.js';

/** @import { App } from '../app.js' */
/** @import { Profile } from '../data/schema.js' */
/** @import { Weights } from '../data/weights.js' */

const LABEL_ROW_HEIGHT = 21;

/**
 * The choice among the key's own values is not applied, so that the others stay in the list to be chosen.
 * @param {Profile} profile @param {Weights} weights @param {number} key
 */
function rankValues(profile, { filters }, key) {
  const labels = filters.labels.filter((label) => profile.labels.key[label] !== key);
  const labelOfSet = labelsOfSets(profile, key);
  /** @type {Map<number, number>} */
  const sums = new Map();
  let whole = 0;
  forEachWeight(profile, { ...filters, labels }, (sample, weight) => {
    const label = labelOfSet[profile.samples.labelSet[sample]];
    sums.set(label, (sums.get(label) ?? 0) + weight);
    whole += weight;
  });
  return { rows: ranked(sums), whole };
}

/** A click shows one value, or all again; with Ctrl or Shift it adds or removes one. @param {App} app @param {number} label @param {MouseEvent} event */
function chooseLabel(app, label, event) {
  const { key } = app.profile.labels;
  const { labels } = app.state;
  const isChosen = labels.includes(label);
  const ofOtherKeys = labels.filter((other) => key[other] !== key[label]);
  const others = labels.filter((other) => other !== label);
  if (event.ctrlKey || event.metaKey || event.shiftKey)
    app.navigate({ labels: isChosen ? others : [...others, label] });
  else app.navigate({ labels: isChosen && others.length === ofOtherKeys.length ? others : [...ofOtherKeys, label] });
}

/** @param {App} app @param {[label: number, weight: number]} row @param {number} whole */
function valueRow(app, [label, weight], whole) {
  const { profile, state, weights } = app;
  const caption = profile.labels.caption[label];
  const isAbsence = label === absenceOf(profile, profile.labels.key[label]);
  const button = el(
    'button',
    { id: `label-${label}`, 'aria-pressed': state.labels.includes(label) },
    shareCell(weight, whole),
    el('span', { class: 'number muted' }, formatAmount(weight, weights.unit)),
    el('span', { class: isAbsence ? 'name muted' : 'name', title: caption }, caption),
  );
  button.addEventListener('click', (event) => chooseLabel(app, label, event));
  return button;
}

/** Groups the flame graph by the key that the tab lists, or ends that. @param {App} app */
export function toggleGrouping(app) {
  const { group, key, chart } = app.state;
  if (app.profile.labels.keys.length > 0)
    app.navigate({ group: group === key && !chart ? -1 : key, chart: false, zoom: [] });
}

/** @param {App} app */
export function mountLabels(app) {
  const { profile } = app;
  const { keys, caption } = profile.labels;
  if (keys.length === 0) return;

  const select = /** @type {HTMLSelectElement} */ (byId('label-key'));
  const search = /** @type {HTMLInputElement} */ (byId('label-search'));
  const rank = memo(rankValues);
  const values = () => rank(app.profile, app.weights, app.state.key);
  const list = new VirtualList(byId('label-values'), LABEL_ROW_HEIGHT, (/** @type {[number, number]} */ row) => {
    return valueRow(app, row, values().whole);
  });
  const find = memo((/** @type {[number, number][]} */ rows, /** @type {string} */ text) => {
    return rows.filter(([label]) => text === '' || caption[label].toLowerCase().includes(text.toLowerCase()));
  });

  fill(
    select,
    keys.map((key) => el('option', {}, key)),
  );
  select.addEventListener('change', () => {
    const key = select.selectedIndex;
    app.navigate({ key, labelSearch: '', ...(app.state.group >= 0 ? { group: key, zoom: [] } : {}) });
  });
  search.addEventListener('input', () => app.update({ labelSearch: search.value }));
  onKeys(search, { Escape: () => app.update({ labelSearch: '' }) });
  byId('group').addEventListener('click', () => toggleGrouping(app));

  app.addView(() => {
    const { tab, key, group, labelSearch } = app.state;
    byId('labels').hidden = tab !== 'labels';
    if (tab !== 'labels') return;
    select.selectedIndex = key;
    if (search.value !== labelSearch) search.value = labelSearch;
    byId('group').setAttribute('aria-pressed', String(group === key && !app.state.chart));
    list.show(find(values().rows, labelSearch));
    const count = list.items.filter(([label]) => label !== absenceOf(profile, key)).length;
    byId('label-count').textContent = formatCount(count, 'value');
  });
}
