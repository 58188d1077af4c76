import { clamp, el, fill } from './dom.js';

/**
 * A scrolling list of rows of one height. Only those in view exist, so it can hold any number.
 * @template Item
 */
export class VirtualList {
  /** @type {readonly Item[]} */
  items = [];
  #scroller;
  #rowHeight;
  #makeRow;
  #area = el('div', { class: 'rows', role: 'presentation' });

  /** @param {HTMLElement} scroller @param {number} rowHeight @param {(item: Item) => HTMLElement} makeRow */
  constructor(scroller, rowHeight, makeRow) {
    this.#scroller = scroller;
    this.#rowHeight = rowHeight;
    this.#makeRow = makeRow;
    scroller.append(this.#area);
    scroller.style.setProperty('--row-height', `${rowHeight}px`);
    scroller.addEventListener('scroll', () => this.show(this.items));
    addEventListener('resize', () => this.show(this.items));
  }

  /** @param {readonly Item[]} items */
  show(items) {
    this.items = items;
    this.#area.style.height = `${items.length * this.#rowHeight}px`;
    const first = Math.floor(this.#scroller.scrollTop / this.#rowHeight);
    const count = Math.ceil(this.#scroller.clientHeight / this.#rowHeight) + 1;
    const rows = items.slice(first, first + count).map((item, i) => {
      const row = this.#makeRow(item);
      row.style.top = `${(first + i) * this.#rowHeight}px`;
      return row;
    });
    const focused = this.#area.contains(document.activeElement) && document.activeElement?.id;
    fill(this.#area, rows);
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  /** @param {number} index */
  reveal(index) {
    const top = index * this.#rowHeight;
    const scroller = this.#scroller;
    scroller.scrollTop = clamp(scroller.scrollTop, top + this.#rowHeight - scroller.clientHeight, top);
  }
}
