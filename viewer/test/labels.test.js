// Grouping and filtering by labels, whose values are hostile.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { pathToFileURL } from 'node:url';

import { launchBrowser, withViewer } from './browser.js';
import { exportAs, QUERIES, queries, report, run } from './recordings.js';

const browser = await launchBrowser();
const page = exportAs('.html', queries());
const VALUES = '#label-values button';
const [SELECT, INSERT] = QUERIES.values();
const byQuery = report(queries(), '--by', 'label:query');
const weights = new Map(byQuery.entries.map((entry) => [QUERIES.get(entry.value) ?? entry.name, entry.self_weight]));

const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const whole = async (viewer) => (await viewer.values('#summary'))[0];
const choose = (viewer, text, modifiers = []) => viewer.page.locator(VALUES, { hasText: text }).click({ modifiers });

await test('the Labels tab has the rows of report, and a click on one filters the page', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.press('5');
    assert.equal(weights.size, 4);
    assert.deepEqual(new Map(await viewer.rows(VALUES)), weights);

    await choose(viewer, 'INSERT');
    const inserts = report(queries(), '--label', 'query=INSERT*');
    assert.equal(await whole(viewer), inserts.weight);
    const [[name, self]] = await viewer.table();
    assert.equal(self, inserts.entry(name).self_weight);
    assert.deepEqual(new Map(await viewer.rows(VALUES)), weights);

    await choose(viewer, '[no label]', ['Control']);
    await choose(viewer, 'SELECT', ['Control']);
    await viewer.page.selectOption('#label-key', 'zone');
    await choose(viewer, 'us');
    await viewer.page.reload();
    await viewer.drawn();
    assert.deepEqual(await viewer.texts('.chip'), ['query: 3 values', 'zone: us']);
    assert.equal(await whole(viewer), weights.get(INSERT) + weights.get('[no label]'));

    await viewer.press('Escape', 'Escape');
    assert.equal(await whole(viewer), byQuery.weight);
    await viewer.page.selectOption('#label-key', 'query');
    await viewer.page.fill('#label-search', 'onerror');
    assert.deepEqual(await viewer.rows(VALUES), [[SELECT, weights.get(SELECT)]]);
  }));

await test('--by opens the graph grouped, and each value has its own stacks', () =>
  withViewer(browser, [exportAs('.html', queries(), '--by', 'label:query')], async (viewer) => {
    const [[heaviest, weight], [second, secondWeight]] = await viewer.rows(VALUES);
    assert.deepEqual(await viewer.point(0.01, 1), [heaviest, weight]);
    assert.deepEqual(await viewer.point((weight + secondWeight / 2) / byQuery.weight, 1), [second, secondWeight]);
    await viewer.click();

    const value = [...QUERIES].find(([, caption]) => caption === second)[0];
    const own = report(queries(), '--label', `query=${value}`);
    assert.deepEqual(await viewer.point(0.01, await viewer.rowOf('outer', 0.01)), [
      'outer',
      own.entry('outer').total_weight,
    ]);
    await viewer.press('l');
    const [leaf, self] = await viewer.point((weight + secondWeight / 100) / byQuery.weight, 2);
    assert.equal(self, own.entry(leaf).self_weight);

    await viewer.press('l', 'g');
    await viewer.page.reload();
    await viewer.drawn();
    assert.equal((await viewer.point(0.01, 1))[0], '_start');
  }));

await test('an SVG stands on the values, which stay whole text when it is zoomed', async () => {
  const picture = await browser.newPage();
  await picture.goto(pathToFileURL(exportAs('.svg', queries(), '--by', 'label:query')).href);
  const titles = await picture.locator('[data-verbatim] title').allTextContents();
  assert.deepEqual(titles.map((title) => title.split('\n')[0]).sort(), [...weights.keys()].sort());
  const select = picture.locator('[data-verbatim]', { hasText: 'SELECT' });
  await select.locator('rect').click();
  assert.equal(await select.locator('text').textContent(), SELECT);
  await picture.close();
});

await test('with --by, the stacks for speedscope and the Firefox Profiler stand on their values', () => {
  const by = ['--by', 'label:zone'];
  const expected = report(queries(), ...by).entries.map(({ name, self_weight: weight }) => [name, weight]);
  assert.equal(expected.length, 2);
  const assertRoots = (samples) => {
    for (const [name, weight] of expected) {
      assert.ok(Math.abs(sum(samples.filter(([root]) => root === name).map(([, own]) => own)) - weight) < 1, name);
    }
  };

  const { profiles, shared } = readJson(exportAs('.speedscope.json', queries(), ...by));
  assertRoots(profiles.flatMap((one) => one.samples.map(([root], i) => [shared.frames[root].name, one.weights[i]])));

  const firefox = readJson(exportAs('.json', queries(), ...by));
  assertRoots(
    firefox.threads.flatMap(({ samples, stackTable: { prefix, frame }, frameTable, funcTable }) => {
      const rootOf = (stack) => (prefix[stack] === null ? frameTable.func[frame[stack]] : rootOf(prefix[stack]));
      const nameOf = (stack) => firefox.shared.stringArray[funcTable.name[rootOf(stack)]];
      return samples.stack.map((stack, i) => [nameOf(stack), samples.weight[i] * 1e6]);
    }),
  );
});

await test('pprof keeps every value, also the empty one', () => {
  const tags = run('go', ['tool', 'pprof', '-tags', '-tagshow=query', exportAs('.pb.gz', queries())]);
  for (const query of QUERIES.keys()) assert.ok(tags.includes(`): ${query || '""'}\n`), query);
});

await browser.close();
