#include "unwind/shadow_stack.h"

#include <elf.h>
#include <sys/uio.h>

#include <algorithm>
#include <deque>
#include <fstream>
#include <map>
#include <ranges>
#include <sstream>

#include "runtimes/runtime.h"
#include "unwind/test_module.h"
#include "unwind/unwinder.h"

namespace regprof::test {
namespace {

/// The tracee's memory and mappings.
class TraceeMemory {
 public:
  TraceeMemory(Tracee& tracee, Abi abi) : tracee_(tracee), abi_(abi) { read_mappings(); }

  [[nodiscard]] const AddressSpace& space() const { return space_; }

  /// Fewer bytes where the memory ends.
  [[nodiscard]] Bytes read(std::uint64_t address, std::size_t size) {
    const iovec local{buffer_.data(), std::min(size, buffer_.size())};
    const iovec remote{reinterpret_cast<void*>(address + tracee_.memory_base()), local.iov_len};
    const ssize_t count = process_vm_readv(tracee_.pid(), &local, 1, &remote, 1, 0);
    return Bytes(buffer_).first(static_cast<std::size_t>(std::max<ssize_t>(count, 0)));
  }

  [[nodiscard]] std::uint64_t number(std::uint64_t address, std::size_t size) {
    std::uint64_t value = 0;
    const Bytes bytes = read(address, size);
    std::memcpy(&value, bytes.data(), bytes.size());
    return value;
  }

  void read_mappings() {
    std::ifstream maps("/proc/" + std::to_string(tracee_.pid()) + "/maps");
    for (std::string line; std::getline(maps, line);) {
      std::uint64_t start = 0, end = 0, offset = 0;
      char dash = 0;
      std::string rights, ignored, path;
      std::istringstream(line) >> std::hex >> start >> dash >> end >> rights >> offset >> ignored >> ignored >> path;
      if (path.empty() && rights[2] == 'x' && tracee_.memory_base() == 0 && abi_ == Abi::x86_64)
        space_.map({{{start}, {end}}, {start}, &jit_});
      if (!path.starts_with('/') && path != "[vdso]") continue;
      const Range<Address> range{{start - tracee_.memory_base()}, {end - tracee_.memory_base()}};
      const TestModule& module = module_at(path, range);
      if (module.elf() != nullptr && module.elf()->abi() == abi_) space_.map({range, {offset}, &module});
    }
  }

  /// The emulator's signal trampolines are in a page of its own, which stands in for one that a recording lacks. From
  /// QEMU 8.2 on that page is a real vDSO.
  void map_kernel_page(Address address) {
    const Address page{address.value & ~std::uint64_t{0xfff}};
    const Bytes image = read(page.value, 0x1000);
    std::unique_ptr<ElfFile> elf = ElfFile::from_image({image.begin(), image.end()}, "[vdso]");
    const bool is_vdso = elf || abi_ == Abi::arm64;
    auto& module = modules_[std::to_string(page.value)] =
        std::make_unique<TestModule>(next_id_++, is_vdso ? ModuleKind::vdso : ModuleKind::kernel_page,
                                     is_vdso ? "[vdso]" : "[sigpage]", std::move(elf));
    space_.map({{page, page + 0x1000}, {}, module.get()});
  }

 private:
  const TestModule& module_at(const std::string& path, Range<Address> range) {
    std::unique_ptr<TestModule>& module = modules_[path];
    if (module) return *module;
    if (path == "[vdso]") {
      const Bytes image = read(range.start.value, range.size());
      module = std::make_unique<TestModule>(next_id_++, ModuleKind::vdso, path,
                                            ElfFile::from_image({image.begin(), image.end()}, path));
    } else {
      module = std::make_unique<TestModule>(next_id_++, ModuleKind::file, path, ElfFile::open(path),
                                            ElfFile::open(path + ".debug"));
    }
    return *module;
  }

  Tracee& tracee_;
  Abi abi_;
  ByteBuffer buffer_ = ByteBuffer(std::size_t{64} << 10);
  std::map<std::string, std::unique_ptr<TestModule>> modules_;
  TestModule jit_{0, ModuleKind::anonymous, "//anon"};
  std::uint32_t next_id_ = 1;
  AddressSpace space_;
};

class ShadowStack {
 public:
  explicit ShadowStack(Tracee& tracee) : tracee_(tracee), now_(tracee.registers()), memory_(tracee, now_.abi()) {}

  void run_to_entry_of(const std::string& program) {
    for (const Mapping& mapping : memory_.space().mappings()) {
      if (!mapping.module->path().ends_with(program.substr(program.rfind('/')))) continue;
      const ElfFile& elf = *mapping.module->elf();
      const Address entry =
          (elf.type() == ET_DYN ? mapping.range.start : Address{}) + (elf.entry().value & ~thumb_bit());
      if (entry.value != *now_.pc()) tracee_.run_to(entry);
      break;
    }
    now_ = tracee_.registers();
    memory_.read_mappings();
  }

  void prepare(const RuntimeCheck& check) {
    runtime_check_ = check;
    for (const Mapping& mapping : memory_.space().mappings()) {
      const std::vector<const Symbol*> symbols = mapping.module->symbols().named(check.function);
      if (symbols.empty()) continue;
      // The program is not position-independent.
      tracee_.run_to({symbols[0]->range.start.value});
      now_ = tracee_.registers();
      memory_.read_mappings();
      std::vector<Frame> frames;
      unwind(frames);
      for (const Frame& caller : frames | std::views::drop(1) | std::views::reverse)
        calls_.push_back({caller.address.value, 0});
      least_depth_ = calls_.size();
      return;
    }
  }

  Verdict run() && {
    const std::size_t most_instructions = runtime_check_ ? 2'000'000 : 400'000;
    for (std::size_t count = 0; count < most_instructions && calls_.size() >= least_depth_; ++count) {
      // Loops add little after their second turn.
      if (++visits_[{*now_.pc(), calls_.empty() ? 0 : calls_.back().address}] <= 2) compare();
      const RegisterSet before = now_;
      const bool was_thumb = tracee_.is_in_thumb_mode();
      const Tracee::Stop stop = tracee_.step();
      if (stop == Tracee::Stop::exited) break;
      now_ = tracee_.registers();
      if (stop == Tracee::Stop::entered_handler) {
        enter_handler(before);
      } else {
        follow(before, was_thumb);
      }
    }
    return std::move(verdict_);
  }

 private:
  struct Call {
    std::uint64_t address;
    std::uint64_t sp;
    bool is_interruption = false;
  };

  [[nodiscard]] const AbiInfo& abi() const { return now_.info(); }
  [[nodiscard]] std::uint64_t thumb_bit() const { return now_.abi() == Abi::arm32 ? 1 : 0; }

  /// What a function that has just been entered would return to.
  Call fresh_return() {
    constexpr std::uint64_t kAddressBits = (std::uint64_t{1} << 48) - 1;
    if (abi().link_register) return {*now_.get(*abi().link_register) & ~thumb_bit() & kAddressBits, *now_.sp()};
    return {memory_.number(*now_.sp(), abi().pointer_bytes), *now_.sp() + abi().pointer_bytes};
  }

  void enter_handler(const RegisterSet& before) {
    calls_.push_back({*before.pc(), *before.sp(), true});
    calls_.push_back(fresh_return());
    if (memory_.space().find({calls_.back().address}) == nullptr) memory_.map_kernel_page({calls_.back().address});
  }

  /// A runtime returns on a stack that has moved, jumps back over several calls, or returns into a new fiber.
  bool follow_switch(const RegisterSet& before) {
    const std::uint64_t opcode = memory_.number(*before.pc(), 2);
    const bool is_return = (opcode & 0xff) == 0xc3;
    const bool is_jump_by_register = (opcode & 0xf8ff) == 0xe0ff;
    if (!is_return && !is_jump_by_register) return false;
    const auto call = std::ranges::find(calls_.rbegin(), calls_.rend(), *now_.pc(), &Call::address);
    if (call != calls_.rend()) {
      calls_.erase(std::prev(call.base()), calls_.end());
    } else if (is_return) {
      calls_.assign(1, fresh_return());
    }
    return true;
  }

  StackEnd unwind(std::vector<Frame>& frames) {
    std::deque<ByteBuffer> copies;
    const auto copy = [&](std::uint64_t start, std::size_t size) {
      const Bytes bytes = memory_.read(start, size);
      return MemoryRegion{{start}, copies.emplace_back(bytes.begin(), bytes.end())};
    };
    std::vector<MemoryRegion> others;
    const runtime_memory found = runtime_check_ ? tracee_.find_runtimes() : runtime_memory{};
    if (runtime_check_) others.push_back(copy(*now_.pc(), 16));
    if (found.record_tag != 0) others.push_back({{}, std::as_bytes(std::span(found.record)), found.record_tag});
    for (const std::uint64_t start : std::span(found.region_starts, found.region_count))
      others.push_back(copy(start, SIZE_MAX));
    return unwinder_.unwind({now_, {{{*now_.sp()}, memory_.read(*now_.sp(), SIZE_MAX)}, others}, memory_.space()},
                            frames);
  }

  [[nodiscard]] bool is_checked(const std::vector<std::uint64_t>& truth) const {
    if (!runtime_check_) return true;
    const auto is_jit = [&](std::uint64_t address) {
      const Mapping* mapping = memory_.space().find({address});
      return mapping != nullptr && mapping->module->kind() == ModuleKind::anonymous;
    };
    // Go's scheduler works for no goroutine, though one called it, and a fiber's stack has no caller while it starts.
    const auto has_left_caller = [&](std::uint64_t address) {
      const std::string function = function_at(address);
      return function == "runtime.mcall" || function.starts_with("runtime.gosched") || function == "start_fiber";
    };
    return runtime_check_->only_below_jit_code ? std::ranges::any_of(truth, is_jit)
                                               : std::ranges::none_of(truth, has_left_caller);
  }

  void follow(const RegisterSet& before, bool was_thumb) {
    if (runtime_check_ && follow_switch(before)) return;
    // The emulator runs one more instruction after sigreturn, so that is known by sp leaving the signal frame.
    constexpr std::uint64_t kLessThanASignalFrame = 256;
    if (!calls_.empty() && calls_.back().is_interruption && *now_.sp() + kLessThanASignalFrame > calls_.back().sp) {
      calls_.pop_back();
    }
    if (!calls_.empty() && calls_.back().address == *now_.pc() && calls_.back().sp <= *now_.sp()) {
      return calls_.pop_back();
    }
    if (!abi().link_register && *now_.sp() != *before.sp() - abi().pointer_bytes) return;
    const Call call = fresh_return();
    const std::uint64_t length = call.address - *before.pc();
    if (length == 0 || length > 15 || call.address == *now_.pc() || *now_.pc() == *before.pc()) return;
    if (abi().link_register && length != (was_thumb && memory_.number(*before.pc(), 2) < 0xe800 ? 2U : 4U)) return;
    calls_.push_back(call);
  }

  void compare() {
    if (memory_.space().find({*now_.pc()}) == nullptr) memory_.read_mappings();
    if (memory_.space().find({*now_.pc()}) == nullptr) memory_.map_kernel_page({*now_.pc()});
    std::vector<std::uint64_t> truth(calls_.size() + 1, *now_.pc());
    std::ranges::transform(calls_, truth.rbegin(), &Call::address);

    if (!is_checked(truth)) return;
    std::vector<Frame> frames;
    const StackEnd end = unwind(frames);
    verdict_.functions.insert(function_at(*now_.pc()));

    const auto is_true = [](const Frame& frame, std::uint64_t address) { return frame.address.value == address; };
    const bool is_prefix =
        frames.size() <= truth.size() && std::equal(frames.begin(), frames.end(), truth.begin(), is_true);
    if (is_prefix && end == StackEnd::root && frames.size() == truth.size()) {
      ++verdict_.whole;
      if (std::ranges::any_of(frames, is_guess, &Frame::via)) ++verdict_.guessed;
      if (std::ranges::count(frames, Via::signal, &Frame::via) > 0) ++verdict_.through_signals;
      return;
    }
    const bool is_honest = is_prefix && end != StackEnd::root;
    ++(is_honest ? verdict_.cut_short : verdict_.wrong);
    // One report for each stretch of code in which a walk went astray.
    const auto astray = std::ranges::mismatch(frames, truth, is_true).in1 - 1;
    if (reported_.size() == 12 || !reported_.insert(astray->address.value / 256).second) return;
    const auto agreed = std::max<std::ptrdiff_t>(astray - frames.begin() - 1, 0);
    frames.erase(frames.begin(), frames.begin() + agreed);
    truth.erase(truth.begin(), truth.begin() + agreed);
    verdict_.failures += is_honest ? "\ncut short:" : "\nwrong:";
    for (const Frame& frame : frames)
      verdict_.failures += describe(frame.address.value) + ":" + std::string(name(frame.via));
    verdict_.failures += " (" + std::string(name(end)) + ")\n  truth:";
    for (const std::uint64_t address : truth) verdict_.failures += describe(address);
  }

  [[nodiscard]] std::optional<ElfAddress> linked_address(std::uint64_t address) const {
    const Mapping* mapping = memory_.space().find({address});
    if (mapping == nullptr || mapping->module->elf() == nullptr) return std::nullopt;
    return mapping->module->elf()->address_of(mapping->offset_of({address}));
  }

  [[nodiscard]] std::string function_at(std::uint64_t address) const {
    const std::optional<ElfAddress> linked = linked_address(address);
    if (!linked) return "?";
    const Module& module = *memory_.space().find({address})->module;
    const Symbol* symbol = module.symbols().find(*linked);
    return symbol != nullptr ? std::string(symbol->name) : module.path().substr(module.path().rfind('/') + 1, 12);
  }

  [[nodiscard]] std::string describe(std::uint64_t address) const {
    const std::uint64_t shown = linked_address(address).value_or(ElfAddress{address}).value;
    return (std::ostringstream() << ' ' << function_at(address) << '@' << std::hex << shown).str();
  }

  Tracee& tracee_;
  RegisterSet now_;
  TraceeMemory memory_;
  Unwinder unwinder_{unwind_rules()};
  std::optional<RuntimeCheck> runtime_check_;
  std::vector<Call> calls_;
  /// Stepping ends once there are fewer calls.
  std::size_t least_depth_ = 0;
  std::map<std::pair<std::uint64_t, std::uint64_t>, int> visits_;
  std::set<std::uint64_t> reported_;
  Verdict verdict_;
};

}  // namespace

Verdict check_every_instruction(Tracee& tracee, const std::string& program, StartAt start) {
  ShadowStack shadow(tracee);
  if (start == StartAt::program_entry) shadow.run_to_entry_of(program);
  return std::move(shadow).run();
}

Verdict check_every_instruction(Tracee& tracee, const std::string& program, const RuntimeCheck& check) {
  ShadowStack shadow(tracee);
  if (check.function.empty()) shadow.run_to_entry_of(program);
  shadow.prepare(check);
  return std::move(shadow).run();
}

}  // namespace regprof::test
