#include "commands/script_stacks.h"

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <ranges>
#include <regex>
#include <sstream>

#include "base/text/text.h"

namespace regprof::test {

KnownScript::KnownScript(const std::string& source)
    : file_name_(base_name(source)), text_(read_file(source_path(source)).value()) {
  const std::regex truth(R"((?:#|//): (root )?(.+?)(?: -> (.+))?$)");
  unsigned number = 0;
  std::istringstream source_lines(text_);
  for (std::string text; std::getline(source_lines, text);) {
    ++number;
    std::smatch match;
    if (!std::regex_search(text, match, truth)) continue;
    Line& line = lines_[number] = {match[2], {}, match[1].matched};
    const std::string callees = match[3];
    for (const std::string_view callee : split(callees, ',')) line.callees.emplace(callee);
  }
}

std::vector<ScriptFrame> KnownScript::frames_in(const ScriptSample& sample) const {
  std::vector<ScriptFrame> frames;
  for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
    if (!frame.runtime.empty() && base_name(frame.file) == file_name_) frames.push_back(frame);
  }
  return frames;
}

std::string KnownScript::fault_in(const ScriptSample& sample) const {
  const Line* caller = nullptr;
  const std::vector<ScriptFrame> frames = frames_in(sample);
  auto next = frames.begin();
  for (const ScriptFrame& any : std::views::reverse(sample.frames)) {
    // It stands for a function that could be any, in a stack that is not called whole.
    if (any.function == "[unread]" && sample.stack_end != "root") caller = nullptr;
    if (any.runtime.empty() || base_name(any.file) != file_name_) continue;
    const ScriptFrame& frame = *next++;
    const std::string place = fmt::format("{} at line {}", frame.function, frame.line);
    if (caller != nullptr && !caller->callees.contains(frame.function)) return place + ": its caller never calls it";
    if (frame.line == 0 && &frame == &frames.back()) break;
    const auto line = lines_.find(frame.line);
    if (line == lines_.end()) return place + ": nothing runs there";
    std::vector<std::string_view> functions = split(line->second.function, '|');
    if (std::ranges::count(functions, frame.function) == 0) return place + ": the line is in " + line->second.function;
    if (caller == nullptr && sample.stack_end == "root" && !line->second.is_root) return place + ": it is no root";
    caller = &line->second;
  }
  return {};
}

std::set<std::string> KnownScript::functions() const {
  std::set<std::string> names;
  for (const auto& [number, line] : lines_) {
    for (const std::string_view name : split(line.function, '|')) names.emplace(name);
  }
  return names;
}

void ScriptStacks::SetUp() {
  if (uses_bpf() && !may_capture_by_bpf()) GTEST_SKIP() << "needs root, and a kernel that runs the BPF capture";
  if (!uses_bpf() && !is_unprivileged()) REQUIRE_ROOT();
  if (is_unprivileged() && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const std::string_view test = testing::UnitTest::GetInstance()->current_test_info()->name();
  const bool attaches = test.find("RunningProcess") != test.npos || test.find("AlreadyRuns") != test.npos;
  if (attaches && is_unprivileged() && read_file("/proc/sys/kernel/yama/ptrace_scope").value_or("0\n") != "0\n") {
    GTEST_SKIP() << "Yama does not let an ordinary user trace a running process";
  }
}

std::string ScriptStacks::interpreter(const char* variable, const char* debians) {
  const char* chosen = std::getenv(variable);
  return chosen != nullptr ? chosen : debians;
}

std::string ScriptStacks::script_stack(const ScriptSample& sample) {
  std::string stack;
  for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
    if (!frame.runtime.empty()) stack += (stack.empty() ? "" : ";") + frame.function;
  }
  return stack;
}

std::vector<ScriptSample> ScriptStacks::whole_with(std::vector<ScriptSample> samples, std::string_view function,
                                                   std::size_t least) {
  // Without BPF, no thread is stopped in the kernel's code, and a stop stands for several of the kernel's samples.
  std::erase_if(samples, [&](const ScriptSample& sample) {
    return !sample.has_function(function) || (!uses_bpf() && sample.mode == "kernel");
  });
  std::uint64_t weight = 0;
  std::uint64_t whole_weight = 0;
  for (const ScriptSample& sample : samples) {
    weight += sample.period;
    if (sample.stack_end == "root") whole_weight += sample.period;
  }
  EXPECT_GE(whole_weight, weight / 100 * 95) << function;
  std::erase_if(samples, [&](const ScriptSample& sample) { return sample.stack_end != "root"; });
  EXPECT_GE(samples.size(), least) << function;
  return samples;
}

std::vector<ScriptSample> ScriptStacks::after_start_up(std::vector<ScriptSample> samples) {
  const auto runs_script = [](const ScriptSample& sample) { return !script_stack(sample).empty(); };
  samples.erase(samples.begin(), std::ranges::find_if(samples, runs_script));
  EXPECT_FALSE(samples.empty());
  return samples;
}

std::vector<ScriptSample> ScriptStacks::gather(const std::function<std::vector<ScriptSample>()>& record_once,
                                               double least, std::set<std::string> functions) {
  constexpr int kMostRecordings = 6;
  std::vector<ScriptSample> samples;
  for (int count = 0; count < kMostRecordings; ++count) {
    for (ScriptSample& sample : record_once()) {
      for (const ScriptFrame& frame : sample.frames) functions.erase(frame.function);
      samples.push_back(std::move(sample));
    }
    if (functions.empty() && static_cast<double>(samples.size()) >= least) break;
  }
  return samples;
}

std::vector<ScriptSample> ScriptStacks::record(const Arguments& arguments) {
  Arguments all{"record", "-o", data_, "-e", "cpu-clock", "--capture", uses_bpf() ? "bpf" : "perf"};
  all.insert(all.end(), arguments.begin(), arguments.end());
  const RunResult result = run_regprof(all, {.folder = folder_.path(), .unprivileged = is_unprivileged()});
  EXPECT_EQ(result.status, 0) << result.err;
  messages_ = result.err;
  return script_samples(data_);
}

std::vector<ScriptSample> ScriptStacks::record_running(pid_t pid, std::string_view function, const Arguments& options) {
  // The build folder may be closed to other users.
  std::filesystem::copy_file(regprof_path(), folder_ / "regprof");
  Arguments command{folder_ / "regprof", "record", "-o", data_, "-e", "cpu-clock", "-p", std::to_string(pid)};
  command.insert(command.end(), {"--capture", uses_bpf() ? "bpf" : "perf"});
  command.insert(command.end(), options.begin(), options.end());
  Subprocess recorder(command, {.folder = folder_.path(), .unprivileged = is_unprivileged()});
  EXPECT_TRUE(recorder.wait_for_output("regprof: recording"));
  EXPECT_TRUE(wait_for_samples(data_, 60, [&](const ScriptSample& sample) {
    return sample.mode == "user" && sample.stack_end == "root" && sample.has_function(function);
  }));
  kill(recorder.pid(), SIGTERM);
  messages_ = recorder.wait().err;
  return script_samples(data_);
}

std::vector<ScriptSample> ScriptStacks::expect_true_stacks(Arguments command, const KnownScript& script,
                                                           const std::set<std::string>& too_brief) {
  constexpr double kRate = 1999;
  const char* asked = std::getenv("REGPROF_TEST_SAMPLES");
  const double wanted = asked != nullptr ? std::stod(asked) : 1000;
  // Stopping a thread, and any kernel code of an ordinary user, take CPU time that gives no samples.
  const double seconds = wanted / kRate * (uses_bpf() ? 1.2 : 1.5);
  command.insert(command.begin(), {"-F", std::to_string(static_cast<int>(kRate)), "--"});
  command.insert(command.end(), {folder_.write(script.file_name(), script.text()), std::to_string(seconds)});

  const auto runs_script = [&](const ScriptSample& sample) { return !script.frames_in(sample).empty(); };
  const auto record_once = [&] {
    std::vector<ScriptSample> samples = record(command);
    // What counts is the time from the script's start to its end.
    samples.erase(samples.begin(), std::ranges::find_if(samples, runs_script));
    samples.erase(std::find_if(samples.rbegin(), samples.rend(), runs_script).base(), samples.end());
    // Without BPF, no thread is stopped in the kernel's code. A test of its own checks that such a stack says so.
    if (!uses_bpf()) std::erase_if(samples, [](const ScriptSample& sample) { return sample.mode == "kernel"; });
    return samples;
  };
  std::set<std::string> required = script.functions();
  for (const std::string& function : too_brief) required.erase(function);
  std::vector<ScriptSample> samples = gather(record_once, wanted, required);

  std::map<std::string, unsigned> faults;
  std::map<std::string, unsigned> ends;
  std::set<std::string> seen = too_brief;
  for (const ScriptSample& sample : samples) {
    if (const std::string fault = script.fault_in(sample); !fault.empty())
      ++faults[fault + " in " + script_stack(sample)];
    ++ends[sample.stack_end];
    for (const ScriptFrame& frame : script.frames_in(sample)) seen.insert(frame.function);
  }
  EXPECT_GE(static_cast<double>(samples.size()), wanted) << messages_;
  EXPECT_THAT(faults, testing::IsEmpty());
  EXPECT_GE(whole_share(samples), 0.99) << testing::PrintToString(ends);
  EXPECT_GE(static_cast<double>(std::ranges::count_if(samples, runs_script)),
            0.95 * static_cast<double>(samples.size()));
  // A compiler adds some instructions that are on no line.
  const auto lacks_line = [&](const ScriptSample& sample) {
    return runs_script(sample) && script.frames_in(sample).back().line == 0;
  };
  EXPECT_LE(static_cast<double>(std::ranges::count_if(samples, lacks_line)),
            most_without_line_ * static_cast<double>(samples.size()));
  EXPECT_EQ(seen, script.functions());
  std::printf("%zu samples, %.2f%% whole\n", samples.size(), 100 * whole_share(samples));
  return samples;
}

INSTANTIATE_TEST_SUITE_P(Captures, ScriptStacks, testing::Values("bpf", "perf", "unprivileged"),
                         [](const auto& way) { return std::string(way.param); });

}  // namespace regprof::test
