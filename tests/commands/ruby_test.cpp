#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <ranges>

#include "commands/script_stacks.h"

namespace regprof::test {
namespace {

class RubyFrames : public ScriptStacks {
 protected:
  static std::string ruby() { return interpreter("REGPROF_TEST_RUBY", "/usr/bin/ruby"); }

  Arguments scene(const std::string& name) {
    const std::string source = read_file(source_path("tests/programs/scripts/ruby_scenes.rb")).value();
    return {ruby(), "--disable-gems", folder_.write("ruby_scenes.rb", source), name};
  }

  /// At this rate, a third of a scene has enough samples, if the recorder is slow to find the interpreter.
  std::vector<ScriptSample> record_scene(const std::string& name, Arguments options = {"-F", "499"}) {
    const Arguments command = scene(name);
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    return record(options);
  }

  const std::set<std::string> too_brief_{"Object#recover", "Object#fail_with", "block in <main>"};
};

TEST_P(RubyFrames, AreOnlyThoseThatTheScriptCanHave) {
  expect_true_stacks({ruby()}, KnownScript("tests/programs/scripts/known_stacks.rb"), too_brief_);
}

TEST_P(RubyFrames, AreOnlyThoseThatTheScriptCanHaveWithYjit) {
  if (output_of({ruby(), "-e", "print defined?(RubyVM::YJIT)"}).empty()) GTEST_SKIP() << "this Ruby has no YJIT";
  most_without_line_ = 1;
  const std::vector<ScriptSample> samples =
      expect_true_stacks({ruby(), "--yjit"}, KnownScript("tests/programs/scripts/known_stacks.rb"), too_brief_);
  const auto is_compiled = [](const ScriptFrame& frame) { return frame.module == "//anon"; };
  EXPECT_GT(std::ranges::count_if(samples,
                                  [&](const auto& sample) { return std::ranges::any_of(sample.frames, is_compiled); }),
            std::ssize(samples) / 10);
}

TEST_P(RubyFrames, HaveTheNamesOfRuby34AndTheLinesOfABacktrace) {
  const std::vector<ScriptSample> samples = whole_with(record_scene("names"), "Object#spin");
  const std::string backtrace = read_file(folder_ / "backtrace").value();
  for (const ScriptSample& sample : samples) {
    ASSERT_THAT(script_stack(sample),
                testing::StartsWith(
                    "<main>;Object#names;Shop::Cart.build;Array#each_index;block in Shop::Cart.build;Array#each_index;"
                    "block (2 levels) in Shop::Cart.build;block in Object#names;Shop::Tax#<=>;"
                    "block (2 levels) in Object#names;Shop::Tax.rate;block (3 levels) in Object#names;"
                    "block in <class:Cart>;block (4 levels) in Object#names;Shop::Item#größe;"
                    "block (5 levels) in Object#names;nameless;block (6 levels) in Object#names;Object#long_method;"
                    "block (7 levels) in Object#names;Object#tell_and_spin;Object#spin"));
    std::string places;
    for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
      if (frame.function == "Object#tell_and_spin") break;
      if (frame.runtime == "ruby" && !frame.file.empty()) places += fmt::format("{}:{}\n", frame.file, frame.line);
    }
    ASSERT_EQ(places, backtrace);
  }
}

TEST_P(RubyFrames, OfADeepStackAreAllThere) {
  for (const ScriptSample& sample : whole_with(record_scene("deep", {"-F", "99"}), "Object#spin", 10)) {
    ASSERT_EQ(std::ranges::count(sample.frames, "Object#descend", &ScriptFrame::function), 1000);
    ASSERT_THAT(script_stack(sample), testing::StartsWith("<main>;Object#deep;"));
  }
}

TEST_P(RubyFrames, StandOnEitherSideOfACFunctionThatCallsBack) {
  for (const ScriptSample& sample : whole_with(record_scene("callback"), "Object#spin")) {
    ASSERT_THAT(
        sample.user_stack(),
        testing::ContainsRegex(";ruby_run_node;.*;<main>;Object#callback;(.*;)?Enumerable#sort_by;.*;Array#each;"
                               "rb_ary_each;.*;block in Object#callback;Object#spin"));
  }
}

TEST_P(RubyFrames, AreFoundInAThreadWithoutTheGvl) {
  const std::vector<ScriptSample> samples = record_scene("threads");
  for (const ScriptSample& sample : whole_with(samples, "deflate")) {
    ASSERT_EQ(script_stack(sample), "block in Object#threads;Object#compress;Zlib::Deflate.deflate");
    ASSERT_THAT(sample.user_stack(), testing::ContainsRegex(";Zlib::Deflate.deflate;.*;deflate"));
  }
  for (const ScriptSample& sample : whole_with(samples, "Object#spin")) {
    ASSERT_THAT(script_stack(sample), testing::StartsWith("<main>;Object#threads;Object#spin"));
  }
}

TEST_P(RubyFrames, OfAFiberBeginAtItsBlock) {
  for (const ScriptSample& sample : whole_with(record_scene("fibers"), "Object#spin")) {
    ASSERT_THAT(script_stack(sample), testing::StartsWith("block in Object#fibers;Object#spin"));
  }
}

TEST_P(RubyFrames, OfARactorBeginAtItsBlock) {
  for (const ScriptSample& sample : whole_with(record_scene("ractors"), "Object#spin")) {
    ASSERT_THAT(script_stack(sample), testing::StartsWith("block in Object#ractors;Object#spin"));
  }
}

TEST_P(RubyFrames, NeverHaveTheNameOfEarlierCodeAtTheirAddress) {
  const std::vector<ScriptSample> samples = record_scene("reuse");
  for (const auto& [name, caller, line] : {std::tuple("odd_", "Object#run_odd", 3U), {"even", "Object#run_even", 2U}}) {
    for (const ScriptSample& sample : whole_with(samples, name)) {
      ASSERT_THAT(script_stack(sample), testing::HasSubstr(fmt::format(";{};{}", caller, name)));
      const ScriptFrame& frame = *std::ranges::find(sample.frames, name, &ScriptFrame::function);
      ASSERT_EQ(frame.file, fmt::format("<{}>", name));
      ASSERT_EQ(frame.line, line);
    }
  }
}

TEST_P(RubyFrames, AreFoundAfterFork) {
  for (const ScriptSample& sample : whole_with(record_scene("forks"), "Object#in_child")) {
    ASSERT_THAT(script_stack(sample),
                testing::StartsWith("<main>;Object#forks;Kernel#fork;block in Object#forks;Object#in_child"));
  }
}

TEST_P(RubyFrames, AreFoundInARunningProcess) {
  const Subprocess server(scene("server"), {.unprivileged = is_unprivileged()});
  ASSERT_TRUE(server.wait_for_output("ready"));
  for (const ScriptSample& sample : whole_with(record_running(server.pid(), "Object#spin"), "Object#spin")) {
    ASSERT_THAT(script_stack(sample),
                testing::StartsWith("<main>;Object#server;Kernel#loop;block in Object#server;Object#spin"));
  }
}

TEST_P(RubyFrames, AreOnWaitsOrElseTheWaitIsNotCalledWhole) {
  std::map<std::string, std::uint64_t> waited_ns;
  for (const ScriptSample& sample : after_start_up(record_scene("waits", {"--off-cpu"}))) {
    // From 3.3 on, Ruby has a timer thread, which waits all along and runs no script.
    if (sample.tid != sample.pid) continue;
    if (sample.event == "off-cpu" && sample.stack_end == "root") waited_ns[script_stack(sample)] += sample.period;
  }
  if (uses_bpf()) {
    EXPECT_GT(waited_ns["<main>;Object#waits;Object#nap;Kernel#sleep"], 290'000'000U);
  } else {
    EXPECT_LT(waited_ns[""], 290'000'000U);
  }
}

TEST_P(RubyFrames, OfAnUnknownVersionAreNotGuessed) {
  std::filesystem::copy(compile("tests/programs/future_ruby.c", {"-O1", "-rdynamic"}), folder_ / "ruby");
  for (const ScriptSample& sample : whole_with(record({"--", folder_ / "ruby"}), "main")) {
    ASSERT_EQ(script_stack(sample), "");
  }
  EXPECT_THAT(messages_, testing::ContainsRegex("Ruby 9.9 .* gets native stacks without script frames: .* 3.1 to 4.0"));
}

INSTANTIATE_TEST_SUITE_P(Captures, RubyFrames, testing::Values("bpf", "perf", "unprivileged"),
                         [](const auto& way) { return std::string(way.param); });

}  // namespace
}  // namespace regprof::test
