import assert from 'node:assert/strict';
import { test } from 'node:test';

import { formatDuration, formatRange, formatShare, formatWeight } from '../src/base/format.js';

test('only the whole is 100% and only nothing is 0%', () => {
  const shares = [0, 1, 12_345, 99_999, 100_000].map((part) => formatShare(part, 100_000));
  assert.deepEqual(shares, ['0.0%', '<0.1%', '12.3%', '99.9%', '100.0%']);
  assert.equal(formatShare(0, 0), '0.0%');
});

test('a number that rounds up takes the next unit', () => {
  const durations = [0, 999, 999_499, 999_500, 1.5e9, 3.6e12].map(formatDuration);
  assert.deepEqual(durations, ['0 ns', '999 ns', '999 µs', '1.00 ms', '1.50 s', '3,600 s']);
  assert.equal(formatWeight(1234, 'calls'), '1,234 calls');
  assert.equal(formatWeight(2.5e9, 'cycles'), '2.50 G cycles');
});

test('a range has as many decimals as tell its ends apart', () => {
  assert.equal(formatRange([1_461_000_000, 1_464_000_000]), '1.4610 s to 1.4640 s (3.00 ms)');
  assert.equal(formatRange([0, 2_500_000_000]), '0.00 s to 2.50 s (2.50 s)');
  assert.equal(formatRange([100e6, 350e6]), '100 ms to 350 ms (250 ms)');
  assert.equal(formatRange([3600e9, 3600e9 + 1]), '3600.000000000 s to 3600.000000001 s (1 ns)');
});
