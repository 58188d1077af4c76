#pragma once

#include <map>

#include "stream/sample_stream.h"
#include "support/paths.h"

namespace regprof::test {

inline constexpr std::uint64_t kKernelText = 0xffffffff81000000;
inline constexpr std::uint64_t kKernelStack = 0xffffc90000004000;

/// Values by x86-64's register names. The other slots are zero.
using Slots = std::map<std::string, std::uint64_t>;

struct MadeSample {
  std::uint16_t misc = PERF_RECORD_MISC_USER;
  std::uint64_t ip = 0;
  std::vector<std::uint64_t> callchain;
  std::optional<Slots> user_regs;
  std::optional<Slots> intr_regs;
  std::uint64_t regs_abi = PERF_SAMPLE_REGS_ABI_64;
  /// From the user set's sp upwards.
  std::vector<std::uint64_t> stack;
  std::vector<std::uint64_t> branches;
  std::uint64_t data_address = 0;
  std::uint64_t physical_address = 0;
  std::string raw_data;
};

/// A sample that outlives its stream.
struct SeenSample : Attribution {
  std::vector<std::string> functions;
  std::vector<std::pair<std::uint64_t, Mode>> branch_ends;
};

/// An x86-64 recording of programs/two_moments.s with one sample, for what this machine's CPU cannot produce.
class MadeRecording {
 public:
  MadeRecording();

  /// The address of one of the program's labels, by `nm`.
  [[nodiscard]] std::uint64_t at(const std::string& label) const { return labels_.at(label); }

  /// Encodes the sample for `attr`, and reads the file.
  SeenSample read(const MadeSample& sample, const AttributionPolicy& policy = {});
  /// Converts the last file to regprof's own format, and reads that.
  SeenSample read_converted();
  /// The bytes of the converted file.
  [[nodiscard]] std::string converted_bytes() const;

  [[nodiscard]] std::string converted_path() const { return folder_ / "converted.data"; }

  perf_event_attr attr{};
  /// For reading the made file. The converted one is read with none.
  RuntimeList runtimes = all_runtimes();

 private:
  void write(const MadeSample& sample) const;

  TempDir folder_;
  std::string program_;
  std::map<std::string, std::uint64_t> labels_;
};

[[nodiscard]] std::optional<std::uint64_t> register_value(const std::optional<RegisterSet>& registers,
                                                          std::string_view name);
[[nodiscard]] std::vector<std::string_view> note_names(Notes notes);

}  // namespace regprof::test
