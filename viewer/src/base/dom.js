// Builds the page from elements and text nodes, never from markup, so that a name from a recording stays text.

import { formatShare } from './format.js';

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | number | boolean>} attributes
 * @param {(Node | string)[]} children
 */
export function el(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.append(...children);
  return element;
}

/** @param {string} id */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/** Replaces the children with any number of others. @param {Element} parent @param {Iterable<Node | string>} children */
export function fill(parent, children) {
  const fragment = new DocumentFragment();
  for (const child of children) fragment.append(child);
  parent.replaceChildren(fragment);
}

/** A percentage over a bar. Its `value` is the exact weight. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
  const cell = el('data', { class: 'share', value: part }, part > 0 ? formatShare(part, whole) : '');
  cell.style.setProperty('--share', `${whole > 0 ? (100 * part) / whole : 0}%`);
  return cell;
}

/** @param {string} text */
export function note(text) {
  return el('p', { class: 'note' }, text);
}

/**
 * Clears a canvas and gives it the screen's resolution. Drawing is then in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number} width @param {number} height
 */
export function prepareCanvas(canvas, width, height) {
  const [columns, rows] = [width, height].map((length) => Math.round(length * devicePixelRatio));
  // Setting a size allocates the pixels anew, even if it is the same.
  if (canvas.width !== columns || canvas.height !== rows) Object.assign(canvas, { width: columns, height: rows });
  canvas.style.width = `${width}px`;
  canvas.style.height = `${height}px`;
  const context = canvas.getContext('2d');
  if (!context) throw new Error('this browser cannot draw on a canvas');
  context.resetTransform();
  context.clearRect(0, 0, columns, rows);
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/**
 * Runs a key's action in place of the browser's.
 * @param {HTMLElement} element @param {Record<string, (event: KeyboardEvent) => unknown>} actions
 */
export function onKeys(element, actions) {
  element.addEventListener('keydown', (event) => {
    const typing = event.target instanceof HTMLInputElement && event.target !== element;
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    if (document.querySelector('dialog[open]')) return;
    event.preventDefault();
    event.stopPropagation();
    actions[event.key](event);
  });
}

/** Returns a function that has `work` run once the screen shows what has changed so far, however often it is called. @param {() => void} work */
export function afterNextPicture(work) {
  let isDue = false;
  const run = () => {
    isDue = false;
    work();
  };
  return () => {
    if (!isDue) requestAnimationFrame(() => requestAnimationFrame(() => setTimeout(run)));
    isDue = true;
  };
}

/** @param {number} value @param {number} low @param {number} high */
export function clamp(value, low, high) {
  return Math.max(low, Math.min(value, high));
}
