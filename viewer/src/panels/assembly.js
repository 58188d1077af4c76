// A function's instructions with their weights. An inlined function has a listing for each function that holds it.

import { el, note, shareCell } from '../base/dom.js';
import { memo } from '../base/memo.js';
import { shortNameOf } from '../data/schema.js';
import { forEachWeight } from '../data/weights.js';

/** @import { App } from '../app.js' */
/** @import { Instruction, Listing, Profile } from '../data/schema.js' */

const MOST_LISTINGS = 10;

const parseListings = memo((/** @type {string} */ text, /** @type {number[] | undefined} */ sameAs) => {
  /** @type {Listing[]} */
  const listings = JSON.parse(text);
  for (const [, , places] of listings.flatMap(({ instructions }) => instructions)) {
    for (const place of places) place[0] = sameAs?.[place[0]] ?? place[0];
  }
  return listings;
});

/** @param {Profile} profile */
function listingsOf({ assembly, sameAs }) {
  return parseListings(assembly, sameAs);
}

/** @param {Instruction} instruction @param {number} subject */
function placeIn([, , places], subject) {
  return places.find(([func]) => func === subject);
}

/** @param {Profile} profile @param {number} subject */
export function hasAssembly(profile, subject) {
  return listingsOf(profile).some(({ instructions }) =>
    instructions.some((instruction) => placeIn(instruction, subject)),
  );
}

/** By instruction. @param {App} app */
function weighInstructions({ profile, weights }) {
  const last = listingsOf(profile).at(-1);
  const sums = new Float64Array(last ? last.first + last.instructions.length : 1);
  const { instruction } = profile.samples;
  forEachWeight(profile, weights.filters, (sample, weight) => (sums[instruction[sample]] += weight));
  return sums;
}

/** The instructions that belong to the subject. @param {Listing} listing @param {number} subject @param {Float64Array} sums */
function ownRows({ first, instructions }, subject, sums) {
  return instructions.flatMap((instruction, i) => {
    const place = placeIn(instruction, subject);
    if (!place) return [];
    const [address, text, places, followsGap] = instruction;
    const isAfterGap = followsGap || (i > 0 && !placeIn(instructions[i - 1], subject));
    return [{ address, text, places, place, isAfterGap, weight: sums[first + i] }];
  });
}

/** @param {App} app @param {number} subject @param {ReturnType<typeof ownRows>} rows @param {unknown} hottest */
function listingSection({ profile, weights }, subject, rows, hottest) {
  const [holder] = rows[0].places.at(-1) ?? [subject];
  const title = `${holder === subject ? '' : 'Inlined in '}${shortNameOf(profile, holder)}`;
  const heads = ['Self', 'Line', 'Address'].map((text) => el('span', { class: 'number muted' }, text));
  const head = el('header', {}, ...heads, el('h3', { class: 'name', title: profile.functions.name[holder] }, title));
  const listing = el('section', { class: 'listing instructions' }, head);
  for (const row of rows) {
    const [, file, line] = row.place;
    const [innermost] = row.places[0];
    const inlined =
      innermost === subject ? '' : el('span', { class: 'muted' }, `  ; ${shortNameOf(profile, innermost)}`);
    const element = el(
      'div',
      line > 0 ? { 'data-place': `${file}:${line}` } : {},
      shareCell(row.weight, weights.whole),
      el('span', { class: 'number muted' }, line > 0 ? String(line) : ''),
      el('code', { class: 'address muted' }, row.address.slice(2)),
      el('code', {}, el('span', { class: row.weight > 0 ? 'text' : 'text muted' }, row.text), inlined),
    );
    element.classList.toggle('hottest-instruction', row === hottest);
    element.classList.toggle('after-gap', row.isAfterGap && row !== rows[0]);
    listing.append(element);
  }
  return listing;
}

/** @param {App} app @param {number} subject */
export function assemblyListings(app, subject) {
  const sums = weighInstructions(app);
  const sampled = listingsOf(app.profile)
    .map((listing) => ownRows(listing, subject, sums))
    .map((rows) => ({ rows, weight: rows.reduce((sum, { weight }) => sum + weight, 0) }))
    .filter(({ weight }) => weight > 0)
    .sort((a, b) => b.weight - a.weight);
  if (sampled.length === 0) {
    const reason =
      listingsOf(app.profile).length === 0 || app.state.side === 1
        ? 'This page holds no assembly for this recording.'
        : 'No assembly here. The page has it for the hottest code of programs and libraries whose files were at hand.';
    return [note(reason)];
  }
  const shown = sampled.slice(0, MOST_LISTINGS);
  const hottest = shown.flatMap(({ rows }) => rows).reduce((a, b) => (b.weight > a.weight ? b : a));
  const rest = sampled.length > shown.length ? [note(`And ${sampled.length - shown.length} more places.`)] : [];
  return [...shown.map(({ rows }) => listingSection(app, subject, rows, hottest)), ...rest];
}
