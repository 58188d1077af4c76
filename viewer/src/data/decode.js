// From the two texts in the page, each gzip in base64, to a Profile.

import { joinBaseline } from './baseline.js';
import { readColumn } from './columns.js';
import { linkTree } from './tree.js';

/** @import { Data, Profile, ReadColumns, Side, Span, Tables, WrittenColumns } from './schema.js' */

/** @param {string} base64 */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip')));
}

/** @param {WrittenColumns['nodes']} nodes @param {Uint8Array} bytes */
function readNodes({ rise, frame }, bytes) {
  const depth = readColumn(bytes, rise, new Int32Array(rise.length));
  for (let node = 1; node < depth.length; node++) depth[node] = depth[node - 1] + 1 - depth[node];
  return { depth, frame: readColumn(bytes, frame, new Int32Array(frame.length)) };
}

/** @param {Side<WrittenColumns>} written @param {Uint8Array} bytes @returns {Side<ReadColumns>} */
function readSide(written, bytes) {
  const columns = written.samples;
  const { length } = columns.node;
  const samples = {
    time: readColumn(bytes, columns.timeDelta, new Float64Array(length)),
    node: readColumn(bytes, columns.node, new Int32Array(length)),
    event: readColumn(bytes, columns.event, new Int32Array(length)),
    weight: readColumn(bytes, columns.weight, new Float64Array(length)),
    count: readColumn(bytes, columns.count, new Float64Array(length).fill(1)),
    labelSet: readColumn(bytes, columns.labelSet, new Int32Array(length)),
    lifetime: readColumn(bytes, columns.lifetime, new Float64Array(length)),
    instruction: readColumn(bytes, columns.instruction, new Int32Array(length)),
  };
  let end = 0;
  const threads = written.threads.map((thread, index) => {
    return { ...thread, side: 0, first: end, end: (end += columns.byThread[index]) };
  });
  const { time } = samples;
  for (const thread of threads) {
    for (let sample = thread.first + 1; sample < thread.end; sample++) time[sample] += time[sample - 1];
  }
  return { ...written, threads, samples, nodes: readNodes(written.nodes, bytes) };
}

/** From the start of the first sample to the end of the last. @param {Side<ReadColumns>} side @returns {Span} */
function spanOf({ samples: { time, event, weight, lifetime }, events }) {
  let [start, end] = [time[0] ?? 0, 0];
  for (let sample = 0; sample < time.length; sample++) {
    const length = events[event[sample]].waiting ? weight[sample] : Math.max(0, lifetime[sample] - 1);
    start = Math.min(start, time[sample]);
    end = Math.max(end, time[sample] + length);
  }
  return [start, end + 1];
}

/**
 * Gives each key a last label, for the samples that lack it. Each label then becomes a function, so that it can be a
 * box of the flame graph. Returns the first of those.
 * @param {Tables} tables
 */
function addLabelBoxes({ labels, functions }) {
  for (const key of labels.keys.keys()) {
    labels.key.push(key);
    labels.caption.push('[no label]');
  }
  const first = functions.name.length;
  for (const caption of labels.caption) {
    functions.name.push(caption);
    functions.short.push('');
    functions.own.push('');
    functions.module.push(0);
    functions.kind.push('label');
  }
  return first;
}

/**
 * Adds the measure of the blocks that are in use at the end of the range, and returns its place, or -1 without a heap.
 * @param {Side<ReadColumns>} side
 */
function addInUseMeasure({ measures, events, samples }) {
  if (!events.some(({ name }) => name === 'allocated')) return -1;
  const event = samples.event[samples.lifetime.findIndex((lifetime) => lifetime !== 0)];
  const allocated = measures.find(({ scales }) => scales[event] > 0);
  return allocated ? measures.push({ ...allocated, name: 'in use' }) - 1 : -1;
}

/** @param {string} packedData @param {string} packedColumns @returns {Promise<Profile>} */
export async function decodeProfile(packedData, packedColumns) {
  /** @type {[Data, ArrayBuffer]} */
  const [data, buffer] = await Promise.all([unpack(packedData).json(), unpack(packedColumns).arrayBuffer()]);
  const { filter, comparison } = data;
  const read = [data.profile, data.baseline].flatMap((side) => (side ? [readSide(side, new Uint8Array(buffer))] : []));
  const sides = read.map((side) => {
    return { title: side.title, timed: side.timed, facts: side.facts, audit: side.audit, span: spanOf(side) };
  });
  const all = comparison ? joinBaseline(read[0], read[1], comparison) : read[0];
  const tree = linkTree(all.nodes.depth, all.nodes.frame, all.frames.func);
  const [firstLabelFunc, inUseMeasure] = [addLabelBoxes(all), addInUseMeasure(all)];
  return { ...all, tree, sides, filter, comparison, firstLabelFunc, inUseMeasure };
}
