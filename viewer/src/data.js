// The data in the page, as src/export/html/html_data.cpp writes it: JSON columns, compressed with gzip, in base64.

/**
 * @typedef {object} Data
 * @property {string} title
 * @property {[string, string][]} facts What the recording says about itself.
 * @property {Measure[]} measures
 * @property {{name: string, waiting: boolean, offCpu: boolean}[]} events `waiting` means that weights are durations.
 * @property {Thread[]} threads
 * @property {{name: string, path: string}[]} modules
 * @property {string[]} files
 * @property {{name: string[], module: number[], kind: Kind[]}} functions
 * @property {{func: number[], file: number[], line: number[], flags: number[]}} frames
 * @property {{depth: number[], frame: number[]}} nodes The call tree in preorder. Node 0 is above every stack.
 * @property {SampleColumns} samples
 * @property {LabelColumns} labels
 * @property {Audit} audit
 * @property {Source[]} sources
 * @property {Registers} registers
 */

/** @typedef {{name: string, unit: string, scales: number[]}} Measure By event: what a unit of its weight adds, or 0. */
/** @typedef {{pid: number | null, tid: number | null, name: string}} Thread */
/** @typedef {'script' | 'program' | 'library' | 'kernel' | 'guest' | 'broken' | 'waiting' | 'label' | 'root'} Kind */
/** @typedef {{name: string, count: number, meaning: string}} AuditRow */
/** @typedef {{title: string, rows: AuditRow[]}} AuditSection */
/** @typedef {{serious: boolean, samples: number, summary: string, remedy: string}} Finding */
/** @typedef {{samples: number, headline: string, good: boolean, findings: Finding[], sections: AuditSection[]}} Audit */
/** @typedef {{file: number, changed: boolean, excerpts: {firstLine: number, lines: string[]}[]}} Source */
/** @typedef {{name: string, samples: number, distinct: number, values: [string, number][]}} Register */
/** @typedef {{func: number, event: number, set: string, samples: number, registers: Register[]}} RegisterTable */
/** @typedef {{partial: boolean, tables: RegisterTable[]}} Registers */

/**
 * @typedef {object} SampleColumns
 * @property {number[]} timeDelta
 * @property {number[]} node
 * @property {number[]} thread
 * @property {number[]} event
 * @property {number[]} weight
 * @property {number[]} heldFor The nanoseconds for which a block of the heap was in use, -1 if to the end, and 0 for any
 * other sample. Empty without a heap.
 */

/**
 * @typedef {object} LabelColumns
 * @property {string[]} keys
 * @property {number[]} key By label.
 * @property {string[]} caption By label: its value, on one line and with control characters escaped.
 * @property {number[][]} sets The labels in each set.
 * @property {number[]} setOfSample Empty if there are no keys.
 * @property {number} grouped The key by which the flame graph is grouped at first, or -1.
 */

/**
 * The tree as columns. A node's descendants are the nodes after it, up to `end`.
 * @typedef {{size: number, parent: Int32Array, end: Int32Array, func: Int32Array, frame: number[]}} Tree
 */

/**
 * @typedef {Data & {tree: Tree, times: Float64Array, duration: number, threadSamples: number[][], firstLabelFunc: number, inUseMeasure: number}} Profile
 * Times are nanoseconds since the earliest. A wait's time is its start.
 */

export const INLINED = 1;
export const GUESSED = 2;

/** @param {Data} data @returns {Tree} */
function linkTree({ nodes, frames }) {
  const size = nodes.depth.length;
  const parent = new Int32Array(size);
  const end = new Int32Array(size).fill(size);
  const func = new Int32Array(size);
  /** @type {number[]} */
  const open = [];
  for (let node = 0; node < size; node++) {
    while (open.length > nodes.depth[node]) end[open.pop() ?? 0] = node;
    parent[node] = open.at(-1) ?? -1;
    func[node] = frames.func[nodes.frame[node]];
    open.push(node);
  }
  return { size, parent, end, func, frame: nodes.frame };
}

/**
 * Gives each key a last label, for the samples that lack it. Each label then becomes a function, so that it can be a
 * box of the flame graph. Returns the first of those.
 * @param {Data} data
 */
function addLabelBoxes({ labels, functions }) {
  for (const key of labels.keys.keys()) {
    labels.key.push(key);
    labels.caption.push('[no label]');
  }
  const first = functions.name.length;
  for (const caption of labels.caption) {
    functions.name.push(caption);
    functions.module.push(0);
    functions.kind.push('label');
  }
  return first;
}

/**
 * Adds the measure of the blocks that are in use at the end of the range, and returns its place, or -1 without a heap.
 * @param {Data} data
 */
function addInUseMeasure({ measures, samples }) {
  const event = samples.event[samples.heldFor.findIndex((span) => span !== 0)];
  const allocated = measures.find(({ scales }) => scales[event] > 0);
  return allocated ? measures.push({ ...allocated, name: 'in use' }) - 1 : -1;
}

/** @param {Data} data @returns {Profile} */
function indexProfile(data) {
  const { timeDelta, thread, event, weight, heldFor } = data.samples;
  const times = new Float64Array(timeDelta.length);
  const threadSamples = data.threads.map(() => /** @type {number[]} */ ([]));
  let duration = 0;
  for (let sample = 0, time = 0; sample < times.length; sample++) {
    times[sample] = time += timeDelta[sample];
    duration = Math.max(duration, time + (data.events[event[sample]].waiting ? weight[sample] : 0));
    if (heldFor.length > 0) duration = Math.max(duration, time + heldFor[sample]);
    threadSamples[thread[sample]].push(sample);
  }
  const firstLabelFunc = addLabelBoxes(data);
  const inUseMeasure = addInUseMeasure(data);
  return { ...data, tree: linkTree(data), times, duration: duration + 1, threadSamples, firstLabelFunc, inUseMeasure };
}

/** @param {string} base64 @returns {Promise<Profile>} */
export async function decodeProfile(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = text.charCodeAt(i);
  const json = new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'));
  return indexProfile(await new Response(json).json());
}

/** Whether `func` is code, and not the root, a label or a remark on a stack. @param {Profile} profile @param {number} func */
export function isCode(profile, func) {
  const kind = profile.functions.kind[func];
  return kind !== 'root' && kind !== 'broken' && kind !== 'waiting' && kind !== 'label';
}
