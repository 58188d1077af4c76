#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <sstream>

#include "base/text/text.h"
#include "support/binaries.h"
#include "support/machine.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

using nlohmann::json;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

struct TimingSetup {
  const char* name;
  bool is_32_bit;
  bool unprivileged;
};

class TimedCalls : public testing::TestWithParam<TimingSetup> {
 protected:
  void SetUp() override {
    if (!GetParam().unprivileged) REQUIRE_ROOT();
    if (GetParam().unprivileged && !users_may_profile()) GTEST_SKIP() << "ordinary users may not use perf events";
    if (GetParam().is_32_bit) REQUIRE_X86_MACHINE();
  }

  /// A copy that any user can run.
  std::string program() {
    Arguments flags{"-O2", "-g", "-U_FORTIFY_SOURCE"};
    // Position-independent i386 code makes no tail call through the PLT.
    if (GetParam().is_32_bit) flags.insert(flags.end(), {"-m32", "-fno-pie", "-no-pie"});
    output_of({"install", compile("tests/programs/timed_calls.cpp", flags, "g++"), dir_ / "timed_calls"});
    return dir_ / "timed_calls";
  }

  RunResult record(const Arguments& functions, const Arguments& command, Arguments options = {}) {
    options.insert(options.begin(), {"record", "-o", data_, "--returns"});
    // An ordinary user's rings then hold every call, however late the recorder is.
    if (GetParam().unprivileged) options.insert(options.end(), {"--call-graph", "dwarf,2048"});
    for (const std::string& function : functions) options.insert(options.end(), {"--call", function});
    options.insert(options.end(), command.begin(), command.end());
    const RunResult result = run_regprof(options, {.unprivileged = GetParam().unprivileged});
    EXPECT_EQ(result.status, 0) << result.err;
    return result;
  }

  /// Records all the functions at once as root, and else one by one. Returns what the program printed.
  std::string record_calls(const Arguments& functions, Arguments scenes, const std::string& path = {}) {
    scenes.insert(scenes.begin(), path.empty() ? program() : path);
    std::string printed;
    const std::size_t at_once = GetParam().unprivileged ? 1 : functions.size();
    for (auto first = functions.begin(); first != functions.end(); first += static_cast<std::ptrdiff_t>(at_once)) {
      const Arguments some(first, first + static_cast<std::ptrdiff_t>(at_once));
      const std::string out = record(some, scenes).out;
      for (std::string_view line : split(out, '\n')) {
        if (std::ranges::count(some, line.substr(0, line.find(' '))) != 0) printed.append(line).push_back('\n');
      }
      const std::string samples = regprof_output({"script", "--format", "jsonl", "-i", data_});
      for (const std::string_view line : split(samples, '\n')) {
        const json call = json::parse(line);
        calls_[call.at("event")].push_back(call);
      }
    }
    for (auto& [function, calls] : calls_) {
      std::ranges::sort(calls, {}, [](const json& call) { return call.at("call_start_ns").get<std::uint64_t>(); });
    }
    return printed;
  }

  /// In the order of their entries: each call's result, or else how it ended.
  std::vector<std::string> ends_of(const std::string& function) {
    std::vector<std::string> ends;
    for (const json& call : calls_[function]) {
      const json& result = call.at("result");
      EXPECT_EQ(call.at("duration").is_null(), call.at("call_end") != "returned");
      ends.push_back(result.is_null()
                         ? call.at("call_end").get<std::string>()
                         : std::to_string(static_cast<std::int64_t>(parse_hex(result.get<std::string>()).value())));
    }
    return ends;
  }

  json read_json(Arguments arguments) {
    arguments.insert(arguments.end(), {"--json", "-i", data_});
    return json::parse(regprof_output(arguments));
  }

  /// The functions on the stacks of one event's samples that pass a filter.
  std::set<std::string> functions_in(const std::string& event, const Arguments& filter) {
    std::set<std::string> functions;
    for (const ScriptSample& sample : script_samples(data_, filter)) {
      for (const ScriptFrame& frame : sample.frames) {
        if (sample.event.starts_with(event)) functions.insert(frame.function);
      }
    }
    return functions;
  }

  TempDir dir_;
  std::string data_ = dir_ / "calls.data";
  std::map<std::string, std::vector<json>> calls_;
};

TEST_P(TimedCalls, LastAsLongAsTheProgramsOwnClockSaysAlsoThroughTailCalls) {
  std::istringstream printed(record_calls({"nap", "by_jump", "by_pointer", "by_plt"}, {"naps", "tail-calls"}));
  std::string function;
  int checked = 0;
  for (std::uint64_t number = 0, least_ns = 0, most_ns = 0; printed >> function >> number >> least_ns >> most_ns;) {
    const json& duration = calls_[function].at(number - 1).at("duration");
    ASSERT_TRUE(duration.is_number()) << function << " " << number;
    EXPECT_GE(duration, least_ns) << function;
    EXPECT_LE(duration, most_ns) << function;
    ++checked;
  }
  EXPECT_EQ(checked, 9);
  EXPECT_EQ(calls_["nap"].size(), 9U);
  EXPECT_THAT(ends_of("by_jump"), ElementsAre("-1", "-2", "-3"));
  EXPECT_THAT(ends_of("by_pointer"), ElementsAre("-1", "-2", "-3"));
  EXPECT_THAT(ends_of("by_plt"), ElementsAre("41", "42"));
}

TEST_P(TimedCalls, EndRightThroughRecursionExceptionsAndLongjmp) {
  record_calls({"descend", "fragile", "guarded", "leap", "quit"}, {"recursion", "exceptions", "longjmp", "exit"});
  EXPECT_THAT(ends_of("descend"), ElementsAre("40", "30", "20", "10", "0"));
  EXPECT_THAT(ends_of("guarded"), ElementsAre("8", "7", "8", "7", "8"));
  for (const char* function : {"fragile", "leap"})
    EXPECT_THAT(ends_of(function), ElementsAre("100", "never-returned", "102", "never-returned", "104")) << function;
  EXPECT_THAT(ends_of("quit"), ElementsAre("never-returned"));
  for (const auto& [function, calls] : calls_) {
    for (const json& call : calls) EXPECT_EQ(call.at("stack_end"), "root") << function;
  }
}

TEST_P(TimedCalls, HaveTheResultThatTheirTypeSays) {
  record_calls({"pick", "nothing", "half", "wide", "yielding"}, {"switch", "types", "fibers"});
  EXPECT_THAT(ends_of("pick"), ElementsAre("50", "51", "52", "53", "54", "55", "56"));
  EXPECT_THAT(ends_of("nothing"), ElementsAre("returned", "returned"));
  EXPECT_THAT(ends_of("half"), ElementsAre("returned"));
  EXPECT_THAT(ends_of("wide"), ElementsAre("-10000000000"));
  EXPECT_THAT(ends_of("yielding"), ElementsAre("101"));
}

constexpr TimingSetup kTimingRoot{"Root", false, false};
constexpr TimingSetup kTimingUser{"User", false, true};
std::string name_of_timing(const testing::TestParamInfo<TimingSetup>& setup) { return setup.param.name; }

INSTANTIATE_TEST_SUITE_P(Returns, TimedCalls,
                         testing::Values(kTimingRoot, kTimingUser, TimingSetup{"Root32", true, false}), name_of_timing);

class SlowCalls : public TimedCalls {};

TEST_P(SlowCalls, DuringKeepsOnlyWhatIsInsideTheChosenCalls) {
  record({"handle"}, {program(), "requests"}, {"--off-cpu"});
  const std::set<std::string> slow = functions_in("cpu-clock", {"--during", "result == 1"});
  EXPECT_THAT(slow, Contains("rebuild"));
  EXPECT_THAT(slow, Not(Contains("usual_work")));
  EXPECT_THAT(slow, Not(Contains("between_calls")));
  const std::set<std::string> others = functions_in("cpu-clock", {"--during", "arg1 != 7 in handle"});
  EXPECT_THAT(others, Contains("usual_work"));
  EXPECT_THAT(others, Not(Contains("rebuild")));
  EXPECT_THAT(others, Not(Contains("between_calls")));
  EXPECT_THAT(functions_in("cpu-clock", {"--during", "duration >= 60ms"}), Contains("rebuild"));

  const json comparison = read_json({"report", "--during", "result == 1"}).at("calls");
  EXPECT_EQ(comparison.at("chosen").at("calls"), 2);
  EXPECT_EQ(comparison.at("others").at("calls"), 18);
  EXPECT_GE(comparison.at("chosen").at("waiting_ns"), 20'000'000);
  EXPECT_THAT(regprof_output({"report", "-i", data_, "--during", "result == 1", "--percent-limit", "0"}),
              testing::ContainsRegex("extra time\n.* rebuild.*\ncpu-clock"));

  // The slowest call by --slowest is the one that `values` says it is.
  const json durations = read_json({"values", "--value", "duration"});
  EXPECT_EQ(durations.at("samples"), 20);
  EXPECT_EQ(durations.at("callers").at(0).at("function"), "requests");
  EXPECT_EQ(read_json({"values", "--value", "duration", "--slowest", "5%"}).at("sum"), durations.at("max"));
  const json weighed = read_json({"report", "--weight", "duration", "-e", "handle"}).at("events").at(0);
  EXPECT_EQ(weighed.at("weight"), durations.at("sum"));
  EXPECT_EQ(weighed.at("unit"), "nanoseconds");

  // A pipe and a filtered copy give what the file does.
  const auto printed = [&](const std::string& input, const Arguments& filter, const RunOptions& options = {}) {
    Arguments arguments{"script", "-i", input};
    arguments.insert(arguments.end(), filter.begin(), filter.end());
    return regprof_output(arguments, options);
  };
  const std::string from_file = printed(data_, {"--slowest", "2"});
  EXPECT_THAT(from_file, HasSubstr("# duration="));
  EXPECT_EQ(printed("-", {"--slowest", "2"}, {.input_file = data_}), from_file);
  regprof_output({"export", "-i", data_, "--slowest", "2", "--format", "perf", "-o", dir_ / "slow.data"});
  EXPECT_EQ(printed(dir_ / "slow.data", {}), from_file);

  if (GetParam().unprivileged) return;
  EXPECT_THAT(functions_in("off-cpu", {"--during", "arg1 == 13"}), Contains("fetch"));
  EXPECT_THAT(functions_in("off-cpu", {"--during", "arg1 != 13"}), Not(Contains("fetch")));
  EXPECT_THAT(functions_in("off-cpu", {"--function", "handle", "--off-cpu"}), Contains("fetch"));
}

TEST_P(SlowCalls, InGoFollowTheirGoroutineAndItsMovingStack) {
  REQUIRE_PROGRAM("go");
  const std::string path = build_go(dir_, "timed_calls");
  record_calls({"main.descend", "main.fragile"}, {}, path);
  // Three goroutines make sixteen calls each.
  std::vector<std::string> results(48);
  for (std::size_t call = 0; call < results.size(); ++call) results[call] = std::to_string(call / 3 * 10);
  EXPECT_THAT(ends_of("main.descend"), testing::UnorderedElementsAreArray(results));
  EXPECT_THAT(ends_of("main.fragile"), ElementsAre("100", "never-returned", "102", "never-returned", "104"));

  record({"main.handle"}, {path}, {"-e", "cpu-clock"});
  const std::set<std::string> functions = functions_in("cpu-clock", {"--during", "returned"});
  EXPECT_THAT(functions, Contains("main.inside"));
  EXPECT_THAT(functions, Not(Contains("main.outside")));
}

TEST_P(SlowCalls, HaveNoWrongEndWhenSamplesAreLost) {
  record({"fragile"}, {program(), "stop-parent", "burst", "continue-parent"}, {"-m", "8"});
  const json all = read_json({"values", "--value", "1"});
  EXPECT_GT(all.at("lost"), 0);
  const std::string samples = regprof_output({"script", "--format", "jsonl", "-i", data_});
  EXPECT_NE(samples, "");
  for (const std::string_view line : split(samples, '\n')) {
    const json call = json::parse(line);
    if (call.at("call_end") == "not-seen") continue;
    ASSERT_EQ(call.at("call_end"), "returned");
    const json& argument = call.at("user_regs").at(kIsX86Machine ? "di" : "x0");
    EXPECT_EQ(parse_hex(call.at("result").get<std::string>()), parse_hex(argument.get<std::string>()).value() + 100);
  }
}

INSTANTIATE_TEST_SUITE_P(Returns, SlowCalls, testing::Values(kTimingRoot, kTimingUser), name_of_timing);

class CallsAtFullSpeed : public TimedCalls {};

TEST_P(CallsAtFullSpeed, AreAllTimedAndTheProbesTimeIsChargedToNoFunction) {
  record({"fragile"}, {program(), "burst"}, {"-e", "cpu-clock"});
  const json results = read_json({"values", "--value", "result - i32(arg1)"});
  EXPECT_EQ(results.at("samples"), 5000);
  EXPECT_EQ(results.at("min"), 100);
  EXPECT_EQ(results.at("max"), 100);
  for (const ScriptSample& sample : script_samples(data_, {"-e", "cpu-clock"})) {
    for (const ScriptFrame& frame : sample.frames) EXPECT_NE(frame.module, "[uprobes]");
  }
}

INSTANTIATE_TEST_SUITE_P(Returns, CallsAtFullSpeed, testing::Values(kTimingRoot), name_of_timing);

TEST(Returns, SayWhatTheyNeed) {
  const TempDir dir;
  const auto refusal = [&](const Arguments& arguments) {
    const RunResult result = run_regprof(arguments, {.folder = dir.path()});
    EXPECT_NE(result.status, 0);
    return result.err;
  };
  EXPECT_THAT(refusal({"record", "--returns", "true"}), HasSubstr("Name one with --call"));
  EXPECT_THAT(refusal({"record", "--returns", "--call", "exit", "-c", "10", "true"}), HasSubstr("every call"));
  const std::string old = source_path("tests/fixtures/format-1/calls.data");
  EXPECT_THAT(refusal({"report", "-i", old, "--slowest", "1%"}), HasSubstr("--returns"));
  EXPECT_THAT(refusal({"values", "-i", old, "--value", "duration"}), HasSubstr("--returns"));
}

}  // namespace
}  // namespace regprof::test
