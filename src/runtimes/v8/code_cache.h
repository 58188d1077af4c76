#pragma once

// Which bytecode or machine code was at an address at the time of a sample.
//
// The heap is read after the sample, and the collector may have moved or freed the object since. So each copy has a
// span of time in which it is known to have been there. That ends when its witnesses were last found unchanged. It
// starts when the copy was made, or at an earlier sample whose frame leads to the same function by a second way.

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>

#include "runtimes/v8/code_reader.h"

namespace regprof::v8 {

class CodeCache {
 public:
  /// Valid until the next call.
  struct Found {
    /// Null if nothing is known to have been there.
    CompiledFunction* compiled = nullptr;

    /// Of its first instruction or bytecode.
    Address start;
    /// False if it is there now, but may not have been at the sample.
    bool is_proven = false;
    /// For a return address, room for its caller to keep the places there. They last as long as the copy.
    std::vector<const ScriptPlace*>* places = nullptr;
  };

  CodeCache(Heap& heap, BytecodeSizes sizes) : heap_(heap), reader_(heap, std::move(sizes)) {}

  void begin_sample(std::uint64_t time_ns);

  /// Whether a copy of machine code covers an address, whatever its age.
  [[nodiscard]] bool has_seen(Address pc) { return calls_.contains(pc) || entry_at(pc) != nullptr; }
  /// The machine code at an address. `clues` gives what the frame holds, which can depend on that code.
  using ClueSource = absl::FunctionRef<FrameClues(const CompiledFunction* code, Address start)>;
  [[nodiscard]] Found find_code(Address pc, ClueSource clues);
  /// The same for the last byte of a call, which many samples have.
  [[nodiscard]] Found find_call(Address call, const FrameClues& clues);
  /// Whether a closure's function has this bytecode now.
  [[nodiscard]] bool is_bytecode_of(Tagged bytecode, Tagged closure) {
    return bytecode.is_object() && reader_.find_owner(bytecode, {.closure = closure});
  }
  [[nodiscard]] Found find_bytecode(const FrameClues& clues);

 private:
  struct Entry {
    Address start;
    std::uint64_t since_ns = 0;
    std::uint64_t checked_ns = 0;
    /// When all its witnesses were last read, and not only the first.
    std::uint64_t fully_checked_ns = 0;
    /// That of the last frame that was proven to run it.
    Tagged closure{};
    /// Those of the function that was compiled.
    Tagged script{};
    std::int32_t script_id = 0;
    /// It took the place of another function, whose closure had the same address, so that address proves nothing.
    bool is_contested = false;
    CompiledFunction compiled{};
    /// Its keys in `calls_`.
    std::vector<Address> calls{};
  };

  struct Call {
    Entry* entry = nullptr;
    std::vector<const ScriptPlace*> places{};
  };

  [[nodiscard]] bool script_holds(const Entry& entry);
  [[nodiscard]] Entry* entry_at(Address address);
  [[nodiscard]] bool still_holds(Entry& entry, Tagged closure);
  [[nodiscard]] bool agrees_with_frame(const Entry& entry, const FrameClues& clues) const;
  [[nodiscard]] Found prove(Entry& entry, const FrameClues& clues);
  [[nodiscard]] Found fall_back_on(Entry* old, Tagged closure);
  [[nodiscard]] Entry* insert(CompiledFunction compiled, Address start, const Entry* old, Tagged closure);

  Heap& heap_;
  CodeReader reader_;
  /// By `start`. Machine code and bytecode lie in different parts of the heap.
  absl::btree_map<Address, std::unique_ptr<Entry>> entries_;
  std::size_t bytes_held_ = 0;
  absl::flat_hash_map<Address, Call> calls_;
  /// The addresses and ids of the scripts that were found in place since `reading_ns_`.
  absl::flat_hash_set<std::pair<std::uint64_t, std::int32_t>> checked_scripts_;
  /// Pages of code in which no InstructionStream was found, with the time of the search.
  absl::flat_hash_map<std::uint64_t, std::uint64_t> foreign_pages_;
  /// Functions of two scripts have had the same addresses for their code and their closures.
  bool has_seen_series_ = false;
  std::uint64_t sample_ns_ = 0;
  /// A time after the sample and before every read for it.
  std::uint64_t reading_ns_ = 0;
};

}  // namespace regprof::v8
