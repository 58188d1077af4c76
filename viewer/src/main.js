// The build joins the modules into one script, with this one last, by dropping their imports. So top-level names are
// unique across modules, each import is one line, and only this module runs code as it loads.

import { App } from './app.js';
import { decodeProfile } from './data.js';
import { mountDetails, mountSplitter } from './details.js';
import { byId } from './dom.js';
import { FlameGraph } from './flame.js';
import { mountLabels } from './labels_panel.js';
import { mountLegend } from './legend.js';
import { mountTable } from './table.js';
import { mountTimeline } from './timeline.js';
import { mountToolbar } from './toolbar.js';

try {
  const app = new App(await decodeProfile(byId('data').textContent ?? ''));
  document.title = `${app.profile.title} · regprof`;
  byId('loading').hidden = true;
  byId('app').hidden = false;
  mountToolbar(app);
  mountTimeline(app);
  mountLegend(app);
  new FlameGraph(app);
  mountDetails(app, mountTable(app));
  mountLabels(app);
  mountSplitter();
  app.render();
  byId('flame').focus();
  performance.mark('drawn');
} catch (error) {
  byId('loading').hidden = false;
  byId('loading').textContent =
    `This page cannot be shown (${error}). It may be cut short, or the browser may be too old.`;
}
