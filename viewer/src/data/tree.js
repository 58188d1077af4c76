// The call tree as columns, in preorder. A node's descendants are the nodes after it, up to its `end`.

/**
 * @typedef {object} Tree
 * @property {number} size
 * @property {Int32Array} depth
 * @property {Int32Array} frame
 * @property {Int32Array} func
 * @property {Int32Array} parent
 * @property {Int32Array} end
 */

/** @param {Int32Array} depth @param {Int32Array} frame @param {number[]} funcOfFrame @returns {Tree} */
export function linkTree(depth, frame, funcOfFrame) {
  const size = depth.length;
  const [func, parent, end] = [new Int32Array(size), new Int32Array(size), new Int32Array(size)];
  for (let node = 0; node < size; node++) {
    let above = node - 1;
    for (; above > 0 && depth[above] >= depth[node]; above = parent[above]) end[above] = node;
    parent[node] = above;
    func[node] = funcOfFrame[frame[node]];
  }
  for (let node = size - 1; node >= 0; node = parent[node]) end[node] = size;
  return { size, depth, frame, func, parent, end };
}

/** In preorder. @param {Tree} tree @param {number} wanted */
export function nodesOf({ func, size }, wanted) {
  const nodes = [];
  for (let node = 1; node < size; node++) if (func[node] === wanted) nodes.push(node);
  return nodes;
}

/** By node: whether its stack holds a wanted function. @param {Tree} tree @param {Uint8Array} isWanted By function. */
export function markStacks({ func, end, size }, isWanted) {
  const marked = new Uint8Array(size);
  for (let node = 1; node < size; node++) {
    if (isWanted[func[node]] === 0) continue;
    marked.fill(1, node, end[node]);
    node = end[node] - 1;
  }
  return marked;
}
