// What depends most on the browser, in Firefox: unpacking, the policy, the worker and the canvas. For all the other
// tests in Firefox, run `VIEWER_BROWSER=firefox scripts/test-viewer`.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { exportAs, fixture, report } from './recordings.js';

const browser = await launchBrowser('firefox');

await test('Firefox draws, zooms and searches a page', () => {
  const input = fixture('format-1.data');
  const whole = report(input);
  return withViewer(browser, [exportAs('.html', input)], async (viewer) => {
    assert.deepEqual(await viewer.values('#summary'), [whole.weight, whole.samples]);
    assert.deepEqual(await viewer.point(0.1, await viewer.rowOf('outer', 0.1)), [
      'outer',
      whole.entry('outer').total_weight,
    ]);
    await viewer.click();
    assert.deepEqual(await viewer.texts('.chip'), ['zoom: outer']);
    await viewer.search('^leaf_(spin)+$');
    assert.deepEqual(await viewer.values('#matched'), [whole.entry('leaf_spin').total_weight]);
  });
});

await browser.close();
