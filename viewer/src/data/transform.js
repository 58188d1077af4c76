// Reshapes the stacks around chosen functions. One pass copies the nodes that stay, and notes for each old node where
// the stacks that ended in it end now. Siblings with one function need not be joined, since every view sums by function.

import { linkTree } from './tree.js';

/** @import { Profile } from './schema.js' */

/**
 * @typedef {object} Transforms Each is a list of functions.
 * @property {readonly number[]} focused Stacks start at the first call of one, and the others are left out.
 * @property {readonly number[]} merged Their frames go, and their callers take over their time and their calls.
 * @property {readonly number[]} collapsed All that they call counts as their own time.
 * @property {readonly number[]} hidden The stacks that hold one are left out.
 */

/** @type {(keyof Transforms)[]} */
export const TRANSFORMS = ['focused', 'merged', 'collapsed', 'hidden'];

const [BEFORE_FOCUS, SHOWN, IN_COLLAPSED] = [0, 1, 2];
const LEFT_OUT = -1;

/** @param {Profile} profile @param {(readonly number[])[]} lists In the order of TRANSFORMS. @returns {Profile} */
export function transformProfile(profile, ...lists) {
  if (lists.every((list) => list.length === 0)) return profile;
  const { tree, samples, functions } = profile;
  const [focused, merged, collapsed, hidden] = lists.map((list) =>
    Uint8Array.from(functions.name, (_, func) => Number(list.includes(func))),
  );
  const [depth, frame] = [new Int32Array(tree.size), new Int32Array(tree.size)];
  const target = new Int32Array(tree.size).fill(LEFT_OUT);
  const zone = new Uint8Array(tree.size);
  frame[0] = tree.frame[0];
  target[0] = 0;
  zone[0] = focused.includes(1) ? BEFORE_FOCUS : SHOWN;

  let size = 1;
  for (let node = 1; node < tree.size; node++) {
    const func = tree.func[node];
    const parent = tree.parent[node];
    if (hidden[func]) {
      node = tree.end[node] - 1;
      continue;
    }
    if (zone[parent] === BEFORE_FOCUS && !focused[func]) continue;
    const above = zone[parent] === BEFORE_FOCUS ? 0 : target[parent];
    const isInCollapsed = zone[parent] === IN_COLLAPSED;
    zone[node] = isInCollapsed || collapsed[func] ? IN_COLLAPSED : SHOWN;
    if (merged[func] || (isInCollapsed && functions.kind[func] !== 'waiting')) {
      target[node] = above;
    } else {
      depth[size] = depth[above] + 1;
      frame[size] = tree.frame[node];
      target[node] = size++;
    }
  }
  return {
    ...profile,
    tree: linkTree(depth.slice(0, size), frame.slice(0, size), profile.frames.func),
    samples: { ...samples, node: samples.node.map((node) => target[node]) },
  };
}
