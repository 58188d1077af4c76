import { el } from '../base/dom.js';
import { memo } from '../base/memo.js';
import { ownNameOf, shortNameOf } from '../data/schema.js';

/** @import { Profile } from '../data/schema.js' */

const sharedShortNames = memo((/** @type {Profile['functions']} */ { name, short }) => {
  const fullNames = new Map(short.map((text, func) => [text || name[func], name[func]]));
  return new Set(short.filter((text, func) => text && fullNames.get(text) !== name[func]));
});

/** Short of room, it loses what comes before `end` first. @param {string} text @param {string} end */
export function nameKeeping(text, end) {
  const start = text.lastIndexOf(end);
  if (start <= 0) return el('span', { class: 'name' }, text);
  const parts = [el('span', { class: 'scope' }, text.slice(0, start)), el('span', {}, text.slice(start))];
  return el('span', { class: 'name scoped' }, ...parts);
}

/**
 * A function's short name. If it is that of an overload or of another instance of a template too, the whole name
 * follows in the room that is left.
 * @param {Profile} profile @param {number} func
 */
export function functionCell(profile, func) {
  const [name, short] = [profile.functions.name[func], shortNameOf(profile, func)];
  return el(
    'span',
    { class: 'function', title: name },
    nameKeeping(short, ownNameOf(profile, func)),
    name === short || !sharedShortNames(profile.functions).has(short)
      ? ''
      : el('span', { class: 'signature muted' }, name),
  );
}
