#include "binary/find/embedded_elf.h"

#include <elf.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/text/text.h"

namespace regprof {
namespace {

constexpr std::string_view kEmbeddedMark = "!0x";

}  // namespace

EmbeddedPath split_embedded_path(std::string_view path) {
  const std::size_t mark = path.rfind(kEmbeddedMark);
  const std::optional<std::uint64_t> start =
      mark != std::string_view::npos ? parse_hex(path.substr(mark + 1)) : std::nullopt;
  return start ? EmbeddedPath{path.substr(0, mark), *start} : EmbeddedPath{path};
}

std::string embedded_path(std::string_view file, std::uint64_t start) {
  return fmt::format("{}{}{:x}", file, kEmbeddedMark, start);
}

std::optional<std::uint64_t> find_embedded_elf(int file, FileOffset offset) {
  // mmap takes whole pages, so the file starts at one.
  constexpr std::uint64_t kPageBytes = 4096;
  constexpr std::uint64_t kMostBytesBeforeCode = std::uint64_t{256} << 20;
  for (std::uint64_t start = offset.value / kPageBytes * kPageBytes;
       start != 0 && offset.value - start <= kMostBytesBeforeCode; start -= kPageBytes) {
    std::array<char, SELFMAG> magic{};
    if (pread(file, magic.data(), magic.size(), static_cast<off_t>(start)) != SELFMAG) return std::nullopt;
    if (std::string_view(magic.data(), magic.size()) != ELFMAG) continue;
    const std::unique_ptr<ElfFile> elf = ElfFile::open(FileDescriptor(dup(file)), {}, start);
    const auto is_mapped_code = [&](const ElfSegment& segment) {
      constexpr std::uint64_t kLargestPageBytes = 64 << 10;
      return segment.is_code && segment.in_file.start < offset - start + kLargestPageBytes &&
             offset - start < segment.in_file.end;
    };
    if (elf && std::ranges::any_of(elf->loadable_segments(), is_mapped_code)) return start;
  }
  return std::nullopt;
}

}  // namespace regprof
