#!/usr/bin/env node
// measure.mjs RECORDING: the size of the recording's page, the time to its first picture, and the time from an action to
// the next picture. Run scripts/install-node-modules first. It fails if the page misses a target.

import fs from 'node:fs';
import path from 'node:path';

import { launchBrowser, Viewer } from '../../viewer/test/browser.js';
import { exportAs } from '../../viewer/test/recordings.js';

const LOADS = 5;
const TARGETS = { 'page MB': 5, 'first draw ms': 1000, 'zoom ms, slowest': 100 };

const median = (numbers) => [...numbers].sort((a, b) => a - b)[Math.floor(numbers.length / 2)];

/** Milliseconds from the `type` event that `act` causes until the frame after it has been painted. */
async function timeAction({ page }, type, act) {
  await page.evaluate((name) => {
    window.elapsed = new Promise((resolve) => {
      const finish = (start) => requestAnimationFrame(() => setTimeout(() => resolve(performance.now() - start)));
      addEventListener(name, () => finish(performance.now()), { capture: true, once: true });
    });
  }, type);
  await act();
  return page.evaluate(() => window.elapsed);
}

/** The milliseconds of CPU time that all threads of the page's process have used, which a busy machine changes little. */
async function rendererCpu({ page }) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable');
  const { metrics } = await devtools.send('Performance.getMetrics');
  return 1000 * metrics.find(({ name }) => name === 'ProcessTime').value;
}

async function timeZooms(viewer) {
  const times = [];
  for (const row of [6, 9, 12, 15, 18]) {
    for (const share of [0.1, 0.3, 0.5, 0.7]) {
      if (!(await viewer.point(share, row))) continue;
      times.push(await timeAction(viewer, 'click', () => viewer.click()));
      times.push(await timeAction(viewer, 'keydown', () => viewer.press('Escape')));
    }
  }
  if (times.length === 0) throw new Error('the stacks are too shallow to zoom into');
  return times;
}

if (process.argv.length !== 3) {
  console.error('usage: benchmarks/viewer/measure.mjs RECORDING');
  process.exit(2);
}
const file = exportAs('.html', ['-i', path.resolve(process.argv[2])]);
const browser = await launchBrowser();
const loads = [];
const loadsCpu = [];
let viewer;
for (let load = 0; load < LOADS; load++) {
  await viewer?.close();
  viewer = await Viewer.open(browser, file);
  loads.push(await viewer.page.evaluate(() => performance.getEntriesByName('drawn')[0].startTime));
  loadsCpu.push(await rendererCpu(viewer));
}
const [, samples] = await viewer.values('#summary');
const zooms = await timeZooms(viewer);
const zoomCpu = ((await rendererCpu(viewer)) - loadsCpu.at(-1)) / zooms.length;
const results = {
  samples,
  'page MB': fs.statSync(file).size / 1e6,
  'first draw ms': median(loads),
  'first draw CPU ms': median(loadsCpu),
  'zoom CPU ms, mean': zoomCpu,
  'zoom ms, median': median(zooms),
  'zoom ms, slowest': Math.max(...zooms),
  'search ms': await timeAction(viewer, 'input', () => viewer.page.fill('#search', 'e')),
  'time range ms': await timeAction(viewer, 'keydown', () => viewer.page.press('#ruler', 'ArrowRight')),
  'reset ms': await timeAction(viewer, 'keydown', () => viewer.press('0')),
  'leaves first ms': await timeAction(viewer, 'keydown', () => viewer.press('l')),
};
await viewer.close();
await browser.close();

for (const [name, value] of Object.entries(results)) {
  const missed = value >= TARGETS[name];
  const target = name in TARGETS ? `  (${missed ? 'MISSED' : 'target'}: under ${TARGETS[name]})` : '';
  console.log(`${name.padEnd(18)}${String(Number(value.toFixed(2))).padStart(10)}${target}`);
  if (missed) process.exitCode = 1;
}
