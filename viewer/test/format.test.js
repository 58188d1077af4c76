import assert from 'node:assert/strict';
import { test } from 'node:test';

import { formatDuration, formatShare, formatWeight, shortName } from '../src/format.js';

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

test('a short name drops parameters and template arguments, but no operator', () => {
  const names = {
    'std::vector<int, std::allocator<int> >::push_back(int const&)': 'std::vector::push_back',
    'std::ostream::operator<<(int)': 'std::ostream::operator<<',
    'less<int>::operator()(int, int) const': 'less::operator()',
    '(anonymous namespace)::pass::execute(function*)': 'pass::execute',
    'void sort<int*>(int*, int*)': 'sort',
    'operator new(unsigned long)': 'operator new',
    'main.(*Server).serve': 'main.(*Server).serve',
    '<T as core::fmt::Debug>::fmt': '<T as core::fmt::Debug>::fmt',
    'unbalanced<(': 'unbalanced<(',
    '[unknown]': '[unknown]',
  };
  for (const [name, short] of Object.entries(names)) assert.equal(shortName(name), short);
});
