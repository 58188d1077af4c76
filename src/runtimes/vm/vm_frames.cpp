#include "runtimes/vm/vm_frames.h"

#include <fmt/format.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "regprof/error.h"
#include "runtimes/runtime.h"
#include "runtimes/script_frames.h"

namespace regprof {
namespace {

/// What is known of a process that has had no sample for this long is dropped, and read anew if it has another.
constexpr std::uint64_t kIdleNs = 10'000'000'000;

}  // namespace

class VmFrames::Process final : public TargetMemory {
 public:
  Process(std::uint32_t process, std::uint64_t loading) : pid(process), serial(loading) {}

  /// A process whose first thread has exited can be read only through another.
  std::size_t read_some(Address address, std::span<std::byte> into) const override {
    const std::size_t size = ProcessMemory(pid).read_some(address, into);
    return size == 0 && errno == ESRCH && sample.tid != pid ? ProcessMemory(sample.tid).read_some(address, into) : size;
  }

  std::uint32_t pid;
  std::uint64_t serial;
  /// Its latest.
  VmSample sample;
  /// Null if it cannot be read.
  std::unique_ptr<VirtualMachine> vm;
};

VmFrames::VmFrames(ScriptPlaces& places, Diagnostics& diagnostics) : places_(places), diagnostics_(diagnostics) {}
VmFrames::~VmFrames() = default;

bool is_of_virtual_machine(const RawSample& sample) {
  return std::ranges::count(sample.memory, VmRecord::kTag, &MemoryRegion::record_tag) != 0;
}

unwind::VmRules* VmFrames::begin_sample(const RawSample& sample, const AddressSpace& space) {
  const auto region = std::ranges::find(sample.memory, VmRecord::kTag, &MemoryRegion::record_tag);
  VmRecord record;
  if (region == sample.memory.end() || region->bytes.size() != sizeof record) return nullptr;
  std::memcpy(&record, region->bytes.data(), sizeof record);

  Process& process = process_for(sample, record, space);
  process.sample = {record.time_ns, sample.tid};
  vm_ = process.vm.get();
  if (vm_ == nullptr) return nullptr;
  described_count_ = 0;
  vm_->begin_sample(process.sample);
  return this;
}

VmFrames::Process& VmFrames::process_for(const RawSample& sample, const VmRecord& record, const AddressSpace& space) {
  const auto known = processes_.find(sample.pid);
  if (known != processes_.end() && known->second->serial == record.serial) return *known->second;
  absl::erase_if(processes_,
                 [&](const auto& entry) { return entry.second->sample.time_ns + kIdleNs < record.time_ns; });

  Process& process = *(processes_[sample.pid] = std::make_unique<Process>(sample.pid, record.serial));
  process.sample.tid = sample.tid;
  const Mapping* mapping = space.find({record.code_address});
  const ElfFile* elf = mapping != nullptr && mapping->module != nullptr ? mapping->module->elf() : nullptr;
  if (elf == nullptr) return process;
  try {
    process.vm =
        all_runtimes()[record.runtime]->attach_vm({*elf, record.load_bias, process, places_, diagnostics_, sample.pid});
  } catch (const Error& error) {
    diagnostics_.warn(fmt::format("{} gets native stacks without its own frames: {}. {}", mapping->module->path(),
                                  error.what(), error.remedy()));
  }
  return process;
}

unwind::VmExit VmFrames::leave(const unwind::WalkSoFar& walk) {
  if (described_count_ == described_.size()) described_.emplace_back();
  Described& described = described_[described_count_++];
  described.address = walk.frames.back().address;
  described.sp = walk.frames.back().sp;
  VmFrame& frame = described.frame;
  frame.code_name = nullptr;
  frame.places.clear();
  frame.is_unread = frame.is_approximate = false;
  return vm_->leave(walk, frame);
}

void VmFrames::merge(std::string_view comm, Attribution& sample) {
  const auto end = described_.begin() + static_cast<std::ptrdiff_t>(described_count_);
  auto next = described_.begin();
  bool is_unread = false;
  bool is_approximate = false;
  bool runs_functions = false;
  merged_.clear();
  for (Frame native : sample.frames) {
    const auto is_this = [&](const Described& one) { return one.sp == native.sp && one.address == native.address; };
    const bool may_be_described = next != end && native.mode == Mode::user && native.script == nullptr &&
                                  vm_->has_code(native.address, native.module);
    if (const auto found = may_be_described ? std::find_if(next, end, is_this) : end; found != end) {
      next = found + 1;
      is_unread |= found->frame.is_unread;
      is_approximate |= found->frame.is_approximate;
      runs_functions |= found->frame.is_unread || !found->frame.places.empty();
      for (const ScriptPlace* place : found->frame.places) merged_.emplace_back(native).script = place;
      native.code_name = found->frame.code_name;
    }
    merged_.push_back(native);
  }
  std::swap(sample.frames, merged_);
  if (is_unread && sample.stack_end == StackEnd::root) sample.stack_end = StackEnd::torn_script;
  keep_to_frame_limit(sample);

  if (is_approximate) sample.own_labels.push_back(kApproximateLines);
  const std::string_view role = runs_functions ? vm_thread::kApplication : vm_->role_of_thread(comm);
  if (!role.empty()) sample.own_labels.push_back({vm_thread::kLabel, role});
}

}  // namespace regprof
