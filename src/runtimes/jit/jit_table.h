#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/address.h"
#include "base/bytes.h"

namespace regprof {

struct JitFunction {
  Range<Address> range;
  std::string name;
  /// From when it was there. Zero if that is not known.
  std::uint64_t from_ns = 0;
  /// When its process gave way to another with the same pid.
  std::uint64_t until_ns = UINT64_MAX;
  /// A CIE and the function's FDE, if a jitdump gave them.
  std::shared_ptr<const ByteBuffer> eh_frame{};
};

/// The code that runtimes have announced under one pid. An address can hold many functions in turn.
class JitTable {
 public:
  void add(JitFunction function);
  /// Ends the life of every function so far.
  void retire_all(std::uint64_t time_ns);

  /// The newest function at `address` by `time_ns`. If all came later it is the first of them, because runtimes
  /// announce some code only after it has run.
  [[nodiscard]] const JitFunction* find(Address address, std::uint64_t time_ns) const;
  /// Every function that was ever at `address`, as indices into `functions()`.
  [[nodiscard]] std::vector<std::uint32_t> history_of(Address address) const;

  /// By index into `functions()`: whether `find` can no longer give it from `time_ns` on, because its process has gone
  /// or newer functions cover all of it.
  [[nodiscard]] std::vector<bool> obsolete_at(std::uint64_t time_ns) const;
  /// Removes the functions whose index is marked. The others move, but keep their order.
  void remove(const std::vector<bool>& marked);

  [[nodiscard]] bool empty() const { return functions_.empty(); }
  /// In the order of their arrival. Only `remove` moves them.
  [[nodiscard]] const std::deque<JitFunction>& functions() const { return functions_; }

 private:
  template <class Visit>
  void for_each_at(Address address, Visit visit) const;

  std::deque<JitFunction> functions_;
  /// A function is listed in each cell that it touches, in a grid whose cells are at least a sixteenth of its size.
  /// The key is the grid's shift and the cell's number.
  absl::flat_hash_map<std::pair<int, std::uint64_t>, std::vector<std::uint32_t>> cells_;
  /// Bit N is set if the grid with shift N is in use.
  std::uint64_t grids_ = 0;
};

}  // namespace regprof
