#pragma once

#include <absl/container/btree_map.h>

#include <memory>

#include "runtimes/hotspot/code_blob.h"

namespace regprof::hotspot {

/// Finds the blob that held an address at a sample's time.
class CodeCache {
 public:
  /// All outlive it.
  CodeCache(const Layout& layout, const TargetMemory& memory, Methods& methods, ScriptPlaces& places);

  [[nodiscard]] bool contains(Address address) const { return bounds_.contains(address); }
  void begin_sample(std::uint64_t time_ns);
  /// Null if there was none, or if that is not certain. Valid until the next sample.
  [[nodiscard]] CodeBlob* find(Address address);
  /// Whether a search in this sample has found a blob that may have come too late.
  [[nodiscard]] bool is_in_doubt() const { return is_in_doubt_; }
  /// The blob in the next block, as it is now. Null if that is free.
  [[nodiscard]] CodeBlob* next_after(const CodeBlob& blob);

 private:
  struct Heap {
    Range<Address> range;
    Address segment_map;
    unsigned log2_segment_size = 0;
  };
  struct Known {
    CodeBlob blob;
    /// It is the blob of the samples from this time on.
    std::uint64_t since_ns = 0;
    /// When it was last seen to be there.
    std::uint64_t seen_ns = 0;
  };

  [[nodiscard]] Known* known_at(Address address);
  [[nodiscard]] bool is_still_there(Known& known);
  [[nodiscard]] Known* read_anew(Address address);
  [[nodiscard]] const Heap* heap_of(Address address) const;
  [[nodiscard]] std::optional<Address> block_of(Address address) const;
  /// Empty if the block is free. None if it cannot be read.
  [[nodiscard]] std::optional<VmObject> header_in(Address block) const;

  const Layout& layout_;
  const TargetMemory& memory_;
  Methods& methods_;
  ScriptPlaces& places_;
  Range<Address> bounds_;
  std::vector<Heap> heaps_;
  std::uint64_t time_ns_ = 0;
  bool is_in_doubt_ = false;
  /// Roughly what has been read since `known_` was last emptied.
  std::size_t bytes_ = 0;
  /// By the end of their code.
  absl::btree_map<Address, std::unique_ptr<Known>> known_;
  /// Those that were replaced during this sample.
  std::vector<std::unique_ptr<Known>> replaced_;
  /// A caller is looked up when it is checked, and again when it is left.
  Known* last_ = nullptr;
};

}  // namespace regprof::hotspot
