#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "commands/runtime_stacks.h"
#include "support/binaries.h"

namespace regprof::test {
namespace {

std::string moved_code() { return compile("tests/programs/moved_code.c", {"-O2", "-g", "-Wl,-z,now"}); }

void expect_all_whole(const std::vector<ScriptSample>& samples, std::string_view innermost) {
  for (const ScriptSample& sample : samples) {
    ASSERT_EQ(sample.stack_end, "root") << sample.user_stack();
    ASSERT_THAT(sample.user_stack(), testing::EndsWith(std::string(innermost)));
  }
}

bool is_in_spin(const ScriptSample& sample) { return sample.user_stack().ends_with("spin"); }

TEST_P(RuntimeStacks, TextThatWasCopiedToAnonymousMemoryKeepsItsNames) {
  expect_all_whole(taken_in(record({moved_code(), "copied"}), "spin"), ";main;middle;spin");
}

TEST_P(RuntimeStacks, TextThatWasCopiedBeforeTheRecordingKeepsItsNames) {
  Subprocess target({moved_code(), "waits"});
  ASSERT_TRUE(target.wait_for_output("ready"));
  Subprocess recorder(
      {regprof_path(), "record", "-o", folder_ / "data", "--capture", GetParam(), "-p", std::to_string(target.pid())});
  ASSERT_TRUE(recorder.wait_for_output("recording"));
  ASSERT_TRUE(wait_for_samples(folder_ / "data", 40, is_in_spin));
  kill(recorder.pid(), SIGTERM);
  recorder.wait();
  expect_all_whole(taken_in(script_samples(folder_ / "data"), "spin"), ";main;middle;spin");
}

TEST(CopiedText, OfAProgramKeepsItsNamesInPerfsRecording) {
  REQUIRE_PROGRAM("perf");
  REQUIRE_ROOT();
  const TempDir folder;
  output_of({"perf", "record", "-N", "-e", "cpu-clock:u", "-F", "499", "--call-graph", "dwarf", "-o", folder / "data",
             moved_code(), "copied"});
  const std::vector<ScriptSample> samples = script_samples(folder / "data");
  const auto is_true = [](const ScriptSample& sample) { return sample.user_stack().ends_with(";main;middle;spin"); };
  EXPECT_GT(std::ranges::count_if(samples, is_true), std::ssize(samples) * 8 / 10);
}

TEST_P(RuntimeStacks, LibraryInsideAnotherFileHasItsNames) {
  // Its one segment of code starts at the file's start, so a single mapping loads it.
  const std::string library =
      compile("tests/programs/moved_code.c", {"-O2", "-g", "-DLIBRARY", "-shared", "-fPIC", "-Wl,-z,noseparate-code"});
  const std::string function = std::to_string(address_by_nm(library, "library_outer"));
  // The container is first no ELF file, and then one with the library appended.
  for (const std::string& head : {std::string("/dev/null"), moved_code()}) {
    shell(folder_,
          fmt::format("rm -f bundle; cat {} >bundle; truncate -s 128K bundle; cat {} >>bundle", head, library));
    record({moved_code(), "embedded", folder_ / "bundle", "131072", function});
    std::filesystem::remove(folder_ / "bundle");
    const std::vector<ScriptSample> samples = taken_in(script_samples(folder_ / "data"), "library_spin");
    expect_all_whole(samples, ";main;library_outer;library_spin");
    EXPECT_EQ(samples.at(0).frames[0].module, folder_ / "bundle!0x20000");
  }
}

TEST(DeletedLibrary, IsReadFromMemoryWithoutRoot) {
  if (!users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const TempDir folder;
  std::filesystem::copy_file(regprof_path(), folder / "regprof");
  std::filesystem::copy_file(moved_code(), folder / "app");
  for (const char* linker : {"-fuse-ld=bfd", "-fuse-ld=lld"}) {
    std::filesystem::copy_file(compile("tests/programs/moved_code.c", {"-O2", "-DLIBRARY", "-shared", "-fPIC", linker}),
                               folder / "temporary.so");
    std::filesystem::permissions(folder.path(), std::filesystem::perms::all, std::filesystem::perm_options::replace);
    // Else the last turn's samples could be taken for this one's.
    std::filesystem::remove(folder / "data");
    Subprocess recorder({"./regprof", "record", "-o", "data", "--", "./app", "unlinked", "./temporary.so"},
                        {.folder = folder.path(), .unprivileged = true});
    ASSERT_TRUE(recorder.wait_for_output("ready"));
    const auto is_in_library = [](const ScriptSample& sample) {
      return !sample.frames.empty() && sample.frames[0].module.find("temporary.so") != std::string::npos;
    };
    ASSERT_TRUE(wait_for_samples(folder / "data", 40, is_in_library));
    kill(recorder.pid(), SIGTERM);
    recorder.wait();
    std::vector<ScriptSample> samples = script_samples(folder / "data");
    std::erase_if(samples, [&](const ScriptSample& sample) {
      return !is_in_library(sample) || !sample.has_function("library_spin");
    });
    EXPECT_GT(samples.size(), 30U) << linker;
    expect_all_whole(samples, ";main;library_outer;library_spin");
  }
}

#ifdef __x86_64__
TEST_P(RuntimeStacks, FibersPlantedBottomIsNotTakenForAReturnAddress) {
  for (const ScriptSample& sample : taken_in(record({moved_code(), "planted"}), "spin")) {
    ASSERT_EQ(sample.user_stack() + " " + sample.stack_end, "planted_bottom;fiber_entry;spin root");
  }
}

TEST_P(RuntimeStacks, JitCodeIsUnwoundByItsJitdump) {
  const std::vector<ScriptSample> samples = taken_in(record({moved_code(), "jitdump"}), "spin");
  expect_all_whole(samples, ";main;jit_caller;spin");
  EXPECT_EQ(samples.at(0).frames.at(2).via, "cfi");
}

TEST_P(RuntimeStacks, LuaJitTracesKeepTheirNativeCallers) {
  REQUIRE_PROGRAM("luajit");
  std::size_t in_traces = 0;
  // The second loop keeps more values alive than there are registers, so its trace lowers sp further.
  for (const ScriptSample& sample : record({"luajit", source_path("tests/programs/traces.lua"), "0.4"})) {
    if (sample.frames.empty() || sample.frames[0].module != "//anon") continue;
    ++in_traces;
    ASSERT_EQ(sample.stack_end, "root") << sample.user_stack();
    ASSERT_EQ(sample.frames.at(1).function, "lua_pcall");
  }
  EXPECT_GT(in_traces, 100U);
}

TEST_P(RuntimeStacks, PythonsPerfTrampolinesKeepTheStackWhole) {
  if (run({"python3", "-c", "import sys; sys.exit(sys.version_info < (3, 12))"}).status != 0) {
    GTEST_SKIP() << "needs Python 3.12 or later";
  }
  const std::string script = folder_.write("nested.py",
                                           "import time\ndef inner():\n  sum(i * i for i in range(1000))\n"
                                           "def outer():\n  while time.process_time() < 0.5: inner()\nouter()\n");
  const std::vector<ScriptSample> samples = record({"python3", "-X", "perf", script});
  ASSERT_FALSE(samples.empty());
  std::filesystem::remove(fmt::format("/tmp/perf-{}.map", samples.back().pid));
  std::size_t checked = 0;
  for (const ScriptSample& sample : samples) {
    if (sample.user_stack().find("py::inner") == std::string::npos || sample.stack_end != "root") continue;
    ++checked;
    ASSERT_THAT(sample.user_stack(),
                testing::ContainsRegex("^_start;.*;py::<module>:[^;]*;.*;py::outer:[^;]*;.*;py::inner:"));
  }
  EXPECT_GT(checked, samples.size() / 2);
  // Without BPF, nothing tells where in a trampoline's own few instructions a sample is.
  EXPECT_GE(whole_share(samples), uses_bpf() ? 0.99 : 0.9);
}
#endif

TEST_P(RuntimeStacks, OcamlsCollectorAndFibersReachMain) {
  if (!has_program("ocamlopt") || output_of({"ocamlopt", "-version"}) < "5") GTEST_SKIP() << "needs OCaml 5";
  shell(folder_, "cp $programs/fibers.ml .; ocamlopt -g fibers.ml -o fibers");
  std::size_t in_collector = 0;
  std::size_t whole = 0;
  for (const ScriptSample& sample : record({folder_ / "fibers"})) {
    if (!sample.has_function("caml_call_gc")) continue;
    ++in_collector;
    if (sample.stack_end != "root") continue;
    ++whole;
    ASSERT_THAT(sample.user_stack(),
                testing::ContainsRegex(";main;.*;Fibers.with_handler_[0-9]+;.*caml_runstack;Fibers.in_fiber_[0-9]+;"));
  }
  ASSERT_GT(in_collector, 30U);
  if (uses_bpf()) {
    EXPECT_GE(whole, in_collector * 9 / 10);
  } else {
    EXPECT_THAT(audit(), testing::HasSubstr("OCaml runs its own code and C code on different stacks"));
  }
}

TEST_P(RuntimeStacks, FoldedFunctionsAreToldApartByTheirCallsOrSaidToBeFolded) {
  shell(folder_, "$clang -O2 -g -ffunction-sections -fuse-ld=lld -Wl,--icf=all $programs/folded.cpp -o folded");
  record({folder_ / "folded"});
  std::filesystem::remove(folder_ / "folded");
  std::set<std::string> seen;
  for (const ScriptSample& sample : script_samples(folder_ / "data")) {
    if (sample.frames.size() < 2 || sample.frames[0].function.find("_checksum") == std::string::npos) continue;
    seen.insert(sample.frames[1].function + ": " + sample.frames[0].function);
    // The debug info has only the first function's lines.
    if (sample.frames[0].function.starts_with("video")) {
      ASSERT_EQ(sample.frames[0].line, 0U);
    }
  }
  EXPECT_THAT(seen, testing::ElementsAre("play_audio(long): audio_checksum(long)",
                                         "play_either(long): audio_checksum(long) [folded with video_checksum(long)]",
                                         "play_video(long): video_checksum(long)"));
}

}  // namespace

}  // namespace regprof::test
