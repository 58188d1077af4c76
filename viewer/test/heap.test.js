// The heap in the viewer.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { exportAs, growth, regprof } from './recordings.js';

const browser = await launchBrowser();

await test('the heap is drawn over time, and a range shows what was allocated in it and is still in use', async () => {
  const page = exportAs('.html', growth());
  const selfOf = async (viewer) =>
    Object.fromEntries((await viewer.table()).filter(([, self]) => self > 0).map(([name, self]) => [name, self]));

  await withViewer(browser, [page], async (viewer) => {
    assert.deepEqual(await viewer.values('#heap-peak'), [4_000_000]);
    assert.deepEqual(await viewer.texts('#heap-peak'), ['up to 3.81 MiB']);
    assert.deepEqual(await selfOf(viewer), { use_buffer: 3_000_000, fill_cache: 1_000_000 });
    await viewer.dragOnTimeline(0.5, 0);
    assert.deepEqual(await viewer.texts('#measure option:checked'), ['in use']);
  });

  const lines = regprof('script', ...growth(), '-e', 'allocated', '--format', 'jsonl').trim();
  const times = lines.split('\n').map((line) => BigInt(/"time_ns": ?(\d+)/.exec(line)[1]));
  const since = (sample) => Number(times[sample] - times[0]);
  const inUse = (from, to) => `#measure=3&range=${from}_${to}`;
  await withViewer(browser, [page, inUse(since(6), since(10) + 1000)], async (viewer) => {
    assert.deepEqual(await selfOf(viewer), { use_buffer: 3_000_000, fill_cache: 400_000 });
  });
  await withViewer(browser, [page, inUse(since(6), 1e15)], async (viewer) => {
    assert.deepEqual(await selfOf(viewer), { fill_cache: 400_000 });
  });
});

await browser.close();
