#pragma once

// A profile.proto message, as https://github.com/google/pprof defines it. Texts are indices into `strings`.

#include <absl/container/flat_hash_map.h>

#include <cstdint>
#include <string_view>
#include <vector>

namespace regprof::pprof {

struct ValueType {
  std::uint64_t type = 0;
  std::uint64_t unit = 0;
};

struct Label {
  std::uint64_t key = 0;
  std::uint64_t text = 0;
  std::uint64_t number = 0;
};

struct Sample {
  /// Leaf first.
  std::vector<std::uint64_t> locations;
  /// Signed, in two's complement.
  std::vector<std::uint64_t> values;
  std::vector<Label> labels;
};

struct Mapping {
  std::uint64_t start = 0;
  std::uint64_t file_offset = 0;
  std::uint64_t path = 0;
  std::uint64_t build_id = 0;
};

struct Line {
  std::uint64_t function = 0;
  std::uint64_t number = 0;
};

struct Location {
  std::uint64_t mapping = 0;
  std::uint64_t address = 0;
  /// Innermost first.
  std::vector<Line> lines;
};

struct Function {
  std::uint64_t name = 0;
  std::uint64_t system_name = 0;
  std::uint64_t file = 0;
};

/// Points into the bytes that it was decoded from.
struct Message {
  std::vector<ValueType> sample_types;
  /// Still encoded, as they are most of a file: see `decode_sample`.
  std::vector<std::string_view> samples;
  /// By their ids.
  absl::flat_hash_map<std::uint64_t, Mapping> mappings;
  absl::flat_hash_map<std::uint64_t, Location> locations;
  absl::flat_hash_map<std::uint64_t, Function> functions;
  std::vector<std::string_view> strings;
  ValueType period_type;
  std::uint64_t period = 0;
  std::uint64_t default_sample_type = 0;

  /// Throws Error if there is no such string.
  [[nodiscard]] std::string_view text(std::uint64_t index) const;
};

/// Whether these bytes can be the start of one.
[[nodiscard]] bool starts_like_message(std::string_view start);

/// These throw Error.
[[nodiscard]] Message decode_message(std::string_view bytes);
[[nodiscard]] Sample decode_sample(std::string_view bytes);
[[noreturn]] void refuse_as_damaged(std::string_view flaw);

}  // namespace regprof::pprof
