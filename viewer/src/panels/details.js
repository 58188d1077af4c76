// The tabs beside the table, about one function or about the recording.

import { afterNextPicture, byId, clamp, el, fill, note, onKeys } from '../base/dom.js';
import { formatCount, formatShare } from '../base/format.js';
import { memo } from '../base/memo.js';
import { TRANSFORMS } from '../data/transform.js';
import { tabsOf } from '../state.js';
import { auditPanel } from './audit.js';
import { callsPanel } from './calls.js';
import { changesPanel } from './changes.js';
import { functionCell } from './names.js';
import { registersPanel } from './registers.js';
import { centreHottestRows, sourcePanel } from './source.js';
import { FUNCTION_TABS, selectOnClick } from './table.js';

/** @import { App } from '../app.js' */
/** @import { Transforms } from '../data/transform.js' */

/** A panel searches the whole tree. From this size on a zoom would feel that, so the panel follows the picture. */
const LARGE_TREE_NODES = 100_000;

/** @param {App} app @param {string} tab @param {number} subject */
function panelFor(app, tab, subject) {
  if (tab === 'labels') return [];
  if (tab === 'audit') return auditPanel(app);
  if (tab === 'changes') return changesPanel(app);
  if (subject < 0) return [note('No function passes the filters.')];
  if (tab === 'source') return sourcePanel(app, subject);
  return tab === 'registers' ? registersPanel(app, subject) : callsPanel(app, subject);
}

/** @param {App} app @param {string} tab @param {number} subject */
function subjectLine({ profile, functionSums, weights, side }, tab, subject) {
  if (tab === 'audit') return [el('span', { class: 'muted' }, `All ${formatCount(side.audit.samples, 'sample')}`)];
  if (subject < 0) return [];
  const total = functionSums.total[subject];
  return [
    functionCell(profile, subject),
    el('data', { class: 'muted', value: total }, `total ${formatShare(total, weights.whole)}`),
  ];
}

/** The buttons and keys that act on the function in the panel. @param {App} app @param {() => number} subjectOf */
function mountActions(app, subjectOf) {
  const apply = (/** @type {keyof Transforms} */ transform) => {
    const func = subjectOf();
    if (func < 0) return;
    const earlier = transform === 'focused' ? [] : app.state[transform].filter((other) => other !== func);
    const staysInView = transform === 'focused' || transform === 'collapsed';
    app.navigate({ [transform]: [...earlier, func], zoom: [], func: staysInView ? func : -1 });
  };
  const toggleAssembly = () =>
    app.update({ tab: 'source', assembly: !app.state.assembly || app.state.tab !== 'source' });
  for (const transform of TRANSFORMS) byId(transform).addEventListener('click', () => apply(transform));
  byId('assembly').addEventListener('click', toggleAssembly);
  onKeys(document.body, {
    r: () => apply('focused'),
    x: () => apply('merged'),
    c: () => apply('collapsed'),
    h: () => apply('hidden'),
    a: toggleAssembly,
  });
}

/** @param {App} app @param {() => number} subjectOf */
export function mountDetails(app, subjectOf) {
  const panel = byId('panel');
  const tabs = byId('tabs').querySelectorAll('button');
  for (const tab of tabs) {
    tab.hidden = !tabsOf(app.profile).includes(tab.value);
    tab.addEventListener('click', () => app.update({ tab: tab.value }));
  }
  selectOnClick(app, panel);
  mountActions(app, subjectOf);

  const show = memo((/** @type {string} */ tab, /** @type {number} */ subject, /** @type {unknown[]} */ ..._inputs) => {
    const hadFocus = panel.contains(document.activeElement);
    const showsAssembly = tab === 'source' && app.state.assembly;
    for (const button of tabs) button.setAttribute('aria-selected', String(button.value === tab));
    fill(byId('subject'), subjectLine(app, tab, subject));
    byId('subject-bar').hidden = !byId('subject').hasChildNodes();
    byId('actions').hidden = subject < 0;
    byId('assembly').hidden = tab !== 'source';
    byId('assembly').setAttribute('aria-pressed', String(showsAssembly));
    byId('lower').classList.toggle('with-assembly', showsAssembly);
    panel.hidden = tab === 'labels';
    fill(panel, panelFor(app, tab, subject));
    if (hadFocus) panel.focus();
    panel.scrollTop = 0;
    centreHottestRows(panel);
  });
  const render = () => {
    const { tab, assembly } = app.state;
    show(tab, FUNCTION_TABS.includes(tab) ? subjectOf() : -1, app.weights, assembly);
  };
  app.addView(app.profile.tree.size < LARGE_TREE_NODES ? render : afterNextPicture(render));
}

/** The bar between the flame graph and the panes below it. */
export function mountSplitter() {
  const splitter = byId('splitter');
  const lower = byId('lower');
  const resize = (/** @type {number} */ height) => {
    lower.style.setProperty('--height', `${clamp(height, 0, innerHeight - 240)}px`);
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
