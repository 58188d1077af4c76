// A function's lines with their weights, the source around them where the page has it, and its assembly beside them.

import { el, note, shareCell } from '../base/dom.js';
import { nodesOf } from '../data/tree.js';
import { sumNodes } from '../data/weights.js';
import { assemblyListings, hasAssembly } from './assembly.js';
import { nameKeeping } from './names.js';

/** @import { App } from '../app.js' */
/** @import { Source } from '../data/schema.js' */

/** @typedef {{self: number, total: number}} LineSum */
/** @typedef {Map<number, LineSum>} LineSums */

const CONTEXT_LINES = 8;

/** The hits, and the lines near them that the page has. @param {Source | undefined} source @param {LineSums} hits */
function linesAround(source, hits) {
  const texts = new Map([...hits.keys()].map((line) => [line, '']));
  const near = new Set();
  for (const hit of hits.keys()) for (let step = -CONTEXT_LINES; step <= CONTEXT_LINES; step++) near.add(hit + step);
  for (const { firstLine, lines } of source?.excerpts ?? []) {
    lines.forEach((text, i) => near.has(firstLine + i) && texts.set(firstLine + i, text));
  }
  return [...texts].sort((a, b) => a[0] - b[0]);
}

/** By self time, as `report --by line` ranks them. @param {LineSum} a @param {LineSum} b */
function hotterFirst(a, b) {
  return b.self - a.self || b.total - a.total;
}

/** The file with the hottest line comes first. @param {App} app @param {number} subject */
function sumLines({ profile: { tree, frames }, weights }, subject) {
  /** @type {Map<number, number[]>} */
  const nodesByFile = new Map();
  for (const node of nodesOf(tree, subject)) {
    const frame = tree.frame[node];
    if (frames.line[frame] === 0 || weights.total[node] === 0) continue;
    if (!nodesByFile.get(frames.file[frame])?.push(node)) nodesByFile.set(frames.file[frame], [node]);
  }
  const byNode = { self: weights.charged.self, total: weights.total };
  const files = [...nodesByFile].map(([file, nodes]) => {
    const lines = sumNodes(tree, byNode, nodes, (node) => frames.line[tree.frame[node]]);
    const [[hottest, sums]] = [...lines].sort((a, b) => hotterFirst(a[1], b[1]) || a[0] - b[0]);
    return { file, lines, hottest, sums };
  });
  return files.sort((a, b) => hotterFirst(a.sums, b.sums));
}

/** @param {App} app @param {number} file @param {LineSums} sums @param {number} hottest */
function fileListing({ profile, weights }, file, sums, hottest) {
  const source = profile.sources.find((candidate) => candidate.file === file);
  const path = profile.files[file];
  const heads = ['Self', 'Total', 'Line'].map((text) => el('span', { class: 'number muted' }, text));
  const head = el('header', {}, ...heads, el('h3', { title: path }, nameKeeping(path, profile.fileLabels[file])));
  if (!source) head.append(note('This page does not hold the text of this file.'));
  if (source?.changed) head.append(note('This file is newer than the recording, so its lines may have moved.'));
  const listing = el('section', { class: 'listing' }, head);
  linesAround(source, sums).forEach(([line, text], i, lines) => {
    const row = el(
      'div',
      { 'data-place': `${file}:${line}`, 'data-line': line },
      shareCell(sums.get(line)?.self ?? 0, weights.whole),
      shareCell(sums.get(line)?.total ?? 0, weights.whole),
      el('span', { class: 'number muted' }, String(line)),
      el('code', { class: sums.has(line) ? '' : 'muted' }, text),
    );
    row.classList.toggle('hottest', line === hottest);
    row.classList.toggle('after-gap', Boolean(source) && i > 0 && lines[i - 1][0] !== line - 1);
    listing.append(row);
  });
  return listing;
}

/** @param {Element | null | undefined} row */
function centre(row) {
  const pane = row?.closest('.pane');
  if (row instanceof HTMLElement && pane) pane.scrollTop = row.offsetTop - pane.clientHeight / 2;
}

/** A click on a line or an instruction marks all rows of that line, and shows them in the other pane. @param {HTMLElement} panes */
function linkPanes(panes) {
  panes.addEventListener('click', ({ target }) => {
    const clicked = target instanceof Element ? target.closest('[data-place]') : null;
    if (!clicked) return;
    const place = clicked.getAttribute('data-place');
    for (const row of panes.querySelectorAll('[data-place]'))
      row.classList.toggle('linked', row.getAttribute('data-place') === place);
    const weightOf = (/** @type {Element} */ row) => Number(row.querySelector('data')?.value);
    const others = [...panes.querySelectorAll('.linked')].filter((row) => !clicked.closest('.pane')?.contains(row));
    centre(others.sort((a, b) => weightOf(b) - weightOf(a))[0]);
  });
}

/** Call it once the panel is on the screen. @param {Element} panel */
export function centreHottestRows(panel) {
  for (const row of panel.querySelectorAll('.hottest, .hottest-instruction')) centre(row);
}

/** @param {App} app @param {number} subject */
export function sourcePanel(app, subject) {
  const { profile, state } = app;
  const files = sumLines(app, subject);
  const listings = files.map(({ file, lines, hottest }, i) => fileListing(app, file, lines, i === 0 ? hottest : 0));
  const remedy = profile.functions.kind[subject] === 'script' ? '' : ' Build with -g, or install the debug symbols.';
  const lack = files.length > 0 ? [] : [note(`No lines are known here.${remedy}`)];
  const pane = (/** @type {string} */ label, /** @type {HTMLElement[]} */ content) =>
    el('div', { class: 'pane', tabindex: 0, role: 'group', 'aria-label': label }, ...content);

  const panes = el('div', { class: 'panes' });
  if (files.length > 0) panes.append(pane('Source', listings));
  if (state.assembly || (files.length === 0 && hasAssembly(profile, subject)))
    panes.append(pane('Assembly', assemblyListings(app, subject)));
  linkPanes(panes);
  return [...lack, panes];
}
