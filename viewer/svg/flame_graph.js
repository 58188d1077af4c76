// Zoom and search for the SVG flame graph. It is a plain script inside that file, and no part of the HTML page.

/**
 * @typedef {object} SvgBox
 * @property {Element} group
 * @property {string} name
 * @property {string} details
 * @property {number} start As a share of the whole, like `share`.
 * @property {number} share
 * @property {number} depth
 */

{
  const ROUNDING = 1e-8;
  const byId = (/** @type {string} */ id) => /** @type {Element} */ (document.getElementById(id));
  const numbersIn = (/** @type {Element} */ element, /** @type {string} */ attribute) =>
    (element.getAttribute(attribute) ?? '').split(' ').map(Number);

  const [margin, width, characterWidth] = numbersIn(byId('boxes'), 'data-scale');

  /** @type {SvgBox[]} Depth first, so a box's callees follow it. */
  const boxes = [...byId('boxes').children].map((group) => {
    const [start, share, depth] = numbersIn(group, 'data-at');
    const [name, details] = (group.children[0].textContent ?? '').split('\n');
    return { group, name, details, start, share, depth };
  });

  /** The longest form of its name that fits. @param {SvgBox} box @param {number} room */
  const shorten = ({ name, group }, room) => {
    if (room < 3) return '';
    const bare = group.getAttribute('data-bare') ?? name;
    const own = group.getAttribute('data-own') ?? bare;
    return [name, bare, own].find((text) => text.length <= room) ?? `${[...own].slice(0, room - 1).join('')}…`;
  };

  /** @param {SvgBox} outer @param {SvgBox} inner */
  const spans = (outer, inner) =>
    outer.start <= inner.start + ROUNDING && inner.start + inner.share <= outer.start + outer.share + ROUNDING;

  /** @param {SvgBox} focus */
  const zoom = (focus) => {
    for (const box of boxes) {
      const isBelow = box.depth < focus.depth;
      const isShown = isBelow ? spans(box, focus) : spans(focus, box);
      box.group.classList.toggle('hidden', !isShown);
      box.group.classList.toggle('below', isBelow);
      if (!isShown) continue;
      const x = margin + (isBelow ? 0 : ((box.start - focus.start) / focus.share) * width);
      const pixels = isBelow ? width : (box.share / focus.share) * width;
      const [, rectangle, label] = box.group.children;
      rectangle.setAttribute('x', String(x));
      rectangle.setAttribute('width', String(pixels));
      label.setAttribute('x', String(x + 3));
      label.textContent = shorten(box, Math.floor((pixels - 6) / characterWidth));
    }
    byId('reset').classList.remove('hidden');
  };

  /** Text that is no regular expression, such as `operator(`, is looked for as it is. @param {string} text */
  const matcherFor = (text) => {
    const contains = (/** @type {string} */ name) => name.toLowerCase().includes(text.toLowerCase());
    try {
      const pattern = new RegExp(text, 'i');
      return (/** @type {string} */ name) => contains(name) || pattern.test(name);
    } catch {
      return contains;
    }
  };

  /** @param {string} text */
  const search = (text) => {
    const matches = matcherFor(text);
    let share = 0;
    // A match above another is part of it, and counts no further.
    let countedDepth = Infinity;
    for (const box of boxes) {
      const isMatch = text !== '' && box.depth > 0 && matches(box.name);
      box.group.classList.toggle('match', isMatch);
      if (box.depth > countedDepth) continue;
      countedDepth = isMatch ? box.depth : Infinity;
      if (isMatch) share += box.share;
    }
    byId('matched').textContent = text === '' ? '' : `Matched ${(100 * share).toFixed(1)}%`;
    byId('reset').classList.remove('hidden');
  };

  const askAndSearch = () => {
    const text = prompt('Search for a name or a regular expression');
    if (text !== null) search(text);
  };

  const reset = () => {
    if (boxes.length > 0) zoom(boxes[0]);
    search('');
    byId('reset').classList.add('hidden');
  };

  for (const box of boxes) {
    box.group.addEventListener('click', () => zoom(box));
    box.group.addEventListener('mouseover', () => {
      const room = Math.floor(width / characterWidth) - box.details.length - 2;
      byId('details').textContent = `${shorten(box, room)}: ${box.details}`;
    });
  }
  byId('search').classList.remove('hidden');
  byId('search').addEventListener('click', askAndSearch);
  byId('reset').addEventListener('click', reset);
  window.addEventListener('keydown', (event) => {
    if (event.key === 'Escape') reset();
    if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      askAndSearch();
    }
  });
  // The wide boxes are at the bottom, and a few deep stacks can make the picture very tall.
  window.addEventListener('load', () => window.scrollTo(0, document.documentElement.getBoundingClientRect().height));
}
