/** @import { Profile, Tree } from './data.js' */
/** @import { Weights } from './weights.js' */

/**
 * Marks the functions whose name holds `query`, or matches it as a regular expression. Pasted C++ names are full of
 * parentheses and stars, so the plain reading comes first. Case counts once the query has a capital.
 * @param {Profile} profile @param {string} query
 * @returns {Uint8Array | null} By function. Null without a query.
 */
export function matchFunctions({ functions }, query) {
  if (query === '') return null;
  const flags = query === query.toLowerCase() ? 'i' : '';
  /** @param {string} source */
  const match = (source) => {
    const pattern = new RegExp(source, flags);
    return Uint8Array.from(functions.name, (name, func) =>
      Number(functions.kind[func] !== 'root' && functions.kind[func] !== 'label' && pattern.test(name)),
    );
  };
  const plain = match(query.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  try {
    return plain.includes(1) ? plain : match(query);
  } catch {
    return plain;
  }
}

/**
 * Marks the nodes whose stack holds a wanted function.
 * @param {Tree} tree @param {(func: number) => boolean} isWanted
 */
export function markStacks(tree, isWanted) {
  const marked = new Uint8Array(tree.size);
  for (let node = 1; node < tree.size; node++)
    marked[node] = marked[tree.parent[node]] || Number(isWanted(tree.func[node]));
  return marked;
}

/** @param {Weights} weights @param {Uint8Array} marked */
export function markedWeight(weights, marked) {
  return weights.self.reduce((sum, weight, node) => sum + weight * marked[node], 0);
}
