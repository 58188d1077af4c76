#include "cli/options/capture_options.h"

#include <fmt/format.h>
#include <unistd.h>

#include "abi/abi.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "capture/events/spec/event_spec.h"
#include "capture/heap/heap_events.h"
#include "capture/target/procfs.h"
#include "regprof/error.h"

namespace regprof {
namespace {

Option task_list_option(std::string names, std::string value_name, std::string help, std::vector<std::uint32_t>& ids) {
  const auto add = [&ids](const std::string& list) {
    const auto refuse = [&] {
      return UsageError(fmt::format("'{}' is not a list of ids", list), "Give numbers, as in 1234 or 1234,1240.");
    };
    const std::size_t count = ids.size();
    // What `pidof` and `pgrep` print works too.
    for (std::string_view words : split(list, ',')) {
      while (!words.empty()) {
        const std::uint64_t id = parse_unsigned(take_word(words)).value_or(0);
        if (id == 0 || id > INT32_MAX) throw refuse();
        ids.push_back(static_cast<std::uint32_t>(id));
      }
    }
    if (ids.size() == count) throw refuse();
  };
  return {std::move(names), std::move(value_name), std::move(help), add, Arity::many};
}

void set_call_graph(CaptureOptions& capture, const std::string& value) {
  const std::vector<std::string_view> parts = split(value, ',');
  const std::string mode = parts.empty() ? "" : lower_case(parts.front());
  if (mode == "dwarf" && parts.size() <= 2) {
    capture.call_graph = CallGraph::dwarf;
    capture.stack_bytes = parts.size() == 2 ? std::min<std::uint64_t>(parse_size(parts[1]), UINT32_MAX) : 0;
  } else if (mode == "fp") {
    capture.call_graph = CallGraph::frame_pointer;
  } else if (mode == "no" || mode == "none") {
    capture.call_graph = CallGraph::none;
  } else {
    throw UsageError(fmt::format("'{}' is no way to take call stacks here", value),
                     "Use dwarf, dwarf,SIZE, fp or none.");
  }
}

void check_clock(const std::string& clock) {
  const std::string name = lower_case(clock);
  if (name == "1" || name == "mono" || name == "monotonic" || name == "clock_monotonic") return;
  throw UsageError(
      fmt::format("samples cannot have the clock '{}', since BPF programs and JIT compilers use CLOCK_MONOTONIC",
                  clock),
      "Leave the option out, or give it CLOCK_MONOTONIC.");
}

/// As in perf, a bare number counts pages.
std::uint64_t parse_ring_size(const std::string& value) {
  const std::optional<std::uint64_t> pages = parse_unsigned(value);
  const auto page_bytes = static_cast<std::uint64_t>(getpagesize());
  const std::uint64_t bytes = pages ? std::min<std::uint64_t>(*pages, UINT32_MAX) * page_bytes : parse_size(value);
  if (bytes == 0) throw UsageError("a ring cannot be empty", "Give a number of pages, or a size such as 8M.");
  return bytes;
}

Option register_list_option(std::string names, std::string help, std::uint64_t& slots, std::string& listing) {
  const auto apply = [&slots, &listing](const std::string& list) {
    const std::optional<Abi> kernel = running_kernel_abi();
    if (!kernel) throw UsageError("regprof does not know this CPU's registers", "Record without them.");
    if (trim(list) == "?") {
      listing = register_choices(*kernel) + "\n";
    } else {
      slots |= parse_register_list(list, *kernel);
    }
  };
  return {std::move(names), "LIST", std::move(help), apply, Arity::optional};
}

std::vector<Option> target_flags(CaptureOptions& capture) {
  Target& target = capture.target;
  return {
      task_list_option("-p,--pid", "PID", "Record running processes, with their threads and new children.",
                       target.pids),
      flag_option("--subprocesses", "With -p, also record the children that already run, and theirs.",
                  target.subprocesses),
      task_list_option("-t,--tid", "TID", "Record running threads, and no others.", target.tids),
      text_option("-G,--cgroup", "CGROUP", "Record a cgroup, by its name or its folder.", target.cgroup),
      flag_option("-a,--all-cpus", "Record every process.", target.all_processes),
      {"-C,--cpu", "LIST", "Sample only on these CPUs, such as 0,2-3.",
       [&capture](const std::string& list) { capture.cpus = parse_cpu_list(list); }},
      text_option("--user", "NAME", "Run the command as this user.", capture.user),
      flag_option("--no-cgroup", "Give the command no cgroup of its own, and so miss its shortest tasks.",
                  capture.makes_cgroup, false),
      {"--duration", "TIME", "Stop after this long, such as 10s. A command that still runs is sent SIGTERM.",
       [&capture](const std::string& time) { capture.duration = parse_duration(time); }},
      {"-D,--delay", "TIME", "Wait this long before sampling. A bare number is in milliseconds.",
       [&capture](const std::string& time) { capture.delay = parse_duration(time, std::chrono::milliseconds(1)); }}};
}

std::vector<Option> event_flags(CaptureOptions& capture) {
  const auto set_frequency = [&capture](const std::string& rate) {
    const auto most = [] { return kernel_setting("perf_event_max_sample_rate").value_or(100'000); };
    capture.frequency_hz = rate == "max" ? static_cast<std::uint64_t>(most()) : parse_count(rate);
  };
  return {
      list_option("-e,--event", "EVENT",
                  "What to sample, in perf's spelling. The default is cycles, or else cpu-clock.", capture.events),
      {"-F,--freq", "HZ", "Samples a second, or max. The default is 999.", set_frequency},
      {"-c,--count", "N", "Take a sample every N events instead.",
       [&capture](const std::string& count) { capture.period = parse_count(count); }},
      flag_option("--all-user", "Sample only user code, as the modifier :u does for one event.", capture.all_user),
      flag_option("--all-kernel", "Sample only the kernel's code, as :k does.", capture.all_kernel),
      {"-k,--clockid", "CLOCK", "Accepted for perf's sake if it is CLOCK_MONOTONIC, which is always used.",
       check_clock},
      flag_option("--off-cpu", "Also record where threads wait, for how long, why, and who wakes them.",
                  capture.off_cpu),
      flag_option("--no-wakers", "With --off-cpu, save the cost of finding out who wakes each thread.", capture.wakers,
                  false),
      {"--heap", "BYTES",
       "Record the heap, with a sample for every BYTES that are allocated. The default is 512K, and 1 is exact.",
       [&capture](const std::string& size) {
         capture.heap_bytes = size.empty() ? kDefaultHeapBytes : parse_size(size);
       },
       Arity::optional},
      list_option("--call", "FUNCTION",
                  "Record each call of this function, or each hit of usdt:PROVIDER:NAME, with its arguments.",
                  capture.calls),
      flag_option("--returns", "Follow those calls to their ends, for their durations and results.", capture.returns),
      list_option("--var", "[KEY=]EXPR",
                  "Label each sample with a variable's value. Add ' in FUNCTION' for a parameter or a local one.",
                  capture.variables),
      flag_option("--program-labels", "Keep the labels of Go's pprof.Do and of OpenTelemetry's thread context.",
                  capture.program_labels),
      {"-b,--branch-any", "", "Record the last branches before each sample.",
       [&capture](const std::string&) { capture.branch_filter |= parse_branch_filter("any"); }, Arity::flag},
      {"-j,--branch-filter", "LIST", "The same for some kinds of branch, such as any_call,u.",
       [&capture](const std::string& list) { capture.branch_filter |= parse_branch_filter(list); }},
      flag_option("-d,--data", "Record data addresses, for events that have them.", capture.data_addresses)};
}

std::vector<Option> label_flags(CaptureOptions& capture) {
  const auto choice = [](std::string name, std::string help, std::optional<bool>& target, bool value) {
    return Option{std::move(name), "", std::move(help), [&target, value](const std::string&) { target = value; },
                  Arity::flag};
  };
  return {choice("--cmdlines",
                 "Label samples with their process's command line or title, which can hold passwords. It is the "
                 "default for a command's own processes.",
                 capture.command_lines, true),
          choice("--no-cmdlines", "Leave that label out.", capture.command_lines, false),
          choice("--host-labels",
                 "Label samples with their host, cgroup, systemd unit and container. It is the default with -a and -G.",
                 capture.host_labels, true),
          choice("--no-host-labels", "Leave those labels out.", capture.host_labels, false)};
}

std::vector<Option> stack_flags(CaptureOptions& capture, std::string& listing) {
  const auto set_kind = [&capture](const std::string& kind) {
    capture.kind = kind == "bpf" ? CaptureKind::bpf : kind == "perf" ? CaptureKind::perf : CaptureKind::automatic;
  };
  return {
      {"--capture",
       "KIND",
       "How stacks are copied: by BPF, by perf's dumps of 64 KiB, or by BPF where it is permitted.",
       set_kind,
       Arity::one,
       {"auto", "bpf", "perf"}},
      {"-g", "", "Record call stacks, which is the default.", [](const std::string&) {}, Arity::flag},
      {"--call-graph", "MODE", "dwarf (the default), dwarf,SIZE to copy less stack, fp for frame pointers, or none.",
       [&capture](const std::string& mode) { set_call_graph(capture, mode); }},
      register_list_option("--user-regs", "Keep these user registers, or all. ? lists them.", capture.kept_user_slots,
                           listing),
      register_list_option("-I,--intr-regs", "The same for the registers at the interrupt, in user or kernel code.",
                           capture.kept_intr_slots, listing),
      flag_option("--keep-stacks", "Keep the stack bytes, which can hold the program's secrets.", capture.keep_stacks),
      {"-m,--mmap-pages", "SIZE", "Each CPU's ring buffer, in pages or as a size such as 8M.",
       [&capture](const std::string& size) { capture.ring_bytes = parse_ring_size(size); }}};
}

}  // namespace

std::vector<Option> CaptureFlags::options() {
  std::vector<Option> all;
  for (const std::vector<Option>& group :
       {event_flags(capture), target_flags(capture), label_flags(capture), stack_flags(capture, listing)}) {
    all.insert(all.end(), group.begin(), group.end());
  }
  all.push_back({"COMMAND", "", "The program to run, with its arguments. Beside a target, it only sets the duration.",
                 [this](const std::string& word) { capture.target.command.push_back(word); }, Arity::many});
  return all;
}

}  // namespace regprof
