// The SVG flame graph in a real browser.

import assert from 'node:assert/strict';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { launchBrowser } from './browser.js';
import { calltree, exportAs, report } from './recordings.js';

test('the SVG zooms, searches and resets, with the numbers of `report`', async (t) => {
  const url = pathToFileURL(exportAs('.svg', calltree())).href;
  const expected = report(calltree());
  const shareOf = (name) => expected.entry(name).total_weight / expected.weight;
  const browser = await launchBrowser();
  t.after(() => browser.close());
  const page = await browser.newPage();
  const troubles = [];
  page.on('console', (message) => troubles.push(message.text()));
  page.on('pageerror', (error) => troubles.push(error.stack));
  page.on('request', (request) => request.url() === url || troubles.push(request.url()));
  await page.goto(url);

  const box = (name) => page.locator('#boxes g', { hasText: new RegExp(`^${name}\\n`) }).locator('rect');
  const widthOf = async (name) => Number(await box(name).getAttribute('width'));
  const whole = await widthOf('all');
  assert.ok(Math.abs((await widthOf('middle')) - whole * shareOf('middle')) < 0.01);

  await box('middle').click();
  assert.equal(await widthOf('middle'), whole);
  assert.equal(await box('sort_branch').isVisible(), false);
  await page.keyboard.press('Escape');
  assert.equal(await box('sort_branch').isVisible(), true);

  // The second lies above the first, and must not count again.
  page.once('dialog', (dialog) => dialog.accept('^(sort_branch|cmp_cb)$'));
  await page.keyboard.press('/');
  const matched = Number((await page.locator('#matched').textContent()).match(/[\d.]+/)[0]);
  assert.ok(Math.abs(matched - 100 * shareOf('sort_branch')) < 0.06);
  assert.deepEqual(troubles, []);
});
