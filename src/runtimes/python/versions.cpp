#include "runtimes/python/versions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/byte_reader.h"
#include "runtimes/python/bpf_layout.h"

namespace regprof::python {
namespace {

struct KnownBuild {
  std::uint32_t minor = 0;
  bool is_free_threaded = false;
  python_offsets offsets{};
  /// From 3.13 on, _PyRuntime begins with the build's own table of offsets. This says where in it each one is.
  python_offsets in_debug_offsets{};
};

const auto kKnownBuilds = std::to_array<KnownBuild>({
#include "runtimes/python/layouts.inc"
});

struct Version {
  std::uint32_t minor = 0;
  /// Structs still change until the first release candidate.
  bool is_settled = true;
};

std::optional<Version> version_of(const ElfFile& elf) {
  if (const auto symbol = defined_symbol(elf, "Py_Version")) {
    const std::uint32_t hex = ByteReader(elf.bytes_at(symbol->start), elf.byte_order()).u32();
    constexpr std::uint32_t kCandidate = 0xc;
    if (hex >> 24 != 3) return std::nullopt;
    return Version{hex >> 16 & 0xff, (hex >> 4 & 0xf) >= kCandidate};
  }
  // Before 3.11, a version is known by a function that it was the first to have.
  if (defined_symbol(elf, "PyIter_Send")) return Version{10};
  if (defined_symbol(elf, "PyFrame_GetCode")) return Version{9};
  if (defined_symbol(elf, "PyConfig_InitPythonConfig")) return Version{8};
  return std::nullopt;
}

/// False if the table is not as that version's headers describe it.
bool apply_debug_offsets(const KnownBuild& build, Bytes table, python_offsets& offsets) {
  using Fields = std::array<std::uint32_t, sizeof(python_offsets) / 4>;
  constexpr std::uint64_t kLargestStruct = 1 << 20;
  auto fields = std::bit_cast<Fields>(offsets);
  const auto places = std::bit_cast<Fields>(build.in_debug_offsets);
  ByteReader in(table);
  for (std::size_t index = 0; index < fields.size(); ++index) {
    if (places.at(index) == 0) continue;
    in.seek(places.at(index));
    const std::uint64_t offset = in.u64();
    if (offset > kLargestStruct) return false;
    fields.at(index) = static_cast<std::uint32_t>(offset);
  }
  offsets = std::bit_cast<python_offsets>(fields);
  return in.ok();
}

void set_block_sizes(python_layout& layout) {
  const python_offsets& at = layout.at;
  layout.frame_bytes = std::max({at.frame_previous + 8, at.frame_code + 8, at.frame_instruction + 8, at.frame_owner + 1,
                                 at.frame_stack_pointer + 8, at.frame_tlbc_index + 4});
  layout.code_bytes = 8 + std::max({at.code_name, at.code_file, at.code_first_line, at.code_line_table, at.code_tlbc});
}

}  // namespace

std::optional<Interpreter> find_cpython(const ElfFile& elf) {
  if (!defined_symbol(elf, "PyEval_EvalFrameEx")) return std::nullopt;
  const std::string known =
      fmt::format("regprof knows the releases of 3.{} to 3.{}", kKnownBuilds.front().minor, kKnownBuilds.back().minor);
  const std::optional<Version> version = version_of(elf);
  const auto loop = defined_symbol(elf, "_PyEval_EvalFrameDefault");
  const auto runtime = defined_symbol(elf, "_PyRuntime");
  const auto code_type = defined_symbol(elf, "PyCode_Type");
  if (!version || !loop || !runtime || !code_type) return Interpreter{"An unknown version of Python", known};

  const Bytes debug_offsets = elf.bytes_at(runtime->start);
  const bool has_debug_offsets = text_of(debug_offsets).starts_with("xdebugpy") && debug_offsets.size() >= 24;
  const bool is_free_threaded = has_debug_offsets && load<std::uint64_t>(debug_offsets.data() + 16) != 0;
  const std::string name = fmt::format("Python 3.{}{}", version->minor, is_free_threaded ? "t" : "");
  const auto* build = std::ranges::find_if(kKnownBuilds, [&](const KnownBuild& each) {
    return each.minor == version->minor && each.is_free_threaded == is_free_threaded;
  });
  if (build == kKnownBuilds.end()) return Interpreter{name, known};
  if (!version->is_settled) return Interpreter{"A preview of " + name, known};
  // Until 3.13 that option put two more words before every object.
  if (version->minor < 13 && defined_symbol(elf, "_Py_PrintReferences")) {
    return Interpreter{name, "it was built with --with-trace-refs"};
  }

  python_layout layout{.runtime = runtime->start.value,
                       .runtime_bytes = runtime->size(),
                       .code_type = code_type->start.value,
                       .minor = version->minor,
                       .at = build->offsets};
  if (version->minor >= 13 && !(has_debug_offsets && apply_debug_offsets(*build, debug_offsets, layout.at))) {
    return Interpreter{name, "its table of offsets is not that of the version's releases"};
  }
  set_block_sizes(layout);
  return Interpreter{name, {}, describe_interpreter(PYTHON_WALKER, *loop, layout)};
}

}  // namespace regprof::python
