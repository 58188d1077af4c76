// What narrows or reshapes the view, as a row of chips that each undo one choice.

import { byId, el, fill } from './base/dom.js';
import { formatRange } from './base/format.js';
import { shortNameOf, threadCaption } from './data/schema.js';
import { TRANSFORMS } from './data/transform.js';

/** @import { App } from './app.js' */
/** @import { State } from './state.js' */

/** @typedef {{label: string, lift: Partial<State>}} Choice With the change that undoes it. */

/** @param {App} app @returns {Choice[]} */
function labelChoices({ state, profile }) {
  const { keys, key: keyOf, caption } = profile.labels;
  return [...new Set(state.labels.map((label) => keyOf[label]))].map((key) => {
    const chosen = state.labels.filter((label) => keyOf[label] === key);
    return {
      label: `${keys[key]}: ${chosen.length > 1 ? `${chosen.length} values` : caption[chosen[0]]}`,
      lift: { labels: state.labels.filter((label) => keyOf[label] !== key) },
    };
  });
}

/** @param {App} app @returns {Choice[]} */
function transformChoices({ state, profile }) {
  return TRANSFORMS.flatMap((transform) =>
    [...state[transform]].reverse().map((func) => ({
      label: `${transform}: ${shortNameOf(profile, func)}`,
      lift: { [transform]: state[transform].filter((other) => other !== func), zoom: [] },
    })),
  );
}

/** In the order that Escape takes them. @param {App} app */
export function activeChoices(app) {
  const { profile, state } = app;
  const { threads, range, group, chart } = state;
  /** @type {Choice[]} */
  const choices = [];
  if (!chart && app.zoomed.depth > 0)
    choices.push({ label: `zoom: ${shortNameOf(profile, app.zoomed.func)}`, lift: { zoom: [], func: -1 } });
  if (range) choices.push({ label: formatRange(range), lift: { range: null, window: null } });
  if (threads.length > 0) {
    const label = threads.length > 1 ? `${threads.length} threads` : threadCaption(profile.threads[threads[0]]);
    choices.push({ label, lift: { threads: [] } });
  }
  choices.push(...labelChoices(app), ...transformChoices(app));
  if (!chart && group >= 0) choices.push({ label: `by ${profile.labels.keys[group]}`, lift: { group: -1, zoom: [] } });
  return choices;
}

/** @param {App} app */
export function mountChips(app) {
  app.addView(() => {
    const chips = activeChoices(app).map(({ label, lift }) => {
      const chip = el('button', { class: 'chip', title: `Clear ${label}` }, el('span', { class: 'name' }, label));
      chip.addEventListener('click', () => app.navigate(lift));
      return chip;
    });
    fill(byId('filters'), chips);
  });
}
