#include "perfdata/header/file_header.h"

#include <fmt/format.h>

#include <array>

#include "base/byte_reader.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// "PERFILE2" as a little-endian word. It is stored as a word, so it shows the byte order.
constexpr std::uint64_t kPerfMagic = 0x32454c4946524550;
/// Until Linux 3.3 the magic was stored as text, in either byte order.
constexpr std::string_view kOldPerfMagic = "PERFFILE";
constexpr std::size_t kHeaderBytesWithoutFeatures = 72;

struct Lookalike {
  std::string_view magic;
  std::string_view kind;
  std::string_view remedy;
};

constexpr std::string_view kNameARecording =
    "Name a file from `regprof record`, `perf record` or simpleperf. Reports also read pprof and folded stacks, from a "
    "plain or gzipped file or from standard input.";
constexpr auto kLookalikes = std::to_array<Lookalike>({
    {"\177ELF", "a program or a library", "Record it first, with `regprof record -- PROGRAM`."},
    {"\3757zXZ", "compressed with xz", "Decompress it, or pipe it in: xzcat FILE | regprof COMMAND -i -"},
    {"BZh", "compressed with bzip2", "Decompress it, or pipe it in: bzcat FILE | regprof COMMAND -i -"},
    {"PK\3\4", "a zip archive", "Unpack it, and name the recording inside."},
    {"SIMPLEPERF", "a report from `simpleperf report-sample`", "Name the perf.data that it was made from."},
    {"version https://", "a Git LFS pointer", "Fetch the file with `git lfs pull`."},
});

[[noreturn]] void refuse_as_no_recording(Bytes start) {
  if (start.empty())
    throw Error("it is empty, so it is not a recording", "Check that its recorder ran, and record again.");
  for (const Lookalike& other : kLookalikes) {
    if (!text_of(start).starts_with(other.magic)) continue;
    throw Error(fmt::format("it is {}, not a recording", other.kind), std::string(other.remedy));
  }
  throw Error("it is not a recording: it lacks perf.data's magic number", std::string(kNameARecording));
}

[[noreturn]] void refuse_cut_header(std::size_t size) {
  throw Error(fmt::format("it is cut off at offset {}, inside its header", size),
              "Copy it again from where it was recorded.");
}

FileSection read_file_section(ByteReader& in) { return {.offset = in.u64(), .size = in.u64()}; }

/// The bitmap is an array of the recorder's `long`, whose width matters only on a big-endian machine.
std::bitset<feature::kCount> read_feature_bits(Bytes bitmap, std::endian order) {
  const auto read_as = [&](std::size_t width) {
    std::bitset<feature::kCount> bits;
    for (std::size_t bit = 0; bit < 8 * bitmap.size(); ++bit) {
      const std::size_t byte = order == std::endian::little ? bit / 8 : (bit / 8) ^ (width - 1);
      bits[bit] = (std::to_integer<unsigned>(bitmap[byte]) >> bit % 8 & 1) != 0;
    }
    return bits;
  };
  // Try both widths. Real files always set some of bits 0 to 31, and hardly ever bits 32 to 63.
  const std::bitset<feature::kCount> narrow = read_as(4);
  const bool is_narrow = narrow[feature::kHostname] || narrow[feature::kBuildId];
  return is_narrow ? narrow : read_as(8);
}

}  // namespace

FileHeader identify_recording(Bytes start) {
  if (start.size() < 8) refuse_as_no_recording(start);
  const bool is_old = text_of(start).starts_with(kOldPerfMagic);
  const bool is_big = load<std::uint64_t>(start.data(), std::endian::big) == kPerfMagic;
  if (!is_old && !is_big && load<std::uint64_t>(start.data(), std::endian::little) != kPerfMagic) {
    refuse_as_no_recording(start);
  }
  if (start.size() < FileHeader::kPipeBytes) refuse_cut_header(start.size());

  FileHeader header;
  const bool has_big_size = load<std::uint64_t>(start.data() + 8, std::endian::little) > UINT32_MAX;
  header.order = is_big || (is_old && has_big_size) ? std::endian::big : std::endian::little;
  const auto size = load<std::uint64_t>(start.data() + 8, header.order);
  header.is_pipe_mode = size == FileHeader::kPipeBytes;
  if (!header.is_pipe_mode && (size < kHeaderBytesWithoutFeatures || size > UINT16_MAX)) {
    throw Error(fmt::format("its header has the impossible size {}", size),
                "Copy it again from where it was recorded.");
  }
  return header;
}

FileHeader decode_file_header(Bytes file) {
  FileHeader header = identify_recording(file);
  if (header.is_pipe_mode) return header;
  ByteReader in(file, header.order);
  in.skip(8);
  const std::uint64_t size = in.u64();
  header.attr_entry_bytes = in.u64();
  header.attrs = read_file_section(in);
  header.data = read_file_section(in);
  header.event_types = read_file_section(in);
  if (size >= FileHeader::kFileBytes) header.features = read_feature_bits(in.bytes(feature::kCount / 8), header.order);
  if (!in.ok()) refuse_cut_header(file.size());
  return header;
}

void encode_file_header(const FileHeader& header, ByteWriter& out) {
  out.u64(kPerfMagic);
  out.u64(header.is_pipe_mode ? FileHeader::kPipeBytes : FileHeader::kFileBytes);
  if (header.is_pipe_mode) return;
  out.u64(header.attr_entry_bytes);
  for (const FileSection& section : {header.attrs, header.data, header.event_types}) {
    out.u64(section.offset);
    out.u64(section.size);
  }
  for (std::size_t first = 0; first < feature::kCount; first += 64) {
    out.u64((header.features >> first & std::bitset<feature::kCount>(UINT64_MAX)).to_ullong());
  }
}

}  // namespace regprof
