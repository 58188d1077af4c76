// Holds the state, derives what the views share from it, and redraws them when it changes.

import { memo } from './base/memo.js';
import { counterpartOf } from './data/comparison.js';
import { transformProfile, TRANSFORMS } from './data/transform.js';
import { markStacks } from './data/tree.js';
import { sumFunctions, weigh } from './data/weights.js';
import { FlameTree } from './flame/tree.js';
import { Search } from './search/search.js';
import { fromFragment, toFragment } from './state.js';

/** @import { Profile, Span } from './data/schema.js' */
/** @import { Weights } from './data/weights.js' */
/** @import { State } from './state.js' */

/** The state of the history's entries that the page has made, as opposed to a link that was followed. */
const OWN_ENTRY = 'regprof';

export class App {
  /** @type {(() => void)[]} */
  #views = [];
  #darkSystem = matchMedia('(prefers-color-scheme: dark)');
  #recorded;
  #search;

  #transformed = memo(transformProfile);
  #weights = memo((/** @type {Profile} */ profile, /** @type {unknown[]} */ ..._filters) => {
    const { side, measure, threads, range, labels } = this.state;
    return weigh(profile, { side, measure, threads, range, labels });
  });
  #functionSums = memo(sumFunctions);
  #counterpart = memo(counterpartOf);
  #flameTree = memo((/** @type {Weights} */ weights, /** @type {boolean} */ inverted, /** @type {number} */ group) => {
    const other = this.counterpart && new FlameTree(this.profile, this.counterpart.weights, inverted, group, null);
    return new FlameTree(this.profile, weights, inverted, group, other);
  });
  #marked = memo((/** @type {Profile} */ { tree, functions }, /** @type {Uint8Array | number} */ wanted) => {
    if (typeof wanted !== 'number') return markStacks(tree, wanted);
    return wanted < 0 ? null : markStacks(tree, new Uint8Array(functions.name.length).fill(1, wanted, wanted + 1));
  });

  /** @param {Profile} profile */
  constructor(profile) {
    this.#recorded = profile;
    this.#search = new Search(profile, () => this.render());
    this.state = fromFragment(location.hash, profile);
    history.replaceState(OWN_ENTRY, '');
    addEventListener('hashchange', () => {
      // Back undoes what was looked at, not how the reader likes to see it.
      const { theme, flipped } = this.state;
      this.update({ ...fromFragment(location.hash, profile), ...(history.state === OWN_ENTRY && { theme, flipped }) });
    });
    this.#darkSystem.addEventListener('change', () => this.render());
  }

  /** With the stacks as the reader has reshaped them. */
  get profile() {
    return this.#transformed(this.#recorded, ...TRANSFORMS.map((transform) => this.state[transform]));
  }

  /** The recording that is shown, or its baseline. */
  get side() {
    return this.#recorded.sides[this.state.side];
  }

  /** The time that the timeline shows. @returns {Span} */
  get shownSpan() {
    return this.state.window ?? this.side.span;
  }

  get weights() {
    const { side, measure, threads, range, labels } = this.state;
    return this.#weights(this.profile, side, measure, threads, range, labels);
  }

  get functionSums() {
    return this.#functionSums(this.profile, this.weights);
  }

  get counterpart() {
    return this.#counterpart(this.profile, this.weights, this.profile !== this.#recorded);
  }

  get flameTree() {
    return this.#flameTree(this.weights, this.state.inverted, this.state.group);
  }

  /** The box that fills the flame graph. Filters can leave only the start of the path that was chosen. */
  get zoomed() {
    return this.flameTree.find(this.state.zoom);
  }

  get found() {
    return this.#search.find(this.state.search);
  }

  /** By node: whether its stack holds what was searched for, or else the selected function. */
  get marked() {
    return this.#marked(this.profile, this.found.matches ?? this.state.func);
  }

  /** @returns {'light' | 'dark'} */
  get theme() {
    return (this.state.theme === 'auto' ? this.#darkSystem.matches : this.state.theme === 'dark') ? 'dark' : 'light';
  }

  /** @param {() => void} render */
  addView(render) {
    this.#views.push(render);
  }

  render() {
    document.documentElement.dataset.theme = this.theme;
    for (const render of this.#views) render();
  }

  /** A change that is still under way, such as a drag: the URL stays. @param {Partial<State>} change */
  preview(change) {
    // What is derived is kept by identity, so an equal list stays the same list.
    const old = /** @type {Record<string, unknown>} */ (this.state);
    const differing = Object.entries(change).filter(([key, value]) => String(value) !== String(old[key]));
    this.state = { ...this.state, ...Object.fromEntries(differing) };
    this.render();
  }

  /** @param {Partial<State>} change */
  update(change) {
    this.preview(change);
    history.replaceState(OWN_ENTRY, '', toFragment(this.state, this.#recorded));
  }

  /** A change that the browser's Back button undoes. @param {Partial<State>} change */
  navigate(change) {
    this.preview(change);
    const fragment = toFragment(this.state, this.#recorded);
    if (fragment !== (location.hash || '#')) history.pushState(OWN_ENTRY, '', fragment);
  }
}
