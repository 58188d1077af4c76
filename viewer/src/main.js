// cmake/Bundle.cmake makes one script of this module and all that it imports.

import { App } from './app.js';
import { byId } from './base/dom.js';
import { decodeProfile } from './data/decode.js';
import { mountLegend } from './flame/legend.js';
import { FlameView } from './flame/view.js';
import { mountDetails, mountSplitter } from './panels/details.js';
import { mountLabels } from './panels/labels.js';
import { mountTable } from './panels/table.js';
import { mountTimeline } from './timeline/timeline.js';
import { mountToolbar } from './toolbar.js';

try {
  const app = new App(await decodeProfile(byId('data').textContent ?? '', byId('columns').textContent ?? ''));
  document.title = `${app.side.title} · regprof`;
  byId('loading').hidden = true;
  byId('app').hidden = false;
  mountToolbar(app);
  mountTimeline(app);
  mountLegend(app);
  mountDetails(app, mountTable(app));
  mountLabels(app);
  // Last, since it takes the room that the others leave.
  new FlameView(app);
  mountSplitter();
  app.render();
  byId('flame').focus({ preventScroll: true });
  performance.mark('drawn');
} catch (error) {
  byId('app').hidden = true;
  byId('loading').hidden = false;
  byId('loading').textContent =
    `This page cannot be shown (${error}). It may be cut short, or the browser may be too old.`;
}
