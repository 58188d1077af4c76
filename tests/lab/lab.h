#pragma once

// These tests run inside the emulated arm64 machine of scripts/test-arm64, where the workloads are in /fx.

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

class Lab : public testing::Test {
 protected:
  void SetUp() override;

  /// Runs `record`, which must succeed, into `data_`.
  RunResult record(Arguments arguments, const RunOptions& options = {});
  std::vector<ScriptSample> samples_of(const Arguments& arguments, const RunOptions& options = {});

  TempDir folder_;
  std::string data_ = folder_ / "lab.data";
};

/// The samples of /fx/`program`.
std::vector<ScriptSample> samples_in(const std::vector<ScriptSample>& samples, const std::string& program);

/// For a run of every branch of calltree.c: no stack is false, nearly all are whole, and each true one was seen.
void expect_calltree(const std::vector<ScriptSample>& samples, const std::string& program, const std::string& abi);

}  // namespace regprof::test
