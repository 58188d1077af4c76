// What the viewer shows of how far a profile can be trusted, and what a profile cannot make it do.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import zlib from 'node:zlib';

import { BROWSER, launchBrowser, Viewer, withViewer } from './browser.js';
import { calls, callsAndWaits, exportAs, FOLDER, guessed, guests, MARKUP, oddities } from './recordings.js';
import { regprof, report, ROOT, scriptSamples, SECRET, truncated, unsampled } from './recordings.js';

const page = exportAs('.html', oddities());
const browser = await launchBrowser();

function embeddedData(file) {
  const [, base64] = fs.readFileSync(file, 'utf8').match(/id="data"[^>]*>([^<]*)</);
  return zlib.gunzipSync(Buffer.from(base64, 'base64')).toString();
}

await test('names that are markup, or not UTF-8, stay text', () =>
  withViewer(browser, [page], async (viewer) => {
    await viewer.select(MARKUP);
    assert.deepEqual(await viewer.texts('#subject .name'), [MARKUP]);
    assert.ok((await viewer.texts('.track .name')).includes('<b>\ufffd"x</b>'));
    await viewer.select('main');
    assert.ok((await viewer.texts('[aria-label=Callees] .name')).includes(MARKUP));
    assert.equal(await viewer.page.locator('img, .track b').count(), 0);
  }));

await test('the policy refuses the network and markup even to a script in the page', async () => {
  const { page: tab } = await Viewer.open(browser, page);
  const refused = await tab.evaluate(async () => {
    const violation = new Promise((resolve) => addEventListener('securitypolicyviolation', resolve));
    await fetch('data:,').catch(() => {});
    return (await violation).effectiveDirective;
  });
  assert.equal(refused, 'connect-src');
  await assert.rejects(
    tab.evaluate(() => (document.body.innerHTML = '<p>')),
    /TrustedHTML/,
  );
  await tab.close();
});

await test('source lines carry the weights of report', () =>
  withViewer(browser, [page, '#tab=source'], async (viewer) => {
    const lines = report(oddities(), '--by', 'line').entries.filter((entry) => entry.function === 'inlined_spin');
    const hottest = lines.reduce((a, b) => (b.total_weight > a.total_weight ? b : a));
    await viewer.select('inlined_spin');
    assert.deepEqual(await viewer.values('.hottest'), [hottest.self_weight, hottest.total_weight]);
    assert.match((await viewer.texts('.hottest code'))[0], /the hot line/);
  }));

await test('only source is embedded, and the page lists it', async () => {
  const data = embeddedData(page);
  assert.ok(data.includes('secret.pem') && data.includes('link.c'), 'the debug information names them');
  assert.ok(!data.includes(SECRET));
  assert.ok(data.includes('the hot line'));
  assert.ok(!embeddedData(exportAs('.html', oddities(), '--no-source')).includes('the hot line'));
  await withViewer(browser, [page, '#tab=audit'], async (viewer) => {
    const listed = await viewer.texts('[aria-label="Source files"] .path');
    // A sample can also hit a function that was inlined from a system header.
    const own = listed.filter((file) => !file.startsWith('/usr/'));
    assert.deepEqual(own, [`${ROOT}viewer/test/programs/oddities.c`]);
  });
});

await test('a function shows the values of its registers', () =>
  withViewer(browser, [page, '#tab=registers'], async (viewer) => {
    const name = process.arch === 'arm64' ? 'x19' : 'r12';
    await viewer.select('inlined_spin');
    const row = `.register:has(b:text-is("${name}"))`;
    assert.equal((await viewer.texts(`${row} code`))[0], '0x5eed');
    const marked = scriptSamples(oddities()).filter(({ frames, user_regs: registers }) => {
      return frames.find(({ mode }) => mode === 'user')?.function === 'inlined_spin' && registers[name] === '0x5eed';
    });
    assert.equal((await viewer.values(row))[0], marked.length);
  }));

await test('a called function shows its arguments', () =>
  withViewer(browser, [exportAs('.html', calls()), '#tab=registers'], async (viewer) => {
    const { callers } = report(calls()).entry('leaf_spin');
    const row = '.register:has(b:text-is("arg1"))';
    const counts = await viewer.values(row);
    const shown = (await viewer.texts(`${row} code`)).map((value, i) => [Number(value), counts[i]]);
    const passed = { middle: 200000, cmp_cb: 2000 };
    assert.deepEqual(shown.sort(), callers.map(({ name, samples }) => [passed[name], samples]).sort());
  }));

await test("in wall time, a called function's registers lead to the event that has them", () =>
  withViewer(browser, [exportAs('.html', callsAndWaits()), '#tab=registers'], async (viewer) => {
    await viewer.select('leaf_spin');
    await viewer.page.getByRole('button', { name: 'Show leaf_spin' }).click();
    const values = '.register:has(b:text-is("arg1")) code';
    await viewer.page.waitForSelector(values);
    assert.deepEqual((await viewer.texts(values)).map(Number), [200000]);
  }));

await test('inlined frames are pale and guessed ones are hatched', async () => {
  const alpha = (colour) => colour >>> 24;
  await withViewer(browser, [page], async (viewer) => {
    const row = await viewer.rowOf('inlined_spin', 0.05);
    assert.match((await viewer.texts('#tooltip .muted'))[0], /inlined/);
    assert.equal(alpha((await viewer.coloursInRow(row - 1))[0]), 255);
    assert.ok(alpha((await viewer.coloursInRow(row))[0]) < 128);
  });
  await withViewer(browser, [exportAs('.html', guessed())], async (viewer) => {
    const row = await viewer.rowOf('outer', 0.05);
    assert.match((await viewer.texts('#tooltip .muted'))[0], /guessed/);
    assert.ok((await viewer.coloursInRow(row)).length > 1);
    assert.equal((await viewer.coloursInRow(await viewer.rowOf('leaf_spin', 0.05))).length, 1);
  });
});

await test('broken stacks gather under their reason, and the audit panel has the counts of audit', () =>
  withViewer(browser, [exportAs('.html', truncated())], async (viewer) => {
    const audit = JSON.parse(regprof('audit', '--json', ...truncated()));
    assert.equal((await viewer.point(0.9, 1))[0], '[truncated]');
    assert.ok(await viewer.page.isVisible('#trust.doubtful'));
    await viewer.page.click('#trust');
    for (const [title, counts] of [
      ['Stack ends', audit.stack_ends],
      ['Modes', audit.modes],
    ]) {
      const values = await viewer.values(`[aria-label="${title}"]`);
      const shown = (await viewer.texts(`[aria-label="${title}"] b`)).map((name, i) => [name, values[i]]);
      assert.deepEqual(
        shown.sort(),
        Object.entries(counts)
          .filter(([, count]) => count > 0)
          .sort(),
      );
    }
    assert.match((await viewer.texts('.advice.serious')).join(), /need bytes that were not copied/);
  }));

await test('unsampled time is in the header, and is drawn on request', () =>
  withViewer(browser, [exportAs('.html', unsampled(), '--unsampled')], async (viewer) => {
    const time = JSON.parse(regprof('audit', '--json', ...unsampled())).cpu_time;
    const [, percent] = (await viewer.texts('#trust.doubtful'))[0].match(/([\d.]+)% unsampled/);
    assert.ok(Math.abs(percent - (100 * time.unsampled_ns) / (time.user_ns + time.system_ns)) < 0.2);
    await viewer.select('[unsampled]');
    assert.deepEqual(await viewer.texts('#subject .name'), ['[unsampled]']);
  }));

/** The legend's colours by label, as they reach the screen. */
async function legendColours({ page: tab }) {
  const legend = tab.locator('#legend');
  const picture = [...(await legend.screenshot())];
  return legend.evaluate(async (element, bytes) => {
    const bitmap = await createImageBitmap(new Blob([new Uint8Array(bytes)]));
    const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext('2d', { willReadFrequently: true });
    context.drawImage(bitmap, 0, 0);
    const colourOf = (item) => context.getImageData(item.offsetLeft - element.offsetLeft + 6, bitmap.height / 2, 1, 1);
    return Object.fromEntries([...element.children].map((item) => [item.textContent, [...colourOf(item).data]]));
  }, picture);
}

await test('user, kernel, guest and broken stay apart under each colour blindness, in light and dark', async (t) => {
  if (BROWSER !== 'chromium') return t.skip('only Chromium emulates colour blindness');
  const input = guests(t);
  if (!input) return;
  await withViewer(
    browser,
    [exportAs('.html', [...input, ...truncated()]), '', { colorScheme: 'light' }],
    async (viewer) => {
      const devtools = await viewer.page.context().newCDPSession(viewer.page);
      const kinds = ['program', 'kernel', 'guest', 'broken stack'];
      for (const colorScheme of ['light', 'dark']) {
        await viewer.page.emulateMedia({ colorScheme });
        await viewer.page.locator(`html[data-theme=${colorScheme}]`).waitFor();
        const users = new Set();
        for (const type of ['none', 'protanopia', 'deuteranopia', 'tritanopia']) {
          await devtools.send('Emulation.setEmulatedVisionDeficiency', { type });
          const colours = await legendColours(viewer);
          users.add(String(colours.program));
          for (const [a, b] of kinds.flatMap((kind, i) => kinds.slice(0, i).map((other) => [kind, other]))) {
            const distance = Math.hypot(...colours[a].map((channel, i) => channel - colours[b][i]));
            assert.ok(distance > 60, `${a} and ${b} are ${distance} apart in ${colorScheme} under ${type}`);
          }
        }
        assert.equal(users.size, 4, 'the emulation reaches the screenshots');
      }
    },
  );
});

await test("another tool's profile shows no audit, times or threads that it lacks", async () => {
  const pageOf = (stacks) => {
    fs.writeFileSync(`${FOLDER}/other.folded`, stacks);
    return [exportAs('.html', ['-i', `${FOLDER}/other.folded`])];
  };
  await withViewer(browser, pageOf('main;parse 3\n'), async (viewer) => {
    assert.match((await viewer.texts('#trust'))[0], /Not audited/);
    assert.equal(await viewer.page.isVisible('#timeline'), false);
  });
  await withViewer(browser, pageOf('thread (8): worker;main;parse 3\n'), async (viewer) => {
    assert.equal(await viewer.page.isVisible('#timeline'), true);
    assert.deepEqual(await viewer.texts('#ruler, .track .name'), ['Sums, without times', 'worker']);
  });
});

await test('a profile without samples, and a page that was cut, say so', async () => {
  await withViewer(browser, [exportAs('.html', oddities(), '--comm', 'nobody')], async (viewer) => {
    assert.deepEqual(await viewer.values('#summary'), [0, 0]);
    await viewer.press('ArrowDown', 'Enter', 'l', 'f', 'e', 'm', '2', '3', '4', '1');
    assert.deepEqual(await viewer.texts('#panel'), ['No function passes the filters.']);
  });
  fs.writeFileSync(`${FOLDER}/cut.html`, fs.readFileSync(page, 'utf8').replace(/(id="data"[^>]*>.{40})[^<]*/, '$1'));
  await assert.rejects(Viewer.open(browser, `${FOLDER}/cut.html`), /cannot be shown/);
});

// Node 18 runs a top-level `after` hook only once nothing is open, so the tests are awaited instead.
await browser.close();
