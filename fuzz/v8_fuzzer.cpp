#include <glob.h>

#include <algorithm>
#include <cstdlib>

#include "base/byte_reader.h"
#include "runtimes/v8/builtins.h"
#include "runtimes/v8/deopt_exits.h"
#include "runtimes/v8/heap.h"
#include "runtimes/v8/stack_walker.h"
#include "runtimes/v8/translation.h"

namespace regprof {
namespace {

using v8::ObjectKind;

struct Node {
  std::unique_ptr<ElfFile> elf;
  v8::Layout layout;
  Range<ElfAddress> builtins;
  v8::BytecodeSizes sizes;
};

/// The machine's, or the files that the pattern REGPROF_FUZZ_NODES matches.
std::vector<Node> find_nodes() {
  const char* pattern = std::getenv("REGPROF_FUZZ_NODES");
  glob_t paths{};
  glob(pattern != nullptr ? pattern : "/usr/{bin/node,lib/*/libnode.so.*}", GLOB_BRACE, nullptr, &paths);
  std::vector<Node> found;
  for (const char* path : std::span(paths.gl_pathv, paths.gl_pathc)) {
    std::unique_ptr<ElfFile> elf = ElfFile::open(path);
    const std::optional<v8::Build> build = elf ? v8::find_build(*elf) : std::nullopt;
    const std::optional<Range<ElfAddress>> builtins = build ? v8::find_builtins(*elf) : std::nullopt;
    if (!builtins || !build->obstacle.empty()) continue;
    v8::BytecodeSizes sizes = v8::find_bytecode_sizes(elf->bytes());
    found.push_back({std::move(elf), build->layout, *builtins, std::move(sizes)});
  }
  globfree(&paths);
  if (found.empty()) std::abort();
  return found;
}

/// Random bytes hardly ever lead from one object to another. So this heap has a few objects of each kind, whose fields
/// start out as V8 has them. The input is a list of changes to those.
class MadeHeap final : public TargetMemory {
 public:
  static constexpr std::uint64_t kKinds = 13;
  static constexpr std::uint64_t kEach = 4;
  static constexpr std::uint64_t kObjectBytes = 512;

  void reset(const Node& node) {
    const v8::Layout& layout = node.layout;
    layout_ = &layout;
    builtins_ = {node.builtins.start, node.elf->bytes_at(node.builtins.start).first(node.builtins.size())};
    bytes_.assign(kKinds * kEach * kObjectBytes + kObjectBytes, std::byte{0});
    for (std::uint64_t number = 0; number < kKinds * kEach; ++number) {
      const auto kind = static_cast<ObjectKind>(number / kEach);
      // These are a sequential, a cons, a sliced and a thin string.
      constexpr std::array<std::uint64_t, kEach> kStringTypes{8, 1, 3, 5};
      const auto type = static_cast<std::uint64_t>(std::ranges::find(layout.kinds, kind) - layout.kinds.begin());
      put(object(kind, number % kEach), 0,
          kMaps + 16 * (kind == ObjectKind::string ? kStringTypes.at(number % kEach) : type) + 1);
      link(kind, number % kEach);
    }
  }

  [[nodiscard]] std::uint64_t object(ObjectKind kind, std::uint64_t index) const {
    // The instructions after a header are aligned.
    const std::uint64_t shift = kind == code_holder() ? -std::uint64_t{layout_->stream_header_bytes} % 32 : 0;
    return kHeap + (static_cast<std::uint64_t>(kind) * kEach + index % kEach) * kObjectBytes + shift + 1;
  }
  [[nodiscard]] ObjectKind code_holder() const {
    return layout_->has_instruction_streams() ? ObjectKind::instruction_stream : ObjectKind::code;
  }

  [[nodiscard]] std::uint64_t read_value(ByteReader& in) const {
    const std::uint8_t form = in.u8();
    const std::uint64_t value = in.u16();
    const std::uint64_t pointer = object(static_cast<ObjectKind>(value / kEach % kKinds), value);
    const auto choices = std::to_array<std::uint64_t>({pointer, pointer | 2, value << 32, -value << 32, value, -value});
    return choices.at(form % choices.size());
  }

  void change(ByteReader& in) {
    const std::uint8_t number = in.u8();
    const std::uint64_t target = object(static_cast<ObjectKind>(number / kEach % kKinds), number);
    const std::uint8_t offset = in.u8();
    if (number < 128) return put(target, offset & ~7U, read_value(in));
    std::ranges::copy(in.bytes(in.u8() % 32), &bytes_[target - 1 - kHeap + offset]);
  }

  std::size_t read_some(Address address, std::span<std::byte> into) const override {
    if (address.value - kMaps < 16 * layout_->kinds.size() && into.size() == 2) {
      const auto type = static_cast<std::uint16_t>((address.value - kMaps) / 16);
      std::memcpy(into.data(), &type, sizeof type);
      return sizeof type;
    }
    const bool is_builtin = address.value - builtins_.address.value < builtins_.bytes.size();
    if (!is_builtin && address.value - kHeap >= bytes_.size()) return 0;
    const Bytes rest = is_builtin ? builtins_.bytes.subspan(address.value - builtins_.address.value)
                                  : Bytes(bytes_).subspan(address.value - kHeap);
    std::ranges::copy(rest.first(std::min(rest.size(), into.size())), into.begin());
    return std::min(rest.size(), into.size());
  }

 private:
  static constexpr std::uint64_t kMaps = 0x7e0000000000;
  static constexpr std::uint64_t kHeap = 0x7f0000000000;

  void put(std::uint64_t object, std::uint64_t offset, std::uint64_t value) {
    std::memcpy(&bytes_[object - 1 - kHeap + offset], &value, sizeof value);
  }

  /// Objects of one index belong together. Code of index 0 is a stub, and the others are of each tier.
  void link(ObjectKind kind, std::uint64_t index) {
    using enum ObjectKind;
    const v8::Layout& layout = *layout_;
    const auto set = [&](std::uint64_t offset, std::uint64_t value) { put(object(kind, index), offset, value); };
    const auto point = [&](std::uint64_t offset, ObjectKind to) { set(offset, object(to, index)); };
    const auto element = [](std::uint64_t number) { return v8::Heap::kArrayData + 8 * number; };
    if (kind == other) point(layout.function_shared, shared_function_info);
    if (kind == string) set(8, std::uint64_t{8} << 32);
    if (kind == byte_array || kind == bytecode_array) set(8, std::uint64_t{32} << 32);
    if (kind == bytecode_array) point(layout.bytecode_position_table, byte_array);
    if (kind == instruction_stream) point(8, code);
    if (kind == script) set(8, object(string, 0));
    if (kind == shared_function_info) {
      point(8, bytecode_array);
      point(layout.shared_name_or_scope_info, scope_info);
      point(layout.shared_script, script);
      set(layout.shared_function_literal_id, index);
    } else if (kind == array) {
      set(8, std::uint64_t{18} << 32);
      set(element(0), object(index == 0 ? shared_function_info : byte_array, 0));
      set(element(layout.deopt_literals), object(array, 0));
      point(element(layout.deopt_optimization_id + 1), shared_function_info);
      set(element(layout.deopt_inlining_positions), object(byte_array, 1));
      set(element(layout.deopt_inlining_positions + 1), std::uint64_t{48} << 32);
    } else if (kind == code) {
      point(8, byte_array);
      if (layout.has_instruction_streams()) point(layout.code_instruction_stream, instruction_stream);
      point(layout.code_deoptimization_data, index == 1 ? bytecode_array : array);
      point(layout.code_position_table, byte_array);
      set(layout.code_flags, layout.baseline_kind + index - 1);
      set(layout.code_instruction_size, 64 | std::uint64_t{64} << 32);
    }
  }

  const v8::Layout* layout_ = nullptr;
  ByteBuffer bytes_;
  ElfRegion builtins_;
};

/// The readers of V8's packed tables also get the input as it is.
void read_as_tables(const Node& node, Bytes input) {
  static_cast<void>(v8::read_translation(input, input.size() / 2, node.layout.translation_operand_counts));
  const v8::PositionTable positions =
      v8::decode_position_table(input, node.layout.positions_have_breakable_flag).value_or(v8::PositionTable());
  static_cast<void>(v8::baseline_position_table(input, input.subspan(input.size() / 2), node.sizes, positions));
  v8::CompiledFunction code;
  code.tier = v8::CompiledFunction::Tier::maglev;
  code.instructions.assign(input.begin(), input.end());
  code.size = static_cast<std::uint32_t>(input.size() / 2);
  code.first_deopt_exit = code.size / 2;
  static_cast<void>(v8::positions_by_exits(code, std::array<v8::SourcePosition, 8>{}, node.layout));
}

/// Leaves one frame, whose slots lead to the objects of one index unless the input says otherwise.
void leave_frame(const Node& node, const MadeHeap& heap, VirtualMachine& vm, ByteReader& in) {
  constexpr std::uint64_t kStack = 0x7ffc00000000;
  const std::uint8_t choice = in.u8();
  const std::uint8_t offset = in.u8();
  const std::uint64_t closure = heap.object(ObjectKind::other, choice);
  std::array<std::uint64_t, 10> stack{
      0, 0, 0, std::uint64_t{offset} << 32, heap.object(ObjectKind::bytecode_array, choice), 0, closure, closure};
  if ((choice & 4) != 0) stack.at(offset % stack.size()) = heap.read_value(in);

  const bool is_interrupted = (choice & 8) != 0;
  const Address pc{(choice & 16) != 0
                       ? node.builtins.start.value + std::uint64_t{offset} * 67
                       : heap.object(heap.code_holder(), choice) + node.layout.stream_header_bytes + offset % 72};
  RegisterSet registers(Abi::x86_64);
  for (Register reg = 0; reg < registers.info().pc; ++reg) registers.set(reg, closure);
  registers.set(registers.info().sp, kStack);
  registers.set(registers.info().frame_pointer, kStack + 64);
  unwind::FrameState state(registers, {{{kStack}, std::as_bytes(std::span(stack))}});
  const Frame native{.address = pc, .via = is_interrupted ? Via::sample : Via::cfi};
  VmFrame frame;
  static_cast<void>(vm.leave({{&native, 1}, state, *no_mappings()}, frame));
  if (!frame.places.empty() && frame.places.back()->is_inlined) std::abort();
}

}  // namespace
}  // namespace regprof

// The first byte chooses the version. Each step after it changes the heap, starts a sample, or leaves a frame.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  static const std::vector<Node> nodes = find_nodes();
  ByteReader in(std::as_bytes(std::span(data, size)));
  const Node& node = nodes[in.u8() % nodes.size()];
  read_as_tables(node, in.rest());
  MadeHeap heap;
  heap.reset(node);
  ScriptPlaces places;
  Diagnostics diagnostics;
  const std::unique_ptr<VirtualMachine> vm =
      v8::make_stack_walker({*node.elf, 0, heap, places, diagnostics}, node.layout, node.builtins, node.sizes);
  // Samples from the far future keep the real clock from making a difference.
  VmSample sample{.time_ns = std::uint64_t{1} << 62};
  vm->begin_sample(sample);
  while (!in.at_end()) {
    const std::uint8_t step = in.u8();
    if (step % 4 == 0) {
      leave_frame(node, heap, *vm, in);
    } else if (step % 16 == 1) {
      sample.time_ns += std::uint64_t{step} * 1'000'000;
      vm->begin_sample(sample);
    } else {
      heap.change(in);
    }
  }
  return 0;
}
