// The key to the flame graph's boxes. It lists only what this profile has.

import { GUESSED, INLINED } from './data.js';
import { byId, el, fill, prepareCanvas } from './dom.js';
import { paintBox, ROW_HEIGHT } from './flame_paint.js';
import { memo } from './memo.js';
import { PALETTES } from './palette.js';

/** @import { App } from './app.js' */
/** @import { Kind } from './data.js' */

/** @type {{label: string, kind: Kind, flag?: number, meaning: string}[]} */
const LEGEND = [
  { label: 'script', kind: 'script', meaning: 'A function in Python, Ruby or PHP' },
  { label: 'program', kind: 'program', meaning: 'An executable, or code that it generated' },
  { label: 'library', kind: 'library', meaning: 'A shared library' },
  { label: 'kernel', kind: 'kernel', meaning: 'The kernel or a hypervisor' },
  { label: 'guest', kind: 'guest', meaning: 'Code in a virtual machine' },
  { label: 'inlined', kind: 'program', flag: INLINED, meaning: 'Compiled into its caller' },
  { label: 'guessed', kind: 'program', flag: GUESSED, meaning: 'No unwind table vouches for this frame' },
  { label: 'broken stack', kind: 'broken', meaning: 'The reason that these stacks do not reach their root' },
];

/** @param {App} app */
export function mountLegend(app) {
  const { functions, frames } = app.profile;
  const present = LEGEND.filter(({ kind, flag }) =>
    flag ? frames.flags.some((flags) => flags & flag) : functions.kind.includes(kind),
  );
  const draw = memo((/** @type {'light' | 'dark'} */ theme) => {
    const items = present.map(({ label, kind, flag, meaning }) => {
      const swatch = el('canvas');
      const look = { kind, func: 0, name: '', inlined: flag === INLINED, guessed: Number(flag === GUESSED) };
      const context = prepareCanvas(swatch, 15, 12);
      context.scale(1, 12 / (ROW_HEIGHT - 1));
      paintBox(context, PALETTES[theme], { ...look, faint: false, outlined: false }, 0, 0, 16);
      return el('span', { title: meaning }, swatch, label);
    });
    fill(byId('legend'), items);
  });
  app.addView(() => draw(app.theme));
}
