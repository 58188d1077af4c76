// The colours on the canvases. Kinds differ along blue and yellow and in lightness, which red-green colour blindness
// leaves intact. Inlined and guessed frames differ in shape, not in hue.

/** @import { Kind } from '../data/schema.js' */

/** @typedef {[hue: number, saturation: number, lightness: number]} Hsl */

/**
 * @typedef {object} Palette
 * @property {Record<Kind, Hsl>} kinds
 * @property {number} faint The lightness of a box that the search did not find.
 * @property {{grew: Hsl, shrank: Hsl, same: Hsl}} changes At their strongest.
 * @property {string} ink
 * @property {string} muted
 * @property {string} sliver Boxes too narrow to tell apart.
 * @property {string} running
 * @property {string} waiting
 * @property {string} marked
 */

/** @type {Record<'light' | 'dark', Palette>} */
export const PALETTES = {
  light: {
    kinds: {
      script: [165, 42, 56],
      program: [31, 96, 69],
      library: [47, 72, 80],
      kernel: [205, 78, 73],
      guest: [268, 52, 46],
      broken: [10, 45, 24],
      waiting: [215, 22, 86],
      label: [220, 22, 80],
      root: [220, 10, 88],
    },
    changes: { grew: [8, 90, 66], shrank: [212, 85, 64], same: [220, 8, 88] },
    faint: 94,
    ink: '#1d2127',
    muted: '#7b828d',
    sliver: '#dcdad5',
    running: '#f7b267',
    waiting: '#ccd5e0',
    marked: '#8a3d00',
  },
  dark: {
    kinds: {
      script: [155, 32, 59],
      program: [29, 58, 37],
      library: [46, 26, 27],
      kernel: [207, 62, 38],
      guest: [268, 70, 78],
      broken: [20, 70, 86],
      waiting: [215, 18, 27],
      label: [220, 18, 33],
      root: [220, 8, 24],
    },
    changes: { grew: [8, 68, 44], shrank: [212, 72, 42], same: [220, 6, 25] },
    faint: 15,
    ink: '#e8eaed',
    muted: '#868d98',
    sliver: '#34373c',
    running: '#a5632b',
    waiting: '#394452',
    marked: '#ffd9a8',
  },
};

/**
 * A function keeps its shade everywhere, and its neighbours mostly have another.
 * @param {Palette} palette @param {Kind} kind @param {number} func
 */
export function boxColours(palette, kind, func) {
  const [hue, saturation, lightness] = palette.kinds[kind];
  const shade = (Math.imul(func, 0x9e3779b1) >> 28) / 8;
  return {
    fill: `hsl(${hue + 3 * shade} ${saturation}% ${lightness + 3 * shade}%)`,
    edge: `hsl(${hue} ${saturation}% ${(2 * lightness + 45) / 3}%)`,
    text: lightness > 55 ? '#1d2127' : '#f6f7f8',
  };
}

/** @param {Palette} palette @param {number} strength From -1 for gone to 1 for new. */
export function changeColours({ changes, ink }, strength) {
  const [hue, saturation, lightness] = strength === 0 ? changes.same : strength > 0 ? changes.grew : changes.shrank;
  const mixed = changes.same[2] + (lightness - changes.same[2]) * Math.abs(strength);
  const fill = `hsl(${hue} ${saturation * (0.5 + Math.abs(strength) / 2)}% ${mixed}%)`;
  return { fill, edge: fill, text: ink };
}
