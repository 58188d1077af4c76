#include "capture/heap/heap_capture.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "capture/heap/patch/allocator_functions.h"
#include "capture/target/procfs.h"
#include "capture/variables/command_files.h"
#include "regprof/error.h"
#include "runtimes/own_heaps.h"

namespace regprof {
namespace {

std::uint64_t whole_pages(std::uint64_t bytes) {
  const auto page_bytes = static_cast<std::uint64_t>(getpagesize());
  return (bytes + page_bytes - 1) / page_bytes * page_bytes;
}

bool gains_privilege(const std::string& path) {
  struct stat status{};
  return stat(path.c_str(), &status) == 0 && (status.st_mode & (S_ISUID | S_ISGID)) != 0;
}

}  // namespace

HeapCapture::HeapCapture(const CaptureOptions& options, Diagnostics& diagnostics)
    : options_(options), diagnostics_(diagnostics), library_(install_heap_library()) {
  heap_ring& ring = ring_.memory();
  ring.mean_bytes = *options.heap_bytes;
  ring.most_stack_bytes = options.stack_bytes != 0 ? options.stack_bytes : std::uint64_t{HEAP_MOST_STACK_BYTES};
  std::size_t count = 0;
  for (const OwnHeap& heap : own_heaps()) {
    if (heap.has_walker && count < HEAP_MARKERS)
      heap.marker.copy(ring.interpreter_markers[count++], HEAP_MARKER_BYTES - 1);
  }
  // A probe runs its own copy of a function's first instruction, and goes on after that, inside our jump.
  if (!options.calls.empty() || !options.variables.empty()) {
    patcher_.forbid(
        Error("--call and --var may probe the code that would be patched", "Record them apart from --heap."));
  }
  if (options.reads_variables()) {
    diagnostics.notice("the heap's samples have only those variables that their own frames hold");
  }
}

std::vector<std::string> HeapCapture::environment() const {
  if (options_.target.is_attached()) return {};
  const char* others = std::getenv("LD_PRELOAD");
  const bool has_others = others != nullptr && *others != 0;
  return {fmt::format("LD_PRELOAD={}{}{}", library_.preload_entry, has_others ? ":" : "", has_others ? others : ""),
          ring_.variable()};
}

void HeapCapture::start(LiveTarget& target, std::function<void()> wake_reader, InterpreterFinder find_interpreter) {
  find_interpreter_ = std::move(find_interpreter);
  clock_offset_ns_ = kernel_clock_offset_ns();
  delivered_ns_ = kernel_time_ns();
  start_ns_ = delivered_ns_ + static_cast<std::uint64_t>(options_.delay.count());
  ring_.open(std::move(wake_reader));
  if (target.is_launched()) return launch(*target.command());

  std::optional<Error> failure;
  std::size_t attached = 0;
  for (const std::uint32_t pid : target.whole_processes()) {
    try {
      attach(pid);
      ++attached;
    } catch (const Error& error) {
      failure.emplace(fmt::format("the heap of process {} cannot be recorded: {}", pid, error.what()), error.remedy());
      if (target.whole_processes().size() > 1)
        diagnostics_.warn(fmt::format("{}. {}", failure->what(), error.remedy()));
    }
  }
  if (attached == 0 && failure) throw Error(*failure);
  diagnostics_.notice("only the blocks that are allocated from now on are seen");
}

void HeapCapture::attach(std::uint32_t pid) {
  survey_.note_handled(pid, false);
  patcher_.attach(pid);
}

void HeapCapture::launch(Launcher& command) {
  const auto pid = static_cast<std::uint32_t>(command.pid());
  ring_.share_with(command.user());
  const std::string path = path_of_command(options_.target.command.front());
  const std::unique_ptr<ElfFile> program = ElfFile::open(path);
  const bool can_hook = program && program->is_64_bit() && !gains_privilege(path);
  if (!can_hook || !is_static_program(*program)) {
    if (can_hook && has_own_allocator(*program)) ring_.memory().pid_to_patch = pid;
    return command.release();
  }
  survey_.note_handled(pid, true);
  if (const std::optional<Error> error = patcher_.launch(pid, [&] { command.release(); })) {
    diagnostics_.warn(fmt::format("the heap of the static program {} is not recorded: {}. {}", printable(path),
                                  error->what(), error->remedy()));
  }
}

void HeapCapture::observe(const Record& record) {
  delivered_ns_ = std::max(delivered_ns_, record.origin.time_ns.value_or(0));
  if (std::holds_alternative<RawSample>(record.body)) return;
  survey_.observe(record);
  const auto* mapping = std::get_if<MmapRecord>(&record.body);
  HeapSurvey::Process* process = mapping != nullptr ? survey_.find(mapping->pid) : nullptr;
  if (process != nullptr && std::exchange(process->is_new_static_program, false)) catch_up(mapping->pid, *process);
}

/// Nothing holds a child at its exec, so it has run for a moment by now.
void HeapCapture::catch_up(std::uint32_t pid, HeapSurvey::Process& process) {
  try {
    patcher_.catch_up(pid);
  } catch (const Error&) {
    // The survey names it at the end.
    return;
  }
  process.has_library = process.is_patched = true;
  diagnostics_.warn(fmt::format(
      "the static program {} was hooked a moment after its start, so its first allocations are missing. To have them, "
      "make it the command itself.",
      printable(process.name)));
}

bool HeapCapture::take_until(std::uint64_t time_ns, Record& record) {
  while (!is_finished_) {
    if (!releases_.empty()) {
      make_release(releases_.front(), record);
      releases_.pop_front();
      return true;
    }
    if (pending_ != nullptr) {
      make_sample(*std::exchange(pending_, nullptr), record);
      return true;
    }
    if (const HeapMessage* message = reader_.take_until(time_ns - clock_offset_ns_)) {
      delivered_ns_ = std::max(delivered_ns_, message->head.time_ns + clock_offset_ns_);
      if (read(*message)) pending_ = message;
    } else {
      note_lost_releases();
      if (releases_.empty()) break;
    }
  }
  return false;
}

bool HeapCapture::read(const HeapMessage& message) {
  const heap_message& head = message.head;
  if (head.kind == HEAP_RELEASE) {
    releases_.push_back({head.pid, head.tid, {.id = head.id}});
    return false;
  }
  HeapSurvey::Process* process = survey_.find(head.pid);
  if (process == nullptr) {
    diagnostics_.warn(
        "the heap of an unknown process is not recorded. If it is in another pid namespace, run regprof inside that "
        "one. If records were lost, use larger rings (-m).");
    return false;
  }
  switch (head.kind) {
    case HEAP_HELLO: greet(head, *process); return false;
    case HEAP_UNMAP: unmap(head, head.address, head.bytes, *process); return false;
    case HEAP_REMAP:
      if (!unmap(head, message.sample.old_address, message.sample.old_bytes, *process)) return false;
      [[fallthrough]];
    case HEAP_MAP:
      // What was there has been unmapped in a way that is not hooked.
      unmap(head, head.address, head.bytes, *process);
      process->mappings.add(head.address, whole_pages(head.bytes), head.id);
      break;
    default: break;
  }
  if (message.frames.empty()) describe_interpreter(head.pid, message.sample.program);
  has_new_doubt_ |= head.id <= doubted_id_;
  return delivered_ns_ >= start_ns_;
}

void HeapCapture::greet(const heap_message& hello, HeapSurvey::Process& process) {
  process.has_library = true;
  releases_.push_back({hello.pid, hello.tid, {BlockTag::Scope::whole_process}});
  describe_interpreter(hello.pid, hello.id);
  if (hello.bytes == 0 || std::exchange(process.is_patched, true)) return;
  try {
    patcher_.extend(hello.pid, Address{hello.address});
  } catch (const Error& error) {
    if (is_exiting(hello.pid)) return;
    diagnostics_.warn(fmt::format(
        "{} has an allocator of its own, which cannot be patched: {}. Only its calls of a shared library's malloc and "
        "free are seen, so blocks may be missing or look unfreed. {}",
        printable(process.name), error.what(), error.remedy()));
  }
}

bool HeapCapture::unmap(const heap_message& head, std::uint64_t address, std::uint64_t bytes,
                        HeapSurvey::Process& process) {
  const std::vector<MappedRanges::Part> parts = process.mappings.remove(address, whole_pages(bytes));
  for (const MappedRanges::Part& part : parts) releases_.push_back({head.pid, head.tid, {.id = part.id}, part.bytes});
  return !parts.empty();
}

void HeapCapture::describe_interpreter(std::uint32_t pid, std::uint64_t program) {
  const interpreter* description = find_interpreter_(pid);
  const std::span entries(ring_.memory().interpreters);
  const auto is_its = [&](heap_interpreter& entry) { return std::atomic_ref(entry.program) == program; };
  if (description == nullptr || std::ranges::any_of(entries, is_its)) return;
  heap_interpreter& entry = entries[described_count_++ % entries.size()];
  std::atomic_ref(entry.program) = 0;
  entry.description = *description;
  std::atomic_ref(entry.program) = program;
}

void HeapCapture::note_lost_releases() {
  heap_ring& ring = ring_.memory();
  const bool is_damaged = std::exchange(damage_count_, reader_.damage_count()) != reader_.damage_count();
  if (is_damaged) diagnostics_.warn("the target has overwritten the memory that --heap shares with it");
  const std::uint64_t id = std::atomic_ref(is_damaged ? ring.last_id : ring.lost_release_id);
  has_new_doubt_ |= id > doubted_id_;
  doubted_id_ = std::max(doubted_id_, id);
  // A later file of a rotated recording must say it too.
  if (std::exchange(has_new_doubt_, false)) releases_.push_back({.tag = {BlockTag::Scope::all_up_to, doubted_id_}});
}

std::uint64_t HeapCapture::take_losses() {
  const std::uint64_t count = std::max<std::uint64_t>(std::atomic_ref(ring_.memory().lost_samples), reported_losses_);
  if (count != 0) {
    diagnostics_.warn(
        "regprof was held up for seconds, so the target went on without it, and some allocations are missing. None of "
        "them counts as a leak.");
  }
  return count - std::exchange(reported_losses_, count);
}

void HeapCapture::make_sample(const HeapMessage& message, Record& record) {
  const heap_message& head = message.head;
  const bool is_block = head.kind == HEAP_ALLOCATION;
  const Event* event = is_block ? events_.allocated : events_.mapped;
  const Words registers(std::span<const std::uint64_t>(message.sample.registers));
  BlockTag{.id = head.id}.write(tag_);
  frames_ = {{}, message.frames, FRAMES_TAG};
  record.event = event;
  record.origin = {.pid = head.pid, .tid = head.tid, .time_ns = delivered_ns_};
  record.body = RawSample{
      .fields = event->attr.sample_type,
      .misc = PERF_RECORD_MISC_USER,
      .id = event->ids.front(),
      .ip =
          registers[static_cast<std::size_t>(std::popcount(HEAP_REGISTER_SLOTS % (std::uint64_t{1} << HEAP_PC_SLOT)))],
      .pid = head.pid,
      .tid = head.tid,
      .time_ns = delivered_ns_,
      .period = is_block ? sampled_block_weight(head.bytes, *options_.heap_bytes) : whole_pages(head.bytes),
      .raw_data = tag_,
      .user_regs = {PERF_SAMPLE_REGS_ABI_64, HEAP_REGISTER_SLOTS, registers},
      .user_stack = message.stack,
      .user_stack_capacity = message.stack.size(),
      .memory = std::span(&frames_, message.frames.empty() ? 0 : 1),
      .weight = head.bytes};
}

void HeapCapture::make_release(const Release& release, Record& record) {
  release.tag.write(tag_);
  record.event = events_.freed;
  record.origin = {.pid = release.pid, .tid = release.tid, .time_ns = delivered_ns_};
  record.body = RawSample{.fields = events_.freed->attr.sample_type,
                          .misc = PERF_RECORD_MISC_USER,
                          .id = events_.freed->ids.front(),
                          .pid = release.pid,
                          .tid = release.tid,
                          .time_ns = delivered_ns_,
                          .period = release.bytes,
                          .raw_data = tag_};
}

void HeapCapture::finish() {
  if (std::exchange(is_finished_, true)) return;
  ring_.close();
  patcher_.restore();
  survey_.finish(options_.target.is_attached());
}

}  // namespace regprof
