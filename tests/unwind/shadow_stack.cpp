#include "unwind/shadow_stack.h"

#include <elf.h>
#include <sys/uio.h>

#include <algorithm>
#include <fstream>
#include <map>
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
      std::string ignored, path;
      std::istringstream(line) >> std::hex >> start >> dash >> end >> ignored >> offset >> ignored >> ignored >> path;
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
  std::uint32_t next_id_ = 0;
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

  Verdict run() && {
    constexpr std::size_t kMostInstructions = 400'000;
    for (std::size_t count = 0; count < kMostInstructions; ++count) {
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

  void follow(const RegisterSet& before, bool was_thumb) {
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

    const Bytes stack = memory_.read(*now_.sp(), SIZE_MAX);
    std::vector<Frame> frames;
    const StackEnd end = unwinder_.unwind({now_, {{{*now_.sp()}, stack}}, memory_.space()}, frames);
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
  std::vector<Call> calls_;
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

}  // namespace regprof::test
