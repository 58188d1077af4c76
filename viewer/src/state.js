// Everything that the reader chose, and its form in the URL's fragment.

import { comparedMeasure } from './data/comparison.js';
import { isCode } from './data/schema.js';

/** @import { Profile, Span } from './data/schema.js' */
/** @import { Transforms } from './data/transform.js' */

/** @typedef {Choices & Transforms} State */

/**
 * @typedef {object} Choices
 * @property {number} side 0 for the recording, 1 for its baseline.
 * @property {number} measure
 * @property {readonly number[]} threads Empty for all.
 * @property {Span | null} range The time that counts.
 * @property {readonly number[]} labels Those that count. Empty for all.
 * @property {number} key The label key that the Labels tab lists.
 * @property {number} group The label key on whose values the flame graph stands, or -1.
 * @property {string} labelSearch
 * @property {Span | null} window The time that the timeline shows.
 * @property {readonly number[]} zoom The functions from the root to the box that fills the flame graph.
 * @property {number} func The selected function, or -1.
 * @property {string} search
 * @property {boolean} flipped The root is at the bottom.
 * @property {boolean} inverted Stacks are merged from their leaves.
 * @property {boolean} chart Stacks are in time order.
 * @property {boolean} assembly It is shown beside the source.
 * @property {string} sort
 * @property {boolean} reversed
 * @property {string} tab
 * @property {string} theme
 */

/** @type {State} */
const INITIAL_STATE = {
  side: 0,
  measure: 0,
  threads: [],
  range: null,
  labels: [],
  key: 0,
  group: -1,
  labelSearch: '',
  window: null,
  zoom: [],
  func: -1,
  search: '',
  flipped: false,
  inverted: false,
  chart: false,
  assembly: false,
  focused: [],
  merged: [],
  collapsed: [],
  hidden: [],
  sort: 'self',
  reversed: false,
  tab: 'calls',
  theme: 'auto',
};

export const TABS = ['calls', 'source', 'registers', 'audit', 'labels', 'changes'];

/** @param {Profile} profile */
export function tabsOf({ labels, comparison }) {
  return TABS.filter((tab) => (tab !== 'labels' || labels.keys.length > 0) && (tab !== 'changes' || comparison));
}

/** A page starts with the label of its `--by`, or with the changes from its `--baseline`. @param {Profile} profile @returns {State} */
export function initialState(profile) {
  const { grouped } = profile.labels;
  return {
    ...INITIAL_STATE,
    ...(profile.comparison && { measure: comparedMeasure(profile), tab: 'changes' }),
    ...(grouped >= 0 && { key: grouped, group: grouped, tab: 'labels' }),
  };
}

/** @param {State} state @param {Profile} profile */
export function toFragment(state, profile) {
  const initial = initialState(profile);
  const fields = new URLSearchParams();
  for (const key of /** @type {(keyof State)[]} */ (Object.keys(state))) {
    const value = state[key];
    if (String(value) !== String(initial[key])) fields.set(key, Array.isArray(value) ? value.join('_') : String(value));
  }
  return `#${fields}`;
}

/**
 * A link can be edited, or meant for another profile: whatever does not fit this one takes its default.
 * @param {string} fragment @param {Profile} profile @returns {State}
 */
export function fromFragment(fragment, profile) {
  const fields = new URLSearchParams(fragment.slice(1));
  /** @param {string} key @param {number} limit */
  const numbers = (key, limit) => {
    const words = fields.get(key)?.split('_') ?? [];
    return words.every((word) => /^\d+$/.test(word) && Number(word) < limit) ? words.map(Number) : [];
  };
  const side = numbers('side', profile.sides.length)[0] ?? 0;
  const { timed, span: recorded } = profile.sides[side];
  /** @param {string} key @returns {Span | null} */
  const span = (key) => {
    const [start, end] = numbers(key, Infinity);
    return timed && start < end && start < recorded[1] ? [start, Math.min(end, recorded[1])] : null;
  };
  /** @param {string} key @param {string[]} choices The default first. */
  const choice = (key, choices) => choices.find((word) => word === fields.get(key)) ?? choices[0];

  const functionCount = profile.functions.name.length;
  /** @param {string} key */
  const code = (key) => [...new Set(numbers(key, functionCount))].filter((func) => isCode(profile, func));
  const keyCount = profile.labels.keys.length;
  const initial = initialState(profile);
  return {
    side,
    measure: numbers('measure', profile.measures.length)[0] ?? initial.measure,
    threads: [...new Set(numbers('threads', profile.threads.length))].filter(
      (thread) => profile.threads[thread].side === side,
    ),
    range: span('range'),
    labels: [...new Set(numbers('labels', profile.labels.key.length))],
    key: numbers('key', keyCount)[0] ?? initial.key,
    group: fields.get('group') === '-1' ? -1 : (numbers('group', keyCount)[0] ?? initial.group),
    labelSearch: fields.get('labelSearch') ?? '',
    window: span('window'),
    zoom: numbers('zoom', functionCount),
    func: code('func')[0] ?? -1,
    search: fields.get('search') ?? '',
    flipped: fields.get('flipped') === 'true',
    inverted: fields.get('inverted') === 'true',
    chart: timed && fields.get('chart') === 'true',
    assembly: fields.get('assembly') === 'true',
    focused: code('focused'),
    merged: code('merged'),
    collapsed: code('collapsed'),
    hidden: code('hidden'),
    sort: choice('sort', ['self', 'total', 'name', 'module']),
    reversed: fields.get('reversed') === 'true',
    tab: choice('tab', [initial.tab, ...tabsOf(profile)]),
    theme: choice('theme', ['auto', 'light', 'dark']),
  };
}
