// The flame chart, reshaped stacks, assembly and comparisons, against what the commands say of the same recording.

import assert from 'node:assert/strict';
import { test } from 'node:test';

import { launchBrowser, withViewer } from './browser.js';
import { crowd, exportAs, fixedCrowd, fixture, FOLD, regprof, report, scriptSamples } from './recordings.js';

const browser = await launchBrowser();
const tree = fixture('format-1.data');
const treePage = exportAs('.html', tree);
const treeSamples = scriptSamples(tree);
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** Root first. */
const stackOf = ({ frames }) => frames.map((frame) => frame.function).reverse();

await test('the chart has each sample at its time, and a click chooses the time of a box', () =>
  withViewer(browser, [treePage, '#chart=true'], async (viewer) => {
    const origin = treeSamples[0].time_ns;
    const length = treeSamples.at(-1).time_ns - origin;
    const shareOf = ({ time_ns: time, period }) => (time - origin - period / 4) / length;
    const changes = treeSamples.filter(
      (sample, i) => i > 0 && sample.frames[1].function !== treeSamples[i - 1].frames[1].function,
    );
    assert.ok(changes.length >= 2);
    for (const sample of changes.slice(0, 4)) {
      const stack = stackOf(sample);
      for (const depth of [stack.length - 1, stack.length])
        assert.equal((await viewer.point(shareOf(sample), depth))[0], stack[depth - 1]);
      assert.equal(await viewer.point(shareOf(sample), stack.length + 1), undefined);
    }

    const [name, weight] = await viewer.point(shareOf(changes[0]), stackOf(changes[0]).indexOf('outer') + 2);
    await viewer.click();
    const [from, to] = (await viewer.fragment('range')).split('_').map(Number);
    const part = report(tree, '--from', `${from}ns`, '--to', `${to - 1}ns`);
    assert.deepEqual([part.weight, part.entry(name).total_weight], [weight, weight]);
    await viewer.press('Backspace');
    assert.deepEqual(await viewer.texts('.chip'), []);
  }));

await test('in the chart a wait lasts as long as it did', async () => {
  const input = fixture('format-2/timed.data');
  const longest = scriptSamples(input, '--off-cpu').reduce((a, b) => (b.period > a.period ? b : a));
  await withViewer(
    browser,
    [exportAs('.html', input, '--off-cpu', '--tid', String(longest.tid)), '#chart=true'],
    async (viewer) => {
      const waits = scriptSamples(input, '--off-cpu', '--tid', String(longest.tid));
      const start = waits[0].time_ns - waits[0].period;
      const middle = (longest.time_ns - longest.period / 2 - start) / (waits.at(-1).time_ns - start);
      const caller = longest.frames.find(({ mode }) => mode === 'user').function;
      const alike = waits.filter(({ frames }) => frames.some((frame) => frame.function === caller));
      const [, weight] = await viewer.point(middle, await viewer.rowOf(caller, middle));
      assert.ok(weight >= longest.period && weight <= sum(alike.map(({ period }) => period)));
    },
  );
});

const RESHAPED = {
  Merge: (stack, name) => stack.filter((other) => other !== name),
  Collapse: (stack, name) => (stack.includes(name) ? stack.slice(0, stack.indexOf(name) + 1) : stack),
  Focus: (stack, name) => (stack.includes(name) ? stack.slice(stack.indexOf(name)) : null),
  Hide: (stack, name) => (stack.includes(name) ? null : stack),
};

await test('merging, collapsing, focusing and hiding give the sums of the reshaped stacks', () =>
  withViewer(browser, [treePage], async (viewer) => {
    const steps = [[['Merge', 'leaf_spin']], [['Collapse', 'middle']], [['Focus', 'middle']], [['Hide', 'middle']]];
    for (const step of [
      ...steps,
      [
        ['Merge', 'middle'],
        ['Focus', 'outer'],
      ],
    ]) {
      let samples = treeSamples.map((sample) => ({ stack: stackOf(sample), weight: sample.period }));
      for (const [action, name] of step) {
        await viewer.select(name);
        await viewer.page.click(`#actions :text-is("${action}")`);
        samples = samples
          .map(({ stack, weight }) => ({ stack: RESHAPED[action](stack, name), weight }))
          .filter(({ stack }) => stack);
      }
      const weigh = (holds) => sum(samples.filter(({ stack }) => holds(stack)).map(({ weight }) => weight));
      assert.deepEqual(await viewer.values('#summary'), [weigh(() => true), samples.length]);
      const rows = await viewer.table();
      assert.ok(rows.length > 1);
      for (const [name, ...sums] of rows)
        assert.deepEqual(
          sums,
          [weigh((stack) => stack.at(-1) === name), weigh((stack) => stack.includes(name))],
          `${step}: ${name}`,
        );
      assert.equal((await viewer.point(0.01, 1))[0], samples[0].stack[0]);
      assert.equal((await viewer.texts('.chip')).length, step.length);
      await viewer.press('0');
    }
  }));

await test('assembly has the instructions and the weights of annotate, beside their lines', () =>
  withViewer(browser, [exportAs('.html', crowd()), '#assembly=true&tab=source'], async (viewer) => {
    const annotated = (...filter) =>
      JSON.parse(regprof('annotate', '--json', ...crowd(), ...filter, 'tally')).functions[0].instructions.map(
        ({ address, text, weight }) => [address, text, weight],
      );
    const shown = () =>
      viewer.page
        .locator('.instructions > div')
        .evaluateAll((rows) =>
          rows.map((row) => [
            `0x${row.querySelector('.address').textContent}`,
            row.querySelector('.text').textContent,
            Number(row.querySelector('data').value),
          ]),
        );
    await viewer.select('tally');
    assert.deepEqual(await shown(), annotated());
    assert.ok(await viewer.isOnTop('.hottest-instruction'));

    await viewer.page.click('.hottest');
    const [self] = await viewer.values('.hottest');
    assert.equal(sum(await viewer.values('.instructions .linked')), self);

    const times = scriptSamples(crowd(), '--function', 'tally').map(({ time_ns: time }) => time);
    const end = times[times.length >> 1] - scriptSamples(crowd())[0].time_ns;
    await viewer.page.evaluate((range) => (location.hash += `&range=${range}`), `0_${end + 1}`);
    await viewer.page.locator('.chip').waitFor();
    assert.deepEqual(await shown(), annotated('--to', `${end}ns`));
  }));

await test('--no-source leaves the assembly out too', () =>
  withViewer(browser, [exportAs('.html', crowd(), '--no-source'), '#assembly=true&tab=source'], async (viewer) => {
    assert.deepEqual(await viewer.texts('[aria-label=Assembly]'), ['This page holds no assembly for this recording.']);
  }));

await test('a comparison has the figures of both recordings, and the verdicts of diff', () =>
  withViewer(browser, [exportAs('.html', fixedCrowd(), '--baseline', crowd()[1])], async (viewer) => {
    const [before, after] = [report(crowd()), report(fixedCrowd())];
    const { name } = before.entries[0];
    const [old, now] = [before, after].map((side) => side.entry(name));
    const judged = JSON.parse(regprof('diff', '--json', crowd()[1], fixedCrowd()[1])).functions.find(
      (each) => each.name === name,
    );
    const verdict = { faster: 'shrank', noise: 'noise' }[judged.verdict];
    const row = `.changes button:has-text("fold"):has(.${verdict})`;
    assert.equal(await viewer.page.locator(row).count(), 1);

    await viewer.search('Index::fold');
    const growth = (part) => now[part] - old[part];
    const figures = (side) => [
      FOLD,
      side.self_weight,
      growth('self_weight'),
      side.total_weight,
      growth('total_weight'),
    ];
    assert.deepEqual(await viewer.table(), [figures(now)]);
    assert.equal((await viewer.page.locator(`#functions .amount.${verdict}`).count()) > 0, true);
    await viewer.press('Escape', 'b');
    assert.deepEqual(await viewer.values('#summary'), [before.weight, before.samples]);
    assert.deepEqual((await viewer.table())[0], figures(old));

    const depth = await viewer.rowOf(name, 0.02);
    assert.deepEqual(await viewer.point(0.02, depth), [name, old.total_weight, growth('total_weight')]);
    const [colour] = await viewer.coloursInRow(depth);
    assert.equal(((colour >>> 16) & 255) > (colour & 255) + 40, verdict === 'shrank', 'a real gain is blue');

    await viewer.dragOnTimeline(0.1, 0.5);
    assert.equal((await viewer.table())[0].length, 3, 'a part of one run is not compared with all of the other');
  }));

await test('a profile of sums has a page too, which does not call it good', () =>
  withViewer(
    browser,
    [exportAs('.html', ['-i', exportAs('.pb.gz', tree)]), '#chart=true&range=1_2'],
    async (viewer) => {
      const whole = report(tree);
      assert.deepEqual(await viewer.values('#summary'), [whole.weight, whole.samples]);
      assert.deepEqual(await viewer.point(0.1, await viewer.rowOf('outer', 0.1)), ['outer', whole.weight]);
      assert.deepEqual(await viewer.texts('#trust.doubtful'), ['Not audited']);
      await viewer.dragOnTimeline(0.2, 0.6);
      assert.deepEqual(await viewer.texts('.chip'), []);
      assert.equal(await viewer.page.isVisible('#chart'), false);
    },
  ));

await test('--baseline is refused where it has no place', () => {
  const [, old] = crowd();
  assert.throws(() => exportAs('.svg', fixedCrowd(), '--baseline', old), /no room for --baseline/);
  assert.throws(() => regprof('view', ...fixedCrowd(), '--baseline', old, '-o', old), /is the recording itself/);
  assert.throws(() => exportAs('.html', fixture('format-1/calls.data'), '--baseline', old), /cannot be compared/);
  assert.ok(report(crowd()).samples > 0);
});

await browser.close();
