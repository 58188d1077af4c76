#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "model/location.h"
#include "perfdata/header/recording_info.h"
#include "perfdata/records/record.h"
#include "unwind/unwinder.h"

namespace regprof {

struct SymbolOptions {
  /// The frames come from running processes.
  bool live = false;
  /// With neither of these, no DWARF is read.
  bool inlines = true;
  bool lines = true;
  /// Addresses in a function may have one Location between them, where it would say the same of each.
  bool shares_locations = false;
  std::string sysroot;
  std::string kallsyms;
  std::string vmlinux;
  std::string guest_kallsyms;
  std::string guest_vmlinux;
  /// Prefixes of source paths, each with its replacement.
  std::vector<std::pair<std::string, std::string>> source_map;
};

/// Whose frame it is, and when. JIT code has no other identity.
struct FrameOwner {
  std::uint32_t pid = 0;
  std::uint64_t time_ns = 0;
};

/// Names frames, each distinct address once. Only one thread calls it.
class Symbolizer {
 public:
  /// `info` has the names that the recording stored. `unwinder` gives the extent of functions without a symbol. Both
  /// outlive the symbolizer.
  Symbolizer(SymbolOptions options, const RecordingInfo& info, Unwinder& unwinder, Diagnostics& diagnostics);
  ~Symbolizer();

  const Location& locate(const Frame& frame, FrameOwner owner);
  /// One for each frame. The leaf comes first.
  void locate(std::span<const Frame> stack, FrameOwner owner, std::vector<const Location*>& locations);
  /// "[skid]": what a skidded sample is charged to when nothing tells where its task was.
  const Location& skid_stand_in();

  /// Learns of JIT dumps, of where the kernel lies and of the code that it makes. Give it every record but samples.
  void observe(const Record& record);

  /// The cheap half of `locate`, for a recorder: notes that `store_names` must cover this frame.
  void remember(const Frame& frame, FrameOwner owner);
  /// Names everything remembered since the last call, for RecordingInfo::stored_names.
  [[nodiscard]] ByteBuffer store_names();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
