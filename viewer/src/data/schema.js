// The data in the page, as src/export/html/ writes it, and the Profile that decode.js makes of it.

/** @import { Column } from './columns.js' */
/** @import { Tree } from './tree.js' */

/**
 * @typedef {object} Data
 * @property {string} filter The options that the page was written with.
 * @property {Side<WrittenColumns>} profile
 * @property {Side<WrittenColumns>} [baseline]
 * @property {Comparison} [comparison]
 */

/**
 * @typedef {object} Tables
 * @property {Measure[]} measures
 * @property {{name: string, waiting: boolean, offCpu: boolean}[]} events `waiting` means that weights are durations.
 * @property {{name: string, path: string}[]} modules
 * @property {string[]} files
 * @property {string[]} fileLabels The end of each path that tells it from the others.
 * @property {{name: string[], short: string[], own: string[], module: number[], kind: Kind[]}} functions
 * @property {{func: number[], file: number[], line: number[], flags: number[]}} frames
 * @property {number[]} [sameAs] In a comparison, by function: the first of that name, which stands for all.
 * @property {Labels} labels
 * @property {Source[]} sources
 * @property {string} assembly The Listings as JSON. Parsed at the start, they would slow every garbage collection.
 * @property {Registers} registers
 */

/**
 * @typedef {object} Origin
 * @property {string} title
 * @property {boolean} timed Without times, each "sample" is a sum of several.
 * @property {[string, string][]} facts What the recording says about itself.
 * @property {Audit} audit
 */

/**
 * One recording, or a merge of several.
 * @template Columns
 * @typedef {Tables & Origin & Columns} Side
 */

/**
 * @typedef {object} WrittenColumns
 * @property {{pid: number | null, tid: number | null, name: string}[]} threads
 * @property {{rise: Column, frame: Column}} nodes The call tree in preorder. Node 0 is above every stack.
 * @property {{byThread: number[]} & Record<'timeDelta' | Exclude<keyof Samples, 'time'>, Column>} samples
 */

/**
 * @typedef {object} ReadColumns
 * @property {Thread[]} threads
 * @property {{depth: Int32Array, frame: Int32Array}} nodes
 * @property {Samples} samples
 */

/**
 * Thread by thread, and each thread's in time order.
 * @typedef {object} Samples
 * @property {Float64Array} time In nanoseconds since the recording began. A wait's is its start.
 * @property {Int32Array} node Where its stack ends, or -1 if it is hidden.
 * @property {Int32Array} event
 * @property {Float64Array} weight
 * @property {Float64Array} count How many samples it stands for.
 * @property {Int32Array} labelSet
 * @property {Float64Array} lifetime 0 for all but a block of the heap, 1 for one that was never freed, and else one
 * more than the nanoseconds for which it was in use.
 * @property {Int32Array} instruction Its number in the Listings, or 0.
 */

/**
 * @typedef {object} Labels
 * @property {string[]} keys
 * @property {number[]} key By label.
 * @property {string[]} caption By label: its value, on one line and with control characters escaped.
 * @property {number[][]} sets The labels in each set.
 * @property {number} grouped The key by which the flame graph is grouped at first, or -1.
 */

/**
 * @typedef {object} Derived
 * @property {Thread[]} threads
 * @property {Samples} samples
 * @property {Tree} tree
 * @property {(Origin & {span: Span})[]} sides The recording, and then its baseline if it has one.
 * @property {Comparison | undefined} comparison
 * @property {string} filter
 * @property {number} firstLabelFunc
 * @property {number} inUseMeasure
 */

/** @typedef {Tables & Derived} Profile */

/** @typedef {readonly [number, number]} Span From a start up to, but not including, an end. */
/** @typedef {{name: string, unit: string, scales: number[]}} Measure By event: what a unit of its weight adds, or 0. */
/** @typedef {{pid: number | null, tid: number | null, name: string, side: number, first: number, end: number}} Thread */
/** @typedef {'script' | 'program' | 'library' | 'kernel' | 'guest' | 'broken' | 'waiting' | 'label' | 'root'} Kind */

/** @typedef {{name: string, count: number, meaning: string}} AuditRow */
/** @typedef {{title: string, rows: AuditRow[]}} AuditSection */
/** @typedef {{serious: boolean, samples: number, summary: string, remedy: string}} Finding */
/** @typedef {{samples: number, headline: string, good: boolean, findings: Finding[], sections: AuditSection[]}} Audit */

/** @typedef {{file: number, changed: boolean, excerpts: {firstLine: number, lines: string[]}[]}} Source */
/** @typedef {[func: number, file: number, line: number]} Place */
/** @typedef {[address: string, text: string, innermostFirst: Place[], followsGap: boolean]} Instruction */
/** @typedef {{first: number, instructions: Instruction[]}} Listing `first` is the number of its first instruction. */

/** @typedef {{name: string, samples: number, distinct: number, values: [string, number][]}} Register */
/** @typedef {{samples: number, registers: Register[]}} RegisterCounts */
/** @typedef {RegisterCounts & {func: number, event: number, set: string, threads: ThreadCounts[]}} RegisterTable */
/** @typedef {RegisterCounts & {thread: number}} ThreadCounts */
/** @typedef {{partial: boolean, tables: RegisterTable[]}} Registers */

/**
 * @typedef {object} Change As `regprof diff` judges it.
 * @property {number} before
 * @property {number} after
 * @property {number} scale The factor of growth that is put down to the machine.
 * @property {number} delta The growth beyond that.
 * @property {number} margin The largest `delta` that noise explains.
 * @property {boolean} real
 * @property {string} growth
 */
/**
 * @typedef {object} FunctionChange
 * @property {string} name
 * @property {Change} self
 * @property {Change} total
 * @property {Change} ranked The one that `regprof diff` lists.
 * @property {string} basis What that is a change of.
 * @property {boolean} leads It is among the first in that list, and no mere part of another change.
 */
/** @typedef {{oldMeasure: string, newMeasure: string, program: Change, functions: FunctionChange[]}} Comparison */

/** A frame's flags. */
export const INLINED = 1;
export const GUESSED = 2;

/** Whether `func` is code, and not the root, a label or a remark on a stack. @param {Tables} profile @param {number} func */
export function isCode(profile, func) {
  const kind = profile.functions.kind[func];
  return kind !== 'root' && kind !== 'broken' && kind !== 'waiting' && kind !== 'label';
}

/** As reports shorten it. @param {Tables} profile @param {number} func */
export function shortNameOf({ functions }, func) {
  return functions.short[func] || functions.name[func];
}

/** Without its scopes too. @param {Tables} profile @param {number} func */
export function ownNameOf({ functions }, func) {
  return functions.own[func] || functions.name[func];
}

/** @param {Thread} thread */
export function threadCaption({ name, tid }) {
  return tid === null ? name : `${name} ${tid}`;
}
