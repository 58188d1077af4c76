#pragma once

#include <string_view>
#include <vector>

#include "model/address_space.h"
#include "model/attribution.h"
#include "model/event.h"
#include "model/label.h"
#include "model/location.h"
#include "model/raw_sample.h"
#include "model/record_origin.h"

namespace regprof {

/// One end of a branch record, tagged by its address.
struct BranchEnd {
  Frame frame;
  const Location* location = nullptr;
};

struct Branch {
  BranchEnd from;
  BranchEnd to;
};

/// Another event of a group, which was read when its leader was sampled.
struct GroupMember {
  const Event* event = nullptr;
  /// What it has counted since it was last read.
  std::uint64_t weight = 0;
};

/// A corrected, unwound and named sample: what every reader consumes. It is valid until its stream moves on.
struct Sample : Attribution {
  const Event* event = nullptr;
  /// As the input has it. Outputs take from here only the fields that no rule corrects, and `raw` itself.
  const RawSample* raw = nullptr;
  RecordOrigin origin;
  /// Empty if the thread's name is not known.
  std::string_view comm;
  /// In the event's unit: the period, or 1 where the recording has none.
  std::uint64_t weight = 1;
  std::vector<GroupMember> group_members;
  /// The recording's labels and the sample's own.
  Labels labels;
  /// Its recording's.
  std::span<const RecordedVariable> variables;
  /// Its recording was made with --returns, so `duration` and `result` are a call's, and no variables.
  bool recording_times_calls = false;
  /// The executable mappings of its process and of the kernel. They never change, and are never null.
  std::shared_ptr<const AddressSpace> user_space = no_mappings();
  std::shared_ptr<const AddressSpace> kernel_space = no_mappings();
  /// None for an architecture without a register table.
  std::optional<Abi> kernel_abi;
  /// The task may still be inside exec, with the old program's registers beside the new one's mappings.
  bool may_be_in_exec = false;
  /// Some process has mapped a jitdump by now, which may have unwind tables for the sample's code.
  bool follows_jitdump = false;
  /// What gave `locations`, and lasts as long as they do. Null in a stream that does not name frames.
  CodeNames* names = nullptr;
  /// One for each of `frames`. These outlive the sample: they last as long as its stream.
  std::vector<const Location*> locations;
  /// One for each of the raw sample's branches.
  std::vector<Branch> branches;
  /// For waiting time.
  std::optional<Wait> wait;

  [[nodiscard]] FrameOwner owner() const { return {raw->pid, raw->time_ns}; }
  /// The set that holds the state at the leaf: kernel code has only the interrupt's, and user code has both.
  [[nodiscard]] const std::optional<RegisterSet>& registers_at_leaf() const {
    return mode == Mode::kernel || !user_regs ? intr_regs : user_regs;
  }
};

/// What a recording holds besides samples.
struct RecordingTotals {
  std::uint64_t lost = 0;
  std::uint64_t throttles = 0;
  /// Left out by `--guest skip`.
  std::uint64_t skipped_guests = 0;

  RecordingTotals& operator+=(const RecordingTotals& more) {
    lost += more.lost;
    throttles += more.throttles;
    skipped_guests += more.skipped_guests;
    return *this;
  }
  bool operator==(const RecordingTotals&) const = default;
};

}  // namespace regprof
