// The flame graph: a canvas as large as its window, over a scrolling area as tall as the deepest stack.

import { isCode } from './data.js';
import { byId, clamp, el, onKeys, prepareCanvas } from './dom.js';
import { hideTooltip, showCaption, showTooltip } from './flame_caption.js';
import { outline, paintBox, ROW_HEIGHT, useLabelFont } from './flame_paint.js';
import { FlameTree, pathOf } from './flame_tree.js';
import { memo } from './memo.js';
import { PALETTES } from './palette.js';

/** @import { App } from './app.js' */
/** @import { Box } from './flame_tree.js' */
/** @import { Weights } from './weights.js' */

/** How many rows past a box come into view with it. */
const ROWS_AHEAD = 5;

export class FlameGraph {
  #app;
  #scroller = byId('flame');
  #canvas = el('canvas');
  #area = el('div', {}, this.#canvas);
  /** The path to the box that the arrow keys are on. @type {readonly number[]} */
  #cursor = [];
  /** The graph has the focus from the start, which needs no mark. */
  #hasBlurred = false;

  #treeFor = memo((/** @type {Weights} */ weights, /** @type {boolean} */ inverted, /** @type {number} */ group) => {
    return new FlameTree(this.#app.profile, weights, inverted, group);
  });
  #rowsFor = memo((/** @type {Box} */ zoomed, /** @type {number} */ width) => this.#tree.layOut(zoomed, width));
  #followFlip = memo((/** @type {boolean} */ _flipped) => this.#scrollToRoot());
  #followZoom = memo((/** @type {readonly number[]} */ zoom, /** @type {boolean} */ _flipped) => {
    this.#cursor = zoom;
    if (zoom.length === 0) this.#scrollToRoot();
    this.#reveal(this.#zoomed);
  });

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const scroller = this.#scroller;
    scroller.append(this.#area);
    scroller.addEventListener('scroll', () => this.#paint());
    scroller.addEventListener('focus', () => this.#paint());
    scroller.addEventListener('blur', () => {
      this.#hasBlurred = true;
      this.#paint();
    });
    this.#canvas.addEventListener('mousemove', (event) => this.#hover(event));
    this.#canvas.addEventListener('mouseleave', hideTooltip);
    this.#canvas.addEventListener('click', (event) => this.#zoomTo(this.#boxAt(event)));
    onKeys(scroller, {
      ArrowUp: () => this.#stepAlongStack(app.state.flipped),
      ArrowDown: () => this.#stepAlongStack(!app.state.flipped),
      ArrowLeft: () => this.#stepAlongRow(-1),
      ArrowRight: () => this.#stepAlongRow(1),
      Enter: () => this.#zoomTo(this.#tree.find(this.#cursor)),
      Backspace: () => this.#zoomTo(this.#zoomed.parent),
    });
    new ResizeObserver(() => this.#render()).observe(scroller);
    app.addView(() => this.#render());
  }

  get #tree() {
    return this.#treeFor(this.#app.weights, this.#app.state.inverted, this.#app.state.group);
  }

  get #zoomed() {
    return this.#tree.find(this.#app.state.zoom);
  }

  get #rows() {
    return this.#rowsFor(this.#zoomed, this.#scroller.clientWidth);
  }

  /** A row's top in the scrolling area. @param {number} depth */
  #topOf(depth) {
    return this.#app.state.flipped ? this.#area.offsetHeight - (depth + 1) * ROW_HEIGHT : depth * ROW_HEIGHT;
  }

  #scrollToRoot() {
    this.#scroller.scrollTop = this.#app.state.flipped ? this.#area.offsetHeight : 0;
  }

  #render() {
    const { zoom, flipped } = this.#app.state;
    const scroller = this.#scroller;
    const belowView = this.#area.offsetHeight - scroller.scrollTop - this.#canvas.offsetHeight;
    const height = Math.max(this.#rows.length * ROW_HEIGHT, scroller.clientHeight);
    this.#area.style.height = `${height}px`;
    this.#canvas.style.height = `${scroller.clientHeight}px`;
    // The root's end of the graph holds still when its height changes.
    if (flipped) scroller.scrollTop = height - scroller.clientHeight - belowView;
    this.#followFlip(flipped);
    this.#followZoom(zoom, flipped);
    hideTooltip();
    showCaption(this.#tree, this.#tree.find(this.#cursor));
    this.#paint();
  }

  #paint() {
    const { profile, matches, state, theme } = this.#app;
    const { clientWidth, clientHeight, scrollTop } = this.#scroller;
    const palette = PALETTES[theme];
    const focused = this.#scroller.matches(':focus-visible') && (this.#cursor.length > 0 || this.#hasBlurred);
    const cursor = focused ? this.#tree.find(this.#cursor) : null;
    const context = prepareCanvas(this.#canvas, clientWidth, clientHeight);
    useLabelFont(context);
    this.#rows.forEach((row, depth) => {
      const y = this.#topOf(depth) - Math.round(scrollTop);
      if (y <= -ROW_HEIGHT || y >= clientHeight) return;
      for (const { box, x, width } of row) {
        if (!box) {
          context.fillStyle = palette.sliver;
          context.fillRect(x, y, width, ROW_HEIGHT - 1);
          continue;
        }
        const look = {
          func: box.func,
          kind: profile.functions.kind[box.func],
          name: box.weight > 0 ? profile.functions.name[box.func] : 'no samples pass the filters',
          inlined: box.inlined > box.weight / 2,
          guessed: box.guessed / box.weight,
          faint: matches?.[box.func] === 0 && profile.functions.kind[box.func] !== 'label',
          outlined: box.func === state.func,
        };
        paintBox(context, palette, look, x, y, width);
        if (box === cursor) outline(context, palette, x, y, width, 2);
      }
    });
  }

  /** @param {MouseEvent} event */
  #boxAt({ offsetX, offsetY }) {
    const y = offsetY + this.#scroller.scrollTop;
    const depth = Math.floor((this.#app.state.flipped ? this.#area.offsetHeight - y : y) / ROW_HEIGHT);
    return this.#rows[depth]?.find(({ x, width }) => x <= offsetX && offsetX < x + width)?.box;
  }

  /** @param {MouseEvent} event */
  #hover(event) {
    const box = this.#boxAt(event);
    this.#canvas.style.cursor = box ? 'pointer' : '';
    if (box) showTooltip(this.#tree, box, event);
    else hideTooltip();
  }

  /** @param {Box} box */
  #selectionFor({ func }) {
    return isCode(this.#app.profile, func) ? func : -1;
  }

  /** @param {Box | null | undefined} box */
  #zoomTo(box) {
    if (box) this.#app.navigate({ zoom: pathOf(box), func: this.#selectionFor(box) });
  }

  /** @param {Box} box */
  #reveal({ depth }) {
    const scroller = this.#scroller;
    for (const row of [Math.min(depth + ROWS_AHEAD, this.#rows.length - 1), Math.max(depth - 1, 0)]) {
      const top = this.#topOf(row);
      scroller.scrollTop = clamp(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight, top);
    }
  }

  /** @param {Box | null | undefined} box */
  #moveCursor(box) {
    if (!box) return;
    this.#cursor = pathOf(box);
    this.#reveal(box);
    this.#app.update({ func: this.#selectionFor(box) });
  }

  /** @param {boolean} awayFromRoot */
  #stepAlongStack(awayFromRoot) {
    const from = this.#tree.find(this.#cursor);
    this.#moveCursor(
      awayFromRoot ? this.#rows[from.depth + 1]?.find(({ box }) => box?.parent === from)?.box : from.parent,
    );
  }

  /** @param {number} step */
  #stepAlongRow(step) {
    const from = this.#tree.find(this.#cursor);
    const boxes = this.#rows[from.depth]?.flatMap(({ box }) => box ?? []) ?? [];
    this.#moveCursor(boxes[boxes.indexOf(from) + step]);
  }
}
