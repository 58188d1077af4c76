// Paints one box of the flame graph.

import { boxColours, changeColours } from '../base/palette.js';

/** @import { Palette } from '../base/palette.js' */
/** @import { Verdict } from '../data/comparison.js' */
/** @import { Kind } from '../data/schema.js' */

/**
 * @typedef {object} Look
 * @property {Kind} kind
 * @property {number} func
 * @property {string[]} names Ever shorter forms of its name.
 * @property {boolean} inlined
 * @property {number} guessed The share of the box to hatch.
 * @property {boolean} faint
 * @property {boolean} outlined
 * @property {{before: number, after: number, verdict: Verdict} | null} change Colours it, in place of its kind.
 */

export const ROW_HEIGHT = 18;
const BOX_HEIGHT = ROW_HEIGHT - 1;
const LABEL_PADDING = 4;

/** @type {Map<string, number>} */
const labelWidths = new Map();

/** @param {CanvasRenderingContext2D} context */
export function useLabelFont(context) {
  context.font = '11.5px Inter, system-ui, sans-serif';
  // Any spacing turns ligatures off, with which some fonts make 0×1f of 0x1f.
  context.letterSpacing = '0.01px';
}

/** The fullest form of a name that fits, or else the shortest, cut. @param {CanvasRenderingContext2D} context @param {string[]} names @param {number} room */
function fitLabel(context, names, room) {
  let [text, width] = ['', 0];
  for (text of names) {
    // No letter is narrower than two pixels, so a long name need not be measured.
    if (2 * text.length > room && text !== names.at(-1)) continue;
    width = labelWidths.get(text) ?? context.measureText(text).width;
    labelWidths.set(text, width);
    if (width <= room) return text;
  }
  const length = Math.floor((text.length * (room - 10)) / width);
  return length >= 2 ? `${text.slice(0, length)}…` : '';
}

/** @param {CanvasRenderingContext2D} context @param {number} x @param {number} y @param {number} width */
function hatch(context, x, y, width) {
  context.save();
  context.beginPath();
  context.rect(x, y, width, BOX_HEIGHT);
  context.clip();
  context.beginPath();
  for (let at = x - BOX_HEIGHT; at < x + width; at += 5) {
    context.moveTo(at, y + BOX_HEIGHT);
    context.lineTo(at + BOX_HEIGHT, y);
  }
  context.globalAlpha = 0.28;
  context.stroke();
  context.restore();
}

/** @param {Palette} palette @param {Look} look */
function coloursOf(palette, { faint, change, kind, func }) {
  if (faint) return { fill: `hsl(220 8% ${palette.faint}%)`, edge: palette.sliver, text: palette.muted };
  if (!change) return boxColours(palette, kind, func);
  const { before, after, verdict } = change;
  if (verdict === 'noise' || before === after) return changeColours(palette, 0);
  const size = Math.abs(after - before) / Math.max(before, after);
  return changeColours(palette, Math.sign(after - before) * (verdict === 'unjudged' ? size / 2 : (1 + 2 * size) / 3));
}

/**
 * @param {CanvasRenderingContext2D} context After `useLabelFont`.
 * @param {Palette} palette @param {Look} look @param {number} left @param {number} y @param {number} fullWidth
 */
export function paintBox(context, palette, look, left, y, fullWidth) {
  const x = Math.round(left);
  const width = Math.max(1, Math.round(left + fullWidth) - x - 1);
  const { fill, edge, text } = coloursOf(palette, look);
  const ink = look.inlined && !look.faint ? palette.ink : text;

  context.fillStyle = fill;
  context.strokeStyle = edge;
  context.globalAlpha = look.inlined && !look.change ? 0.3 : 1;
  context.fillRect(x, y, width, BOX_HEIGHT);
  context.globalAlpha = 1;
  if (look.inlined) context.strokeRect(x + 0.5, y + 0.5, width - 1, BOX_HEIGHT - 1);

  context.fillStyle = context.strokeStyle = ink;
  if (look.guessed > 0) hatch(context, x, y, width * look.guessed);
  const room = width - 2 * LABEL_PADDING;
  if (room > 18) context.fillText(fitLabel(context, look.names, room), x + LABEL_PADDING, y + 12.5, room);
  if (look.outlined) outline(context, palette, left, y, fullWidth, 1);
}

/**
 * @param {CanvasRenderingContext2D} context @param {Palette} palette
 * @param {number} left @param {number} y @param {number} width @param {number} thickness
 */
export function outline(context, palette, left, y, width, thickness) {
  const x = Math.round(left);
  const inner = Math.max(0, Math.round(left + width) - x - 1 - thickness);
  context.strokeStyle = palette.ink;
  context.lineWidth = thickness;
  context.strokeRect(x + thickness / 2, y + thickness / 2, inner, BOX_HEIGHT - thickness);
  context.lineWidth = 1;
}
