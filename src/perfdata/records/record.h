#pragma once

#include <optional>
#include <string_view>
#include <variant>

#include "base/address.h"
#include "base/build_id.h"
#include "model/event.h"
#include "model/raw_sample.h"
#include "model/record_origin.h"

namespace regprof {

/// The pid of records about the kernel's own mappings.
inline constexpr std::uint32_t kKernelPid = UINT32_MAX;

/// MMAP or MMAP2. The kernel gives the build id or the device and inode, never both.
struct MmapRecord {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  Range<Address> range;
  FileOffset offset;
  std::string_view path;
  Mode mode = Mode::user;
  bool executable = true;
  BuildId build_id;
  std::uint32_t device_major = 0;
  std::uint32_t device_minor = 0;
  std::uint64_t inode = 0;
  std::uint64_t inode_generation = 0;
};

struct CommRecord {
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string_view name;
  bool is_exec = false;
  /// regprof's own addition: the labels that the process has from now on. Each key and each value ends in a NUL.
  std::string_view process_labels{};
};

/// FORK or EXIT.
struct TaskRecord {
  bool is_exit = false;
  std::uint32_t pid = 0;
  std::uint32_t parent_pid = 0;
  std::uint32_t tid = 0;
  std::uint32_t parent_tid = 0;
  /// The recorder synthesized it for a task that was already running. The task's own mappings follow, so it must not
  /// inherit its parent's.
  bool is_synthesized = false;
};

/// LOST, which counts dropped records of any type, or LOST_SAMPLES.
struct LostRecord {
  std::uint64_t count = 0;
  bool samples_only = false;
};

/// THROTTLE or UNTHROTTLE.
struct ThrottleRecord {
  bool is_throttled = true;
};

/// SWITCH or SWITCH_CPU_WIDE. The task is the one in the record's origin.
struct SwitchRecord {
  bool is_out = false;
  bool is_preemption = false;
};

/// KSYMBOL: code that the kernel made while it ran, such as a BPF program.
struct KernelSymbolRecord {
  Range<Address> range;
  std::string_view name;
  bool is_removal = false;
};

/// The build id of a file, from the feature section or from the stream.
struct BuildIdRecord {
  std::string_view path;
  BuildId build_id;
  Mode mode = Mode::user;
};

/// A live source has delivered everything up to the record's time. It comes several times a second, also when the
/// target is idle, and is never stored.
struct Heartbeat {};

/// A record that regprof has no use for.
struct OtherRecord {
  std::uint32_t type = 0;
  std::uint16_t misc = 0;
  Bytes body;
};

/// A decoded record. Its views point into bytes that its source owns.
struct Record {
  /// Never null for a sample.
  const Event* event = nullptr;
  RecordOrigin origin;
  std::variant<OtherRecord, RawSample, MmapRecord, CommRecord, TaskRecord, LostRecord, ThrottleRecord, SwitchRecord,
               KernelSymbolRecord, BuildIdRecord, Heartbeat>
      body;
};

}  // namespace regprof
