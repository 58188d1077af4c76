#include "variables/compile/place.h"

namespace regprof {

Place Place::inside(std::uint64_t offset) const {
  Place inner = *this;
  inner.offset_ += offset;
  while (inner.is_known() && inner.offset_ >= inner.pieces_.front().size) {
    inner.offset_ -= inner.pieces_.front().size;
    inner.pieces_.erase(inner.pieces_.begin());
  }
  return inner;
}

StepId Place::read(std::uint64_t size, ReadProgram& program) const {
  if (!is_known() || size == 0 || size > pieces_.front().size - offset_) return program.unknown();
  const Piece& piece = pieces_.front();
  if (piece.kind == Kind::memory) return program.load(piece.step, offset_, size);
  if (piece.kind == Kind::candidate) return program.extend(piece.step, 8 * size, false);
  if (offset_ + size > sizeof(std::uint64_t)) return program.unknown();
  return program.extend(offset_ == 0 ? piece.step : program.with(READ_SHIFT_RIGHT, piece.step, 8 * offset_), 8 * size,
                        false);
}

StepId Place::address(ReadProgram& program) const {
  if (!is_known() || pieces_.front().kind != Kind::memory) return program.unknown();
  return offset_ == 0 ? pieces_.front().step : program.with(READ_ADD, pieces_.front().step, offset_);
}

}  // namespace regprof
