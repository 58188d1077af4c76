#pragma once

// These tests run inside the emulated machines of scripts/test-arm64 and scripts/test-x86-64, where the workloads are
// in /fx. Each script leaves out the suites that have the other's architecture in their name: X86 or Arm64.

#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

#ifdef __aarch64__
inline constexpr const char* kNativeAbi = "arm64";
inline constexpr const char* kCompatAbi = "arm32";
#else
inline constexpr const char* kNativeAbi = "x86-64";
inline constexpr const char* kCompatAbi = "i386";
#endif

inline constexpr std::uint64_t kFirstKernelAddress = std::uint64_t{1} << 63;

class Lab : public testing::Test {
 protected:
  void SetUp() override;

  /// Runs `record`, which must succeed, into `data_`.
  RunResult record(Arguments arguments, const RunOptions& options = {});
  std::vector<ScriptSample> samples_of(const Arguments& arguments, const RunOptions& options = {});
  /// The machine's clock runs on while a busy host keeps it waiting, and its timer then fires less often. So this
  /// records for longer and longer, until each of `programs` has enough samples. "{ms}" in an argument stands for the
  /// time.
  std::vector<ScriptSample> enough_samples_of(const std::vector<std::string>& programs, const Arguments& arguments,
                                              const RunOptions& options = {});

  TempDir folder_;
  std::string data_ = folder_ / "lab.data";
};

using Arm64Lab = Lab;
using X86Lab = Lab;

/// The name in /fx of a workload, such as "tree", as it was built for `abi`.
std::string workload(const std::string& name, const std::string& abi);

void set_paranoid(int level);

/// The samples of /fx/`program`.
std::vector<ScriptSample> samples_in(const std::vector<ScriptSample>& samples, const std::string& program);

bool has_kernel_frame(const ScriptSample& sample);

/// For a run of every branch of calltree.c: no stack is false, nearly all are whole, and each true one was seen.
void expect_calltree(const std::vector<ScriptSample>& samples, const std::string& program, const std::string& abi);

}  // namespace regprof::test
