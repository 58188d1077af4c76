// The tabs beside the table, about one function or about the recording.

import { auditPanel } from './audit_panel.js';
import { callsPanel } from './calls_panel.js';
import { byId, clamp, el, fill, note, onKeys } from './dom.js';
import { formatCount, formatShare } from './format.js';
import { memo } from './memo.js';
import { registersPanel } from './registers_panel.js';
import { sourcePanel } from './source_panel.js';
import { selectOnClick } from './table.js';

/** @import { App } from './app.js' */

/** @param {App} app @param {string} tab @param {number} subject */
function panelFor(app, tab, subject) {
  if (tab === 'labels') return [];
  if (tab === 'audit') return auditPanel(app);
  if (subject < 0) return [note('No function passes the filters.')];
  if (tab === 'source') return sourcePanel(app, subject);
  return tab === 'registers' ? registersPanel(app, subject) : callsPanel(app, subject);
}

/** @param {App} app @param {string} tab @param {number} subject */
function subjectLine({ profile, functionSums, weights }, tab, subject) {
  if (tab === 'audit') return [el('span', { class: 'muted' }, `All ${formatCount(profile.audit.samples, 'sample')}`)];
  if (subject < 0 || tab === 'labels') return [];
  const name = profile.functions.name[subject];
  const total = formatShare(functionSums.total.get(subject) ?? 0, weights.whole);
  return [el('b', { class: 'name', title: name }, name), el('span', { class: 'muted' }, `total ${total}`)];
}

/** @param {App} app @param {() => number} subjectOf */
export function mountDetails(app, subjectOf) {
  const panel = byId('panel');
  const tabs = byId('tabs').querySelectorAll('button');
  for (const tab of tabs) tab.addEventListener('click', () => app.update({ tab: tab.value }));
  selectOnClick(app, panel);

  const show = memo((/** @type {string} */ tab, /** @type {number} */ subject, /** @type {unknown} */ _weights) => {
    const hadFocus = panel.contains(document.activeElement);
    for (const button of tabs) button.setAttribute('aria-selected', String(button.value === tab));
    fill(byId('subject'), subjectLine(app, tab, subject));
    panel.hidden = tab === 'labels';
    fill(panel, panelFor(app, tab, subject));
    if (hadFocus) panel.focus();
    const hottest = panel.querySelector('.hottest');
    panel.scrollTop = hottest instanceof HTMLElement ? hottest.offsetTop - panel.clientHeight / 2 : 0;
  });
  app.addView(() => show(app.state.tab, subjectOf(), app.weights));
}

/** The bar between the flame graph and the panes below it. */
export function mountSplitter() {
  const splitter = byId('splitter');
  const lower = byId('lower');
  const resize = (/** @type {number} */ height) => {
    lower.style.height = `${clamp(height, 0, innerHeight - 240)}px`;
    dispatchEvent(new Event('resize'));
  };
  splitter.addEventListener('pointerdown', ({ pointerId }) => splitter.setPointerCapture(pointerId));
  splitter.addEventListener('pointermove', ({ pointerId, clientY }) => {
    if (splitter.hasPointerCapture(pointerId)) resize(innerHeight - clientY);
  });
  onKeys(splitter, {
    ArrowUp: () => resize(lower.offsetHeight + 40),
    ArrowDown: () => resize(lower.offsetHeight - 40),
  });
}
