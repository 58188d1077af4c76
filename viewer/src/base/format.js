// Numbers as people read them. The page looks the same in every locale.

const GROUPED = new Intl.NumberFormat('en-US');

/** @param {number} count @param {string} [noun] In the singular. */
export function formatCount(count, noun) {
  const number = GROUPED.format(Math.round(count));
  return noun ? `${number} ${noun}${count === 1 ? '' : 's'}` : number;
}

/** Only the whole shows as 100.0%, and only nothing as 0.0%. @param {number} part @param {number} whole */
export function formatShare(part, whole) {
  const percent = whole > 0 ? (100 * part) / whole : 0;
  if (part > 0 && percent < 0.05) return '<0.1%';
  return `${(part < whole ? Math.min(percent, 99.9) : percent).toFixed(1)}%`;
}

/** @param {number} value @param {string[]} units Each a thousand times the one before. */
function scaled(value, units) {
  let step = 0;
  for (; value >= 999.5 && step < units.length - 1; step++) value /= 1000;
  return `${step === 0 || value >= 999.5 ? formatCount(value) : value.toPrecision(3)}${units[step]}`;
}

/** @param {number} nanoseconds */
export function formatDuration(nanoseconds) {
  return scaled(nanoseconds, [' ns', ' µs', ' ms', ' s']);
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  const units = ['B', 'KiB', 'MiB', 'GiB', 'TiB'];
  let step = 0;
  for (; bytes >= 999.5 && step < units.length - 1; step++) bytes /= 1024;
  return `${step === 0 || bytes >= 999.5 ? formatCount(bytes) : bytes.toPrecision(3)} ${units[step]}`;
}

/** Without its noun, for a column. @param {number} weight @param {string} unit */
export function formatAmount(weight, unit) {
  if (unit === 'nanoseconds') return formatDuration(weight);
  if (unit === 'bytes') return formatBytes(weight);
  return weight < 1e6 ? formatCount(weight) : scaled(weight, ['', ' k', ' M', ' G', ' T']);
}

/** @param {number} weight @param {string} unit */
export function formatWeight(weight, unit) {
  return formatAmount(weight, unit) + (unit === 'nanoseconds' || unit === 'bytes' ? '' : ` ${unit}`);
}

/** With as many decimals as tell its ends apart, and its length. @param {readonly [number, number]} range In nanoseconds. */
export function formatRange([start, end]) {
  const [digits, unit] = end >= 1e9 ? [9, 's'] : [6, 'ms'];
  const decimals = Math.min(digits, Math.max(digits === 9 ? 2 : 0, digits + 1 - Math.floor(Math.log10(end - start))));
  const [from, to] = [start, end].map((time) => `${(time / 10 ** digits).toFixed(decimals)} ${unit}`);
  return `${from} to ${to} (${formatDuration(end - start)})`;
}

/** @param {number} growth @param {string} unit */
export function formatGrowth(growth, unit) {
  return growth === 0 ? '' : `${growth > 0 ? '+' : '−'}${formatAmount(Math.abs(growth), unit)}`;
}

/** @param {number} before @param {number} after @param {string} unit */
export function formatChange(before, after, unit) {
  const percent = `${after < before ? '−' : '+'}${Math.abs((100 * (after - before)) / before).toFixed(1)}%`;
  const growth = before === after ? 'the same' : before === 0 ? 'new' : after === 0 ? 'gone' : percent;
  return `${formatAmount(before, unit)} → ${formatWeight(after, unit)} (${growth})`;
}
