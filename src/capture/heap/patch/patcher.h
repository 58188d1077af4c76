#pragma once

// LD_PRELOAD does not reach a static program, an allocator that is linked into its program, jemalloc's and tcmalloc's
// own entries, or a process that already runs. There the recorder stops the process, loads the heap library if it is
// missing, and writes a jump to it over the start of each of the allocator's functions. After that a call costs what it
// does under LD_PRELOAD, and needs no recorder.

#include <functional>
#include <optional>

#include "base/diagnostics.h"
#include "binary/module_store.h"
#include "capture/heap/shared_ring.h"
#include "perfdata/header/recording_info.h"
#include "regprof/error.h"

namespace regprof {

class HeldProcess;

class Patcher {
 public:
  /// All outlive it.
  Patcher(const SharedRing& ring, const std::string& library_path, Diagnostics& diagnostics);

  /// Each later attempt fails with this error.
  void forbid(const Error& reason) { obstacle_ = reason; }

  /// For a static command that waits before its exec. `release` lets it go on, and is called whatever happens. Returns
  /// why it was not patched, and throws only what `release` does.
  [[nodiscard]] std::optional<Error> launch(std::uint32_t pid, const std::function<void()>& release);
  /// For a running process. Throws Error.
  void attach(std::uint32_t pid);
  /// For a static program that one of the recorded processes has begun. Throws Error.
  void catch_up(std::uint32_t pid);
  /// For a process that has the library preloaded at this address. Throws Error.
  void extend(std::uint32_t pid, Address library);
  /// Takes the jumps out of the attached processes. The library stays, since a thread may be inside it.
  void restore();

 private:
  struct Allocator;
  struct Patch {
    Address address;
    ByteBuffer original;
    ByteBuffer jump;
  };
  using Patches = std::vector<Patch>;
  struct Attached {
    std::uint32_t pid = 0;
    std::uint64_t start_stack = 0;
    Patches patches;
  };

  [[nodiscard]] std::vector<Allocator> find_allocators(std::uint32_t pid, bool is_preloaded);
  Patches patch(HeldProcess& process, const std::vector<Allocator>& allocators, std::optional<Address> preloaded);
  Patches patch_running(std::uint32_t pid);
  Address inject_library(HeldProcess& process);

  const SharedRing& ring_;
  const std::string& library_path_;
  Diagnostics& diagnostics_;
  std::optional<Error> obstacle_;
  RecordingInfo no_recording_;
  ModuleStore modules_{{.live = true}, no_recording_, diagnostics_};
  std::vector<Attached> attached_;
};

}  // namespace regprof
