// Which functions a query finds. Text and wildcards take no longer than the names are long, so they are matched here.
// A regular expression can take for ever, and is left to a worker.

import { shortNameOf } from '../data/schema.js';

/** @import { Tables } from '../data/schema.js' */

/** Whether `pattern`, with the wildcards `*` and `?`, covers all of `text`. @param {string} pattern @param {string} text */
function wildcardMatches(pattern, text) {
  let [inPattern, lastStar, starCoversTo] = [0, -1, 0];
  for (let inText = 0; inText < text.length;) {
    if (pattern[inPattern] === '*') {
      lastStar = inPattern++;
      starCoversTo = inText;
    } else if (pattern[inPattern] === '?' || pattern[inPattern] === text[inText]) {
      inPattern++;
      inText++;
    } else if (lastStar >= 0) {
      inPattern = lastStar + 1;
      inText = ++starCoversTo;
    } else {
      return false;
    }
  }
  return /^\**$/.test(pattern.slice(inPattern));
}

/** As `report --function`: the whole name, the short name, or its last parts. @param {string} pattern @param {string[]} names */
function functionMatches(pattern, [name, short]) {
  const patterns = [pattern, `*::${pattern}`, `*.${pattern}`];
  return wildcardMatches(pattern, name) || patterns.some((each) => wildcardMatches(each, short));
}

/** By function: its name and its short name, or none if it is not searched. @param {Tables} profile */
export function searchedNames(profile) {
  const { name, kind } = profile.functions;
  return name.map((full, func) =>
    kind[func] === 'root' || kind[func] === 'label' ? [] : [full, shortNameOf(profile, func)],
  );
}

/** Case counts once the query has a capital. @param {string} query */
export function ignoresCase(query) {
  return !/\p{Lu}/u.test(query.replace(/\\./g, ''));
}

/**
 * Pasted C++ names are full of parentheses and stars, so the plain reading comes first, and then that with wildcards.
 * @param {string[][]} names @param {string} query
 * @returns {Uint8Array | null} By function. Null if the query is to be tried as a regular expression.
 */
export function matchPlainly(names, query) {
  const folded = ignoresCase(query) ? names.map((forms) => forms.map((form) => form.toLowerCase())) : names;
  const asText = Uint8Array.from(folded, (forms) => Number(forms.some((form) => form.includes(query))));
  if (asText.includes(1)) return asText;
  const withWildcards = /[*?]/.test(query)
    ? Uint8Array.from(folded, (forms) => Number(forms.length > 0 && functionMatches(query, forms)))
    : asText;
  // As an expression, `x*` would find everything.
  return withWildcards.includes(1) || !/[\\^$+()[\]{}|.]/.test(query) ? withWildcards : null;
}
