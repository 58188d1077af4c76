// The long columns of numbers, which the page holds as LEB128.

/** @typedef {{offset: number, length: number}} Column Its length is 0 if the profile has no use for it. */

/**
 * Fills the start of `numbers`.
 * @template {Int32Array | Float64Array} Numbers
 * @param {Uint8Array} bytes @param {Column} column @param {Numbers} numbers
 */
export function readColumn(bytes, { offset, length }, numbers) {
  for (let index = 0; index < length; index++) {
    let byte = bytes[offset++];
    let number = byte & 127;
    // Shifts would stop at 32 bits.
    for (let factor = 128; byte > 127; factor *= 128) number += ((byte = bytes[offset++]) & 127) * factor;
    numbers[index] = number;
  }
  return numbers;
}

/**
 * @template {Int32Array | Float64Array} Numbers
 * @param {Numbers} first @param {Numbers} second @returns {Numbers}
 */
export function concatColumns(first, second) {
  const both = new (first instanceof Int32Array ? Int32Array : Float64Array)(first.length + second.length);
  both.set(first);
  both.set(second, first.length);
  return /** @type {Numbers} */ (both);
}
