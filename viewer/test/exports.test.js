// The tools that people have read the exports, and show the totals of `report`.

import assert from 'node:assert/strict';
import fs from 'node:fs';
import { test } from 'node:test';
import { setTimeout as delay } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import Ajv from 'ajv';

import { launchBrowser } from './browser.js';
import { blocked, calltree, exportAs, FOLDER, guests, MARKUP, mislabelled, oddities } from './recordings.js';
import { python, regprof, report, reportEvents, ROOT, run, truncated, twoEvents } from './recordings.js';

const MODULES = `${ROOT}/viewer/node_modules`;
const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** `shown` has `[name, self, total]`. Tools merge or split namesakes, so only unique names have their totals checked. */
function assertSameTotals(shown, { entries, weight }, tolerance = 0) {
  const assertNear = (actual, expected, what) => {
    assert.ok(Math.abs(actual - expected) <= tolerance, `${what} is ${actual}, not ${expected}`);
  };
  assertNear(sum(shown.map(([, self]) => self)), weight, 'the whole');
  assert.ok(entries.length > 0);
  for (const entry of entries) {
    if (entries.some((other) => other !== entry && other.name === entry.name)) continue;
    const [, self, total] = shown.find(([name]) => name === entry.name) ?? assert.fail(`${entry.name} is missing`);
    assertNear(self, entry.self_weight, `${entry.name}'s self`);
    assertNear(total, entry.total_weight, `${entry.name}'s total`);
  }
}

const pprof = (file, ...options) => run('go', ['tool', 'pprof', ...options, file], { HOME: FOLDER });

function pprofTop(file, ...options) {
  const text = pprof(file, '-top', '-nodefraction=0', '-unit=ns', ...options);
  const rows = text.matchAll(/^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)(?: \((?:partial-)?inline\))?$/gm);
  return [...rows].map(([, self, total, name]) => [name, Number(self), Number(total)]);
}

test('pprof shows the totals of report, whatever the names', (t) => {
  for (const input of [calltree(), oddities(), truncated(), guests(t)].filter(Boolean)) {
    assertSameTotals(pprofTop(exportAs('.pb.gz', input)), report(input));
  }
  assert.ok(pprofTop(exportAs('.pprof', oddities())).some(([name]) => name === MARKUP));
});

test("pprof has a script's files and lines, and keeps namesakes apart", () => {
  const file = exportAs('.pb.gz', python());
  assertSameTotals(pprofTop(file), report(python()));
  const line = report(python(), '--by', 'line').entry('helper.py:5');
  const [, self] = pprofTop(file, '-lines').find(([name]) => name === `work [in helper.py] ${FOLDER}/helper.py:5`);
  assert.equal(self, line.self_weight);
});

test('pprof has a column for each event and for wall time, in its unit', () => {
  const events = exportAs('.pprof', twoEvents());
  const [clock, faults] = reportEvents(twoEvents());
  assert.ok(pprof(events, '-raw').includes(`samples/count cpu/nanoseconds[dflt] ${faults.name}/count`));
  assertSameTotals(pprofTop(events, '-sample_index=cpu'), clock);
  assertSameTotals(pprofTop(events, `-sample_index=${faults.name}`), faults);
  assert.equal(sum(pprofTop(events, '-sample_index=samples').map(([, self]) => self)), clock.samples + faults.samples);

  const waits = exportAs('.pprof', blocked());
  const wholeOf = (...options) => sum(pprofTop(waits, ...options).map(([, self]) => self));
  assert.equal(wholeOf(), report(blocked(), '--wall').weight);
  assert.equal(wholeOf('-sample_index=cpu'), report(blocked(), '--on-cpu').weight);
  const { tid, self_weight: ofThread } = report(blocked(), '--wall', '--by', 'thread').entries[0];
  assert.equal(wholeOf(`-tagfocus=tid=${tid}`), ofThread);
});

test('pprof gets labels, build ids, inline lines and addresses that its own symbolizer agrees with', (t) => {
  const file = exportAs('.pprof', calltree());
  const whole = report(calltree());
  assertSameTotals(pprofTop(file, '-tagfocus=service=^api$'), whole);
  assert.match(pprof(file, '-top'), /^File: calltree$/m);
  assert.match(pprof(file, '-tags'), /thread: Total.*\n.*: calltree/);
  const [, buildId] = run('readelf', ['-n', 'calltree']).match(/Build ID: (\w+)/);
  assert.ok(pprof(file, '-raw').includes(`${FOLDER}/calltree ${buildId} [FN][FL][LN][IN]`));
  const resymbolized = pprofTop(file, '-symbolize=local:force');
  for (const name of ['leaf_spin', 'middle', 'main']) {
    assert.equal(resymbolized.find((row) => row[0] === name)[2], whole.entry(name).total_weight);
  }
  assert.match(pprof(exportAs('.pprof', oddities()), '-raw'), /inlined_spin \S+oddities.c:22\b.*\n +holder \S+:25\b/);

  const input = guests(t);
  if (!input) return;
  const noted = pprofTop(exportAs('.pprof', input), '-sample_index=samples', '-tagfocus=note=^guest$');
  assert.equal(sum(noted.map(([, self]) => self)), 84 + 76);
});

test("a user's label that has a built-in label's key counts no sample twice", () => {
  const tags = pprof(exportAs('.pprof', mislabelled()), '-tags', '-sample_index=samples');
  const totals = new Map([...tags.matchAll(/(\w+): Total ([\d.]+)/g)].map(([, key, total]) => [key, Number(total)]));
  const { samples } = report(mislabelled());
  for (const key of ['thread', 'label_thread', 'stack_end', 'label_stack_end', 'pid', 'label_pid'])
    assert.equal(totals.get(key), samples, key);
  assert.match(tags, /label_label_thread: Total.*\n.*: mine/);
});

/** Has speedscope import a file, and sums the events of the profiles that it then saves. */
async function speedscopeTotals(browser, file) {
  const page = await browser.newPage();
  page.setDefaultTimeout(120_000);
  await page.goto(pathToFileURL(`${MODULES}/speedscope/dist/release/index.html`).href);
  await page.setInputFiles('input[type=file]', file);
  await page.getByText('Left Heavy').waitFor();
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Export').click()]);
  const { profiles, shared } = readJson(await download.path());
  await page.close();

  const totals = new Map(shared.frames.map(({ name }) => [name, [name, 0, 0]]));
  for (const { events, unit } of profiles) {
    const stack = [];
    events.forEach(({ type, frame, at }, i) => {
      const weight = (at - (events[i - 1]?.at ?? at)) * (unit === 'seconds' ? 1e9 : 1);
      if (stack.length > 0) stack.at(-1)[1] += weight;
      for (const row of new Set(stack)) row[2] += weight;
      if (type === 'O') stack.push(totals.get(shared.frames[frame].name));
      else stack.pop();
    });
  }
  return [...totals.values()];
}

test('speedscope exports fit its schema', () => {
  const isValid = new Ajv().compile(readJson(`${MODULES}/speedscope/dist/release/file-format-schema.json`));
  for (const input of [oddities(), blocked(), twoEvents()]) {
    const file = readJson(exportAs('.speedscope.json', input));
    assert.ok(isValid(file), JSON.stringify(isValid.errors));
    assert.equal(
      sum(file.profiles.flatMap(({ weights }) => weights)),
      sum(reportEvents(input).map(({ weight }) => weight)),
    );
  }
});

test('speedscope shows the totals of report, and reads the text of script', async (t) => {
  const browser = await launchBrowser();
  t.after(() => browser.close());
  for (const input of [calltree(), oddities(), python()]) {
    assertSameTotals(await speedscopeTotals(browser, exportAs('.speedscope.json', input)), report(input));
  }

  // This importer weighs a sample by the time between its neighbours, so under load only the stacks are certain.
  fs.writeFileSync(`${FOLDER}/script.txt`, regprof('script', ...calltree()));
  const shown = await speedscopeTotals(browser, `${FOLDER}/script.txt`);
  const row = (name) => shown.find(([other]) => other === name) ?? assert.fail(`${name} is missing`);
  const branches = ['middle', 'sort_branch', 'syscall_branch'].map((name) => row(name)[2]);
  assert.ok(branches.every((total) => total > 0) && sum(branches) <= row('outer')[2] + 1);
  assert.ok(row('leaf_spin')[1] > 0 && row('outer')[2] <= row('main')[2] + 1);

  fs.writeFileSync(`${FOLDER}/python.txt`, regprof('script', ...python()));
  const names = (await speedscopeTotals(browser, `${FOLDER}/python.txt`)).map(([name]) => name);
  for (const name of ['<module>', 'work', 'PyEval_EvalCode']) assert.ok(names.includes(name), name);
});

async function whenItSucceeds(attempt) {
  for (const deadline = Date.now() + 60_000; ; await delay(200)) {
    try {
      return attempt();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

/** Mozilla's own importer. It runs as a daemon, which the test stops. */
async function firefoxTotals(file) {
  const env = { PROFILER_CLI_SESSION_DIR: `${FOLDER}/firefox`, PROFILER_CLI_NO_SYMBOLICATE: '1' };
  const cli = (...args) => run(process.execPath, [`${MODULES}/.bin/profiler-cli`, ...args], env);
  try {
    cli('load', file);
  } catch (error) {
    // It gives its daemon half a second to start, which a busy machine overruns.
    assert.match(error.stderr, /did not become ready/);
  }
  try {
    const totals = new Map();
    // One thread at a time, since it drops the weights when it merges several.
    for (const thread of readJson(file).threads.keys()) {
      await whenItSucceeds(() => cli('thread', 'select', `t-${thread}`));
      const { functions } = JSON.parse(cli('thread', 'functions', '--json', '--limit', '0', '--include-idle'));
      for (const { name, selfSamples, totalSamples } of functions) {
        const [, self, total] = totals.get(name) ?? [name, 0, 0];
        totals.set(name, [name, self + selfSamples * 1e6, total + totalSamples * 1e6]);
      }
    }
    return [...totals.values()];
  } finally {
    cli('stop');
  }
}

test('the Firefox Profiler shows the totals of report', async () => {
  for (const input of [calltree(), oddities(), python()]) {
    assertSameTotals(await firefoxTotals(exportAs('.json', input)), report(input), 1);
  }
  const whole = sum((await firefoxTotals(exportAs('.json', blocked()))).map(([, self]) => self));
  assert.ok(Math.abs(whole - report(blocked(), '--wall').weight) < 1);
});

test('perf reads a perf export, with the totals of report', () => {
  const file = exportAs('.data', calltree(), '--format', 'perf');
  const whole = report(calltree(), '--no-inline');
  const options = ['--stdio', '--no-inline', '--children', '-g', 'none', '-s', 'sym', '--show-total-period', '-t', ';'];
  const text = run('perf', ['report', '-i', file, ...options]);
  assert.ok(text.includes(`Event count (approx.): ${whole.weight}\n`));
  for (const { name, self_weight: self, total_weight: total } of ['leaf_spin', 'middle', 'main'].map(whole.entry)) {
    const [share, , period] = text
      .match(new RegExp(`^.*\\] ${name}\\b`, 'm'))[0]
      .split(';')
      .map(parseFloat);
    assert.equal(period, self);
    assert.ok(Math.abs(share - (100 * total) / whole.weight) < 0.01);
  }
});

test('hotspot reads a perf export, with the samples of report', (t) => {
  if (!run('apt-cache', ['pkgnames', 'hotspot']).split('\n').includes('hotspot')) {
    return t.skip('this release has no package of hotspot');
  }
  const parser = run('dpkg', ['-L', 'hotspot']).match(/.*hotspot-perfparser$/m)[0];
  const file = exportAs('.data', calltree(), '--format', 'perf');
  const { samples } = report(calltree());
  assert.match(run(parser, ['--input', file, '--print-stats']), new RegExp(`^samples: ${samples}$`, 'm'));
});
