#include <algorithm>
#include <filesystem>

#include "base/text/text.h"
#include "commands/script_stacks.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

class PythonFrames : public ScriptStacks {
 protected:
  static std::string python() { return interpreter("REGPROF_TEST_PYTHON", "/usr/bin/python3"); }
  static std::string ask_python(const std::string& expression) {
    return std::string(trim(output_of({python(), "-c", "import sys, sysconfig; print(" + expression + ")"})));
  }

  Arguments scene(const std::string& name) {
    const std::string source = read_file(source_path("tests/programs/scripts/python_scenes.py")).value();
    return {python(), folder_.write("python_scenes.py", source), name};
  }

  std::vector<ScriptSample> record_scene(const std::string& name, Arguments options = {}) {
    const Arguments command = scene(name);
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    return record(options);
  }
};

TEST_P(PythonFrames, AreOnlyThoseThatTheScriptCanHave) {
  expect_true_stacks({python()}, KnownScript("tests/programs/scripts/known_stacks.py"), {"Cart"});
}

TEST_P(PythonFrames, OfADeepStackAreAllThere) {
  for (const ScriptSample& sample : whole_with(record_scene("deep", {"-F", "49"}), "spin", 10)) {
    ASSERT_EQ(std::ranges::count(sample.frames, "deep.<locals>.descend", &ScriptFrame::function), 901);
    ASSERT_THAT(script_stack(sample), testing::StartsWith("<module>;deep;"));
  }
}

TEST_P(PythonFrames, StandOnEitherSideOfALibraryThatCallsBack) {
  for (const ScriptSample& sample : whole_with(record_scene("callback"), "spin")) {
    ASSERT_THAT(sample.user_stack(),
                ContainsRegex(";<module>;(.*;)?callback;.*ffi_call.*qsort.*;callback.<locals>.compare;(.*;)?spin"));
  }
}

TEST_P(PythonFrames, LeadToTheKernelsFramesOrElseThoseAreNotCalledWhole) {
  std::vector<ScriptSample> samples = record_scene("kernel");
  std::erase_if(samples, [](const ScriptSample& sample) { return !sample.has_function("read_zero"); });
  if (!uses_bpf()) {
    EXPECT_EQ(samples.empty(), is_unprivileged());
    EXPECT_THAT(samples, testing::Each(testing::Field(&ScriptSample::stack_end, "torn-script")));
    return;
  }
  for (const ScriptSample& sample : whole_with(samples, "read_zero")) {
    ASSERT_EQ(script_stack(sample), "<module>;kernel");
    ASSERT_EQ(std::ranges::find(sample.frames, "kernel", &ScriptFrame::function)->line, 36U);
  }
}

TEST_P(PythonFrames, NeverHaveTheNameOfEarlierCodeAtTheirAddress) {
  const std::vector<ScriptSample> samples = record_scene("reuse");
  for (const auto& [name, caller, first_line] : {std::tuple("odd_", "run_odd", 3U), {"even", "run_even", 2U}}) {
    for (const ScriptSample& sample : whole_with(samples, name)) {
      ASSERT_EQ(script_stack(sample), std::string("<module>;reuse;") + caller + ";" + name);
      const ScriptFrame& frame = *std::ranges::find(sample.frames, name, &ScriptFrame::function);
      ASSERT_EQ(frame.file, std::string("<") + name + ">");
      ASSERT_THAT(frame.line, testing::AnyOf(first_line, first_line + 1));
    }
  }
}

TEST_P(PythonFrames, AreFoundAfterForkAndExec) {
  const std::vector<ScriptSample> samples = record_scene("fork");
  for (const ScriptSample& sample : whole_with(samples, "in_child")) {
    ASSERT_THAT(script_stack(sample), testing::StartsWith("<module>;fork;in_child"));
  }
  for (const ScriptSample& sample : whole_with(samples, "after_exec")) {
    ASSERT_THAT(script_stack(sample), testing::StartsWith("<module>;after_exec"));
  }
}

TEST_P(PythonFrames, AreFoundInARunningProcess) {
  const Subprocess server(scene("server"), {.unprivileged = is_unprivileged()});
  ASSERT_TRUE(server.wait_for_output("ready"));
  const std::vector<ScriptSample> samples = record_running(server.pid(), "spin", {"--off-cpu"});
  for (const ScriptSample& sample : whole_with(samples, "spin"))
    ASSERT_EQ(script_stack(sample), "<module>;server;spin");
  EXPECT_THAT(read_file("/proc/" + std::to_string(server.pid()) + "/status").value(), HasSubstr("TracerPid:\t0\n"));
  if (!uses_bpf() || !kernel_is_at_least("6.1")) return;
  // This thread slept all along.
  for (const ScriptSample& sample : whole_with(samples, "idle", 1)) {
    ASSERT_THAT(script_stack(sample), EndsWith("Thread.run;idle;Event.wait;Condition.wait"));
  }
}

TEST_P(PythonFrames, AreFoundInALibraryThatAProgramLoads) {
  const std::string library = ask_python(
      "sysconfig.get_config_var('LIBDIR') + '/libpython' + sysconfig.get_config_var('LDVERSION') + '.so.1.0'");
  if (!std::filesystem::exists(library)) GTEST_SKIP() << "there is no " << library;
  std::filesystem::copy(compile("tests/programs/embed_python.c", {"-O1", "-pthread"}), folder_ / "host");
  const std::string home = "PYTHONHOME=" + ask_python("sys.prefix");
  for (const ScriptSample& sample : whole_with(record({"--", "env", home, folder_ / "host", library}), "plugin")) {
    ASSERT_THAT(sample.user_stack(), ContainsRegex(";host_thread;.*;<module>;(.*;)?plugin"));
  }
}

TEST_P(PythonFrames, AreFoundInAContainer) {
  REQUIRE_NAMESPACES();
  // The interpreter's file is seen only in there, and so is its pid of 1.
  std::filesystem::create_directory(folder_ / "bin");
  const std::string run =
      "mount -t tmpfs none bin && cp \"$0\" bin/app && PYTHONHOME=$1 LD_LIBRARY_PATH=$1/lib exec bin/app $2 after_exec";
  const std::vector<ScriptSample> samples =
      record({"--", "unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c", run, python(),
              ask_python("sys.prefix"), scene("").at(1)});
  for (const ScriptSample& sample : whole_with(samples, "spin"))
    ASSERT_EQ(script_stack(sample), "<module>;after_exec;spin");
}

TEST_P(PythonFrames, AreOnWaitsOrElseTheWaitIsNotCalledWhole) {
  std::map<std::string, std::uint64_t> waited_ns;
  for (const ScriptSample& sample : after_start_up(record_scene("waits", {"--off-cpu"}))) {
    if (sample.event != "off-cpu" || sample.stack_end != "root") continue;
    const std::string stack = script_stack(sample);
    waited_ns[stack.substr(std::min({stack.find("contend"), stack.find("waits"), stack.size()}))] += sample.period;
  }
  if (!uses_bpf()) {
    EXPECT_LT(waited_ns[""], 250'000'000U);
    return;
  }
  EXPECT_GT(waited_ns["waits;nap"], 290'000'000U);
  EXPECT_EQ(waited_ns["waits;nap;[waiting for the GIL]"] / 100'000'000, 0U);
  const bool has_gil = ask_python("getattr(sys, '_is_gil_enabled', lambda: True)()") == "True";
  EXPECT_EQ(waited_ns["contend;spin;[waiting for the GIL]"] > 100'000'000, has_gil);
}

TEST_P(PythonFrames, OfATaskStandUnderThoseThatAwaitItWhereTheVersionTells) {
  const bool knows_awaiters = ask_python("sys.version_info >= (3, 14)") == "True";
  const std::string awaiters = "tasks.<locals>.main;tasks.<locals>.handler;tasks.<locals>.fan_out;";
  for (const ScriptSample& sample : whole_with(record_scene("tasks"), "spin")) {
    ASSERT_THAT(script_stack(sample), EndsWith(";Handle._run;" + (knows_awaiters ? awaiters : "") +
                                               "tasks.<locals>.gathered;tasks.<locals>.work;spin"));
  }
}

TEST_P(PythonFrames, AreReadWithoutTheScriptNoticing) {
  Arguments arguments{"record", "-o", data_, "--capture", uses_bpf() ? "bpf" : "perf", "--"};
  for (const std::string& word : scene("signals")) arguments.push_back(word);
  EXPECT_EQ(regprof_output(arguments, {.unprivileged = is_unprivileged()}), "SIGURG SIGUSR1 TracerPid: 0\n");
  whole_with(script_samples(data_), "spin");
}

TEST_P(PythonFrames, AreReadWithoutCuttingAWriteShort) {
  Arguments arguments{"record", "-o", data_, "--capture", uses_bpf() ? "bpf" : "perf", "--"};
  for (const std::string& word : scene("writes")) arguments.push_back(word);
  EXPECT_EQ(regprof_output(arguments, {.unprivileged = is_unprivileged()}), "102400\n");
}

TEST_P(PythonFrames, CostAThreadThatCannotBeStoppedNoTimeAndAddNone) {
  double sampled_s = 0;
  double unblocking_s = 0;
  for (const ScriptSample& sample : record_scene("unstoppable")) {
    const double seconds = static_cast<double>(sample.period) / 1e9;
    sampled_s += seconds;
    if (sample.user_stack().find("pthread_sigmask") != std::string::npos) unblocking_s += seconds;
  }
  const double used_s = std::stod(messages_.substr(messages_.find("used ") + 5));
  // An ordinary user's samples leave out the kernel's time, and the end of each brief thread.
  EXPECT_GT(sampled_s / used_s, is_unprivileged() ? 0.3 : 0.85);
  EXPECT_LT(sampled_s / used_s, 1.25);
  EXPECT_LT(unblocking_s, 0.1);
}

TEST_P(PythonFrames, OfAnUnknownVersionAreNotGuessed) {
  std::filesystem::copy(compile("tests/programs/future_python.c", {"-O1", "-rdynamic"}), folder_ / "python");
  for (const ScriptSample& sample : whole_with(record({"--", folder_ / "python"}), "main")) {
    ASSERT_EQ(script_stack(sample), "");
  }
  EXPECT_THAT(messages_, ContainsRegex("Python 3.99 .* gets native stacks without script frames: .* 3.8 to 3.15"));
}

INSTANTIATE_TEST_SUITE_P(Captures, PythonFrames, testing::Values("bpf", "perf", "unprivileged"),
                         [](const auto& way) { return std::string(way.param); });

}  // namespace
}  // namespace regprof::test
