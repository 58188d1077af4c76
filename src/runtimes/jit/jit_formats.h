#pragma once

// The two ways in which runtimes announce their code.

#include "base/bytes.h"
#include "runtimes/jit/jit_table.h"

namespace regprof {

struct PerfMap {
  std::vector<JitFunction> functions;
  std::size_t bad_lines = 0;
};

/// Lines of "START SIZE name", with both numbers in hex.
[[nodiscard]] PerfMap parse_perf_map(std::string_view text);

/// Reads a jitdump file as it grows.
class JitDumpParser {
 public:
  /// Adds the functions of the whole records at the start of `bytes`, and returns their size. The next call goes on
  /// from there.
  std::size_t parse(Bytes bytes, JitTable& table);

  /// Nothing more can be read.
  [[nodiscard]] bool is_damaged() const { return is_damaged_; }

 private:
  std::size_t parse_header(Bytes bytes);
  void parse_unwinding_info(Bytes body);
  void parse_record(std::uint32_t type, std::uint64_t time_ns, Bytes body, JitTable& table);

  bool has_header_ = false;
  bool is_damaged_ = false;
  bool has_usable_clock_ = true;
  std::endian order_ = std::endian::native;
  /// Unwinding info comes before the code that it describes. A run of functions with the same bytes shares them.
  std::shared_ptr<const ByteBuffer> eh_frame_;
  bool is_eh_frame_pending_ = false;
};

}  // namespace regprof
