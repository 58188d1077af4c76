// Answers a query at once if it can, and otherwise asks a worker, which can be stopped in the middle of an expression.

import { ignoresCase, matchPlainly, searchedNames } from './match.js';

/** @import { Tables } from '../data/schema.js' */

/**
 * @typedef {object} Found
 * @property {Uint8Array | null} matches By function. Null while nothing is to be narrowed.
 * @property {string} remark Why there are none.
 */

const PATIENCE_MS = 3000;

/** The worker's whole program. Its first answer says that the clock can start. */
function serveExpression() {
  onmessage = (/** @type {MessageEvent<{names: string[][], pattern: RegExp}>} */ { data: { names, pattern } }) => {
    postMessage(null);
    postMessage(Uint8Array.from(names, (forms) => Number(forms.some((form) => pattern.test(form)))));
  };
}

/** Where a browser enforces trusted types, the page's policy allows this one script. @returns {string} */
function workerAddress() {
  const address = URL.createObjectURL(new Blob([`(${serveExpression})()`], { type: 'text/javascript' }));
  const policy = Reflect.get(window, 'trustedTypes')?.createPolicy('search-worker', { createScriptURL: () => address });
  return policy?.createScriptURL('') ?? address;
}

export class Search {
  #profile;
  #onFound;
  #query = '';
  /** @type {Found} */
  #found = { matches: null, remark: '' };
  /** @type {string[][] | undefined} */
  #names;
  /** @type {string | undefined} */
  #address;
  #stop = () => {};

  /** @param {Tables} profile @param {() => void} onFound Called when `find` has a later answer for its last query. */
  constructor(profile, onFound) {
    this.#profile = profile;
    this.#onFound = onFound;
  }

  /** @param {string} typed */
  find(typed) {
    const query = typed.trim();
    if (query !== this.#query) {
      this.#stop();
      this.#query = query;
      this.#found = query === '' ? { matches: null, remark: '' } : this.#start(query);
    }
    return this.#found;
  }

  /** @param {string} query @returns {Found} */
  #start(query) {
    const matches = matchPlainly((this.#names ??= searchedNames(this.#profile)), query);
    if (matches) return { matches, remark: '' };
    let pattern;
    try {
      pattern = new RegExp(query, ignoresCase(query) ? 'i' : '');
    } catch {
      return { matches: null, remark: 'no match, and not a valid expression' };
    }
    this.#ask(pattern);
    return { matches: null, remark: 'searching…' };
  }

  /** @param {RegExp} pattern */
  #ask(pattern) {
    const worker = new Worker((this.#address ??= workerAddress()));
    let timer = 0;
    this.#stop = () => {
      worker.onmessage = worker.onerror = null;
      worker.terminate();
      clearTimeout(timer);
    };
    /** @param {Uint8Array | null} matches @param {string} remark */
    const finish = (matches, remark) => {
      this.#stop();
      this.#found = { matches, remark };
      this.#onFound();
    };
    worker.onmessage = ({ data }) => {
      if (data) finish(data, '');
      else timer = setTimeout(() => finish(null, 'this expression is too slow; simplify it'), PATIENCE_MS);
    };
    worker.onerror = () => finish(null, 'the browser could not run this expression');
    worker.postMessage({ names: this.#names, pattern });
  }
}
