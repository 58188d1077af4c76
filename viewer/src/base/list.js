import { clamp, el } from './dom.js';

/**
 * A scrolling list of rows of one height. Only those in view exist, so it can hold any number. For the Tab key to reach
 * every row from either side, the neighbours of those exist too, and so do the first and the last.
 * @template Item
 */
export class VirtualList {
  /** @type {readonly Item[]} */
  items = [];
  #scroller;
  #rowHeight;
  #makeRow;
  #area = el('div', { class: 'rows', role: 'presentation' });
  /** @type {Map<number, HTMLElement>} By index. */
  #rows = new Map();

  /** @param {HTMLElement} scroller @param {number} rowHeight @param {(item: Item) => HTMLElement} makeRow */
  constructor(scroller, rowHeight, makeRow) {
    this.#scroller = scroller;
    this.#rowHeight = rowHeight;
    this.#makeRow = makeRow;
    scroller.append(this.#area);
    scroller.style.setProperty('--row-height', `${rowHeight}px`);
    scroller.addEventListener('scroll', () => this.#fillView());
    scroller.addEventListener('focusin', ({ target }) => {
      if (!(target instanceof Element) || !target.matches(':focus-visible')) return;
      const [index] = [...this.#rows].find(([, row]) => row.contains(target)) ?? [];
      if (index !== undefined) this.reveal(index);
    });
    new ResizeObserver(() => this.#fillView()).observe(scroller);
  }

  /** Makes all rows anew. @param {readonly Item[]} items */
  show(items) {
    const focused = this.#area.contains(document.activeElement) && document.activeElement?.id;
    this.items = items;
    this.#rows.clear();
    this.#area.replaceChildren();
    this.#area.style.height = `${items.length * this.#rowHeight}px`;
    this.#fillView();
    if (focused) document.getElementById(focused)?.focus({ preventScroll: true });
  }

  /** Visits the rows that exist, for a change that is not worth making them anew. @param {(row: HTMLElement, item: Item) => void} visit */
  forEachRow(visit) {
    for (const [index, row] of this.#rows) visit(row, this.items[index]);
  }

  /** @param {number} index */
  reveal(index) {
    const top = index * this.#rowHeight;
    const scroller = this.#scroller;
    scroller.scrollTop = clamp(scroller.scrollTop, top + this.#rowHeight - scroller.clientHeight, top);
    this.#fillView();
  }

  #fillView() {
    const first = Math.floor(this.#scroller.scrollTop / this.#rowHeight) - 1;
    const count = Math.ceil(this.#scroller.clientHeight / this.#rowHeight) + 3;
    const inView = Array.from({ length: count }, (_, i) => first + i);
    const wanted = new Set([0, ...inView, this.items.length - 1].filter((i) => i >= 0 && i < this.items.length));
    for (const [index, row] of this.#rows) {
      if (wanted.has(index)) continue;
      row.remove();
      this.#rows.delete(index);
    }
    /** @type {HTMLElement | null} */
    let next = null;
    for (const index of [...wanted].sort((a, b) => b - a)) next = this.#rows.get(index) ?? this.#insertRow(index, next);
  }

  /** @param {number} index @param {HTMLElement | null} next */
  #insertRow(index, next) {
    const row = this.#makeRow(this.items[index]);
    row.style.top = `${index * this.#rowHeight}px`;
    this.#rows.set(index, row);
    return this.#area.insertBefore(row, next);
  }
}
