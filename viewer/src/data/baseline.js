// Puts a recording and its baseline into one set of tables. The baseline's threads, samples and tree follow the
// recording's, so a side is one more filter on threads, and every view works for both.

import { concatColumns } from './columns.js';

/** @import { Comparison, Labels, ReadColumns, Samples, Side } from './schema.js' */

/** @typedef {Side<ReadColumns>} Read */

/** By position: the first position with the same key. @param {string[]} keys */
function firstOfEach(keys) {
  /** @type {Map<string, number>} */
  const firsts = new Map();
  return keys.map((key, position) => firsts.get(key) ?? (firsts.set(key, position), position));
}

/** As in `regprof diff`, functions with one name are one, so the program may have been rebuilt. @param {Read} now @param {Read} old */
function joinCode(now, old) {
  const functions = {
    name: now.functions.name.concat(old.functions.name),
    short: now.functions.short.concat(old.functions.short),
    own: now.functions.own.concat(old.functions.own),
    kind: now.functions.kind.concat(old.functions.kind),
    module: now.functions.module.concat(old.functions.module.map((module) => module + now.modules.length)),
  };
  const first = firstOfEach(functions.name.map((name, func) => `${functions.kind[func] === 'root'} ${name}`));
  const funcOfFrame = now.frames.func.concat(old.frames.func.map((func) => func + now.functions.name.length));
  const frames = {
    func: funcOfFrame.map((func) => first[func]),
    // The baseline's lines are those of an older text, so it shares no file.
    file: now.frames.file.concat(old.frames.file.map((file) => file + now.files.length)),
    line: now.frames.line.concat(old.frames.line),
    flags: now.frames.flags.concat(old.frames.flags),
  };
  for (const table of now.registers.tables) table.func = first[table.func];
  const [files, fileLabels] = [now.files.concat(old.files), now.fileLabels.concat(old.fileLabels)];
  return { functions, frames, modules: now.modules.concat(old.modules), files, fileLabels, sameAs: first };
}

/** @param {Labels} now @param {Labels} old @returns {Labels} */
function joinLabels(now, old) {
  const keys = [...new Set([...now.keys, ...old.keys])];
  const key = now.key.concat(old.key.map((oldKey) => keys.indexOf(old.keys[oldKey])));
  const caption = now.caption.concat(old.caption);
  const first = firstOfEach(caption.map((text, label) => `${key[label]} ${text}`));
  const oldSets = old.sets.map((set) => set.map((label) => first[label + now.key.length]));
  return { keys, key, caption, sets: now.sets.concat(oldSets), grouped: now.grouped };
}

/** @param {Read} now @param {Read} old @param {Comparison} comparison */
function joinMeasures(now, old, { oldMeasure, newMeasure }) {
  return now.measures.map((measure) => {
    const oldName = measure.name === newMeasure ? oldMeasure : measure.name;
    const twin = old.measures.find(({ name, unit }) => name === oldName && unit === measure.unit);
    return { ...measure, scales: measure.scales.concat(twin?.scales ?? old.events.map(() => 0)) };
  });
}

/** @param {Read} now @param {Read} old @returns {Samples} */
function joinSamples(now, old) {
  const [first, second] = [now.samples, old.samples];
  const shifted = (/** @type {Int32Array} */ ids, /** @type {number} */ by) => ids.map((id) => id + by);
  return {
    time: concatColumns(first.time, second.time),
    node: concatColumns(first.node, shifted(second.node, now.nodes.depth.length - 1)),
    event: concatColumns(first.event, shifted(second.event, now.events.length)),
    weight: concatColumns(first.weight, second.weight),
    count: concatColumns(first.count, second.count),
    labelSet: concatColumns(first.labelSet, shifted(second.labelSet, now.labels.sets.length)),
    lifetime: concatColumns(first.lifetime, second.lifetime),
    instruction: concatColumns(first.instruction, second.instruction),
  };
}

/** @param {Read} now @param {Read} old @param {Comparison} comparison @returns {Read} */
export function joinBaseline(now, old, comparison) {
  const sampleCount = now.samples.node.length;
  const oldThreads = old.threads.map((thread) => {
    return { ...thread, side: 1, first: thread.first + sampleCount, end: thread.end + sampleCount };
  });
  // The two trees share their root.
  const oldFrames = old.nodes.frame.subarray(1).map((frame) => frame + now.frames.func.length);
  const nodes = {
    depth: concatColumns(now.nodes.depth, old.nodes.depth.subarray(1)),
    frame: concatColumns(now.nodes.frame, oldFrames),
  };
  return {
    ...now,
    ...joinCode(now, old),
    nodes,
    threads: now.threads.concat(oldThreads),
    events: now.events.concat(old.events),
    measures: joinMeasures(now, old, comparison),
    labels: joinLabels(now.labels, old.labels),
    samples: joinSamples(now, old),
  };
}
