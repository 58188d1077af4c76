// The figures of the side that is not shown, and what `regprof diff` says of the difference.

import { sumFunctions, weigh } from './weights.js';

/** @import { FunctionChange, Profile } from './schema.js' */
/** @import { Sums, Weights } from './weights.js' */

/**
 * @typedef {object} Counterpart
 * @property {Weights} weights
 * @property {Sums} sums By function.
 * @property {Map<string, FunctionChange> | null} verdicts By name. Null if `diff` has judged other samples than these.
 */

/** @typedef {'grew' | 'shrank' | 'noise' | 'unjudged'} Verdict */

/** The measure that `diff` has judged, or else the first. @param {Profile} profile */
export function comparedMeasure({ measures, comparison }) {
  return Math.max(
    0,
    measures.findIndex(({ name }) => name === comparison?.newMeasure),
  );
}

/**
 * Null if there is nothing like the shown samples on the other side: a thread or a moment belongs to one run.
 * @param {Profile} profile @param {Weights} shown @param {boolean} isTransformed @returns {Counterpart | null}
 */
export function counterpartOf(profile, { filters }, isTransformed) {
  if (!profile.comparison || filters.threads.length > 0 || filters.range) return null;
  const weights = weigh(profile, { ...filters, side: 1 - filters.side });
  const isJudged = !isTransformed && filters.labels.length === 0 && filters.measure === comparedMeasure(profile);
  if (weights.samples === 0 && filters.measure !== comparedMeasure(profile)) return null;
  const verdicts = isJudged ? new Map(profile.comparison.functions.map((change) => [change.name, change])) : null;
  return { weights, sums: sumFunctions(profile, weights), verdicts };
}

/** @param {Counterpart} counterpart @param {number} shown @param {number} other @returns {[before: number, after: number]} */
export function beforeAndAfter({ weights }, shown, other) {
  return weights.filters.side === 1 ? [other, shown] : [shown, other];
}

/**
 * A growth is real if `diff` has found a real one in the same direction for the function.
 * @param {Profile} profile @param {Counterpart} counterpart @param {number} func @param {number} growth
 * @param {('self' | 'total' | 'ranked')[]} parts Those of the function's changes that can account for it.
 * @returns {Verdict}
 */
export function verdictOn({ functions, comparison }, { verdicts }, func, growth, parts) {
  const judged = verdicts?.get(functions.name[func]);
  const isRoot = verdicts && comparison && functions.kind[func] === 'root';
  const changes = isRoot
    ? [comparison.program]
    : judged && functions.kind[func] !== 'label' && parts.map((part) => judged[part]);
  if (!changes) return 'unjudged';
  if (!changes.some(({ real, delta }) => real && delta * growth > 0)) return 'noise';
  return growth > 0 ? 'grew' : 'shrank';
}
