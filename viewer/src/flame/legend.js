// The key to the flame graph's boxes. It lists only what this profile has.

import { byId, el, fill, prepareCanvas } from '../base/dom.js';
import { memo } from '../base/memo.js';
import { PALETTES } from '../base/palette.js';
import { GUESSED, INLINED } from '../data/schema.js';
import { paintBox, ROW_HEIGHT } from './paint.js';

/** @import { App } from '../app.js' */
/** @import { Verdict } from '../data/comparison.js' */
/** @import { Look } from './paint.js' */

/** @typedef {{label: string, meaning: string, look: Partial<Look>, flag?: number}} Key */

/** @type {Look} */
const PLAIN = {
  kind: 'program',
  func: 0,
  names: [],
  inlined: false,
  guessed: 0,
  faint: false,
  outlined: false,
  change: null,
};

/** @type {Key[]} */
const KINDS = [
  { label: 'script', look: { kind: 'script' }, meaning: 'A function in Python, Ruby or PHP' },
  { label: 'program', look: { kind: 'program' }, meaning: 'An executable, or code that it generated' },
  { label: 'library', look: { kind: 'library' }, meaning: 'A shared library' },
  { label: 'kernel', look: { kind: 'kernel' }, meaning: 'The kernel or a hypervisor' },
  { label: 'guest', look: { kind: 'guest' }, meaning: 'Code in a virtual machine' },
  { label: 'inlined', look: { inlined: true }, flag: INLINED, meaning: 'Compiled into its caller' },
  { label: 'guessed', look: { guessed: 1 }, flag: GUESSED, meaning: 'No unwind table vouches for this frame' },
  { label: 'broken stack', look: { kind: 'broken' }, meaning: 'The reason that these stacks do not reach their root' },
];

/** @param {string} label @param {Verdict} verdict @param {number} after @param {string} meaning @returns {Key} */
function changeKey(label, verdict, after, meaning) {
  return { label, meaning, look: { change: { before: 2, after, verdict } } };
}

const JUDGED = [
  changeKey('grew', 'grew', 4, 'More than in the baseline, and noise does not explain it'),
  changeKey('shrank', 'shrank', 1, 'Less than in the baseline, and noise does not explain it'),
  changeKey('within noise', 'noise', 2, 'Two runs of one program can differ by as much'),
];

const UNJUDGED = [
  changeKey('more', 'unjudged', 4, 'More than in the baseline'),
  changeKey('less, perhaps by chance', 'unjudged', 1, 'Noise is judged only for the whole, unchanged stacks'),
];

/** @param {App} app */
export function mountLegend(app) {
  const { functions, frames } = app.profile;
  const kinds = KINDS.filter(({ look, flag }) =>
    flag ? frames.flags.some((flags) => flags & flag) : functions.kind.includes(look.kind ?? 'program'),
  );
  const draw = memo((/** @type {Key[]} */ keys, /** @type {'light' | 'dark'} */ theme) => {
    const items = keys.map(({ label, look, meaning }) => {
      const swatch = el('canvas');
      const context = prepareCanvas(swatch, 15, 12);
      context.scale(1, 12 / (ROW_HEIGHT - 1));
      paintBox(context, PALETTES[theme], { ...PLAIN, ...look }, 0, 0, 16);
      return el('span', { title: meaning }, swatch, label);
    });
    fill(byId('legend'), items);
  });
  app.addView(() => {
    const { counterpart, state } = app;
    draw(!counterpart || state.chart ? kinds : counterpart.verdicts ? JUDGED : UNJUDGED, app.theme);
  });
}
