#pragma once

#include <compare>
#include <cstdint>
#include <utility>

namespace regprof {

/// A position in one of the spaces that a profiler must not mix up. Arithmetic wraps, as it does in the CPU.
template <class Space>
struct Position {
  std::uint64_t value = 0;

  constexpr auto operator<=>(const Position&) const = default;
  constexpr Position operator+(std::uint64_t bytes) const { return {value + bytes}; }
  constexpr Position operator-(std::uint64_t bytes) const { return {value - bytes}; }
  constexpr std::uint64_t operator-(Position other) const { return value - other.value; }

  template <class Hash>
  friend Hash AbslHashValue(Hash hash, Position position) {
    return Hash::combine(std::move(hash), position.value);
  }
};

/// A linear address in a running process or kernel.
using Address = Position<struct RunTimeSpace>;
/// An offset in a file on disk.
using FileOffset = Position<struct FileSpace>;
/// An address as an ELF file's symbols, DWARF and unwind tables give it.
using ElfAddress = Position<struct LinkTimeSpace>;

/// The positions from `start` up to, but not including, `end`.
template <class P>
struct Range {
  P start;
  P end;

  [[nodiscard]] constexpr bool contains(P position) const { return start <= position && position < end; }
  [[nodiscard]] constexpr std::uint64_t size() const { return end - start; }
  constexpr bool operator==(const Range&) const = default;
};

}  // namespace regprof
