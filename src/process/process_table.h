#pragma once

#include <deque>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>

#include "binary/module_store.h"
#include "model/address_space.h"

namespace regprof {

struct Process {
  /// Never null. A mapping that comes later makes a new one, unless nobody else holds this one.
  std::shared_ptr<const AddressSpace> space = no_mappings();
  /// It has called exec, and no sample has yet shown the new program's state. Until the kernel starts that program,
  /// the user registers are still those of the old one.
  bool is_in_exec = false;
  std::uint32_t thread_count = 0;
};

/// The record that would have made a mapping.
[[nodiscard]] MmapRecord record_of(std::uint32_t pid, const Mapping& mapping);

/// Sees a record that is no sample, and for a mapping of code also its module.
using RecordObserver = std::function<void(const Record&, const Module*)>;

/// Threads and address spaces, followed through mmap, fork, exec and exit. Records must come in time order.
class ProcessTable {
 public:
  explicit ProcessTable(ModuleStore& modules) : modules_(modules) {}

  /// For a mapping of code, returns its module.
  const Module* apply(const Record& record);
  /// For code that is known to be there, though no record says so.
  void map(std::uint32_t pid, const Mapping& mapping);
  /// For code that is known to be gone, though no record says so.
  void unmap(std::uint32_t pid, Range<Address> range);
  /// Empties the address spaces of the processes whose threads had all exited by `time_ns`.
  void unmap_exited(std::uint64_t time_ns);
  void mark_exec_done(std::uint32_t pid);

  /// A process that no record has mentioned has no mappings.
  [[nodiscard]] const Process& process(std::uint32_t pid) const;
  [[nodiscard]] const std::unordered_map<std::uint32_t, Process>& processes() const { return processes_; }
  [[nodiscard]] const std::shared_ptr<const AddressSpace>& kernel() const { return kernel_; }
  /// Empty if it is not known.
  [[nodiscard]] std::string_view thread_name(std::uint32_t pid, std::uint32_t tid) const;

  /// Gives records that bring an empty table to this one's state, for the start of a new file.
  void describe(const RecordObserver& emit) const;

 private:
  struct Thread {
    std::uint32_t pid = 0;
    std::string name;
    std::optional<std::uint64_t> exit_ns;
  };

  const Module* map(const MmapRecord& record, std::optional<std::uint64_t> time_ns);
  void rename(const CommRecord& record);
  void end_other_threads(const CommRecord& exec);
  void fork(const TaskRecord& record);
  void exit(const TaskRecord& record, std::uint64_t time_ns);
  Thread& thread(std::uint32_t pid, std::uint32_t tid);
  void forget(std::uint32_t tid);

  ModuleStore& modules_;
  std::shared_ptr<const AddressSpace> kernel_ = no_mappings();
  /// By start, each with the text of its path. The path and the offset say where the kernel lay in this boot.
  std::map<Address, std::pair<MmapRecord, std::string>> kernel_records_;
  std::unordered_map<std::uint32_t, Process> processes_;
  std::unordered_map<std::uint32_t, Thread> threads_;
  /// Samples trail a task's EXIT record, so the latest tasks to exit are still known. The oldest is first.
  std::deque<std::uint32_t> exited_;
};

}  // namespace regprof
