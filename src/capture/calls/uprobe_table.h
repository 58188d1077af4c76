#pragma once

#include <map>
#include <memory>
#include <span>
#include <tuple>

#include "base/os/file.h"
#include "capture/calls/functions/code_site.h"

namespace regprof {

/// This recording's uprobe definitions in tracefs. A definition is inert: only an open event on it patches a process,
/// and the kernel closes those when regprof ends, however it ends.
///
/// The `uprobe` PMU needs no definitions, but gives each descriptor a probe of its own, which takes an RCU grace period
/// to close. That is too slow for a descriptor for each thread and CPU.
class UprobeTable {
 public:
  static constexpr std::string_view kFetchedField = "word";

  /// Null without permission, or without uprobes. Removes the definitions that a killed regprof left.
  [[nodiscard]] static std::unique_ptr<UprobeTable> open();
  /// Whether `open` would succeed. It changes nothing.
  [[nodiscard]] static bool is_available();

  UprobeTable(FileDescriptor tracefs, FileDescriptor definitions);
  UprobeTable(const UprobeTable&) = delete;
  UprobeTable& operator=(const UprobeTable&) = delete;
  /// Every event on a definition must be closed by now.
  ~UprobeTable();

  /// The tracepoint for `site`, which thread `tid` has mapped. None if a uprobe cannot be put there.
  /// It also fires at `more_sites` of that mapping. If `fetched` is not empty, its samples have that value as the
  /// field kFetchedField.
  [[nodiscard]] std::optional<std::uint64_t> tracepoint_for(const CodeSite& site, std::uint32_t tid,
                                                            std::span<const CodeSite> more_sites = {},
                                                            const std::string& fetched = {});
  /// Removes the definitions in a module. One on which an event is still open is tried again at the next call.
  void forget(const Module& module);

 private:
  struct Definition {
    std::string name;
    std::optional<std::uint64_t> tracepoint;
    /// Null once it is to be removed.
    const Module* module = nullptr;
  };

  void remove_stale() const;
  bool remove(std::string_view name) const;

  FileDescriptor tracefs_;
  FileDescriptor definitions_;
  /// By device, inode, offsets and what is fetched. A definition holds its file open, so the inode is not reused.
  std::map<std::tuple<std::uint64_t, std::uint64_t, std::vector<FileOffset>, std::string>, Definition> defined_;
};

}  // namespace regprof
