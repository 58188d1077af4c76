#pragma once

#include <absl/container/flat_hash_map.h>

#include <array>
#include <deque>
#include <span>
#include <vector>

#include "model/sample_memory.h"
#include "runtimes/interpreters/bpf_record.h"

namespace regprof {

/// A frame as a walker added it.
struct WalkedFrame {
  Address stack_address;
  std::array<std::uint64_t, FRAME_WORDS> words{};
};

/// What an interpreter's walker found in one sample.
class FrameRecord {
 public:
  /// False if the sample's process has no interpreter that the capture knows. With a `pid` of zero, no object is ever
  /// read from a process. The views are into `memory`.
  bool parse(const SampleMemory& memory, std::uint32_t pid);

  [[nodiscard]] const interpreter& description() const { return description_; }
  /// Whether a walk was made and reached the chain's end. If not, `frames` has the innermost ones, or none.
  [[nodiscard]] bool is_whole() const { return is_whole_; }
  /// Whether the walker found the chain to be wrong, after which even its first frames may be stale ones.
  [[nodiscard]] bool is_torn() const { return is_torn_; }
  /// Innermost first.
  [[nodiscard]] std::span<const WalkedFrame> frames() const { return frames_; }

  /// The copy that the walker asked for. Empty if there is none.
  [[nodiscard]] Bytes object(std::uint64_t address) const;
  /// The same, but where BPF could not read, up to a few pages from the process as it is now. BPF cannot read a page
  /// that the process has yet to touch, and such a page is nearly always of a file or of shared code. So this is for
  /// objects that never change, such as names.
  [[nodiscard]] Bytes constant_object(std::uint64_t address) const;

 private:
  void parse_entries(Bytes entries);

  interpreter description_{};
  std::uint32_t pid_ = 0;
  bool is_whole_ = false;
  bool is_torn_ = false;
  std::vector<WalkedFrame> frames_;
  mutable absl::flat_hash_map<std::uint64_t, Bytes> objects_;
  mutable std::deque<ByteBuffer> read_later_;
};

}  // namespace regprof
