// Builds programs, records them, and asks `report` for the numbers that the tests expect.

import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const FOLDER = fs.mkdtempSync(path.join(os.tmpdir(), 'regprof-'));
export const MARKUP = '</script><img src=x onerror=alert(1)><!--"&amp;';
/** The short name of the hottest function of programs/crowd.cpp. */
export const FOLD = 'a_namespace_whose_name_takes_more_room_than_a_narrow_table_has::storage::Index::fold';
export const SECRET = 'not for the page';
const PROGRAM = process.env.REGPROF ?? path.join(ROOT, 'build/release/regprof');
const TEST_DATA = process.env.REGPROF_TEST_DATA ?? path.join(ROOT, '../shared');

process.on('exit', () => fs.rmSync(FOLDER, { recursive: true, force: true }));

/** The standard output of a command that must succeed. */
export function run(command, args, env = {}) {
  const options = { cwd: FOLDER, encoding: 'utf8', stdio: 'pipe', maxBuffer: 2 ** 30, timeout: 300_000 };
  return execFileSync(command, args, { ...options, env: { ...process.env, DEBUGINFOD_URLS: '', ...env } });
}

export const regprof = (...args) => run(PROGRAM, args);

function once(make) {
  let result;
  return () => (result ??= make());
}

function compile(source, ...flags) {
  const program = path.join(FOLDER, path.basename(source, '.c'));
  run('gcc', ['-O2', '-g', '-pthread', ...flags, path.join(ROOT, source), '-o', program]);
  return program;
}

/** Returns the arguments with which a reader takes the recording. */
function record(name, options, ...command) {
  regprof('record', '-o', `${name}.data`, '--no-cmdlines', ...options, '--', ...command);
  return ['-i', `${name}.data`];
}

const CLOCK = ['-e', 'cpu-clock', '-F', '2000'];

export const calltree = once(() => {
  const options = [...CLOCK, '--label', 'service=api'];
  return record('calltree', options, compile('workloads/calltree.c'), '200', 'pqk');
});

/** Its labels have the keys of those that the pprof export adds. */
export const mislabelled = once(() => {
  const labels = ['thread=mine', 'label_thread=yours', 'stack_end=far', 'pid=one'].flatMap((one) => ['--label', one]);
  return record('mislabelled', [...CLOCK, ...labels], compile('workloads/calltree.c'), '100', 'p');
});

/** Values of the label `query`, and how a table shows each. */
export const QUERIES = new Map([
  [`SELECT f(a<b>);\n  ${MARKUP} \u202eevil \x1b[31m`, `SELECT f(a<b>); ${MARKUP} \\u202eevil \\x1b[31m`],
  [`INSERT ${'x, '.repeat(300)}y`, `INSERT ${'x, '.repeat(300)}y`],
  ['', '""'],
]);

/** A merge in which each query runs other code, and the last recording has no query. The first is in a zone of its own. */
export const queries = once(() => {
  const program = compile('workloads/calltree.c');
  return [...QUERIES.keys(), null].flatMap((query, i) => {
    const labels = [
      '--label',
      `zone=${i === 0 ? 'eu' : 'us'}`,
      ...(query === null ? [] : ['--label', `query=${query}`]),
    ];
    return record(`query-${i}`, [...CLOCK, ...labels], program, String([200, 60, 30, 10][i]), 'pqkp'[i]);
  });
});

export const blocked = once(() => record('blocked', [...CLOCK, '--off-cpu'], compile('workloads/blocked.c')));

export const twoEvents = once(() => {
  const options = ['-e', 'cpu-clock', '-e', 'page-faults/period=1/'];
  return record('events', options, compile('workloads/calltree.c'), '100', 'p');
});

export const calls = once(() => record('calls', ['--call', 'leaf_spin'], compile('workloads/calltree.c'), '20', 'pq'));

export const callsAndWaits = once(() => {
  const options = [...CLOCK, '--off-cpu', '--call', 'leaf_spin'];
  return record('calls-and-waits', options, 'sh', '-c', 'sleep 0.1; $0 200 p', compile('workloads/calltree.c'));
});

/** No unwind table describes this program's own code. */
export const guessed = once(() => {
  const flags = ['-g0', '-O0', '-fno-omit-frame-pointer', '-fno-asynchronous-unwind-tables', '-fno-unwind-tables'];
  const program = `${FOLDER}/untabled`;
  fs.renameSync(compile('workloads/calltree.c', ...flags), program);
  return record('guessed', CLOCK, program, '100', 'p');
});

/** Its stack is far deeper than the bytes that are copied. */
export const truncated = once(() => {
  const options = [...CLOCK, '--capture', 'perf', '--call-graph', 'dwarf,8192'];
  return record('truncated', options, compile('workloads/deep_stack.c'), '500');
});

/** Half of its time is in threads that end before their own timers fire. */
export const unsampled = once(() =>
  record('unsampled', ['-e', 'cpu-clock', '--no-cgroup'], compile('workloads/shares.c'), 'plain=200', 'threads=200'),
);

export const oddities = once(() => {
  const program = compile('viewer/test/programs/oddities.c');
  run('objcopy', ['--redefine-sym', `markup=${MARKUP}`, program]);
  fs.writeFileSync(`${FOLDER}/secret.pem`, `${SECRET}\n`);
  fs.symlinkSync('secret.pem', `${FOLDER}/link.c`);
  return record('oddities', [...CLOCK, '--user-regs'], program, '50');
});

function recordCrowd(name, ...flags) {
  run('g++', ['-O2', '-g', '-pthread', ...flags, path.join(ROOT, 'viewer/test/programs/crowd.cpp'), '-o', name]);
  return record(name, [...CLOCK, '--call', 'take'], `./${name}`);
}

export const crowd = once(() => recordCrowd('crowd'));
export const fixedCrowd = once(() => recordCrowd('fixed', '-DFIX'));

/** One of tests/fixtures, which hold their own names. */
export function fixture(name) {
  return ['-i', path.join(ROOT, 'tests/fixtures', name), '--sysroot', FOLDER];
}

/** Two of its files have a function `work`. */
export const python = once(() => {
  const work = (file) => `import time
def work():
    end = time.thread_time() + 0.3
    while time.thread_time() < end:
        sum(range(50000))  # the hot line of ${file}
`;
  fs.writeFileSync(`${FOLDER}/helper.py`, work('helper.py'));
  fs.writeFileSync(
    `${FOLDER}/app.py`,
    `${work('app.py')}import helper\ndef main():\n    work()\n    helper.work()\nmain()\n`,
  );
  return record('python', ['-e', 'cpu-clock', '-F', '999'], '/usr/bin/python3', `${FOLDER}/app.py`);
});

/** A real arm64 recording of a virtual machine. Without the public recordings the test skips, but not in CI. */
export function guests(t) {
  const folder = path.join(TEST_DATA, 'recordings/arm64-kvm-guest');
  if (fs.existsSync(folder) || process.env.CI) return ['-i', `${folder}/perf.data`, '--sysroot', `${folder}/sysroot`];
  t.skip('set REGPROF_TEST_DATA to the folder of public recordings');
  return null;
}

/** One event of `report --json`, by default the first, with `entry(name)` to look a function up. */
export function report(input, ...filters) {
  return reportEvents(input, ...filters)[0];
}

export function reportEvents(input, ...filters) {
  return JSON.parse(regprof('report', '--json', ...input, ...filters)).events.map((event) => ({
    ...event,
    entry: (name) => event.entries.find((entry) => entry.name === name),
  }));
}

export function scriptSamples(input, ...filters) {
  return regprof('script', '--format', 'jsonl', ...input, ...filters)
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}

let exportCount = 0;

/** Returns the file's path. The extension chooses the format. */
export function exportAs(extension, input, ...options) {
  const file = path.join(FOLDER, `export-${++exportCount}${extension}`);
  regprof('export', '-o', file, ...input, ...options);
  return file;
}

export const growth = once(() => record('growth', ['--heap=1'], compile('viewer/test/programs/growth.c')));
