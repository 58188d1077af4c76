// Debian's Chromium or Firefox, and the viewer as a person uses it.

import assert from 'node:assert/strict';
import { pathToFileURL } from 'node:url';
import playwright from 'playwright-core';

const ROW_PIXELS = 18;
const VIEWPORT = { width: 1280, height: 900 };

export const BROWSER = process.env.VIEWER_BROWSER ?? 'chromium';

export function launchBrowser(name = BROWSER) {
  // Playwright's usual driver needs its own build of Firefox. This one speaks WebDriver BiDi, as any Firefox does.
  if (name === 'firefox')
    return playwright._bidiFirefox.launch({ executablePath: process.env.FIREFOX ?? '/usr/bin/firefox-esr' });
  return playwright.chromium.launch({
    executablePath: process.env.CHROMIUM ?? '/usr/bin/chromium',
    args: ['--disable-gpu'],
  });
}

export class Viewer {
  /** Console messages, uncaught errors, dialogs, and requests for anything but the page. */
  troubles = [];
  #url;
  #loads = 0;

  static async open(browser, file, fragment = '', options = {}) {
    const viewer = new Viewer();
    const page = (viewer.page = await browser.newPage({ viewport: VIEWPORT, ...options }));
    page.setDefaultTimeout(120_000);
    page.on('console', (message) => viewer.troubles.push(`console: ${message.text()}`));
    page.on('pageerror', (error) => viewer.troubles.push(`error: ${error.stack}`));
    page.on('dialog', (dialog) => viewer.troubles.push(`dialog: ${dialog.message()}`) && dialog.dismiss());
    page.on('request', (request) => {
      const isOwn = request.url().split('#')[0] === viewer.#url || /^(blob|data):/.test(request.url());
      if (!isOwn) viewer.troubles.push(`request: ${request.url()}`);
    });
    return viewer.load(file, fragment);
  }

  async load(file, fragment = '') {
    // With another query, the same file is loaded afresh.
    this.#url = `${pathToFileURL(file).href}?${++this.#loads}`;
    await this.page.goto(this.#url + fragment);
    await this.drawn();
    return this;
  }

  async drawn() {
    const failure = this.page.locator('#loading:has-text("cannot be shown")');
    await this.page.locator('#caption data').or(failure).first().waitFor();
    assert.deepEqual(await failure.allTextContents(), []);
    await this.settled();
  }

  /** The page learns of new sizes only with its next frame. It then refills its lists and hides the tooltip. */
  settled() {
    return this.page.evaluate(() => new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve))));
  }

  async close() {
    await this.page.close();
    assert.deepEqual(this.troubles, []);
  }

  async press(...keys) {
    for (const key of keys) await this.page.keyboard.press(key);
  }

  /** The exact numbers behind the rounded ones in `selector`. */
  values(selector) {
    return this.page.locator(`${selector} data`).evaluateAll((cells) => cells.map((cell) => Number(cell.value)));
  }

  texts(selector) {
    return this.page.locator(selector).allTextContents();
  }

  /** Each row as its name and its exact numbers. */
  rows(selector) {
    return this.page
      .locator(selector)
      .evaluateAll((rows) =>
        rows.map((row) => [
          row.querySelector('.name').textContent,
          ...[...row.querySelectorAll('data')].map((cell) => Number(cell.value)),
        ]),
      );
  }

  /** The first rows. The last is in the page wherever it lies, and is left out unless they reach it. */
  async table() {
    const rows = await this.rows('#functions [role=option]');
    const isWhole = await this.page
      .locator('#functions .rows')
      .evaluate((area, count) => area.offsetHeight === count * area.firstChild?.offsetHeight, rows.length);
    return isWhole ? rows : rows.slice(0, -1);
  }

  /** What the page says of the query, once it has an answer. */
  async search(query) {
    await this.page.fill('#search', query);
    await this.page.locator('#matched:text("searching…")').waitFor({ state: 'detached' });
    return this.texts('#matched');
  }

  /** Whether the first such element is in view, with nothing over it. */
  isOnTop(selector) {
    return this.page
      .locator(selector)
      .first()
      .evaluate((element) => {
        const { x, y, height } = element.getBoundingClientRect();
        return element.contains(document.elementFromPoint(x + 12, y + height / 2));
      });
  }

  async select(name) {
    await this.search(name);
    await this.page.locator('#functions .name').getByText(name, { exact: true }).first().click();
    await this.page.fill('#search', '');
  }

  fragment(key) {
    return this.page.evaluate((name) => new URLSearchParams(location.hash.slice(1)).get(name), key);
  }

  /** Points at a share of the flame graph's width in a row, counted from the top or else back from the bottom. */
  async point(share, row) {
    return this.#pointWithin(await this.#flameArea(), share, row);
  }

  async #flameArea() {
    await this.settled();
    return this.page.evaluate(() => document.querySelector('#flame canvas').getBoundingClientRect().toJSON());
  }

  async #pointWithin({ x, y, width, height }, share, row) {
    await this.page.mouse.move(x + share * width, y + (row < 0 ? height : 0) + (row + 0.5) * ROW_PIXELS);
    return (await this.rows('#tooltip:visible'))[0];
  }

  /** The row in which a function's box lies, straight below a share of the width. */
  async rowOf(name, share) {
    const area = await this.#flameArea();
    for (let row = 0; ; row++) {
      const box = await this.#pointWithin(area, share, row);
      assert.ok(box, `${name} is not at ${share}`);
      if (box[0] === name) return row;
    }
  }

  async click() {
    await this.page.mouse.down();
    await this.page.mouse.up();
  }

  async dragOnTimeline(from, to) {
    const { x, y, width, height } = await this.page.locator('#ruler').boundingBox();
    await this.page.mouse.move(x + from * width, y + height + 8);
    await this.page.mouse.down();
    await this.page.mouse.move(x + to * width, y + height + 8, { steps: 3 });
    await this.page.mouse.up();
    return (await this.fragment('range'))?.split('_').map(Number);
  }

  /** The distinct colours along a row of the flame graph, just below its top edge and so above the label. */
  coloursInRow(row) {
    return this.page.locator('#flame canvas').evaluate(
      (canvas, y) => {
        const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext('2d', { willReadFrequently: true });
        copy.drawImage(canvas, 0, 0);
        const { data } = copy.getImageData(4, y, canvas.width / 2, 1);
        return [...new Set(new Uint32Array(data.buffer))];
      },
      row * ROW_PIXELS + 1,
    );
  }
}

/** By browser. A new tab costs more than most tests, so one that a test has left in order serves the next. */
const idleViewers = new Map();

/** Runs `use` on the page, which must raise no trouble. With `options` it has a tab of its own. */
export async function withViewer(browser, [file, fragment, options], use) {
  const idle = options ? undefined : idleViewers.get(browser);
  if (idle) idleViewers.delete(browser);
  const viewer = await (idle?.load(file, fragment) ?? Viewer.open(browser, file, fragment, options));
  await use(viewer);
  assert.deepEqual(viewer.troubles, []);
  if (options) await viewer.close();
  else idleViewers.set(browser, viewer);
}
