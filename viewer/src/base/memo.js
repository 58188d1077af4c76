/**
 * Calls `compute` only when an argument differs from last time's. State is immutable, so identity is enough.
 * @template {unknown[]} Arguments
 * @template Result
 * @param {(...args: Arguments) => Result} compute
 * @returns {(...args: Arguments) => Result}
 */
export function memo(compute) {
  /** @type {{args: Arguments, result: Result} | undefined} */
  let last;
  return (...args) => {
    if (!last || last.args.some((old, i) => old !== args[i])) last = { args, result: compute(...args) };
    return last.result;
  };
}
