#include "runtimes/v8/layout.h"

#include <absl/container/flat_hash_map.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "elf/elf_symbols.h"

namespace regprof::v8 {
namespace {

/// The offsets in a Code object, of which no version exports all.
struct CodeFields {
  std::uint32_t deoptimization_data;
  /// Zero where the instructions are in the object itself.
  std::uint32_t instruction_stream;
  std::uint32_t flags;
  std::uint32_t instruction_size;
};

struct Release {
  int node;
  std::int32_t major;
  std::int32_t minor;
  CodeFields code;
  /// From V8's TranslationOpcodeOperandCount.
  std::string_view translation_operand_counts{};
};

constexpr auto kReleases = std::to_array<Release>({
    {18, 10, 2, {16, 0, 48, 40}},
    {20, 11, 3, {16, 32, 48, 56}},
    {21, 11, 8, {8, 24, 40, 44}},
    {22, 12, 4, {8, 32, 48, 52}, "5333213432103311111111111111111101111121"},
    {23, 12, 9, {8, 32, 48, 52}, "53332134332100331111111111111111111101111121"},
    {24, 13, 6, {8, 32, 52, 56}, "643321343331003311101111111111111111101111121"},
    {25, 14, 1, {8, 32, 52, 56}, "643321343331003311101111111111111111101111121"},
    {26, 14, 6, {8, 32, 52, 56}, "643321343331003311101111111111111111101111121"},
});

constexpr auto kKindsOfTypes = std::to_array<std::pair<std::string_view, ObjectKind>>({
    {"type_ByteArray", ObjectKind::byte_array},
    {"type_TrustedByteArray", ObjectKind::byte_array},
    {"type_FixedArray", ObjectKind::array},
    {"type_WeakFixedArray", ObjectKind::array},
    {"type_TrustedFixedArray", ObjectKind::array},
    {"type_TrustedWeakFixedArray", ObjectKind::array},
    {"type_ProtectedFixedArray", ObjectKind::array},
    {"type_BytecodeArray", ObjectKind::bytecode_array},
    {"type_Code", ObjectKind::code},
    {"type_DebugInfo", ObjectKind::debug_info},
    {"type_InstructionStream", ObjectKind::instruction_stream},
    {"type_InterpreterData", ObjectKind::interpreter_data},
    {"type_ScopeInfo", ObjectKind::scope_info},
    {"type_Script", ObjectKind::script},
    {"type_SharedFunctionInfo", ObjectKind::shared_function_info},
    {"type_SharedFunctionInfoWrapper", ObjectKind::shared_function_info_wrapper},
});

/// The integers that a file exports about its V8.
class ExportedConstants {
 public:
  explicit ExportedConstants(const ElfFile& elf) {
    constexpr std::string_view kVersion = "_ZN2v88internal7Version6";
    constexpr std::string_view kDebug = "v8dbg_";
    const ElfSymbols symbols(elf, SHT_DYNSYM);
    for (std::size_t index = 0; index < symbols.size(); ++index) {
      const ElfSymbol symbol = symbols[index];
      if (symbol.type != STT_OBJECT || symbol.size != sizeof(std::int32_t) || symbol.section == SHN_UNDEF) continue;
      std::string_view name = symbols.name_of(symbol);
      if (!name.starts_with(kVersion) && !name.starts_with(kDebug)) continue;
      name.remove_prefix(name.starts_with(kDebug) ? kDebug.size() : kVersion.size());
      // A zero is in .bss, which the file does not hold.
      const Bytes bytes = elf.bytes_at({symbol.value});
      // The last part of a field's name is its C++ type, which changes between versions.
      values_[name.substr(0, name.rfind("__"))] =
          bytes.size() >= symbol.size ? load<std::int32_t>(bytes.data(), elf.byte_order()) : 0;
    }
  }

  [[nodiscard]] std::optional<std::int32_t> find(std::string_view name) const {
    const auto found = values_.find(name);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  /// For an offset, an index or a type, all of which are small.
  std::uint32_t require(std::string_view name, std::int32_t most = 128) {
    const std::optional<std::int32_t> value = find(name);
    if (value && *value >= 0 && *value <= most) return static_cast<std::uint32_t>(*value);
    if (missing_.empty()) missing_ = name;
    return 0;
  }

  std::uint32_t require_or(std::string_view name, std::uint32_t known) { return find(name) ? require(name) : known; }

  /// The first that was required in vain.
  [[nodiscard]] std::string_view missing() const { return missing_; }

 private:
  absl::flat_hash_map<std::string_view, std::int32_t> values_;
  std::string_view missing_;
};

std::vector<ObjectKind> kinds_of_types(ExportedConstants& constants) {
  constexpr std::int32_t kLastType = 1023;
  std::vector<ObjectKind> kinds(kLastType + 1, ObjectKind::other);
  std::fill_n(kinds.begin(), constants.require("FirstNonstringType", kLastType), ObjectKind::string);
  for (const auto& [name, kind] : kKindsOfTypes) {
    if (constants.find(name)) kinds[constants.require(name, kLastType)] = kind;
  }
  return kinds;
}

void add_code_layout(const Release& release, ExportedConstants& constants, Layout& layout) {
  layout.baseline_kind = constants.require("CodeKindBaseline");
  layout.code_deoptimization_data = release.code.deoptimization_data;
  layout.code_position_table = release.code.deoptimization_data + 8;
  layout.code_instruction_stream = release.code.instruction_stream;
  layout.code_flags = constants.require_or("class_Code__flags", release.code.flags);
  layout.code_instruction_size = constants.require_or("class_Code__instruction_size", release.code.instruction_size);
  layout.stream_header_bytes =
      constants.require(layout.has_instruction_streams() ? "class_InstructionStream__instruction_start"
                                                         : "class_Code__instruction_start");
  const bool has_protected_literals = release.major >= 13;
  layout.deopt_literals = constants.require_or("DeoptimizationDataLiteralArrayIndex", has_protected_literals ? 3 : 2);
  layout.deopt_optimization_id =
      constants.require_or("DeoptimizationDataOptimizationIdIndex", has_protected_literals ? 6 : 5);
  layout.deopt_inlining_positions =
      constants.require_or("DeoptimizationDataInliningPositionsIndex", has_protected_literals ? 8 : 7);
  layout.translation_operand_counts = release.translation_operand_counts;
  layout.positions_have_breakable_flag = release.major >= 14;
  layout.safepoints_have_frame_size = release.major >= 13;
}

Layout layout_of(const Release& release, ExportedConstants& constants) {
  Layout layout;
  layout.kinds = kinds_of_types(constants);
  layout.function_shared = constants.require("class_JSFunction__shared");
  layout.shared_name_or_scope_info = constants.require("class_SharedFunctionInfo__name_or_scope_info");
  layout.shared_script = constants.require(release.node <= 20 ? "class_SharedFunctionInfo__script_or_debug_info"
                                                              : "class_SharedFunctionInfo__script");
  layout.shared_function_literal_id = constants.require("class_SharedFunctionInfo__flags") + 4;
  layout.scope_first_variable_slot = constants.require("scopeinfo_idx_first_vars");
  layout.bytecode_position_table = release.major >= 12 ? 24 : 32;
  layout.bytecode_header_bytes = constants.require("class_BytecodeArray__data");
  layout.frame_feedback_vector = release.major >= 12 ? -48 : -40;
  layout.wasm_frame = constants.require("frametype_WasmFrame");
  add_code_layout(release, constants, layout);
  return layout;
}

}  // namespace

std::optional<Build> find_build(const ElfFile& elf) {
  // V8's code alone is larger, so most files need no look at their symbols.
  constexpr std::size_t kSmallestFile = std::size_t{8} << 20;
  if (elf.bytes().size() < kSmallestFile) return std::nullopt;
  ExportedConstants constants(elf);
  const std::optional<std::int32_t> major = constants.find("major_E");
  const std::optional<std::int32_t> minor = constants.find("minor_E");
  if (!major || !minor) return std::nullopt;

  Build build{.name = fmt::format("V8 {}.{}", *major, *minor)};
  for (const ElfSegment& segment : elf.loadable_segments()) {
    if (segment.is_code && build.code == ElfAddress{}) build.code = segment.address;
  }
  const auto* const release = std::ranges::find_if(
      kReleases, [&](const Release& known) { return known.major == *major && known.minor == *minor; });
  if (release == kReleases.end()) {
    build.obstacle = fmt::format("regprof knows the V8 of Node {} and of {} to {}", kReleases[0].node,
                                 kReleases[1].node, kReleases.back().node);
    return build;
  }
  build.name += fmt::format(" (Node {})", release->node);
  if (elf.abi() != Abi::x86_64) {
    build.obstacle = "regprof reads V8 only on x86-64";
  } else if (constants.find("TaggedSize").value_or(8) != 8) {
    build.obstacle = "this build compresses its pointers";
  } else {
    build.layout = layout_of(*release, constants);
    if (!constants.missing().empty()) build.obstacle = fmt::format("this build lacks v8dbg_{}", constants.missing());
  }
  return build;
}

}  // namespace regprof::v8
