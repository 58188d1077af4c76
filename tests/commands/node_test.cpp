#include <algorithm>
#include <filesystem>

#include "base/text/text.h"
#include "commands/script_stacks.h"

namespace regprof::test {
namespace {

using testing::ContainsRegex;
using testing::EndsWith;
using testing::HasSubstr;

class NodeFrames : public ScriptStacks {
 protected:
  void SetUp() override {
    REQUIRE_X86_MACHINE();
    ScriptStacks::SetUp();
  }

  static std::string node() { return interpreter("REGPROF_TEST_NODE", "/usr/bin/node"); }
  static std::string ask_node(const std::string& expression) {
    return std::string(trim(output_of({node(), "-p", expression})));
  }
  /// Empty if V8 is in the program itself.
  static std::string libnode() {
    return ask_node("process.report.getReport().sharedObjects.find(path => /libnode/.test(path)) ?? ''");
  }
  static bool has_maglev() { return ask_node("+process.config.variables.v8_enable_maglev") == "1"; }

  /// On a busy machine the recorder reads late. A large young generation keeps new closures in place until then.
  static Arguments node_with(Arguments flags) {
    flags.insert(flags.begin(), {node(), "--min-semi-space-size=16"});
    return flags;
  }

  /// Without other threads, all of the time has the script's frames.
  std::vector<ScriptSample> expect_true_stacks_with(Arguments flags) {
    flags.emplace_back("--single-threaded");
    if (!has_maglev()) std::erase(flags, "--no-maglev");
    most_without_line_ = 0.03;
    return expect_true_stacks(node_with(flags), KnownScript("tests/programs/scripts/known_stacks.js"),
                              {"(anonymous:1)", "Cart", "shout", "revive"});
  }

  Arguments scene(const Arguments& name_and_argument, const Arguments& flags = {}) {
    Arguments command = node_with(flags);
    const std::string source = read_file(source_path("tests/programs/scripts/node_scenes.js")).value();
    command.push_back(folder_.write("node_scenes.js", source));
    command.insert(command.end(), name_and_argument.begin(), name_and_argument.end());
    return command;
  }

  std::vector<ScriptSample> record_command(Arguments command, const char* rate = "399") {
    command.insert(command.begin(), {"-F", rate, "--"});
    return record(command);
  }
  std::vector<ScriptSample> record_scene(const Arguments& name_and_argument, const Arguments& flags = {}) {
    return record_command(scene(name_and_argument, flags));
  }

  static const ScriptFrame& frame_of(const ScriptSample& sample, std::string_view function) {
    return *std::ranges::find(sample.frames, function, &ScriptFrame::function);
  }
  static std::ptrdiff_t count_with(const std::vector<ScriptSample>& samples, std::string_view function) {
    return std::ranges::count_if(samples, [&](const ScriptSample& sample) { return sample.has_function(function); });
  }
};

/// What does not depend on how stacks are captured is tested with only one way.
class NodeCode : public NodeFrames {};

TEST_P(NodeFrames, AreOnlyThoseThatTheScriptCanHave) {
  const std::vector<ScriptSample> samples = expect_true_stacks_with({});
  EXPECT_GT(count_with(samples, "[v8 turbofan]") + count_with(samples, "[v8 maglev]"), 50);
  const auto has_inlined_twice = [](const ScriptSample& sample) {
    return sample.has_function("twice") && frame_of(sample, "twice").inlined;
  };
  EXPECT_TRUE(std::ranges::any_of(samples, has_inlined_twice));
}

TEST_P(NodeFrames, AreFoundInARunningProcess) {
  const Subprocess server(scene({"server"}), {.unprivileged = is_unprivileged()});
  ASSERT_TRUE(server.wait_for_output("ready"));
  for (const ScriptSample& sample : whole_with(record_running(server.pid(), "spin"), "spin")) {
    ASSERT_THAT(script_stack(sample), HasSubstr(";(anonymous:1);server;spin"));
    ASSERT_EQ(frame_of(sample, "server").runtime, "v8");
    ASSERT_EQ(frame_of(sample, "server").file, folder_ / "node_scenes.js");
    ASSERT_EQ(frame_of(sample, "server").line, 34U);
  }
}

TEST_P(NodeFrames, AreReadOfAProcessThatExitsRightAfterItsSamples) {
  for (const ScriptSample& sample : whole_with(record_command(scene({"brief", "40"}), "1999"), "spin"))
    ASSERT_THAT(script_stack(sample), HasSubstr(";brief;spin"));
}

TEST_P(NodeCode, IsTrueWhenInterpreted) {
  EXPECT_EQ(count_with(expect_true_stacks_with({"--no-opt", "--no-maglev", "--no-sparkplug"}), "[v8 baseline]"), 0);
}

TEST_P(NodeCode, IsTrueAsBaselineCode) {
  EXPECT_GT(count_with(expect_true_stacks_with({"--no-opt", "--no-maglev", "--always-sparkplug"}), "[v8 baseline]"),
            400);
}

TEST_P(NodeCode, IsTrueFromEachOptimizingCompiler) {
  EXPECT_GT(count_with(expect_true_stacks_with({"--no-maglev"}), "[v8 turbofan]"), 100);
  if (!has_maglev()) return;
  EXPECT_GT(count_with(expect_true_stacks_with({"--maglev", "--no-turbofan"}), "[v8 maglev]"), 100);
}

TEST_P(NodeCode, KeepsItsInlinedCallsWhenItBecomesInvalidWhileItWaits) {
  Arguments compilers{"OptimizeFunctionOnNextCall"};
  if (has_maglev()) compilers.emplace_back("OptimizeMaglevOnNextCall");
  for (const std::string& compiler : compilers) {
    for (const ScriptSample& sample :
         whole_with(record_scene({"invalidated", compiler}, {"--allow-natives-syntax"}), "spin")) {
      ASSERT_THAT(script_stack(sample), HasSubstr(";invalidated;outer;middle;waits;spin")) << compiler;
      ASSERT_TRUE(frame_of(sample, "middle").inlined) << compiler;
      ASSERT_EQ(frame_of(sample, "middle").line, 80U) << compiler;
      ASSERT_EQ(frame_of(sample, "outer").line, 86U) << compiler;
    }
  }
}

TEST_P(NodeCode, NeverHasTheNameOfOtherCodeAtItsAddress) {
  const std::vector<ScriptSample> samples =
      record_command(scene({"reuse", "600"}, {"--expose-gc", "--single-threaded"}), "999");
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> spans;
  const std::string text = read_file(folder_ / "spans").value();
  for (const std::string_view line : lines_of(text)) {
    const std::vector<std::string_view> words = split(line, ' ');
    spans[std::string(words.at(0))] = {parse_unsigned(words.at(1)).value(), parse_unsigned(words.at(2)).value()};
  }
  unsigned named = 0;
  for (const ScriptSample& sample : samples) {
    for (const ScriptFrame& frame : sample.frames) {
      if (!frame.function.starts_with("made")) continue;
      ++named;
      const auto [start_ns, end_ns] = spans.at(frame.function);
      ASSERT_TRUE(sample.time_ns >= start_ns && sample.time_ns <= end_ns) << frame.function;
      ASSERT_EQ(frame.file, frame.function + ".js");
    }
  }
  EXPECT_GT(named, 10U);
}

TEST_P(NodeCode, OfADeepStackIsAllThere) {
  for (const ScriptSample& sample : whole_with(record_scene({"deep", "100"}), "spin"))
    ASSERT_EQ(std::ranges::count(sample.frames, "descend", &ScriptFrame::function), 101);
}

TEST_P(NodeCode, IsFoundInWorkerThreads) {
  std::set<std::uint32_t> threads;
  for (const ScriptSample& sample : whole_with(record_scene({"workers"}), "spin")) {
    ASSERT_THAT(script_stack(sample), HasSubstr(";inWorker;spin"));
    ASSERT_NE(sample.tid, sample.pid);
    threads.insert(sample.tid);
  }
  EXPECT_EQ(threads.size(), 2U);
}

TEST_P(NodeCode, StandsOnEitherSideOfAnAddonThatCallsBack) {
  std::filesystem::copy(compile("tests/programs/node_addon.c", {"-O2", "-shared", "-fPIC"}), folder_ / "addon.node");
  const std::vector<ScriptSample> samples = record_scene({"addon", folder_ / "addon.node"});
  for (const ScriptSample& sample : whole_with(samples, "addon_work"))
    ASSERT_THAT(sample.user_stack(), ContainsRegex(";addon;.*;addon_call_back;addon_work"));
  for (const ScriptSample& sample : whole_with(samples, "spin"))
    ASSERT_THAT(sample.user_stack(), ContainsRegex(";addon;.*;addon_call_back;.*;fromAddon;(.*;)?spin"));
  // V8's and node's own frames are folded, and the addon's are not.
  EXPECT_THAT(regprof_output({"export", "-i", data_, "--format", "folded"}),
              HasSubstr(";addon;addon_call_back;fromAddon;spin "));
}

TEST_P(NodeCode, CallsARegexp) {
  for (const ScriptSample& sample : whole_with(record_scene({"regexp"}), "[regexp]"))
    ASSERT_THAT(script_stack(sample), EndsWith(";regexp"));
}

TEST_P(NodeCode, StandsOnEitherSideOfWebAssembly) {
  const std::vector<ScriptSample> samples = record_scene({"wasm"});
  for (const ScriptSample& sample : whole_with(samples, "[wasm]"))
    ASSERT_THAT(script_stack(sample), ContainsRegex(";wasm(;fromWasm(;spin.*)?)?$"));
  for (const ScriptSample& sample : whole_with(samples, "fromWasm"))
    ASSERT_THAT(sample.user_stack(), ContainsRegex(";wasm;.*;\\[wasm];.*fromWasm"));
}

TEST_P(NodeCode, HasNamesAndLinesInAnyScriptAndWithAnyLineEnds) {
  for (const ScriptSample& sample : whole_with(record_scene({"unicode"}), "spin")) {
    ASSERT_THAT(script_stack(sample), HasSubstr(";unicode;größe𝒳;spin"));
    ASSERT_EQ(frame_of(sample, "größe𝒳").file, "/世界.js");
    ASSERT_EQ(frame_of(sample, "größe𝒳").line, 105U);
  }
}

TEST_P(NodeCode, OfAModuleHasItsPathAndAnAnonymousFunctionItsLine) {
  for (const ScriptSample& sample : whole_with(record_scene({"esm"}), "spin")) {
    ASSERT_THAT(script_stack(sample), HasSubstr(";inModule;(anonymous:2);spin"));
    ASSERT_EQ(frame_of(sample, "inModule").file, folder_ / "a module.mjs");
  }
}

TEST_P(NodeCode, IsReadBesideAPerfMap) {
  const std::vector<ScriptSample> samples =
      record_scene({"inWorker"}, {"--perf-basic-prof", "--interpreted-frames-native-stack"});
  std::filesystem::remove("/tmp/perf-" + std::to_string(samples.back().pid) + ".map");
  for (const ScriptSample& sample : whole_with(samples, "spin"))
    ASSERT_THAT(sample.user_stack(), ContainsRegex(":~inWorker [^;]*;inWorker;(.*;)?[^;]*spin [^;]*;spin"));
  const std::string folded = regprof_output({"export", "-i", data_, "--format", "folded"});
  EXPECT_THAT(folded, HasSubstr(";inWorker;spin "));
}

TEST_P(NodeCode, IsFoundAfterNodeHasMovedItsOwnCodeToLargePages) {
  for (const ScriptSample& sample : whole_with(record_scene({"brief", "150"}, {"--use-largepages=silent"}), "spin"))
    ASSERT_THAT(script_stack(sample), HasSubstr(";(anonymous:1);brief;spin"));
}

TEST_P(NodeCode, IsFoundInAStrippedFileThatIsGoneInAContainer) {
  REQUIRE_NAMESPACES();
  // V8 cannot map its built-in code again from a file that is gone, as on some overlay file systems, and so copies it.
  const std::string library = libnode();
  std::filesystem::create_directory(folder_ / "root");
  const std::string run =
      library.empty() ? R"(strip -o root/node "$0" && exec 3<root/node && rm root/node && exec /proc/self/fd/3 "$@")"
                      : "strip -o root/libnode.so " + library +
                            " && exec 3<root/libnode.so && rm root/libnode.so && "
                            R"(LD_PRELOAD=/proc/self/fd/3 LD_LIBRARY_PATH=${0%/*}/../lib exec "$0" "$@")";
  // It runs for as long as the recorder may need to read a library from memory.
  Arguments command = scene({"brief", "600"});
  command.insert(command.begin(), {"unshare", "--map-root-user", "--mount", "--pid", "--fork", "sh", "-c",
                                   "mount -t tmpfs none root && " + run});
  for (const ScriptSample& sample : whole_with(record_command(command), "spin"))
    ASSERT_THAT(script_stack(sample), HasSubstr(";(anonymous:1);brief;spin"));
}

TEST_P(NodeCode, OfABuildThatCannotBeReadIsNamedByTheFlagThatTheAuditAdvises) {
  const std::string library = libnode();
  std::string contents = read_file(library.empty() ? node() : library).value();
  contents.at(contents.find("v8dbg_CodeKindBaseline")) = 'w';
  const std::string copy = folder_.write(library.empty() ? "node" : std::string(base_name(library)), contents);
  std::filesystem::permissions(copy, std::filesystem::perms::all);
  const auto record_with = [&](const Arguments& flags) {
    Arguments command = scene({"inWorker", "untraced"}, flags);
    if (library.empty()) command.front() = copy;
    const std::string libraries = library.empty() ? "" : library.substr(0, library.rfind('/'));
    if (!library.empty())
      command.insert(command.begin(), {"env", "LD_PRELOAD=" + copy, "LD_LIBRARY_PATH=" + libraries});
    return record_command(command);
  };
  EXPECT_EQ(count_with(record_with({}), "spin"), 0);
  EXPECT_THAT(messages_, HasSubstr("lacks v8dbg_CodeKindBaseline"));
  EXPECT_THAT(regprof_output({"audit", "-i", data_}), HasSubstr("--perf-basic-prof"));
  std::filesystem::remove("/tmp/perf-" + std::to_string(record_with({"--perf-basic-prof"}).back().pid) + ".map");
  EXPECT_THAT(regprof_output({"report", "-i", data_}), ContainsRegex("[*+^~]spin "));
}

TEST_P(NodeCode, OfAnUnknownVersionIsNotGuessed) {
  std::filesystem::copy(compile("tests/programs/future_node.c", {"-O1", "-rdynamic"}), folder_ / "node");
  for (const ScriptSample& sample : whole_with(record({"--", folder_ / "node"}), "main"))
    ASSERT_EQ(script_stack(sample), "");
  EXPECT_THAT(messages_, ContainsRegex("V8 99.1 .* gets native stacks .* Node 18 and of 20 to 26"));
}

INSTANTIATE_TEST_SUITE_P(Captures, NodeFrames, testing::Values("bpf", "perf", "unprivileged"),
                         [](const auto& way) { return std::string(way.param); });
INSTANTIATE_TEST_SUITE_P(Captures, NodeCode, testing::Values("unprivileged"),
                         [](const auto& way) { return std::string(way.param); });

}  // namespace
}  // namespace regprof::test
