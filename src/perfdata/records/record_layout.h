#pragma once

// The layout of each record that is not a sample, described once for both directions. The `Io` argument is a reader or
// a writer: it fills each field or writes it out. A field that our struct does not keep goes through a local variable.

#include <sys/mman.h>

#include <algorithm>

#include "perfdata/records/perf_abi.h"
#include "perfdata/records/record.h"

namespace regprof {

/// Begins an appendix: bytes of regprof's own between a record's last text and its trailer, where perf does not look.
/// It is aligned to eight bytes, and followed by their size as a 32-bit number.
inline constexpr std::string_view kAppendixMagic{"REGPROF\0", 8};

/// Old kernels describe their own text with a length that passes the end of the address space.
constexpr Address saturated_end(Address start, std::uint64_t size) { return start + std::min(size, ~start.value); }

template <class Io>
void lay_out(Io& io, MmapRecord& mmap) {
  std::uint64_t size = mmap.range.size();
  bool is_data = !mmap.executable;
  io.mode(mmap.mode);
  io.flag(PERF_RECORD_MISC_MMAP_DATA, is_data);
  io.numbers(mmap.pid, mmap.tid, mmap.range.start.value, size, mmap.offset.value);
  if (io.type(PERF_RECORD_MMAP2) == PERF_RECORD_MMAP2) {
    bool has_build_id = !mmap.build_id.empty();
    io.flag(PERF_RECORD_MISC_MMAP_BUILD_ID, has_build_id);
    if (has_build_id) {
      auto id_size = static_cast<std::uint8_t>(mmap.build_id.bytes().size());
      io.numbers(id_size);
      io.reserved(3);
      io.build_id(mmap.build_id, id_size);
    } else {
      io.numbers(mmap.device_major, mmap.device_minor, mmap.inode, mmap.inode_generation);
    }
    std::uint32_t protection = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC);
    std::uint32_t flags = MAP_PRIVATE;
    io.numbers(protection, flags);
  }
  io.text(mmap.path);
  mmap.range.end = saturated_end(mmap.range.start, size);
  mmap.executable = !is_data;
}

template <class Io>
void lay_out(Io& io, CommRecord& comm) {
  io.type(PERF_RECORD_COMM);
  io.flag(PERF_RECORD_MISC_COMM_EXEC, comm.is_exec);
  io.numbers(comm.pid, comm.tid);
  io.text(comm.name);
  io.appendix(comm.process_labels);
}

template <class Io>
void lay_out(Io& io, TaskRecord& task) {
  task.is_exit = io.type(task.is_exit ? PERF_RECORD_EXIT : PERF_RECORD_FORK) == PERF_RECORD_EXIT;
  io.flag(PERF_RECORD_MISC_FORK_EXEC, task.is_synthesized);
  io.numbers(task.pid, task.parent_pid, task.tid, task.parent_tid);
  io.time();
}

template <class Io>
void lay_out(Io& io, LostRecord& lost) {
  lost.samples_only =
      io.type(lost.samples_only ? PERF_RECORD_LOST_SAMPLES : PERF_RECORD_LOST) == PERF_RECORD_LOST_SAMPLES;
  if (!lost.samples_only) io.event_id();
  io.numbers(lost.count);
}

template <class Io>
void lay_out(Io& io, ThrottleRecord& throttle) {
  throttle.is_throttled =
      io.type(throttle.is_throttled ? PERF_RECORD_THROTTLE : PERF_RECORD_UNTHROTTLE) == PERF_RECORD_THROTTLE;
  io.time();
  io.event_id();
  io.event_id();  // The stream's.
}

template <class Io>
void lay_out(Io& io, SwitchRecord& change) {
  if (io.type(PERF_RECORD_SWITCH) == PERF_RECORD_SWITCH_CPU_WIDE) io.reserved(8);  // The other task.
  io.flag(PERF_RECORD_MISC_SWITCH_OUT, change.is_out);
  io.flag(PERF_RECORD_MISC_SWITCH_OUT_PREEMPT, change.is_preemption);
}

template <class Io>
void lay_out(Io& io, KernelSymbolRecord& symbol) {
  auto size = static_cast<std::uint32_t>(symbol.range.size());
  std::uint16_t kind = symbol.name.starts_with("bpf_") ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL;
  std::uint16_t flags = symbol.is_removal ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0;
  io.type(PERF_RECORD_KSYMBOL);
  io.numbers(symbol.range.start.value, size, kind, flags);
  io.text(symbol.name);
  symbol.range.end = saturated_end(symbol.range.start, size);
  symbol.is_removal = (flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER) != 0;
}

template <class Io>
void lay_out(Io& io, BuildIdRecord& file) {
  // The machine that the file is on: the host, or the default guest.
  std::uint32_t machine = is_guest(file.mode) ? 0 : kKernelPid;
  auto size = static_cast<std::uint8_t>(file.build_id.bytes().size());
  bool has_size = true;
  io.type(record_type::kBuildId);
  io.mode(file.mode);
  io.flag(kMiscBuildIdSize, has_size);
  io.numbers(machine);
  io.build_id(file.build_id, BuildId::kMaxSize);
  io.numbers(size);
  io.reserved(3);
  io.text(file.path);
  if (has_size && size < file.build_id.bytes().size()) file.build_id = BuildId(file.build_id.bytes().first(size));
}

}  // namespace regprof
