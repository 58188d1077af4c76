#pragma once

#include <absl/container/flat_hash_set.h>

#include <vector>

#include "base/byte_reader.h"
#include "runtimes/dotnet/jit_methods.h"

namespace regprof::dotnet {

inline constexpr std::string_view kRuntimeProvider = "Microsoft-Windows-DotNETRuntime";

/// Finds the JIT's methods in the stream of an EventPipe session, whose format is called nettrace.
class NettraceParser {
 public:
  /// Appends the methods of the whole objects at the start of `bytes`, and returns their size. The next call goes on
  /// from there.
  std::size_t parse(Bytes bytes, std::vector<JitMethod>& methods);

  /// Nothing more can be read.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }
  /// It has had the mark that ends a session.
  [[nodiscard]] bool is_finished() const { return is_finished_; }

 private:
  /// These two leave `in` failed if it has too few bytes.
  void parse_preamble(ByteReader& in);
  void parse_object(ByteReader& in, std::vector<JitMethod>& methods);
  void parse_events(Bytes block, bool are_metadata, std::vector<JitMethod>& methods);
  void parse_metadata(Bytes payload);

  /// In the stream, of the first byte that has not been used.
  std::uint64_t position_ = 0;
  bool is_damaged_ = false;
  bool is_finished_ = false;
  /// The stream's own numbers for the events that describe a method.
  absl::flat_hash_set<std::uint64_t> method_events_;
};

}  // namespace regprof::dotnet
