// Shows the flame graph or the flame chart: a canvas as large as its window, over a scrolling area as tall as the
// deepest stack.

import { byId, clamp, el, onKeys, prepareCanvas } from '../base/dom.js';
import { memo } from '../base/memo.js';
import { PALETTES } from '../base/palette.js';
import { isCode } from '../data/schema.js';
import { threadsOf } from '../data/weights.js';
import { hideTooltip, lookOf, showCaption, showTooltip } from './caption.js';
import { layOutChart } from './chart.js';
import { outline, paintBox, ROW_HEIGHT, useLabelFont } from './paint.js';
import { pathOf } from './tree.js';

/** @import { App } from '../app.js' */
/** @import { Span } from '../data/schema.js' */
/** @import { Weights } from '../data/weights.js' */
/** @import { AnyBox, Box } from './tree.js' */

/** How many rows past a box come into view with it. */
const ROWS_AHEAD = 5;

export class FlameView {
  #app;
  #scroller = byId('flame');
  #canvas = el('canvas');
  #area = el('div', {}, this.#canvas);
  /** The box that the arrow keys are on. @type {AnyBox | undefined} */
  #cursor;
  /** The graph has the focus from the start, which needs no mark. */
  #hasBlurred = false;

  #graphRows = memo((/** @type {Box} */ zoomed, /** @type {number} */ width) => {
    return this.#app.flameTree.layOut(zoomed, width);
  });
  #chartRows = memo((/** @type {Weights} */ weights, /** @type {Span} */ span, /** @type {number} */ width) => {
    return layOutChart(this.#app.profile, weights.filters, span, width);
  });
  #paintOnce = memo((/** @type {AnyBox | undefined} */ cursor, /** @type {unknown[]} */ ..._inputs) =>
    this.#paintRows(cursor),
  );
  #followRoot = memo((/** @type {AnyBox | undefined} */ root) => (this.#cursor = root));
  #followZoom = memo((/** @type {unknown[]} */ ..._view) => {
    this.#scroller.scrollTop = this.#app.state.flipped ? this.#area.offsetHeight : 0;
    if (this.#cursor) this.#reveal(this.#cursor);
  });

  /** @param {App} app */
  constructor(app) {
    this.#app = app;
    const scroller = this.#scroller;
    scroller.append(this.#area);
    scroller.addEventListener('scroll', () => this.#paint());
    scroller.addEventListener('focus', () => this.#hasBlurred && this.#paint());
    scroller.addEventListener('blur', () => {
      this.#hasBlurred = true;
      this.#paint();
    });
    this.#canvas.addEventListener('mousemove', (event) => this.#hover(event));
    this.#canvas.addEventListener('mouseleave', hideTooltip);
    this.#canvas.addEventListener('click', (event) => this.#zoomTo(this.#boxAt(event)));
    onKeys(scroller, {
      ArrowUp: () => this.#stepAlongStack(app.state.flipped ? 1 : -1),
      ArrowDown: () => this.#stepAlongStack(app.state.flipped ? -1 : 1),
      ArrowLeft: () => this.#stepAlongRow(-1),
      ArrowRight: () => this.#stepAlongRow(1),
      Enter: () => this.#zoomTo(this.#cursor),
      Backspace: () => this.#zoomTo(app.state.chart ? this.#rows[0]?.[0].box : app.zoomed.parent),
    });
    new ResizeObserver(() => this.#render()).observe(scroller);
    app.addView(() => this.#render());
  }

  get #rows() {
    const app = this.#app;
    const width = this.#scroller.clientWidth;
    if (!app.state.chart) return this.#graphRows(app.zoomed, width);
    return this.#chartRows(app.weights, app.shownSpan, width);
  }

  /** Gives a row's top in the scrolling area. */
  get #topOf() {
    const bottom = this.#app.state.flipped && this.#area.offsetHeight;
    return (/** @type {number} */ depth) => (bottom === false ? depth * ROW_HEIGHT : bottom - (depth + 1) * ROW_HEIGHT);
  }

  #render() {
    const { zoom, flipped, chart, inverted } = this.#app.state;
    const scroller = this.#scroller;
    const belowView = this.#area.offsetHeight - scroller.scrollTop - this.#canvas.offsetHeight;
    const height = Math.max(this.#rows.length * ROW_HEIGHT, scroller.clientHeight);
    this.#area.style.height = `${height}px`;
    this.#canvas.style.height = `${scroller.clientHeight}px`;
    // The root's end of the graph holds still when its height changes.
    if (flipped) scroller.scrollTop = height - scroller.clientHeight - belowView;
    this.#followRoot(chart ? (this.#rows[0]?.[0].box ?? undefined) : this.#app.zoomed);
    this.#followZoom(zoom, flipped, chart, inverted, this.#app.profile);
    hideTooltip();
    showCaption(this.#app, this.#cursor);
    this.#paint();
  }

  /** One action can also scroll, resize and focus, and each asks for a picture. */
  #paint() {
    const { state, found, theme } = this.#app;
    const { clientHeight, scrollTop } = this.#scroller;
    const isMarked = this.#scroller.matches(':focus-visible') && (this.#cursor?.depth !== 0 || this.#hasBlurred);
    this.#paintOnce(
      isMarked ? this.#cursor : undefined,
      this.#rows,
      clientHeight,
      scrollTop,
      state,
      found,
      theme,
      devicePixelRatio,
    );
  }

  /** @param {AnyBox | undefined} cursor */
  #paintRows(cursor) {
    const { clientWidth, clientHeight, scrollTop } = this.#scroller;
    const palette = PALETTES[this.#app.theme];
    const [rows, topOf, look] = [this.#rows, this.#topOf, lookOf(this.#app)];
    const context = prepareCanvas(this.#canvas, clientWidth, clientHeight);
    useLabelFont(context);
    rows.forEach((row, depth) => {
      const y = topOf(depth) - Math.round(scrollTop);
      if (y <= -ROW_HEIGHT || y >= clientHeight) return;
      for (const { box, x, width } of row) {
        if (box) {
          paintBox(context, palette, look(box), x, y, width);
          if (box === cursor) outline(context, palette, x, y, width, 2);
        } else {
          context.fillStyle = palette.sliver;
          context.fillRect(x, y, width, ROW_HEIGHT - 1);
        }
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
    if (box) showTooltip(this.#app, box, event);
    else hideTooltip();
  }

  /** @param {AnyBox} box */
  #selectionFor({ func }) {
    return isCode(this.#app.profile, func) ? func : -1;
  }

  /** In the chart that chooses the box's time, and its thread, lest another be the busiest then. @param {AnyBox | null | undefined} box */
  #zoomTo(box) {
    if (!box) return;
    const app = this.#app;
    const func = this.#selectionFor(box);
    if (!('span' in box)) app.navigate({ zoom: pathOf(box), func });
    else if (box.depth === 0) app.navigate({ range: null, func });
    else if (threadsOf(app.profile, app.state.side).length === 1) app.navigate({ range: box.span, func });
    else app.navigate({ range: box.span, threads: [box.thread], func });
  }

  /** @param {AnyBox} box */
  #reveal({ depth }) {
    const scroller = this.#scroller;
    for (const row of [Math.min(depth + ROWS_AHEAD, this.#rows.length - 1), Math.max(depth - 1, 0)]) {
      const top = this.#topOf(row);
      scroller.scrollTop = clamp(scroller.scrollTop, top + ROW_HEIGHT - scroller.clientHeight, top);
    }
  }

  /** @param {AnyBox | null | undefined} box */
  #moveCursor(box) {
    if (!box) return;
    this.#cursor = box;
    this.#reveal(box);
    this.#app.update({ func: this.#selectionFor(box) });
  }

  /** To the first box in the next row that lies over or under this one. @param {number} step */
  #stepAlongStack(step) {
    const depth = this.#cursor?.depth ?? 0;
    const from = this.#rows[depth]?.find(({ box }) => box === this.#cursor);
    if (!from) return;
    const [left, right] = [from.x + 0.01, from.x + from.width - 0.01];
    this.#moveCursor(this.#rows[depth + step]?.find(({ box, x, width }) => box && x < right && x + width > left)?.box);
  }

  /** @param {number} step */
  #stepAlongRow(step) {
    if (!this.#cursor) return;
    const boxes = this.#rows[this.#cursor.depth]?.flatMap(({ box }) => box ?? []) ?? [];
    this.#moveCursor(boxes[boxes.indexOf(this.#cursor) + step]);
  }
}
