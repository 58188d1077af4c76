// How far the recording can be trusted, where it came from, and which files the page holds.

import { el, note, shareCell } from '../base/dom.js';
import { formatCount } from '../base/format.js';

/** @import { App } from '../app.js' */
/** @import { AuditSection, Finding } from '../data/schema.js' */

/** @param {AuditSection} section @param {number} samples */
function auditSection({ title, rows }, samples) {
  const lines = rows.map(({ name, count, meaning }) =>
    el(
      'div',
      { class: 'finding' },
      shareCell(count, samples),
      el('span', { class: 'number' }, formatCount(count)),
      el('b', {}, name),
      el('span', { class: 'muted' }, meaning),
    ),
  );
  return el('section', { 'aria-label': title }, el('h3', {}, title), ...lines);
}

/** @param {Finding} finding */
function advice({ serious, samples, summary, remedy }) {
  const words = remedy.split('`').map((text, i) => (i % 2 === 1 ? el('code', {}, text) : text));
  const count = el('b', {}, samples > 0 ? `${formatCount(samples, 'sample')}: ` : '');
  return el('p', { class: serious ? 'advice serious' : 'advice' }, count, `${summary} `, el('span', {}, ...words));
}

/** @param {App} app */
export function auditPanel({ profile: { sources, files, filter }, side: { audit, facts } }) {
  const factRows = [...facts, ...(filter ? [['Written with', filter]] : [])].map(([key, value]) =>
    el('div', { class: 'fact' }, el('b', {}, key), el('span', {}, value)),
  );
  const fileRows = sources.map(({ file }) => el('div', { class: 'path' }, files[file]));
  return [
    ...audit.findings.filter(({ serious }) => serious).map(advice),
    ...audit.sections.filter(({ rows }) => rows.length > 0).map((section) => auditSection(section, audit.samples)),
    ...audit.findings.filter(({ serious }) => !serious).map(advice),
    el('section', { 'aria-label': 'Recording' }, el('h3', {}, 'Recording'), ...factRows),
    el(
      'section',
      { 'aria-label': 'Source files' },
      el('h3', {}, 'Source files with excerpts in this page'),
      ...(fileRows.length > 0 ? fileRows : [note('None.')]),
    ),
  ];
}
