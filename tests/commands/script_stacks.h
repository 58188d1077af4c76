#pragma once

#include <gmock/gmock.h>

#include <functional>
#include <map>
#include <set>

#include "support/machine.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {

/// A script whose true stacks are written in it. Each line that can run ends with a comment such as `#: f` or
/// `//: f -> g, h`. That names its function, and the functions of the script that can be next on the stack, whatever
/// lies between. A line that a stack can start from has `#: root f`, and one that two functions share has `f|g`.
class KnownScript {
 public:
  /// `source` is a file of the project.
  explicit KnownScript(const std::string& source);

  [[nodiscard]] const std::string& file_name() const { return file_name_; }
  [[nodiscard]] const std::string& text() const { return text_; }
  /// Its own frames in a sample, root first.
  [[nodiscard]] std::vector<ScriptFrame> frames_in(const ScriptSample& sample) const;
  /// Why the script can never have that stack. Empty if it can.
  [[nodiscard]] std::string fault_in(const ScriptSample& sample) const;
  [[nodiscard]] std::set<std::string> functions() const;

 private:
  struct Line {
    std::string function;
    std::set<std::string> callees;
    bool is_root = false;
  };

  std::string file_name_;
  std::string text_;
  std::map<unsigned, Line> lines_;
};

/// Its parameter is how frames are taken: "bpf", "perf", or "unprivileged". script_stacks.cpp instantiates it.
class ScriptStacks : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override;

  [[nodiscard]] static bool uses_bpf() { return std::string_view(GetParam()) == "bpf"; }
  [[nodiscard]] static bool is_unprivileged() { return std::string_view(GetParam()) == "unprivileged"; }
  /// Debian's, unless a variable such as REGPROF_TEST_PYTHON names another.
  [[nodiscard]] static std::string interpreter(const char* variable, const char* debians);
  /// The script's frames, root first and joined by ";".
  [[nodiscard]] static std::string script_stack(const ScriptSample& sample);
  /// The whole stacks that have a function. There must be enough to tell, and they must have nearly all of its time.
  static std::vector<ScriptSample> whole_with(std::vector<ScriptSample> samples, std::string_view function,
                                              std::size_t least = 20);
  /// The samples from the first that has a script's frame. Those before it rightly have none, however long they wait.
  static std::vector<ScriptSample> after_start_up(std::vector<ScriptSample> samples);
  /// Which functions a recording hits, and how many samples it loses, is chance. So this pools the samples of a few
  /// recordings, until there are `least` and each of `functions` is in one. It judges nothing, and drops nothing.
  static std::vector<ScriptSample> gather(const std::function<std::vector<ScriptSample>()>& record_once, double least,
                                          std::set<std::string> functions);

  /// `arguments` follow `record`. It keeps the recording as `data_`, and what it said as `messages_`.
  std::vector<ScriptSample> record(const Arguments& arguments);
  /// Attaches to a process until it has 60 whole stacks with a function, however little CPU time the process
  /// gets. `options` are for `record`.
  std::vector<ScriptSample> record_running(pid_t pid, std::string_view function, const Arguments& options = {});
  /// Runs `command` with the script and a number of CPU seconds, which give REGPROF_TEST_SAMPLES samples, or 1,000.
  /// No stack may be one that the script cannot have, 99% must be whole, and each function must be seen but those
  /// that are `too_brief`.
  std::vector<ScriptSample> expect_true_stacks(Arguments command, const KnownScript& script,
                                               const std::set<std::string>& too_brief = {});

  TempDir folder_;
  std::string data_ = folder_ / "data";
  std::string messages_;
  /// The share of samples whose innermost frame may have no line.
  double most_without_line_ = 0.01;
};

}  // namespace regprof::test
