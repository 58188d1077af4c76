#include "variables/published/go_labels.h"

#include <fmt/format.h>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "regprof/error.h"
#include "runtimes/go/bpf_record.h"

namespace regprof {
namespace {

constexpr std::uint64_t kStringBytes = 16;
constexpr std::uint64_t kFirstWithSlice = 24;

/// The N of "go1.N", which the build info has as text from 1.18 on. Zero if it is not there.
std::uint64_t minor_version(const ElfRegion& build_info) {
  constexpr std::string_view kPrefix = "go1.";
  const std::size_t start = text_of(build_info.bytes).find(kPrefix);
  if (start == std::string_view::npos) return 0;
  const std::string_view rest = text_of(build_info.bytes).substr(start + kPrefix.size());
  return parse_unsigned(rest.substr(0, rest.find_first_not_of("0123456789"))).value_or(0);
}

std::optional<std::uint64_t> labels_offset(ModuleData& module, std::uint64_t version) {
  DataInfo* info = module.info();
  const std::optional<DataType> goroutine = info != nullptr ? info->type_named("runtime.g") : std::nullopt;
  if (const auto labels = goroutine ? goroutine->member("labels") : std::nullopt) return labels->offset;
  constexpr std::uint64_t kOldest = 18;
  constexpr auto kByVersion = std::to_array<std::uint64_t>({360, 360, 360, 344, 344, 352, 352, 344, 352, 352});
  return version - kOldest < kByVersion.size() ? std::optional(kByVersion.at(version - kOldest)) : std::nullopt;
}

TextPlace string_at(StepId address, std::uint64_t offset, ReadProgram& program) {
  return {program.load_pointer(address, offset), program.load_pointer(address, offset + 8)};
}

/// A map of up to eight entries has one bucket: a byte of each hash, then the keys, and then the values.
LabelPlace in_bucket(StepId bucket, std::uint64_t slot, ReadProgram& program) {
  constexpr std::uint64_t kLowestHashByte = 5;
  const StepId is_used = program.with(READ_GREATER_EQUAL, program.load(bucket, slot, 1), kLowestHashByte);
  const StepId used = program.combine(READ_IF, is_used, bucket);
  const std::uint64_t key = kMostGoLabels + slot * kStringBytes;
  return {string_at(used, key, program), string_at(used, key + kMostGoLabels * kStringBytes, program)};
}

LabelPlace in_slice(StepId array, StepId length, std::uint64_t slot, ReadProgram& program) {
  const StepId used = program.combine(READ_IF, program.with(READ_GREATER, length, slot), array);
  return {string_at(used, 2 * slot * kStringBytes, program), string_at(used, (2 * slot + 1) * kStringBytes, program)};
}

}  // namespace

std::vector<LabelPlace> go_label_places(ModuleData& module, ReadProgram& program) {
  const std::optional<ElfRegion> build_info = module.elf().section(".go.buildinfo");
  if (!build_info || !module.elf().is_64_bit()) return {};
  const std::uint64_t version = minor_version(*build_info);
  const std::optional<std::uint64_t> offset = labels_offset(module, version);
  if (!offset) {
    throw Error(fmt::format("the labels of {} are not read: it has no debug info, and is not of Go 1.18 to 1.27",
                            printable(module.module().path())),
                "Link it without -s and -w.");
  }
  const StepId goroutine = program.add({.operation = READ_RUNTIME_WORD, .size = GO_TAG, .constant = GO_GOROUTINE});
  const StepId labels = program.load_pointer(goroutine, *offset);
  const StepId first_word = program.load_pointer(labels);
  constexpr std::uint64_t kBucketsOffset = 16;
  const bool is_slice = version >= kFirstWithSlice;
  const StepId length_or_bucket =
      is_slice ? program.load_pointer(labels, 8) : program.load_pointer(first_word, kBucketsOffset);
  std::vector<LabelPlace> places;
  places.reserve(kMostGoLabels);
  for (std::uint64_t slot = 0; slot < kMostGoLabels; ++slot)
    places.push_back(is_slice ? in_slice(first_word, length_or_bucket, slot, program)
                              : in_bucket(length_or_bucket, slot, program));
  return places;
}

}  // namespace regprof
