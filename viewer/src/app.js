// Holds the state, derives what the views share from it, and redraws them when it changes.

import { memo } from './memo.js';
import { markStacks, matchFunctions } from './search.js';
import { fromFragment, toFragment } from './state.js';
import { sumBy, weigh } from './weights.js';

/** @import { Profile } from './data.js' */
/** @import { State } from './state.js' */
/** @import { Weights } from './weights.js' */

export class App {
  /** @type {(() => void)[]} */
  #views = [];
  #darkSystem = matchMedia('(prefers-color-scheme: dark)');

  #weights = memo(weigh);
  #matches = memo(matchFunctions);
  #functionSums = memo((/** @type {Weights} */ weights) => {
    const { tree } = this.profile;
    return sumBy(tree, weights, (node) => tree.func[node]);
  });
  #marked = memo((/** @type {Uint8Array | null} */ matches, /** @type {number} */ selected) => {
    if (matches) return markStacks(this.profile.tree, (func) => matches[func] === 1);
    return selected < 0 ? null : markStacks(this.profile.tree, (func) => func === selected);
  });

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.state = fromFragment(location.hash, profile);
    addEventListener('hashchange', () => this.preview(fromFragment(location.hash, profile)));
    this.#darkSystem.addEventListener('change', () => this.render());
  }

  get weights() {
    const { measure, threads, range, labels } = this.state;
    return this.#weights(this.profile, measure, threads, range, labels);
  }

  get functionSums() {
    return this.#functionSums(this.weights);
  }

  /** By function: whether the search finds it. */
  get matches() {
    return this.#matches(this.profile, this.state.search);
  }

  /** By node: whether its stack holds what was searched for, or else the selected function. */
  get marked() {
    return this.#marked(this.matches, this.state.func);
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
    this.state = { ...this.state, ...change };
    this.render();
  }

  /** @param {Partial<State>} change */
  update(change) {
    this.preview(change);
    history.replaceState(null, '', toFragment(this.state, this.profile));
  }

  /** A change that the browser's Back button undoes. @param {Partial<State>} change */
  navigate(change) {
    this.preview(change);
    const fragment = toFragment(this.state, this.profile);
    if (fragment !== (location.hash || '#')) history.pushState(null, '', fragment);
  }
}
