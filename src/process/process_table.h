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
  AddressSpace space;
  /// It has called exec, and no sample has yet shown the new program's state. Until the kernel starts that program,
  /// the user registers are still those of the old one.
  bool is_in_exec = false;
  std::uint32_t thread_count = 0;
};

/// The ABI of the program that a process runs, as far as its mappings show it.
[[nodiscard]] std::optional<Abi> abi_by_mappings(const AddressSpace& space, Abi kernel);

/// Threads and address spaces, followed through mmap, fork, exec and exit. Records must come in time order.
class ProcessTable {
 public:
  explicit ProcessTable(ModuleStore& modules) : modules_(modules) {}

  void apply(const Record& record);
  void mark_exec_done(std::uint32_t pid);

  /// A process that no record has mentioned has no mappings.
  [[nodiscard]] const Process& process(std::uint32_t pid) const;
  [[nodiscard]] const AddressSpace& kernel() const { return kernel_; }
  /// Empty if it is not known.
  [[nodiscard]] std::string_view thread_name(std::uint32_t pid, std::uint32_t tid) const;

  /// Gives records that bring an empty table to this one's state, for the start of a new file.
  void describe(const std::function<void(const Record&)>& emit) const;

 private:
  struct Thread {
    std::uint32_t pid = 0;
    std::string name;
    bool has_exited = false;
  };

  void map(const MmapRecord& record);
  void rename(const CommRecord& record);
  void fork(const TaskRecord& record);
  void exit(const TaskRecord& record);
  Thread& thread(std::uint32_t pid, std::uint32_t tid);
  void forget(std::uint32_t tid);

  ModuleStore& modules_;
  AddressSpace kernel_;
  /// By start, each with the text of its path. The path and the offset say where the kernel lay in this boot.
  std::map<Address, std::pair<MmapRecord, std::string>> kernel_records_;
  std::unordered_map<std::uint32_t, Process> processes_;
  std::unordered_map<std::uint32_t, Thread> threads_;
  /// Samples trail a task's EXIT record, so the latest tasks to exit are still known. The oldest is first.
  std::deque<std::uint32_t> exited_;
};

}  // namespace regprof
