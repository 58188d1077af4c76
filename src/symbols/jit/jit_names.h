#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <memory>

#include "model/frame.h"
#include "perfdata/records/record.h"
#include "symbols/jit/jit_process.h"

namespace regprof {

/// A runtime maps its "jit-PID.dump" as code, just so that the file's name gets into the recording.
[[nodiscard]] bool is_jitdump(std::string_view path);

/// The JIT code of every process, from the files that their runtimes write.
class JitNames {
 public:
  /// By pid.
  using HitAddresses = absl::flat_hash_map<std::uint32_t, absl::flat_hash_set<Address>>;

  JitNames(JitProcess::Options options, Diagnostics& diagnostics)
      : options_(std::move(options)), diagnostics_(diagnostics) {}

  void observe(const Record& record);

  /// Empty for a process without JIT files. It stays until `evict`.
  [[nodiscard]] const JitTable& table_of(std::uint32_t pid);
  /// The function at `address` by a jitdump, with all that was written to it by `owner.time_ns`. Null without one.
  [[nodiscard]] const JitFunction* dumped_function_at(Address address, FrameOwner owner);
  [[nodiscard]] bool is_watching(std::uint32_t pid) const { return processes_.contains(pid); }

  /// Reads what running processes have added.
  void update();
  /// Call it at each heartbeat. From time to time it drops the functions that no later sample can be in, but for those
  /// at one of `hits`. Returns whether it did, which moves the others.
  bool evict(const HitAddresses& hits);

 private:
  static constexpr std::size_t kLeastForEviction = 1024;

  struct Watched {
    JitTable table;
    std::optional<JitProcess> process;
    /// For a recording, whose files are read only if a frame needs them.
    std::vector<std::string> unread_dumps;
    std::optional<std::uint64_t> finished_ns;
    /// Eviction sorts the table, so it waits until there is enough to gain.
    std::size_t size_for_eviction = kLeastForEviction;
    bool is_thinned_out = false;
    bool has_dump = false;
    /// When the files were last read for a sample.
    std::uint64_t read_ns = 0;
  };

  Watched& watch(std::uint32_t pid);
  [[nodiscard]] bool is_long_gone(const Watched& watched) const;
  void observe_mapping(const MmapRecord& mapping);

  JitProcess::Options options_;
  Diagnostics& diagnostics_;
  absl::flat_hash_map<std::uint32_t, std::unique_ptr<Watched>> processes_;
  std::uint64_t time_ns_ = 0;
  std::uint64_t evicted_ns_ = 0;
};

}  // namespace regprof
