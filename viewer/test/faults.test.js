// What the page must get right when it is searched, filtered, cut short or driven by keys.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { crowd, exportAs, fixture, FOLD, FOLDER, report, scriptSamples } from './recordings.js';

const page = exportAs('.html', crowd());
const whole = report(crowd());
const browser = await launchBrowser();

await test('an expression that would take for ever leaves the page alive, and is given up', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.page.fill('#search', '(\\w+)*::find');
    await viewer.page.click('#flip');
    assert.equal(await viewer.fragment('flipped'), 'true');
    assert.deepEqual(await viewer.search('(\\w+)*::find'), ['this expression is too slow; simplify it']);
    await viewer.search('^(helper|tally)\\(');
    assert.deepEqual((await viewer.table()).map(([name]) => name).sort(), ['helper', 'tally']);
  }));

await test('search takes wildcards and stray spaces, and says when an expression is invalid', () =>
  withViewer(browser, [page], async (viewer) => {
    for (const query of ['*::fold', 'Index::f?ld', 'storage::*', '  tally ', 'h*r']) {
      await viewer.search(query);
      assert.deepEqual(await viewer.values('#matched'), [report(crowd(), '--function', query.trim()).weight], query);
    }
    assert.deepEqual(await viewer.search('zq*'), ['no match']);
    assert.deepEqual(await viewer.search('fold[('), ['no match, and not a valid expression']);
  }));

await test("the table has a function's own name, and files of one name are told apart", () =>
  withViewer(browser, [page, '#tab=source'], async (viewer) => {
    await viewer.search('Index::fold');
    assert.deepEqual(await viewer.texts('#functions .name'), [FOLD]);
    await viewer.search('in_two_files');
    const files = await viewer.texts('.listing h3 .name > :last-child');
    assert.deepEqual(files.filter((file) => file.endsWith('mod.h')).sort(), ['emit/mod.h', 'parse/mod.h']);
  }));

await test('the kernel frames of waits have their totals and their callers', async () => {
  const input = fixture('format-2/timed.data');
  const isWait = ({ wait }) => wait !== null && wait !== undefined;
  const { frames } = scriptSamples(input).find(isWait);
  const place = frames.findIndex((frame) => frame.function === 'schedule');
  const { weight } = report(input, '--wall', '--function', 'schedule');
  await withViewer(browser, [exportAs('.html', input)], async (viewer) => {
    await viewer.search('^schedule$');
    assert.deepEqual(await viewer.values('#matched'), [weight]);
    assert.deepEqual(await viewer.table(), [['schedule', 0, weight]]);
    assert.deepEqual(await viewer.values('#subject'), [weight]);
    const callers = new Map(await viewer.rows('[aria-label=Callers] button'));
    assert.ok(callers.has(frames[place + 1].function));
    assert.equal(
      [...callers.values()].reduce((a, b) => a + b),
      weight,
    );
  });
});

await test("a filtered page keeps the recording's clock, and names its filter", async () => {
  const input = fixture('format-1.data');
  const [first, ...rest] = scriptSamples(input).map(({ time_ns: time }) => time);
  const from = rest[rest.length >> 1] - first;
  const filter = ['--from', `${from}ns`, '--comm', 'call*'];
  await withViewer(browser, [exportAs('.html', input, ...filter)], async (viewer) => {
    assert.deepEqual(await viewer.texts('#written-with:visible'), [filter.join(' ')]);
    const [start, end] = await viewer.dragOnTimeline(0.25, 0.75);
    assert.ok(start > from);
    const part = report(input, '--from', `${start}ns`, '--to', `${end - 1}ns`);
    assert.deepEqual(await viewer.values('#summary'), [part.weight, part.samples]);
  });
});

await test("source marks the line that report ranks first, under the file's name", () =>
  withViewer(browser, [page, '#tab=source'], async (viewer) => {
    const first = report(crowd(), '--by', 'line').entries.find((entry) => entry.function === 'tally()');
    await viewer.select('tally');
    assert.equal(await viewer.page.getAttribute('.hottest', 'data-line'), String(first.line));
    assert.match((await viewer.texts('.hottest code'))[0], /the most self time/);
    assert.ok((await viewer.page.locator('.pane').evaluate((pane) => pane.scrollTop)) > 0);
    assert.ok(await viewer.isOnTop('.listing h3'));
    assert.ok(await viewer.isOnTop('.hottest'));
  }));

await test('the chip and the panel follow a choice of threads and a search', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.rowOf(whole.entries[0].name, 0.02);
    await viewer.click();
    assert.deepEqual(await viewer.texts('.chip'), [`zoom: ${FOLD}`]);
    await viewer.search('helper');
    assert.deepEqual(await viewer.texts('#subject .name'), ['helper']);
    await viewer.page.goBack();
    await viewer.page.locator('.chip').waitFor({ state: 'detached' });

    await viewer.rowOf(whole.entries[0].name, 0.02);
    await viewer.click();
    await viewer.page.locator('.track button', { hasText: 'worker' }).first().click();
    assert.match((await viewer.texts('.chip')).join(), /^worker-\d+ \d+$/);
    assert.deepEqual(await viewer.texts('#subject .name'), [(await viewer.table())[0][0]]);
  }));

await test('Back leaves the theme alone', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.dragOnTimeline(0.2, 0.6);
    await viewer.press('d');
    await viewer.page.goBack();
    await viewer.page.locator('.chip').waitFor({ state: 'detached' });
    assert.equal(await viewer.page.getAttribute('html', 'data-theme'), 'dark');
    assert.equal(await viewer.fragment('theme'), 'dark');
  }));

await test('a page that ends early says so, wherever it ends', async () => {
  const text = fs.readFileSync(page, 'utf8');
  const cutAt = (marker, more) => {
    fs.writeFileSync(`${FOLDER}/cut.html`, text.slice(0, text.lastIndexOf(marker) + more));
    return `${FOLDER}/cut.html`;
  };
  await withViewer(browser, [page], async (viewer) => {
    await assert.rejects(viewer.load(cutAt('id="data"', 500)), /cannot be shown/);
    await assert.rejects(viewer.load(cutAt('</script>', -8)), /cannot be shown/);
    await viewer.page.goto(`file://${cutAt('type="module"', 500)}`);
    assert.match(await viewer.page.innerText('body'), /cut short/);
    // The browser may complain of what it was given.
    viewer.troubles.length = 0;
  });
});

await test('a page without samples is not called good', () =>
  withViewer(browser, [exportAs('.html', crowd(), '--comm', 'nobody')], async (viewer) => {
    assert.deepEqual(await viewer.texts('#trust.doubtful'), ['No sample passed the filters']);
    await viewer.press('t', 'ArrowDown', 'Enter', 'Backspace', 'x', 'a', 't');
  }));

await test('arguments are decimal too, and follow the chosen thread', () =>
  withViewer(browser, [exportAs('.html', crowd(), '-e', 'take'), '#tab=registers'], async (viewer) => {
    const row = '.register:has(b:text-is("arg1"))';
    assert.deepEqual(await viewer.texts(`${row} code`), ['1000', '2000', '3000', '4000', '5000']);
    await viewer.page.click('.track button:has(:text-is("worker-3"))');
    assert.deepEqual(await viewer.texts(`${row} :is(code, .other-form)`), ['3000', '(0xbb8)']);
  }));

await test('the ends of a short range differ', () =>
  withViewer(browser, [exportAs('.html', fixture('format-1.data')), '#range=10460000_10463000'], async (viewer) => {
    assert.deepEqual(await viewer.texts('.chip'), ['10.4600 ms to 10.4630 ms (3.00 µs)']);
  }));

await test('Tab and Shift+Tab each reach every thread', () =>
  withViewer(browser, [page], async (viewer) => {
    const visit = async (key) => {
      const ids = [];
      for (;;) {
        await viewer.press(key);
        const id = await viewer.page.evaluate(() => document.activeElement.id);
        if (id.startsWith('thread-')) ids.push(id);
        else if (ids.length > 0) return ids;
      }
    };
    await viewer.page.focus('#measure');
    const backwards = await visit('Shift+Tab');
    const threads = new Set(scriptSamples(crowd()).map(({ tid, comm }) => `${tid} ${comm}`));
    assert.ok(threads.size > 12);
    assert.equal(new Set(backwards).size, threads.size);
    assert.deepEqual(await visit('Tab'), backwards.reverse());
  }));

/** Runs in the page. Names the controls that leave the window or overprint another. */
function findCrowding() {
  const selector = '.bar :is(button, input, select, h1, code), #matched, #summary, #tabs button, #actions button';
  const shown = [...document.querySelectorAll(selector)].filter((element) => element.offsetWidth > 0);
  const boxes = shown.map((element) => [element.id || element.textContent, element.getBoundingClientRect()]);
  const overlap = (a, b) =>
    a.left < b.right - 1 && b.left < a.right - 1 && a.top < b.bottom - 1 && b.top < a.bottom - 1;
  return boxes.flatMap(([name, box], i) => [
    ...(box.left < 0 || box.right > innerWidth ? [`${name} leaves the window`] : []),
    ...boxes.slice(0, i).flatMap(([other, otherBox]) => (overlap(box, otherBox) ? [`${name} is on ${other}`] : [])),
  ]);
}

await test('at every width the names have room, and the controls stay apart and in the window', () =>
  withViewer(
    browser,
    [
      exportAs('.html', crowd(), '--comm', '*', '--baseline', 'crowd.data'),
      '',
      { viewport: { width: 1280, height: 900 } },
    ],
    async (viewer) => {
      await viewer.dragOnTimeline(0.05, 0.9);
      await viewer.page.locator('.track button').first().click();
      await viewer.rowOf('main', 0.02);
      await viewer.click();
      await viewer.search('Index::fold');
      await viewer.press('Enter', '2');
      assert.equal((await viewer.texts('.chip')).length, 3);
      // 640 by 450 is the usual window at 200%.
      for (const [width, height] of [
        [375, 667],
        [640, 450],
        [701, 900],
        [801, 900],
        [1024, 768],
        [1280, 900],
      ]) {
        await viewer.page.setViewportSize({ width, height });
        const fits = (wanted) => innerWidth === wanted && document.documentElement.scrollWidth <= wanted;
        await viewer.page.waitForFunction(fits, width);
        await viewer.settled();
        assert.deepEqual(await viewer.page.evaluate(findCrowding), [], `at ${width}`);
        const name = await viewer.page.locator('#functions .function').boundingBox();
        const own = await viewer.page.locator('#functions .name > :last-child').boundingBox();
        assert.ok(name.width >= 180 && own.width > 15 && own.x + own.width <= name.x + name.width + 1, `at ${width}`);
      }
    },
  ));

await browser.close();
