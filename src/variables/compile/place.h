#pragma once

#include <vector>

#include "variables/read_program.h"

namespace regprof {

/// Where an object's bytes are: in memory, in a value such as a register's, or in pieces of each.
class Place {
 public:
  enum class Kind : std::uint8_t {
    memory,
    value,
    /// Whatever part is read is the word that a search tries.
    candidate,
  };
  struct Piece {
    Kind kind = Kind::value;
    /// Its address or its value.
    StepId step{};
    std::uint64_t size = UINT64_MAX;
  };

  /// One without pieces is not known.
  explicit Place(std::vector<Piece> pieces = {}) : pieces_(std::move(pieces)) {}
  [[nodiscard]] static Place at(StepId address) { return Place({{Kind::memory, address}}); }
  [[nodiscard]] static Place holding(StepId value) { return Place({{Kind::value, value, sizeof(std::uint64_t)}}); }

  [[nodiscard]] bool is_known() const { return !pieces_.empty(); }
  /// That of a member.
  [[nodiscard]] Place inside(std::uint64_t offset) const;
  /// Its first `size` bytes, as a number.
  [[nodiscard]] StepId read(std::uint64_t size, ReadProgram& program) const;
  /// Unknown outside memory.
  [[nodiscard]] StepId address(ReadProgram& program) const;

 private:
  std::vector<Piece> pieces_;
  /// Into the first piece.
  std::uint64_t offset_ = 0;
};

}  // namespace regprof
