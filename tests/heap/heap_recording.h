#pragma once

#include <gmock/gmock.h>

#include <map>

#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

/// Of one function's allocations.
struct HeapBytes {
  std::uint64_t allocated = 0;
  std::uint64_t peak = 0;
  std::uint64_t unfreed = 0;

  bool operator==(const HeapBytes&) const = default;
  friend std::ostream& operator<<(std::ostream& out, const HeapBytes& bytes) {
    return out << bytes.allocated << " allocated, " << bytes.peak << " at the peak, " << bytes.unfreed << " unfreed";
  }
};

using HeapByFunction = std::map<std::string, HeapBytes>;

class HeapRecording : public testing::Test {
 protected:
  static std::string scenes(Arguments flags = {}, const std::string& compiler = "gcc") {
    flags.insert(flags.end(), {"-O2", "-g", "-pthread", "-fno-ipa-icf"});
    return compile("tests/programs/heap/scenes.c", flags, compiler);
  }

  [[nodiscard]] std::string recording() const { return folder_ / "regprof.data"; }

  /// Returns what it printed on standard error.
  std::string record(Arguments arguments, const RunOptions& options = {}) {
    arguments.insert(arguments.begin(), {"record", "-o", recording()});
    const RunResult result = run_regprof(arguments, options);
    EXPECT_EQ(result.status, 0) << result.err;
    return result.err;
  }

  /// By the function that holds the call of the allocator. `events` are those for the three fields.
  static HeapByFunction by_function(const std::vector<ScriptSample>& samples,
                                    const Arguments& events = {"allocated", "peak", "unfreed"}) {
    HeapByFunction all;
    for (const ScriptSample& sample : samples) {
      const auto leaf = std::ranges::find(sample.frames, false, &ScriptFrame::inlined);
      HeapBytes& bytes = all[leaf != sample.frames.end() ? leaf->function : ""];
      bytes.allocated += sample.event == events[0] ? sample.period : 0;
      bytes.peak += sample.event == events[1] ? sample.period : 0;
      bytes.unfreed += sample.event == events[2] ? sample.period : 0;
    }
    return all;
  }

  /// The numbers are those in the source of the scene "basics".
  void expect_basics() const {
    const std::vector<ScriptSample> samples = script_samples(recording());
    HeapByFunction bytes = by_function(samples);
    EXPECT_EQ(bytes["churn"], (HeapBytes{100'000, 0, 0}));
    EXPECT_EQ(bytes["hold"], (HeapBytes{1'000'000, 1'000'000, 0}));
    EXPECT_EQ(bytes["leak"], (HeapBytes{9'000, 0, 9'000}));
    EXPECT_EQ(bytes["align"], (HeapBytes{1111 + 2048 + 555 + 333, 0, 333}));
    EXPECT_EQ(bytes["grow"], (HeapBytes{40'300, 0, 40'000}));
    EXPECT_EQ(bytes["hand_over"], (HeapBytes{10'000, 0, 0}));
    EXPECT_EQ(bytes["free_all"], (HeapBytes{123, 0, 123}));
    EXPECT_TRUE(std::ranges::is_sorted(samples, {}, &ScriptSample::time_ns));
    for (const ScriptSample& sample : samples) {
      if (sample.has_function("hold")) {
        ASSERT_THAT(sample.user_stack(), testing::EndsWith(";main;basics;hold"));
      }
    }
  }

  TempDir folder_;
};

}  // namespace regprof::test
