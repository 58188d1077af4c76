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
  /// Every function that was ever at `address`, as indices into `functions()`, in no order.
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
  /// Indices into `functions_`, in the order of their `from_ns`.
  using History = std::vector<std::uint32_t>;
  /// An aligned block of addresses: log2 of its size, and its number.
  using Block = std::pair<int, std::uint64_t>;

  void insert(std::uint32_t index, History& history) const;
  void add_to_cell(std::uint32_t index, Block cell);
  void add_to_blocks(std::uint32_t index, Block cell);
  /// Gives the histories that may have a function at `address`.
  template <class Visit>
  void for_each_history(Address address, Visit visit) const;

  std::deque<JitFunction> functions_;
  /// A function is listed in each cell that it touches, in a grid whose cells are at least a sixteenth of its size. A
  /// cell that has become crowded is left empty, and its functions are in `blocks_`.
  absl::flat_hash_map<Block, History> cells_;
  /// By grid and block. A function is listed in the fewest blocks that make up its range, as in a segment tree. So all
  /// of a block's functions hold all its addresses, and a search by time alone finds the right one.
  absl::flat_hash_map<std::pair<int, Block>, History> blocks_;
  /// Bit N is set if the grid with shift N is in use.
  std::uint64_t grids_ = 0;
};

}  // namespace regprof
