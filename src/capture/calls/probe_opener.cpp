#include "capture/calls/probe_opener.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/hw_breakpoint.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>

#include "abi/abi.h"
#include "capture/calls/returns/probe_hit.h"
#include "capture/trace/tracer.h"

namespace regprof {
namespace {

/// No CPU has more debug registers than this.
constexpr std::size_t kMostHardwareBreakpoints = 16;

perf_event_attr breakpoint_attr(const CodeSite& site) {
  perf_event_attr attr = call_event_attr(1);
  attr.bp_addr = site.address.value;
  // x86 wants the size of the kernel's long, and ARM that of the instruction.
  const bool is_x86 = site.abi == Abi::x86_64 || site.abi == Abi::x86_32;
  attr.bp_len = is_x86 ? sizeof(long) : site.is_thumb ? 2 : 4;
  return attr;
}

perf_event_attr uprobe_attr(std::uint64_t tracepoint) {
  perf_event_attr attr = call_event_attr(1);
  attr.type = PERF_TYPE_TRACEPOINT;
  attr.config = tracepoint;
  attr.bp_type = 0;
  return attr;
}

FileDescriptor open_thread_counter(perf_event_attr attr, std::uint32_t tid) {
  return FileDescriptor(static_cast<int>(syscall(SYS_perf_event_open, &attr, tid, -1, -1, PERF_FLAG_FD_CLOEXEC)));
}

/// Keeps a uprobe's event from firing where the word that it fetches is one of `values`.
bool ignore_fetched_values(const FileDescriptor& event, std::span<const std::uint64_t> values) {
  std::string filter;
  for (const std::uint64_t value : values)
    filter += fmt::format("{}{} != {:#x}", filter.empty() ? "" : " && ", UprobeTable::kFetchedField, value);
  return filter.empty() || ioctl(event.get(), PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0;
}

}  // namespace

perf_event_attr call_event_attr(std::uint64_t period) {
  perf_event_attr attr{};
  attr.size = sizeof attr;
  attr.type = PERF_TYPE_BREAKPOINT;
  attr.bp_type = HW_BREAKPOINT_X;
  attr.sample_period = period;
  attr.exclude_kernel = 1;
  attr.exclude_hv = 1;
  return attr;
}

std::size_t count_hardware_breakpoints() {
  const CodeSite never_run{.address = {0x1000}, .abi = running_kernel_abi().value_or(Abi::x86_64)};
  std::vector<FileDescriptor> held;
  while (held.size() < kMostHardwareBreakpoints) {
    FileDescriptor breakpoint = open_thread_counter(breakpoint_attr(never_run), 0);
    if (breakpoint) {
      held.push_back(std::move(breakpoint));
    } else if (held.empty()) {
      throw Error(fmt::format("--call can use neither uprobes nor hardware breakpoints here: {}", errno_text(errno)),
                  "Run as root, or see what `regprof doctor` says of kernel.perf_event_paranoid.");
    } else {
      break;
    }
  }
  return held.size();
}

bool Probe::serves(const Watch& wanted) const {
  const bool follows_file = tracepoint && !watch.stops_thread();
  return watch.kind == wanted.kind && watch.function == wanted.function && watch.must_stop == wanted.must_stop &&
         watch.tag == wanted.tag && watch.known_callers == wanted.known_callers &&
         std::ranges::equal(watch.more_sites, wanted.more_sites, {}, &CodeSite::offset, &CodeSite::offset) &&
         watch.site.inode == wanted.site.inode && watch.site.device == wanted.site.device &&
         watch.site.offset == wanted.site.offset && (follows_file || watch.site.address == wanted.site.address);
}

bool Probe::take_hit() {
  std::uint64_t count = 0;
  return watch.stops_thread() && trap && read(trap.get(), &count, sizeof count) == sizeof count &&
         std::exchange(hits, count) != count;
}

Probe ProbeOpener::open_as(const Watch& watch, std::optional<std::uint64_t> tracepoint, std::uint32_t tid) {
  // If regprof raised the semaphore itself and were killed, the target would stay slow.
  if (watch.site.semaphore && !tracepoint) {
    throw OpenRefused(Error("the program skips this probe unless its semaphore is raised, which takes a uprobe",
                            "Run as root, or give --call the function that holds the probe."),
                      ENOTSUP);
  }
  const perf_event_attr attr = tracepoint ? uprobe_attr(*tracepoint) : breakpoint_attr(watch.site);
  Probe probe{watch, tracepoint};
  if (watch.takes_samples()) {
    const Event& event = *events_[watch.function];
    probe.samples.push_back(opener_.open(event, attr, EventScope{{tid}}, watch.tag));
    for (const CodeSite& site : tracepoint ? std::span<const CodeSite>() : watch.more_sites)
      probe.samples.push_back(opener_.open(event, breakpoint_attr(site), EventScope{{tid}}, watch.tag));
    return probe;
  }
  probe.trap = open_thread_counter(attr, tid);
  if (!probe.trap || (tracepoint && !ignore_fetched_values(probe.trap, watch.known_callers)) ||
      !stop_thread_on_event(probe.trap.get(), tid, watch.must_stop ? TrapSignal::insistent : TrapSignal::quiet)) {
    const int error = errno;
    throw OpenRefused(Error(fmt::format("cannot set a breakpoint: {}", errno_text(error))), error);
  }
  return probe;
}

std::optional<std::uint64_t> ProbeOpener::uprobe_for(const Watch& watch, std::uint32_t tid) {
  if (!uprobes_) return std::nullopt;
  const Abi abi = watch.site.abi;
  return uprobes_->tracepoint_for(
      watch.site, tid, watch.more_sites,
      watch.kind == WatchKind::new_caller ? fetched_return_address(abi) : fetched_word(watch.tag, abi));
}

Probe ProbeOpener::open_entry(const Watch& watch, std::uint32_t tid) {
  Probe probe{watch, uprobe_for(watch, tid)};
  if (!probe.tracepoint)
    throw OpenRefused(Error("its first instruction cannot take a uprobe, or tracefs is not open to this user"),
                      ENOTSUP);
  perf_event_attr attr = uprobe_attr(*probe.tracepoint);
  attr.sample_period = 0;
  probe.trap = open_thread_counter(attr, tid);
  if (const int error = errno; !probe.trap) throw OpenRefused(Error(errno_text(error)), error);
  if (!entry_holders_.contains(*probe.tracepoint)) {
    entries_->attach(probe.trap);
    entry_holders_[*probe.tracepoint] = {
        watch, probe.tracepoint, {}, FileDescriptor(fcntl(probe.trap.get(), F_DUPFD_CLOEXEC, 0))};
  }
  return probe;
}

Probe ProbeOpener::open(const Watch& watch, std::uint32_t tid) {
  if (watch.kind == WatchKind::entry) return open_entry(watch, tid);
  const auto uprobe = [&] { return uprobe_for(watch, tid); };
  const bool prefers_uprobe = watch.takes_samples() || watch.kind == WatchKind::new_caller;
  const auto first = prefers_uprobe ? uprobe() : std::nullopt;
  try {
    return open_as(watch, first, tid);
  } catch (const OpenRefused& refusal) {
    // The kernel cannot put a uprobe on every instruction, and some machines have no debug registers.
    const bool is_hopeless = refusal.error() == ESRCH || refusal.error() == EMFILE;
    const auto second = prefers_uprobe || is_hopeless || !watch.must_stop ? std::nullopt : uprobe();
    if (is_hopeless || first == second) throw;
    return open_as(watch, second, tid);
  }
}

std::optional<Probe> ProbeOpener::open_session_wide(const Watch& watch, std::uint32_t tid) {
  Probe probe{watch, uprobe_for(watch, tid)};
  if (!probe.tracepoint) return std::nullopt;
  probe.samples.push_back(
      opener_.open(*events_[watch.function], uprobe_attr(*probe.tracepoint), std::nullopt, watch.tag));
  return probe;
}

void ProbeOpener::retire(Probe probe) {
  if (const auto tracepoint = probe.tracepoint; tracepoint && probe.watch.kind != WatchKind::entry)
    retired_.try_emplace(*tracepoint, std::move(probe));
}

void ProbeOpener::forget(const Module& module) {
  for (auto* kept : {&retired_, &entry_holders_})
    std::erase_if(*kept, [&](const auto& entry) { return entry.second.watch.site.module == &module; });
  if (uprobes_) uprobes_->forget(module);
}

}  // namespace regprof
