#!/usr/bin/env node
// measure.mjs [RECORDING...]: the size of the recordings' page, the time to its first picture, and the time from an
// action to the next picture. Without any, it first records a million samples of g++. Run scripts/install-node-modules
// first. It fails if the page misses a target.

import fs from 'node:fs';
import path from 'node:path';

import { launchBrowser, Viewer } from '../../viewer/test/browser.js';
import { exportAs, regprof, ROOT } from '../../viewer/test/recordings.js';

const LOADS = 3;
const SAMPLES = 1_000_000;
const TARGETS = { 'first draw ms': 2000, 'zoom ms, slowest': 100 };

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

/** The milliseconds of CPU time that the page's process or its main thread has used, which a busy machine changes little. */
async function cpuClock({ page }) {
  const devtools = await page.context().newCDPSession(page);
  await devtools.send('Performance.enable', { timeDomain: 'threadTicks' });
  return async (metric) => {
    const { metrics } = await devtools.send('Performance.getMetrics');
    return 1000 * metrics.find(({ name }) => name === metric).value;
  };
}

/**
 * Each zoom, in and then out: the milliseconds until its picture, and those that the main thread has used by the time
 * that the panels have followed too.
 */
async function timeZooms(viewer) {
  const cpu = await cpuClock(viewer);
  const zooms = [];
  const time = async (type, act) => {
    const before = await cpu('ThreadTime');
    const wall = await timeAction(viewer, type, act);
    await viewer.page.evaluate(
      () => new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(resolve)))),
    );
    zooms.push({ wall, cpu: (await cpu('ThreadTime')) - before });
  };
  for (const row of [6, 9, 12, 15, 18]) {
    for (const share of [0.1, 0.3, 0.5, 0.7]) {
      if (!(await viewer.point(share, row))) continue;
      await time('click', () => viewer.click());
      await time('keydown', () => viewer.press('Escape'));
    }
  }
  if (zooms.length === 0) throw new Error('the stacks are too shallow to zoom into');
  return zooms;
}

/** Each run compiles in another way, since more samples of the same stacks would cost the page little. */
function recordCompiler() {
  const recordings = [];
  for (let samples = 0, run = 0; samples < SAMPLES; run++) {
    const compile = ['g++', ['-O2', '-O3', '-O1', '-Os'][run % 4], '-g', '-c', `${ROOT}workloads/regex_compile.cpp`];
    recordings.push(`gxx-${run}.data`);
    regprof('record', '-o', recordings[run], '-e', 'cpu-clock', '-F', '25000', '--', ...compile, '-o', '/dev/null');
    samples += JSON.parse(regprof('audit', '--json', '-i', recordings[run])).samples;
  }
  return recordings;
}

const recordings = process.argv.length > 2 ? process.argv.slice(2).map((name) => path.resolve(name)) : recordCompiler();
const file = exportAs(
  '.html',
  recordings.flatMap((recording) => ['-i', recording]),
);
const browser = await launchBrowser();
const loads = [];
const loadsCpu = [];
let viewer;
for (let load = 0; load < LOADS; load++) {
  await viewer?.close();
  viewer = await Viewer.open(browser, file);
  loads.push(await viewer.page.evaluate(() => performance.getEntriesByName('drawn')[0].startTime));
  loadsCpu.push(await (await cpuClock(viewer))('ProcessTime'));
}
const [, samples] = await viewer.values('#summary');
const zooms = await timeZooms(viewer);
const results = {
  samples,
  'page MB': fs.statSync(file).size / 1e6,
  'first draw ms': median(loads),
  'first draw CPU ms': median(loadsCpu),
  'zoom ms, median': median(zooms.map(({ wall }) => wall)),
  'zoom ms, slowest': Math.max(...zooms.map(({ wall }) => wall)),
  'with panels, CPU ms': Math.max(...zooms.map(({ cpu }) => cpu)),
  'search ms': await timeAction(viewer, 'input', () => viewer.page.fill('#search', 'e')),
  'time range ms': await timeAction(viewer, 'keydown', () => viewer.page.press('#ruler', 'ArrowRight')),
  'reset ms': await timeAction(viewer, 'keydown', () => viewer.press('0')),
  'leaves first ms': await timeAction(viewer, 'keydown', () => viewer.press('l')),
  'time order ms': await timeAction(viewer, 'keydown', () => viewer.press('t')),
};
await viewer.close();
await browser.close();

for (const [name, value] of Object.entries(results)) {
  const missed = value >= TARGETS[name];
  const target = name in TARGETS ? `  (${missed ? 'MISSED' : 'target'}: under ${TARGETS[name]})` : '';
  console.log(`${name.padEnd(22)}${String(Number(value.toFixed(2))).padStart(10)}${target}`);
  if (missed) process.exitCode = 1;
}
