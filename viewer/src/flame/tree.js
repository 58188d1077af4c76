// The boxes of the flame graph. A box gets its children when they are first looked at, so the cost of a picture
// follows its pixels and not the size of the profile.

import { labelsOfSets } from '../data/labels.js';
import { GUESSED, INLINED } from '../data/schema.js';
import { forEachWeight } from '../data/weights.js';

/** @import { Profile } from '../data/schema.js' */
/** @import { Weights } from '../data/weights.js' */
/** @import { ChartBox } from './chart.js' */

/**
 * @typedef {object} Box All the calls of one function along one path.
 * @property {number} func
 * @property {Box | null} parent
 * @property {Part} part The samples that it is a box of.
 * @property {number} depth
 * @property {number} weight
 * @property {number} inlined The part of `weight` in which the call was inlined.
 * @property {number} guessed The part in which no unwind table vouches for the frame.
 * @property {number[]} nodes The tree's nodes that it merges.
 * @property {number[]} nodeWeights Of each, if the stacks are merged from their leaves.
 * @property {Box[] | null} children
 */

/** @typedef {Box | ChartBox} AnyBox */
/** @typedef {{box: AnyBox | null, x: number, width: number}} Placed Without a box: several that are too narrow to show. */
/** @typedef {Placed & {box: Box | null}} PlacedBox */
/** @typedef {(node: number, weight: number) => void} Visit */

export const NARROWEST_PIXELS = 1.5;

/**
 * @typedef {object} Part The weights by node of all samples, or of those with one label.
 * @property {(node: number) => number} selfOf
 * @property {(node: number) => number} totalOf
 * @property {(visit: Visit) => void} forEachSelf
 */

/** @param {Weights} weights @returns {Part} */
function wholePart({ self, total }) {
  return {
    selfOf: (node) => self[node],
    totalOf: (node) => total[node],
    forEachSelf(visit) {
      for (let node = 0; node < self.length; node++) if (self[node] > 0) visit(node, self[node]);
    },
  };
}

/**
 * A label can have thousands of values, so each holds only its own nodes, and sums them when its box is first opened.
 * @param {Profile} profile @param {Map<number, number>} self @returns {Part}
 */
function sparsePart({ tree }, self) {
  /** @type {Map<number, number> | undefined} */
  let total;
  const sumTotals = () => {
    /** @type {Map<number, number>} */
    const sums = new Map();
    for (const [leaf, weight] of self) {
      for (let node = leaf; node > 0; node = tree.parent[node]) sums.set(node, (sums.get(node) ?? 0) + weight);
    }
    return sums;
  };
  return {
    selfOf: (node) => self.get(node) ?? 0,
    totalOf: (node) => (total ??= sumTotals()).get(node) ?? 0,
    forEachSelf: (visit) => self.forEach((weight, node) => visit(node, weight)),
  };
}

/** @param {number} func @param {Box | null} parent @param {Part} part @returns {Box} */
function emptyBox(func, parent, part) {
  const depth = parent ? parent.depth + 1 : 0;
  return { func, parent, part, depth, weight: 0, inlined: 0, guessed: 0, nodes: [], nodeWeights: [], children: null };
}

export class FlameTree {
  /** @type {Map<Box, Map<number, Box>>} By box of this tree, and by function: the children of its twin. */
  #twins = new Map();

  /**
   * @param {Profile} profile @param {Weights} weights @param {boolean} inverted
   * @param {number} group The label key whose values are the first row, or -1.
   * @param {FlameTree | null} other The same tree of the recording that this one is compared with.
   */
  constructor(profile, weights, inverted, group, other) {
    this.other = other;
    this.profile = profile;
    this.weights = weights;
    this.inverted = inverted;
    this.group = group;
    /** @type {Box} */
    this.root = { ...emptyBox(profile.tree.func[0], null, wholePart(weights)), weight: weights.whole, nodes: [0] };
    if (group >= 0) this.root.children = this.#labelBoxes();
  }

  /** Heaviest first. @returns {Box[]} */
  #labelBoxes() {
    const { profile } = this;
    const labelOfSet = labelsOfSets(profile, this.group);
    /** @type {Map<number, Map<number, number>>} By label, and by node. */
    const selves = new Map();
    forEachWeight(profile, this.weights.filters, (sample, weight) => {
      if (weight === 0) return;
      const label = labelOfSet[profile.samples.labelSet[sample]];
      const node = profile.samples.node[sample];
      let self = selves.get(label);
      if (!self) selves.set(label, (self = new Map()));
      self.set(node, (self.get(node) ?? 0) + weight);
    });
    const boxes = [...selves].map(([label, self]) => ({
      ...emptyBox(profile.firstLabelFunc + label, this.root, sparsePart(profile, self)),
      weight: [...self.values()].reduce((sum, weight) => sum + weight, 0),
      nodes: [0],
    }));
    return boxes.sort((a, b) => b.weight - a.weight || a.func - b.func);
  }

  /** @param {Box} box @param {Visit} visit */
  #visitCallees(box, visit) {
    const { end } = this.profile.tree;
    for (const node of box.nodes) {
      for (let child = node + 1; child < end[node]; child = end[child]) visit(child, box.part.totalOf(child));
    }
  }

  /** @param {Box} box @param {Visit} visit */
  #visitCallers(box, visit) {
    const { parent } = this.profile.tree;
    if (box.nodes[0] !== 0) box.nodes.forEach((node, i) => parent[node] > 0 && visit(parent[node], box.nodeWeights[i]));
    else box.part.forEachSelf((node, weight) => node > 0 && visit(node, weight));
  }

  /** Heaviest first, but for broken stacks, which gather at the right. @param {Box} box */
  children(box) {
    if (box.children) return box.children;
    const { tree, frames } = this.profile;
    /** @type {Map<number, Box>} */
    const byFunction = new Map();
    /** @type {Visit} */
    const add = (node, weight) => {
      if (weight === 0) return;
      const func = tree.func[node];
      let child = byFunction.get(func);
      if (!child) byFunction.set(func, (child = emptyBox(func, box, box.part)));
      const flags = frames.flags[tree.frame[node]];
      child.weight += weight;
      if (flags & INLINED) child.inlined += weight;
      if (flags & GUESSED) child.guessed += weight;
      child.nodes.push(node);
      if (this.inverted) child.nodeWeights.push(weight);
    };
    if (this.inverted) this.#visitCallers(box, add);
    else this.#visitCallees(box, add);
    const broken = (/** @type {Box} */ child) => Number(this.profile.functions.kind[child.func] === 'broken');
    box.children = [...byFunction.values()].sort(
      (a, b) => broken(a) - broken(b) || b.weight - a.weight || a.func - b.func,
    );
    return box.children;
  }

  /** The box on the same path in the other tree. @param {Box} box @returns {Box | undefined} */
  twinOf({ parent, func }) {
    if (!parent || !this.other) return this.other?.root;
    let twins = this.#twins.get(parent);
    if (!twins) {
      const above = this.twinOf(parent);
      twins = new Map(above ? this.other.children(above).map((child) => [child.func, child]) : []);
      this.#twins.set(parent, twins);
    }
    return twins.get(func);
  }

  /** The box at the end of `path`, or the last one on it that the filters leave. @param {readonly number[]} path */
  find(path) {
    /** @type {Box} */
    let box = this.root;
    for (const func of path) {
      const child = this.children(box).find((candidate) => candidate.func === func);
      if (!child) break;
      box = child;
    }
    return box;
  }

  /** @param {Box} zoomed @param {number} width @returns {Placed[][]} A row for each depth. */
  layOut(zoomed, width) {
    const rows = [this.root, ...lineage(zoomed)].map((box) => [/** @type {PlacedBox} */ ({ box, x: 0, width })]);
    const pixelsPerWeight = width / zoomed.weight;
    for (let above = rows[zoomed.depth]; ;) {
      /** @type {PlacedBox[]} */
      const row = [];
      for (const { box, x: left } of above) {
        let x = left;
        for (const child of box ? this.children(box) : []) {
          const childWidth = child.weight * pixelsPerWeight;
          const previous = x > left ? row.at(-1) : undefined;
          if (childWidth >= NARROWEST_PIXELS) row.push({ box: child, x, width: childWidth });
          else if (previous && !previous.box) previous.width += childWidth;
          else row.push({ box: null, x, width: childWidth });
          x += childWidth;
        }
      }
      if (row.length === 0) return rows;
      rows.push((above = row));
    }
  }
}

/** The boxes from below the root down to `box`. @param {Box} box */
function lineage(box) {
  const boxes = [];
  for (; box.parent; box = box.parent) boxes.push(box);
  return boxes.reverse();
}

/** @param {Box} box */
export function pathOf(box) {
  return lineage(box).map(({ func }) => func);
}
