// A function's lines with their weights, and the source around them where the page has it.

import { el, note, shareCell } from './dom.js';
import { ranked, sumBy } from './weights.js';

/** @import { App } from './app.js' */
/** @import { Source } from './data.js' */

/** The lines to show: those of each excerpt that holds a hit, and the hits. @param {Source | undefined} source @param {number[]} hits */
function linesAround(source, hits) {
  const CONTEXT_LINES = 8;
  const texts = new Map(hits.map((line) => [line, '']));
  for (const { firstLine, lines } of source?.excerpts ?? []) {
    lines.forEach((text, i) => {
      if (hits.some((hit) => Math.abs(hit - firstLine - i) <= CONTEXT_LINES)) texts.set(firstLine + i, text);
    });
  }
  return [...texts].sort((a, b) => a[0] - b[0]);
}

/** @param {App} app @param {number} subject @param {number} file */
function fileListing({ profile, weights }, subject, file) {
  const { tree, frames } = profile;
  const { self, total } = sumBy(tree, weights, (node) => {
    const frame = tree.frame[node];
    return tree.func[node] === subject && frames.file[frame] === file && frames.line[frame] > 0
      ? frames.line[frame]
      : -1;
  });
  const source = profile.sources.find((candidate) => candidate.file === file);
  const hottest = ranked(total)[0]?.[0];
  const listing = el('section', { class: 'listing' }, el('h3', { class: 'name' }, profile.files[file]));
  if (!source) listing.append(note('This page does not hold the text of this file.'));
  if (source?.changed) listing.append(note('This file is newer than the recording, so its lines may have moved.'));
  listing.append(el('div', { class: 'heads muted' }, ...['Self', 'Total', 'Line'].map((text) => el('span', {}, text))));
  linesAround(source, [...total.keys()]).forEach(([line, text], i, lines) => {
    const afterGap = source && i > 0 && lines[i - 1][0] !== line - 1;
    listing.append(
      el(
        'div',
        { class: `${line === hottest ? 'hottest' : ''} ${afterGap ? 'after-gap' : ''}`, 'data-line': line },
        shareCell(self.get(line) ?? 0, weights.whole),
        shareCell(total.get(line) ?? 0, weights.whole),
        el('span', { class: 'number muted' }, String(line)),
        el('code', { class: total.has(line) ? '' : 'muted' }, text),
      ),
    );
  });
  return listing;
}

/** @param {App} app @param {number} subject */
export function sourcePanel(app, subject) {
  const { tree, frames } = app.profile;
  const files = sumBy(tree, app.weights, (node) => {
    return tree.func[node] === subject && frames.line[tree.frame[node]] > 0 ? frames.file[tree.frame[node]] : -1;
  });
  if (files.total.size === 0) {
    const remedy =
      app.profile.functions.kind[subject] === 'script' ? '' : ' Build with -g, or install the debug symbols.';
    return [note(`No lines are known here.${remedy}`)];
  }
  return ranked(files.total).map(([file]) => fileListing(app, subject, file));
}
