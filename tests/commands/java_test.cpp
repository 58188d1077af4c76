#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <ranges>
#include <sstream>

#include "commands/java_programs.h"
#include "commands/script_stacks.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

/// Without these, a sample on its way down a recursion can be put in the method that is inlined at the bottom.
const Arguments kExactJava{"-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"};

class JavaFrames : public ScriptStacks {
 protected:
  void SetUp() override {
    REQUIRE_PROGRAM("javac");
    ScriptStacks::SetUp();
  }

  static std::string java() { return interpreter("REGPROF_TEST_JAVA", "java"); }

  /// Starting javac takes longer than most scenes, so each source is compiled once for all tests.
  std::string jar(const std::string& name) {
    const std::string folder = "tests/programs/java/";
    std::filesystem::copy(compile(folder + name + ".java", {}, source_path(folder + "compile")),
                          folder_ / "classes.jar");
    return folder_ / "classes.jar";
  }

  Arguments scene(const std::string& name, Arguments flags = {}) {
    flags.insert(flags.begin(), java());
    flags.insert(flags.end(), {"-cp", jar("Scenes"), "shop.Scenes", name});
    return flags;
  }

  std::vector<ScriptSample> record_command(const Arguments& command, Arguments options = {}) {
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    return record(options);
  }

  /// `required` names the VM's code that must be seen too.
  void expect_known_stacks(Arguments flags, std::set<std::string> required) {
    const KnownScript known("tests/programs/java/KnownStacks.java");
    const char* asked = std::getenv("REGPROF_TEST_SAMPLES");
    const double wanted = asked != nullptr ? std::stod(asked) : 1500;
    flags.insert(flags.begin(), java());
    flags.insert(flags.end(), {"-cp", jar("KnownStacks"), "KnownStacks", std::to_string(wanted / 2500)});
    required.insert({"KnownStacks.dispatch", "KnownStacks.even", "KnownStacks.spin", "KnownStacks.copy",
                     "KnownStacks.refuse", "KnownStacks.apply"});
    const auto record_once = [&] {
      std::vector<ScriptSample> samples = record_command(flags, {"-F", "2999"});
      const auto first =
          std::ranges::find_if(samples, [](const auto& one) { return one.has_function("KnownStacks.round"); });
      const std::uint32_t main_thread = first != samples.end() ? first->tid : 0;
      // JDK 25 starts up under a frame that is larger than perf's dumps.
      if (!uses_bpf()) samples.erase(samples.begin(), first);
      std::erase_if(samples,
                    [&](const auto& one) { return one.tid != main_thread || one.stack_end == "no-user-state"; });
      return samples;
    };
    const double least = wanted * 2 / 3;
    const std::vector<ScriptSample> samples = gather(record_once, least, required);

    std::map<std::string, unsigned> faults;
    std::set<std::string> seen;
    for (const ScriptSample& sample : samples) {
      if (const std::string fault = known.fault_in(sample); !fault.empty())
        ++faults[fault + " in " + sample.user_stack()];
      for (const ScriptFrame& frame : sample.frames) seen.insert(frame.function);
    }
    EXPECT_GE(static_cast<double>(samples.size()), least) << messages_;
    EXPECT_THAT(faults, testing::IsEmpty());
    EXPECT_GE(whole_share(samples), 0.99);
    EXPECT_THAT(seen, testing::IsSupersetOf(required));
    std::printf("%zu samples, %.2f%% whole\n", samples.size(), 100 * whole_share(samples));
  }
};

/// These need not be tried with each way of capturing.
class JavaScenes : public JavaFrames {};

TEST_P(JavaFrames, AreOnlyThoseThatTheProgramCanHave) { expect_known_stacks({}, {"[jvm interpreter]", "[jvm C1]"}); }

TEST_P(JavaScenes, KeepTheirCallersBetweenCompiledAndInterpretedCode) {
  expect_known_stacks(
      {"-Xbatch", "-XX:-TieredCompilation", "-XX:CompileCommand=quiet", "-XX:CompileCommand=exclude,*::odd",
       "-XX:CompileCommand=exclude,*::area", "-XX:CompileCommand=exclude,*::refuse"},
      {"[jvm C2]", "[jvm I2C/C2I adapters]"});
}

TEST_P(JavaScenes, HaveTheNamesAndLinesOfAStackTraceWhetherInlinedOrNot) {
  const std::vector<ScriptSample> samples = whole_with(record_command(scene("names", {"-Xbatch"})), "shop.Scenes.spin");
  const std::string backtrace = read_file(folder_ / "backtrace").value();
  std::size_t with_inlining = 0;
  for (const ScriptSample& sample : samples) {
    std::string places;
    for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
      if (frame.function == "shop.Scenes.spin") break;
      if (frame.runtime.empty()) continue;
      ASSERT_EQ(frame.runtime, "jvm");
      ASSERT_EQ(frame.file, "shop/Scenes.java");
      places += fmt::format("{}:{}\n", frame.function, frame.line);
    }
    ASSERT_EQ(places, backtrace);
    with_inlining +=
        std::ranges::any_of(sample.frames, [](const auto& one) { return one.inlined && !one.runtime.empty(); });
  }
  EXPECT_GT(with_inlining, samples.size() / 4);
  EXPECT_THAT(messages_, HasSubstr("approximate; -XX:+UnlockDiagnosticVMOptions -XX:+DebugNonSafepoints"));

  EXPECT_THAT(regprof_output({"audit", "-i", data_}), HasSubstr("approximate-lines"));

  const std::string folded = regprof_output({"export", "-i", data_, "--format", "folded"});
  EXPECT_THAT(folded,
              ContainsRegex("java;shop.Scenes.main;shop.Scenes.names;shop.Scenes.fill;[^[]*;shop.Scenes.spin [0-9]"));
  EXPECT_THAT(regprof_output({"export", "-i", data_, "--format", "folded", "--native"}),
              HasSubstr(";[jvm interpreter];"));
  const std::string source = read_file(source_path("tests/programs/java/Scenes.java")).value();
  std::filesystem::create_directories(folder_ / "src/main/java/shop");
  std::ignore = folder_.write("src/main/java/shop/Scenes.java", source);
  EXPECT_THAT(regprof_output({"annotate", "-i", data_, "shop.Scenes.spin"}, {.folder = folder_.path()}),
              ContainsRegex("[0-9]% .*// the hot line"));
  EXPECT_THAT(
      regprof_output({"annotate", "-i", data_, "--source-map", ".=" + folder_ / "src/main/java", "shop.Scenes.spin"}),
      ContainsRegex("[0-9]% .*// the hot line"));
}

TEST_P(JavaScenes, AreNotCalledApproximateWithTheFlagsThatMakeThemExact) {
  whole_with(record_command(scene("names", kExactJava)), "shop.Scenes.spin");
  EXPECT_THAT(messages_ + regprof_output({"audit", "-i", data_}), Not(HasSubstr("approximate")));
}

TEST_P(JavaScenes, StandOnEitherSideOfANativeMethodThatCallsBack) {
  Arguments command = scene("jni");
  command.push_back(java_natives());
  const std::vector<ScriptSample> samples = record_command(command);
  for (const ScriptSample& sample : whole_with(samples, "spin_in_c")) {
    ASSERT_THAT(sample.user_stack(),
                ContainsRegex(";shop.Scenes.main;.*;shop.Scenes.throughC;Java_shop_Scenes_throughC;spin_in_c$"));
  }
  for (const ScriptSample& sample : whole_with(samples, "shop.Scenes.spin")) {
    ASSERT_THAT(sample.user_stack(),
                ContainsRegex(";shop.Scenes.main;.*;shop.Scenes.throughC;.*;call_java;.*;shop.Scenes.calledBack;"));
  }
}

TEST_P(JavaScenes, OfAnUnloadedClassNeverLendTheirNamesToTheNext) {
  const std::vector<ScriptSample> samples =
      record_command(scene("unloading", {"-Xmx32m", "-XX:+UseSerialGC"}), {"-F", "1999"});
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> lives;
  std::istringstream log(read_file(folder_ / "jobs").value());
  for (std::string job; log >> job;) log >> lives["shop.Scenes$" + job].first >> lives["shop.Scenes$" + job].second;
  std::set<std::string> seen;
  for (const ScriptSample& sample : samples) {
    for (const ScriptFrame& frame : sample.frames) {
      if (!frame.function.starts_with("shop.Scenes$Job")) continue;
      const std::string job = frame.function.substr(0, frame.function.rfind('.'));
      seen.insert(job);
      ASSERT_THAT(sample.time_ns, testing::AllOf(testing::Ge(lives[job].first), testing::Le(lives[job].second))) << job;
    }
  }
  EXPECT_GE(seen.size(), 5U);
}

TEST_P(JavaFrames, OfAVirtualThreadAreWholeWithBpfAndOtherwiseSaySo) {
  if (output_of({java(), "--version"}).find(" 17.") != std::string::npos) GTEST_SKIP() << "needs Java 21 or later";
  std::vector<ScriptSample> samples = record_command(scene("virtual", kExactJava));
  for (const ScriptSample& sample : samples) {
    if (!sample.has_function("shop.Scenes.spin") || sample.stack_end != "root") continue;
    ASSERT_EQ(std::ranges::count(sample.frames, "shop.Scenes.descend", &ScriptFrame::function), 30);
    ASSERT_THAT(script_stack(sample),
                ContainsRegex("Continuation.run;[a-z.]*Continuation.enterSpecial;.*;shop.Scenes.task;"));
  }
  if (uses_bpf()) {
    // The heap's frames are copied only once the recorder has read the started VM's layout.
    const auto is_whole = [](const ScriptSample& sample) {
      return sample.has_function("shop.Scenes.spin") && sample.stack_end == "root";
    };
    samples.erase(samples.begin(), std::ranges::find_if(samples, is_whole));
    whole_with(samples, "shop.Scenes.spin", 200);
  } else {
    EXPECT_THAT(
        regprof_output({"audit", "-i", data_}),
        testing::AllOf(HasSubstr("Virtual threads"), HasSubstr(is_unprivileged() ? "as root" : "--capture bpf")));
  }
}

TEST_P(JavaScenes, TellTheCollectorAndTheCompilersFromTheApplication) {
  record_command(scene("garbage", {"-XX:+UseG1GC"}));
  const auto threads_of = [&](const std::string& role) {
    std::set<std::string> names;
    for (const ScriptSample& sample : script_samples(data_, {"--label", "vm_thread=" + role}))
      names.insert(sample.comm);
    return names;
  };
  using testing::Contains;
  using testing::Each;
  EXPECT_THAT(threads_of("gc"), testing::AllOf(Contains("GC Thread#0"), Each(ContainsRegex("^G[C1] "))));
  EXPECT_THAT(threads_of("compiler"),
              testing::AllOf(Contains("C1 CompilerThre"), Each(ContainsRegex("^C[12] |^Sweeper"))));
  EXPECT_THAT(threads_of("application"), testing::AllOf(Contains("java"), Each(Not(ContainsRegex("^G[C1] ")))));
  EXPECT_THAT(regprof_output({"script", "-i", data_, "--label", "vm_thread=gc"}),
              testing::EndsWith(")\n# vm_thread=gc\n\n"));
}

TEST_P(JavaFrames, AreNamedThoughTheProcessExitsAtOnce) {
  // A user's ring holds all of the last moments in dumps of this size, and a call into the compiler still fits in one.
  const std::vector<ScriptSample> samples =
      record_command(scene("exit"), {"-F", "4999", "--call-graph", "dwarf,16384"});
  whole_with(samples, "shop.Scenes.lastWords");
  whole_with(samples, "shop.Scenes.spin", 10);
}

TEST_P(JavaFrames, AreFoundInAContainerThatAlreadyRuns) {
  REQUIRE_NAMESPACES();
  Arguments command{"unshare", "--map-root-user", "--mount", "--pid", "--fork", "--mount-proc", "--kill-child"};
  std::ranges::copy(scene("server", {"-XX:+PerfDisableSharedMem"}), std::back_inserter(command));
  const Subprocess container(command, {.unprivileged = is_unprivileged()});
  ASSERT_TRUE(container.wait_for_output("ready"));
  const std::string children = read_file(fmt::format("/proc/{0}/task/{0}/children", container.pid())).value();
  for (const ScriptSample& sample :
       whole_with(record_running(std::stoi(children), "shop.Scenes.spin"), "shop.Scenes.spin")) {
    ASSERT_EQ(script_stack(sample), "shop.Scenes.main;shop.Scenes.serve;shop.Scenes.spin");
  }
}

TEST_P(JavaScenes, ASuspendedRecorderDoesNotKeepTheProgramFromEnding) {
  Subprocess server(scene("server"));
  ASSERT_TRUE(server.wait_for_output("ready"));
  const Subprocess recorder({regprof_path(), "record", "-o", data_, "-p", std::to_string(server.pid())});
  ASSERT_TRUE(recorder.wait_for_output("regprof: recording"));
  ASSERT_TRUE(wait_for_samples(data_, 1, [](const auto& sample) { return sample.has_function("shop.Scenes.spin"); }));
  ASSERT_THAT(read_file(fmt::format("/proc/{}/status", server.pid())).value(), ContainsRegex("TracerPid:.[1-9]"));
  kill(recorder.pid(), SIGTSTP);
  kill(server.pid(), SIGTERM);
  EXPECT_EQ(server.wait().status, 128 + SIGTERM);
}

TEST_P(JavaScenes, AreOnWaits) {
  std::uint64_t napped_ns = 0;
  for (const ScriptSample& sample : record_command(scene("nap"), {"--off-cpu"})) {
    const bool is_nap = script_stack(sample).starts_with("shop.Scenes.main;shop.Scenes.nap;java.lang.Thread.sleep");
    if (is_nap && sample.event == "off-cpu" && sample.stack_end == "root") napped_ns += sample.period;
  }
  EXPECT_GT(napped_ns, 290'000'000U);
}

TEST_P(JavaScenes, OfAnUnknownVersionAreNotGuessed) {
  for (const ScriptSample& sample : record_command(scene("exit", {future_java_option()})))
    ASSERT_EQ(script_stack(sample), "");
  EXPECT_THAT(messages_, HasSubstr("it is HotSpot 99, and regprof knows 17 to 25"));
}

const auto kWayName = [](const auto& way) { return std::string(way.param); };
INSTANTIATE_TEST_SUITE_P(Captures, JavaFrames, testing::Values("bpf", "perf", "unprivileged"), kWayName);
INSTANTIATE_TEST_SUITE_P(Captures, JavaScenes, testing::Values("bpf"), kWayName);

}  // namespace
}  // namespace regprof::test
