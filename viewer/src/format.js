// Numbers and names as people read them. The page looks the same in every locale.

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

/** A C++ name without its return type, template arguments and parameters. @param {string} name */
export function shortName(name) {
  let short = '';
  let depth = 0;
  for (const [token] of name.matchAll(/\(anonymous namespace\)::|operator(?:\(\)|[<>=-]+)|->|\w+|[^]/g)) {
    if (token === '<' || token === '(') depth++;
    else if (token === '>' || token === ')') depth--;
    else if (depth === 0 && !token.startsWith('(anonymous')) short += token;
  }
  // Go, Rust and JIT compilers use brackets in other ways, and their names stay whole.
  const isPlain = depth === 0 && /^\w[^./]*$/.test(short) && short !== name;
  return isPlain
    ? short
        .replace(/( const| &+)+$/, '')
        .replace(/^((?!\S*operator)\S+ )+(?=\S)/, '')
        .trim()
    : name;
}
