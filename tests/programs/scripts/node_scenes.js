'use strict';
// node_scenes.js SCENE [ARGUMENT]: small programs for tests/commands/node_test.cpp, which knows some of their lines.

const fs = require('fs');
const vm = require('vm');

function cpuMs() {
  const {user, system} = process.cpuUsage();
  return (user + system) / 1000;
}

function spin(ms) {
  let value = 1;
  for (const end = cpuMs() + ms; cpuMs() < end;) {
    for (let index = 0; index < 100000; index++) value = (Math.imul(value, 31) + index) | 0;
  }
  return value;
}

function deep() {
  function descend(depth) {
    return depth === 0 ? spin(150) : descend(depth - 1) + 1;
  }
  descend(Number(process.argv[3]));
}

function brief() {
  spin(Number(process.argv[3]));
  process.exit(0);
}

function server() {
  console.log('ready');
  for (;;) spin(100);
}

function inWorker() {
  spin(150);
}

function workers() {
  const {Worker} = require('worker_threads');
  for (let count = 0; count < 2; count++) new Worker(__filename, {argv: ['worker']});
}

function addon() {
  function fromAddon() {
    spin(150);
  }
  require(process.argv[3]).callBack(fromAddon);
}

function regexp() {
  const text = 'a'.repeat(18);
  for (const end = cpuMs() + 150; cpuMs() < end;) /^(a+)+b/.test(text);
}

function wasm() {
  // (import "m" "f" (func $f)) (func (export "run") (param $n i32) (loop (br_if 0 (local.tee $n (sub $n 1)))) (call $f))
  const bytes = Buffer.from(
      '0061736d01000000' + '01080260000060017f00' + '020701016d01660000' + '03020101' + '0707010372756e0001' +
          '0a120110000340200041016b22000d000b10000b',
      'hex');
  function fromWasm() {
    spin(10);
  }
  const {run} = new WebAssembly.Instance(new WebAssembly.Module(bytes), {m: {f: fromWasm}}).exports;
  for (const end = cpuMs() + 300; cpuMs() < end;) run(3e7);
}

// Optimized code with an inlined call becomes invalid while it waits in that call. It needs --allow-natives-syntax.
function invalidated() {
  const tell = (intrinsic, target) => new Function('target', `%${intrinsic}(target)`)(target);
  function waits(isLast) {
    if (!isLast) return 0;
    tell('DeoptimizeFunction', outer);
    return spin(150);
  }
  function middle(isLast) {
    return waits(isLast) + 1;
  }
  function other(value) {
    return value * 3;
  }
  function outer(isLast) {
    return other(middle(isLast));
  }
  tell('NeverOptimizeFunction', waits);
  for (const target of [middle, other, outer]) tell('PrepareFunctionForOptimization', target);
  for (let count = 0; count < 50; count++) outer(false);
  tell(process.argv[3], outer);
  outer(false);
  outer(true);
}

// Functions of one shape follow each other at the same addresses. It prints when each ran, and needs --expose-gc.
function reuse() {
  const spans = [];
  for (let number = 0, end = cpuMs() + Number(process.argv[3]); cpuMs() < end; number++) {
    const name = `made${String(number).padStart(5, '0')}`;
    const start = process.hrtime.bigint();
    vm.runInThisContext(
        `(function ${name}(n) { let v = 1; for (let i = 0; i < n; i++) v = (v * 31 + i) | 0; return v; })`,
        {filename: `${name}.js`})(30000 * (1 + number % 5 * 4));
    spans.push(`${name} ${start} ${process.hrtime.bigint()}\n`);
    gc();
  }
  fs.writeFileSync('spans', spans.join(''));
}

// Its text has two bytes to a character, and each of the ways to end a line.
function unicode() {
  const text = '// \u4e16\u754c\r\n\r// \u2028(function gr\u00f6\u00dfe\u{1d4b3}(spin) {\r\n  spin(150);\n})';
  vm.runInThisContext(text, {filename: '/\u4e16\u754c.js', lineOffset: 100})(spin);
}

function esm() {
  fs.writeFileSync('a module.mjs', 'export function inModule(spin) {\n  [1].forEach(() => spin(150));\n}\n');
  import(`${process.cwd()}/a module.mjs`).then((loaded) => loaded.inModule(spin));
}

function sleep(ms) {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

// The process's clock also runs for the other worker, so this one goes by its own, in ticks of 10 ms.
function worker() {
  const ticks = () => Number(fs.readFileSync('/proc/thread-self/stat', 'latin1').split(') ')[1].split(' ')[11]);
  for (const end = ticks() + 5; ticks() < end;) inWorker();
  // Its heap ends with it, and the recorder may be late.
  sleep(250);
}

// Once the recorder traces a process, the exit waits until the last samples have been read.
function waitUntilTraced() {
  const isTraced = () => /TracerPid:\t[1-9]/.test(fs.readFileSync('/proc/self/status', 'latin1'));
  for (let turn = 0; turn < 1000 && !isTraced(); turn++) sleep(2);
}

const scenes = {deep, brief, server, inWorker, worker, workers, addon, regexp, wasm, invalidated, reuse, unicode, esm};
const scene = scenes[process.argv[2]];
if (scene !== server && scene !== worker && process.argv[3] !== 'untraced') waitUntilTraced();
// Node unmaps its heap if it ends by itself. Only `reuse` is to show what becomes of the samples that are not yet read.
if (scene !== reuse && scene !== worker) process.on('beforeExit', () => process.exit(0));
scene();
