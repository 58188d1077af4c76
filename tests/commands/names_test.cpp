
#include <algorithm>

#include "support/binaries.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

class RecordedNames : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "may not profile";
  }

  void build_busy(const std::string& flags) { shell(folder, "rm -f app; gcc -O2 -g $programs/busy.c -o app " + flags); }

  void record(const Arguments& command) {
    Arguments arguments{"record", "-o", recording, "--"};
    arguments.insert(arguments.end(), command.begin(), command.end());
    regprof_output(arguments, {.folder = folder.path()});
  }

  /// A file has to be there when the recorder learns of it, which a busy machine delays. So the program waits for that.
  void record_until_seen(const Arguments& command, const Arguments& options = {"--"}) {
    Arguments arguments{regprof_path(), "record", "-o", recording};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.insert(arguments.end(), command.begin(), command.end());
    Subprocess recorder(arguments, {.folder = folder.path()});
    ASSERT_TRUE(recorder.wait_for_output("recording"));
    const auto is_in_app = [](const ScriptSample& sample) { return sample.comm == "app" && sample.mode == "user"; };
    EXPECT_TRUE(wait_for_samples(recording, 50, is_in_app));
    (void)folder.write("seen", "");
    EXPECT_EQ(recorder.wait().status, 0);
  }

  /// The share of the samples in user code with a frame whose function contains `text`. The kernel's time to start a
  /// program depends on what it has cached.
  static double share_in(std::vector<ScriptSample> samples, std::string_view text) {
    std::erase_if(samples, [](const ScriptSample& sample) { return sample.mode != "user"; });
    const auto count = std::ranges::count_if(
        samples, [&](const ScriptSample& sample) { return sample.user_stack().find(text) != std::string::npos; });
    return static_cast<double>(count) / static_cast<double>(std::max<std::size_t>(samples.size(), 1));
  }

  void expect_first_build(const std::string& file) {
    const std::vector<ScriptSample> samples = script_samples(file);
    EXPECT_GT(share_in(samples, "main;first_build;inlined_loop"), 0.8);
    EXPECT_EQ(share_in(samples, "other_build"), 0);
    for (const ScriptSample& sample : samples) {
      for (const ScriptFrame& frame : sample.frames) {
        if (frame.function != "inlined_loop") continue;
        EXPECT_EQ(frame.file, source_path("tests/programs/busy.c"));
        EXPECT_EQ(frame.line, 13U);
      }
    }
  }

  /// The functions of app with `part` in their names, in the order in which they took turns.
  static std::vector<std::string> functions_in_turn(const std::string& file, std::string_view part) {
    std::vector<std::string> functions;
    for (const ScriptSample& sample : script_samples(file)) {
      for (const ScriptFrame& frame : sample.frames) {
        const bool counts = frame.module.ends_with("/app") && frame.function.find(part) != std::string::npos;
        if (counts && (functions.empty() || functions.back() != frame.function)) functions.push_back(frame.function);
      }
    }
    return functions;
  }

  /// The samples of a runtime, read after the files that it wrote are gone.
  std::vector<ScriptSample> samples_of_runtime(const Arguments& command) {
    Arguments with_pid{"sh", "-c", "echo $$ > pid; exec \"$@\"", "sh"};
    with_pid.insert(with_pid.end(), command.begin(), command.end());
    record(with_pid);
    shell(folder, "rm -f /tmp/perf-$(cat pid).map jit-*.dump");
    return script_samples(recording);
  }

  TempDir folder;
  std::string recording = folder / "regprof.data";
};

TEST_F(RecordedNames, OutliveTheBinaryAndAnExport) {
  build_busy("");
  record({"./app"});
  shell(folder, "rm app");
  expect_first_build(recording);
  regprof_output({"export", "-i", recording, "--format", "perf", "-o", folder / "exported.data"});
  expect_first_build(folder / "exported.data");
}

TEST_F(RecordedNames, OutliveARebuildWithOrWithoutBuildIds) {
  for (const std::string flag : {"-Wl,--build-id", "-Wl,--build-id=none"}) {
    SCOPED_TRACE(flag);
    build_busy(flag);
    record({"./app"});
    build_busy("-DHOLDER=other_build");
    expect_first_build(recording);
  }
}

TEST_F(RecordedNames, GiveStaticFunctionsOfOneNameARowEachAndAHeadersFunctionOne) {
  const auto spin = [](const char* name, int steps) {
    return fmt::format("static void {}(void) {{ for (volatile int i = 0; i < {}; i++) {{}} }}\n", name, steps);
  };
  shell(folder, "mkdir sub");
  (void)folder.write("both.h", spin("shared", 100'000));
  (void)folder.write("sub/a.c",
                     "#include \"../both.h\"\n" + spin("step", 100'000) + "void a(void) { step(), shared(); }");
  (void)folder.write("b.c", "#include <time.h>\n#include \"both.h\"\n" + spin("step", 300'000) +
                                "void a(void);\nint main(void) { while (clock() < 300000) a(), step(), shared(); }");
  for (const std::string compiler : {"gcc -O0", "gcc -O2", "gcc -O2 -flto", "gcc -O2 -gsplit-dwarf"}) {
    SCOPED_TRACE(compiler);
    shell(folder, compiler + " -g sub/a.c b.c -o app");
    record({"./app"});
    shell(folder, "rm app");
    const std::string report = regprof_output({"report", "-i", recording, "-g", "none"});
    EXPECT_THAT(report, testing::ContainsRegex(" step \\[in b.c\\].* step \\[in a.c\\]"));
    EXPECT_THAT(report, testing::HasSubstr(" shared"));
    EXPECT_THAT(report, testing::Not(testing::ContainsRegex(" shared.* shared")));
  }
}

TEST_F(RecordedNames, CoverAProgramThatDeletesItself) {
  build_busy("");
  record_until_seen({"./app", "delete"});
  expect_first_build(recording);
}

TEST_F(RecordedNames, CoverADeletedProgramWhoseFirstThreadExitedBeforeTheAttach) {
  shell(folder, "gcc -O2 -g -pthread $programs/pathless.c -o app");
  const Subprocess program({folder / "app"}, {.folder = folder.path()});
  ASSERT_TRUE(program.wait_for_output("ready"));
  record_until_seen({}, {"-p", std::to_string(program.pid())});
  EXPECT_GT(share_in(script_samples(recording), "leaderless_spin"), 0.8);
}

TEST_F(RecordedNames, CoverALibraryInAMemfdWithOrWithoutABuildId) {
  REQUIRE_ROOT();
  shell(folder, "gcc -O2 -g -pthread $programs/pathless.c -o app");
  for (const std::string id : {"sha1", "none"}) {
    shell(folder,
          "rm -f seen regprof.data; gcc -O2 -g -shared -fPIC -DLIBRARY $programs/pathless.c -o lib.so -Wl,--build-id=" +
              id);
    record_until_seen({"./app", "lib.so"});
    EXPECT_GT(share_in(script_samples(recording), "run_from_memory;library_spin"), 0.8) << id;
  }
}

TEST_F(RecordedNames, TellApartTwoProgramsAtOnePath) {
  build_busy("-DHOLDER=other_build; mv app other");
  build_busy("");
  record_until_seen({"sh", "-c", "./app stay; cp other app; ./app"});
  const std::vector<ScriptSample> samples = script_samples(recording);
  EXPECT_NEAR(share_in(samples, "main;first_build"), 0.5, 0.2);
  EXPECT_NEAR(share_in(samples, "main;other_build"), 0.5, 0.2);
}

TEST_F(RecordedNames, TellApartTwoProgramsAtOnePathWithoutBuildIds) {
  const std::vector<std::string> both{"first_build", "other_build"};
  for (const std::string other_id : {"none", "sha1"}) {
    build_busy("-DHOLDER=other_build -Wl,--build-id=" + other_id + "; mv app other");
    for (const std::string replace : {"rm app; cp other app", "cp other app"}) {
      SCOPED_TRACE(testing::Message() << other_id << ", " << replace);
      shell(folder, "rm -f seen regprof.data");
      build_busy("-Wl,--build-id=none; touch -d yesterday app");
      record_until_seen({"sh", "-c", "./app stay; " + replace + "; ./app"});
      EXPECT_EQ(functions_in_turn(recording, "_build"), both);
      regprof_output({"export", "-i", recording, "--format", "perf", "-o", folder / "exported.data"});
      EXPECT_EQ(functions_in_turn(folder / "exported.data", "_build"), both);
    }
  }
}

TEST_F(RecordedNames, KeepTheLinesOfTwoBuildsOfOneFunctionAtOnePath) {
  shell(folder, "cp $programs/busy.c moved.c; gcc -O2 -g moved.c -o other -Wl,--build-id=none");
  build_busy("-Wl,--build-id=none");
  record_until_seen({"sh", "-c", "./app stay; mv other app; ./app"});
  const std::string report = regprof_output({"report", "-i", recording, "--by", "line"});
  EXPECT_NE(report.find("busy.c:13"), std::string::npos) << report;
  EXPECT_NE(report.find("moved.c:13"), std::string::npos) << report;
}

TEST_F(RecordedNames, AnnotateWarnsOfASourceFileThatWasEditedSince) {
  shell(folder, "cp $programs/busy.c app.c; gcc -O2 -g app.c -o app; touch -d yesterday app.c");
  record({"./app"});
  const std::string warning = "app.c is newer than the recording";
  EXPECT_EQ(run_regprof({"annotate", "-i", recording, "first_build"}).err.find(warning), std::string::npos);
  shell(folder, "sed -i 1d app.c; touch -d tomorrow app.c");
  const RunResult edited = run_regprof({"annotate", "-i", recording, "first_build"});
  EXPECT_EQ(edited.status, 0);
  EXPECT_NE(edited.err.find(warning), std::string::npos) << edited.err;
  EXPECT_EQ(run_regprof({"annotate", "-i", recording, "first_build", "--no-source"}).err.find(warning),
            std::string::npos);
}

TEST_F(RecordedNames, CoverJavaScriptByPerfMapAndByJitdump) {
  REQUIRE_PROGRAM("node");
  for (const std::string flag : {"--perf-basic-prof", "--perf-prof"}) {
    const auto samples = samples_of_runtime({"node", flag, source_path("tests/programs/hot_function.js")});
    // Node's own name for the code goes on with the file, as a script frame's does not.
    EXPECT_GT(share_in(samples, "hotFunction /"), 0.5) << flag;
  }
}

TEST_F(RecordedNames, CoverCompiledJavaMethods) {
  REQUIRE_PROGRAM("javac");
  shell(folder, "javac -J-XX:TieredStopAtLevel=1 -d . $programs/HotMethod.java");
  const auto samples = samples_of_runtime(
      {"java", "-XX:+PreserveFramePointer", "-XX:+UnlockDiagnosticVMOptions", "-XX:+DumpPerfMapAtExit", "HotMethod"});
  EXPECT_GT(share_in(samples, "HotMethod.fibonacci"), 0.5);
}

TEST(KernelNamesOfABoard, NeverComeFromAnotherArchitecturesListWhichMayBeAPipe) {
  REQUIRE_TEST_DATA();
  const auto script_with = [](const std::string& system_call_entry) {
    const std::string command =
        R"(printf 'ffff800008000000 T _text\nffff800008000000 T _stext\nffff800008000004 t all_of_it\n)"
        R"(ffff80000f000000 T %s\n' "$2" | "$0" script -i "$1" --kallsyms /dev/stdin)";
    return run({"sh", "-c", command, regprof_path(), data_path("recordings/arm64/perf.data"), system_call_entry});
  };
  EXPECT_NE(script_with("el0_svc").out.find("all_of_it"), std::string::npos);
  const RunResult foreign = script_with("entry_SYSCALL_64");
  EXPECT_EQ(foreign.out.find("all_of_it"), std::string::npos);
  EXPECT_NE(foreign.err.find("not of the kernel that was recorded"), std::string::npos) << foreign.err;
}

TEST(SimpleperfNames, CoverItsJitCodeAndItsOldestFiles) {
  REQUIRE_TEST_DATA();
  for (const auto& [file, function] : {std::pair{"perf_with_generic_git_symbols.data", "generic_jit_symbol_one"},
                                       {"perf_with_symbols_for_nonzero_minvaddr_dso.data", "memcpy"}}) {
    const std::vector<ScriptSample> samples = script_samples(data_path(std::string("corpus/simpleperf/") + file));
    EXPECT_TRUE(std::ranges::any_of(samples, [name = function](const ScriptSample& sample) {
      return sample.has_function(name);
    })) << file;
  }
}

}  // namespace
}  // namespace regprof::test
