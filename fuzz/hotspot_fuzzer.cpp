// The input is a JVM's whole memory, repeated through the address space, and so its stack and its registers too.

#include <algorithm>
#include <cstring>

#include "regprof/error.h"
#include "runtimes/hotspot/bpf_record.h"
#include "runtimes/hotspot/continuations.h"
#include "runtimes/hotspot/frame_walker.h"

namespace {

using namespace regprof;

class RepeatedMemory final : public TargetMemory {
 public:
  explicit RepeatedMemory(Bytes bytes) : bytes_(bytes) {}

  std::size_t read_some(Address address, std::span<std::byte> into) const override {
    const Bytes rest = bytes_.subspan(address.value % bytes_.size());
    const std::size_t size = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), size, into.begin());
    return size;
  }

 private:
  Bytes bytes_;
};

/// Each class has its fields a word apart, which keeps the objects small.
hotspot::Layout small_layout(unsigned jdk) {
  return {.jdk = jdk,
          .statics = {{8}, {16}, {24}, {32}, {40}, {48}, {56}, {64}, {72}, {80}, {88}},
          .array = {0, 8},
          .space = {0, 8, 16},
          .heap = {56, 0, 24, 48},
          .block = {8, 4, 0},
          .blob = {0, 8, 12, 16, 24, 20, 32, 40},
          .nmethod = {136, 48, 56, 60, 64, 72, 80, 68, 88, 96, 104, 112, 108, 120, 128, 124},
          .pc_desc = {8, 0, 4},
          .method = {0, 8},
          .const_method = {24, 0, 8, 4, 16, 18},
          .pool = {16, 0, 8, 12},
          .klass = {0, 8, 16, 24, 32},
          .symbol = {0, 2},
          .stub_queue = {16, 0, 8},
          .codelet = {0, 8},
          .flag = {16, 0, 8}};
}

void walk(const hotspot::Layout& layout, const AbiInfo& abi, const TargetMemory& memory, Bytes bytes) {
  const Words words(bytes, std::endian::native);
  RegisterSet registers(abi.abi);
  for (Register reg = 0; reg <= abi.pc; ++reg) registers.set(reg, words[(12U + reg) % words.size()]);
  registers.set(abi.sp, 0);
  const MemoryRegion record{
      {}, bytes.last(std::min<std::size_t>(bytes.size(), 8 * std::size_t{HOTSPOT_RECORD_WORDS})), HOTSPOT_TAG};
  unwind::FrameState state(registers, {{{0}, bytes}, {&record, 1}});

  ScriptPlaces places;
  Diagnostics diagnostics;
  hotspot::FrameWalker walker(layout, abi, memory, places, diagnostics);
  walker.begin_sample(1);
  std::vector<Frame> frames;
  while (frames.size() < 32 && walker.has_code({state.pc()})) {
    frames.push_back({.address = {state.pc()}, .is_return_address = !frames.empty()});
    VmFrame frame;
    if (std::holds_alternative<StackEnd>(walker.leave({frames, state, *no_mappings()}, frame))) break;
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 16) return 0;
  const Bytes bytes = std::as_bytes(std::span(data, size));
  const RepeatedMemory memory(bytes);
  const AbiInfo& abi = abi_info(data[0] % 2 == 0 ? Abi::x86_64 : Abi::arm64);
  const hotspot::Layout layout = small_layout(hotspot::kOldestJdk + data[1] % 9U);
  if (data[2] % 8 != 0) {
    walk(layout, abi, memory, bytes);
    return 0;
  }
  std::ignore = hotspot::describe_continuations(layout, memory, abi);
  std::ignore = hotspot::find_enter_special(layout, memory);
  try {
    const hotspot::TableSymbols table{{8}, {16}, {24}, {32}, {40}, {48}, {56}};
    std::ignore = hotspot::Layout::from(hotspot::read_vm_structs({table, table}, 0, memory), memory);
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
