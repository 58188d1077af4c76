// What the viewer shows against what `report` says, through each way of narrowing the view.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { blocked, calltree, exportAs, report, reportEvents, scriptSamples, twoEvents } from './recordings.js';

const page = exportAs('.html', calltree());
const whole = report(calltree());
const browser = await launchBrowser();

async function assertShows(viewer, expected, totalWithWaits = null) {
  assert.deepEqual(await viewer.values('#summary'), [expected.weight, expected.samples]);
  const rows = (await viewer.table()).filter(([, self]) => self > 0);
  assert.equal(rows[0][1], Math.max(...expected.entries.map((entry) => entry.self_weight)));
  for (const [name, self, total] of rows) {
    const namesakes = expected.entries.filter((entry) => entry.name === name);
    // Where report leaves the kernel's frames off a wait, the page counts it in their totals.
    const holdsWaits = (entry) => entry.module.startsWith('[kernel') && total === totalWithWaits?.(name);
    assert.ok(
      namesakes.some((entry) => entry.self_weight === self && (entry.total_weight === total || holdsWaits(entry))),
      `${name} has ${self} and ${total}, not ${namesakes[0]?.self_weight} and ${namesakes[0]?.total_weight}`,
    );
  }
}

function assertShowsWallTime(viewer, ...filters) {
  const wall = (...more) => report(blocked(), '--wall', ...filters, ...more);
  return assertShows(viewer, wall(), (name) => wall('--function', name).weight);
}

await test('the table has the numbers of report, and sorts by each column', () =>
  withViewer(browser, [page], async (viewer) => {
    await assertShows(viewer, whole);
    assert.equal((await viewer.table())[0][0], 'leaf_spin');

    await viewer.page.click('#table-head [value=total]');
    const totals = (await viewer.table()).map(([, , total]) => total);
    const expected = whole.entries.map((entry) => entry.total_weight).sort((a, b) => b - a);
    assert.deepEqual(totals, expected.slice(0, totals.length));

    await viewer.page.click('#table-head [value=name]');
    await viewer.page.click('#table-head [value=name]');
    const names = whole.entries.map(({ name }) => name.toLowerCase()).sort();
    assert.equal((await viewer.table())[0][0].toLowerCase(), names.at(-1));
  }));

await test('callers and callees count a recursive stack once', () =>
  withViewer(browser, [page], async (viewer) => {
    const recursive = whole.entries.find((entry) => entry.recursive && entry.total_weight > whole.weight / 10);
    for (const entry of [whole.entry('leaf_spin'), whole.entry('outer'), recursive ?? whole.entry('cmp_cb')]) {
      await viewer.select(entry.name);
      for (const [title, neighbours] of Object.entries({ Callers: entry.callers, Callees: entry.callees })) {
        const shown = await viewer.rows(`[aria-label=${title}] button`);
        assert.deepEqual(shown.sort(), neighbours.map(({ name, weight }) => [name, weight]).sort());
      }
    }
  }));

await test('a click zooms to a box, and Back and Escape undo it', () =>
  withViewer(browser, [page], async (viewer) => {
    assert.deepEqual(await viewer.point(0.5, 0), ['all', whole.weight]);
    const row = (await viewer.rowOf('outer', 0.1)) + 1;
    const [name, weight] = await viewer.point(0.1, row);
    assert.equal(weight, whole.entry(name).total_weight);
    const share = weight / whole.weight;
    assert.equal((await viewer.point(share - 0.01, row))[0], name);
    assert.notEqual((await viewer.point(share + 0.01, row))?.[0], name);

    await viewer.point(0.1, row);
    await viewer.click();
    assert.deepEqual(await viewer.point(0.98, row), [name, weight]);
    assert.deepEqual(await viewer.rows('#caption'), [[name, weight]]);

    await viewer.page.goBack();
    await viewer.page.locator('.chip').waitFor({ state: 'detached' });
    assert.notEqual((await viewer.point(0.9, row))?.[0], name);
    await viewer.page.goForward();
    await viewer.page.locator('.chip').waitFor();
    await viewer.press('Escape');
    assert.notEqual((await viewer.point(0.9, row))?.[0], name);
  }));

await test('the graph stands either way up, and merges from the leaves', () =>
  withViewer(browser, [page], async (viewer) => {
    const row = await viewer.rowOf('main', 0.1);
    await viewer.press('f');
    assert.deepEqual(await viewer.point(0.1, -1), ['all', whole.weight]);
    assert.equal((await viewer.point(0.1, -1 - row))[0], 'main');

    await viewer.press('f', 'l');
    const leaf = whole.entry('leaf_spin');
    assert.deepEqual(await viewer.point(0.02, 1), ['leaf_spin', leaf.self_weight]);
    assert.ok(['middle', 'cmp_cb'].includes((await viewer.point(0.02, 2))[0]));
  }));

await test('search shows the share of the stacks that match, each once', () =>
  withViewer(browser, [page], async (viewer) => {
    const bright = await viewer.coloursInRow(2);
    await viewer.press('/');
    await viewer.page.keyboard.type('leaf_sp');
    const { total_weight: weight } = whole.entry('leaf_spin');
    assert.deepEqual(await viewer.values('#matched'), [weight]);
    assert.deepEqual(await viewer.texts('#matched'), [`${((100 * weight) / whole.weight).toFixed(1)}% matched`]);
    assert.equal((await viewer.table()).length, 1);
    assert.notDeepEqual(await viewer.coloursInRow(2), bright);

    await viewer.search('^(middle|leaf_spin)$');
    const either = report(calltree(), '--function', 'middle', '--function', 'leaf_spin');
    assert.deepEqual(await viewer.values('#matched'), [either.weight]);
    assert.deepEqual(await viewer.search('leaf_spinning'), ['no match']);
  }));

await test('a time range filters the graph, the table and the search', () =>
  withViewer(browser, [page], async (viewer) => {
    const [from, to] = await viewer.dragOnTimeline(0.5, 0.2);
    const part = report(calltree(), '--from', `${from}ns`, '--to', `${to - 1}ns`);
    assert.ok(part.samples > 0 && part.samples < whole.samples);
    await assertShows(viewer, part);
    assert.deepEqual(await viewer.point(0.5, 0), ['all', part.weight]);
    await viewer.page.fill('#search', 'leaf_spin');
    assert.deepEqual(await viewer.values('#matched'), [part.entry('leaf_spin').total_weight]);

    const moved = await viewer.dragOnTimeline(0.5, 0.8);
    assert.ok(moved[0] === from && moved[1] > to, 'a drag from an edge moves that edge');
    await viewer.page.click('#magnify');
    const finer = await viewer.dragOnTimeline(0.1, 0.9);
    assert.ok(finer[0] > moved[0] && finer[1] < moved[1], 'the timeline is magnified');
    await viewer.page.click('.chip');
    assert.deepEqual(await viewer.values('#summary'), [whole.weight, whole.samples]);
  }));

await test('filters choose threads, and CPU or waiting time', () =>
  withViewer(browser, [exportAs('.html', blocked())], async (viewer) => {
    await assertShowsWallTime(viewer);
    const [wall, cpu, waiting] = await viewer.texts('#measure option');
    await viewer.page.selectOption('#measure', cpu);
    await assertShows(viewer, report(blocked(), '--on-cpu'));
    await viewer.page.selectOption('#measure', waiting);
    await assertShows(viewer, report(blocked(), '--off-cpu'));

    await viewer.page.selectOption('#measure', wall);
    const { entries } = report(blocked(), '--wall', '--by', 'thread');
    const [first, second] = entries.filter(({ pid, tid }) => pid !== tid).map(({ tid }) => String(tid));
    await viewer.page.click(`.track button:has(:text-is("${first}"))`);
    await assertShowsWallTime(viewer, '--tid', first);
    await viewer.page.click(`.track button:has(:text-is("${second}"))`, { modifiers: ['Control'] });
    await assertShowsWallTime(viewer, '--tid', `${first},${second}`);
  }));

await test('a page of waits alone charges them to user code too', () =>
  withViewer(browser, [exportAs('.html', blocked(), '--off-cpu')], (viewer) =>
    assertShows(viewer, report(blocked(), '--off-cpu')),
  ));

await test('a range inside a wait counts the part of it that it covers', async () => {
  const samples = scriptSamples(blocked());
  const longest = samples.reduce((a, b) => (b.period > a.period ? b : a));
  const origin = Math.min(
    ...samples.map(({ event, time_ns: end, period }) => end - (event === longest.event ? period : 0)),
  );
  const start = longest.time_ns - origin - 1_000_000;
  await withViewer(browser, [exportAs('.html', blocked()), `#range=${start}_${start + 5000}`], async (viewer) => {
    await viewer.page.locator(`.track button:has(:text-is("${longest.tid}"))`).first().click();
    assert.deepEqual(await viewer.values('#summary'), [5000, 1]);

    // A thread cannot wait twice at once, so no stretch of time holds more than its own length.
    const length = samples.at(-1).time_ns - origin;
    for (let tenth = 0; tenth < 10; tenth++) {
      await viewer.page.selectOption('#measure', longest.event);
      const [from, to] = (await viewer.dragOnTimeline(tenth / 10 + 0.02, tenth / 10 + 0.08)) ?? [];
      assert.ok(to <= length && (await viewer.values('#summary'))[0] <= to - from);
    }
  });
});

await test('each event has its own numbers and unit', () =>
  withViewer(browser, [exportAs('.html', twoEvents())], async (viewer) => {
    const [clock, faults] = reportEvents(twoEvents());
    await assertShows(viewer, clock);
    await viewer.press('e');
    await assertShows(viewer, faults);
    assert.equal((await viewer.texts('#summary data'))[0], `${faults.weight} ${faults.unit}`);
  }));

await test('the keyboard alone moves, zooms, selects and picks a range', () =>
  withViewer(browser, [page], async (viewer) => {
    const caption = async () => (await viewer.rows('#caption'))[0][0];
    for (let row = await viewer.rowOf('outer', 0.1); row > 0; row--) await viewer.press('ArrowDown');
    assert.equal(await caption(), 'outer');
    await viewer.press('ArrowDown');
    const first = await caption();
    await viewer.press('ArrowRight', 'Enter');
    assert.notEqual(await caption(), first);
    assert.deepEqual(await viewer.texts('.chip'), [`zoom: ${await caption()}`]);
    await viewer.press('Backspace');
    assert.deepEqual(await viewer.texts('.chip'), ['zoom: outer']);

    await viewer.press('0', 'Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'Tab', 'ArrowDown', 'ArrowDown');
    assert.deepEqual(await viewer.texts('#subject .name'), [(await viewer.table())[1][0]]);
    await viewer.page.focus('#ruler');
    await viewer.press('ArrowRight', 'ArrowRight', 'Shift+ArrowRight');
    const [from, to] = (await viewer.fragment('range')).split('_').map(Number);
    assert.ok(Math.abs(to - 3 * from) < 5, 'one step in, and two steps long');
    await viewer.press('?');
    assert.ok(await viewer.page.isVisible('dialog'));
  }));

await test('the state survives in the fragment, and a wrong fragment does no harm', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.dragOnTimeline(0.1, 0.9);
    await viewer.rowOf('outer', 0.1);
    await viewer.click();
    await viewer.page.click('#table-head [value=total]');
    await viewer.press('f', 'd', '2');
    await viewer.search('leaf|& =#%');
    const look = () =>
      viewer.page.evaluate(() => [document.body.innerText, document.querySelector('#flame canvas').toDataURL()]);
    const left = await look();
    await viewer.page.reload();
    await viewer.drawn();
    await viewer.page.locator('#matched data').waitFor();
    await viewer.page.focus('#search');
    assert.deepEqual(await look(), left);

    const wrong = 'measure=9&threads=7_x&range=9_1&window=1e99_2&zoom=99999&func=-4&sort=constructor&tab=%ff';
    await viewer.page.evaluate((fragment) => (location.hash = fragment), wrong);
    await viewer.page.locator('.chip').first().waitFor({ state: 'detached' });
    await assertShows(viewer, whole);
  }));

// Node 18 runs a top-level `after` hook only once nothing is open, so the tests are awaited instead.
await browser.close();
