#include "runtimes/ruby/versions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "runtimes/ruby/landmarks.h"

namespace regprof::ruby {
namespace {

struct KnownVersion {
  std::uint32_t major = 0;
  std::uint32_t minor = 0;
  ruby_offsets offsets{};
};

const auto kKnownVersions = std::to_array<KnownVersion>({
#include "runtimes/ruby/layouts.inc"
});

ByteReader constant(const ElfFile& elf, std::string_view name) {
  const auto symbol = defined_symbol(elf, name);
  return ByteReader(symbol ? elf.bytes_at(symbol->start) : Bytes{}, elf.byte_order());
}

}  // namespace

std::optional<Interpreter> find_cruby(const ElfFile& elf) {
  if (!defined_symbol(elf, "rb_eval_string")) return std::nullopt;
  ByteReader numbers = constant(elf, "ruby_api_version");
  const std::uint32_t major = numbers.u32();
  const std::uint32_t minor = numbers.u32();
  if (!numbers.ok()) return std::nullopt;
  const std::string name = fmt::format("Ruby {}.{}", major, minor);
  const std::string known =
      fmt::format("regprof knows the releases of {}.{} to {}.{}", kKnownVersions.front().major,
                  kKnownVersions.front().minor, kKnownVersions.back().major, kKnownVersions.back().minor);
  const auto* version = std::ranges::find_if(
      kKnownVersions, [&](const KnownVersion& each) { return each.major == major && each.minor == minor; });
  if (version == kKnownVersions.end() || !has_walkable_abi(elf)) return Interpreter{name, known};
  // Structs still change until the release.
  if (constant(elf, "ruby_patchlevel").u32() == UINT32_MAX) return Interpreter{"A preview of " + name, known};

  ruby_layout layout{.pushes_frames_early = major == 3 && minor == 1 && elf.abi() == Abi::x86_64,
                     .at = version->offsets};
  if (!find_thread_locals(elf, layout)) return Interpreter{name, "its thread-local variables were not found"};
  const std::optional<Range<ElfAddress>> loop = find_loop(elf, layout);
  if (!loop) return Interpreter{name, "its evaluation loop was not found"};
  layout.symbols = find_symbol_table(elf).value_or(ElfAddress{}).value;
  if (layout.symbols == 0) return Interpreter{name, "its table of symbols was not found"};
  if (layout.at.vm_shapes != 0) {
    layout.vm = defined_symbol(elf, "ruby_current_vm_ptr").value_or(Range<ElfAddress>{}).start.value;
  }
  return Interpreter{name, {}, describe_interpreter(RUBY_WALKER, *loop, layout)};
}

bool is_named_as_ruby(const Module* module) {
  return module != nullptr && base_name(module->path()).find("ruby") != std::string_view::npos;
}

}  // namespace regprof::ruby
