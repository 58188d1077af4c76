// These need a .NET SDK, whose folder REGPROF_TEST_DOTNET names. scripts/test-runtimes runs them with several.

#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <ranges>
#include <regex>

#include "base/byte_reader.h"
#include "base/text/text.h"
#include "commands/script_stacks.h"

#define REQUIRE_DOTNET() \
  if (std::getenv("REGPROF_TEST_DOTNET") == nullptr) GTEST_SKIP() << "needs .NET: see scripts/test-runtimes"

namespace regprof::test::dotnet {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

std::string root() { return std::getenv("REGPROF_TEST_DOTNET"); }
std::string host() { return root() + "/dotnet"; }
std::string only_entry(const std::string& folder) { return fs::directory_iterator(folder)->path(); }
std::string framework() { return only_entry(root() + "/shared/Microsoft.NETCore.App"); }
std::string sdk() { return only_entry(root() + "/sdk"); }
std::string version() { return fs::path(framework()).filename(); }
/// See docs/dotnet.md.
bool is_read_by_events() { return std::regex_match(version(), std::regex(R"(10\.0\.(\d|10|11))")); }

Arguments compiler_command(const TempDir& folder, const std::string& name) {
  Arguments command{
      host(),    sdk() + "/Roslyn/bincore/csc.dll",    "-optimize",
      "-unsafe", "-out:" + (folder / (name + ".dll")), source_path("tests/programs/dotnet/" + name + ".cs")};
  for (const auto& entry : fs::recursive_directory_iterator(root() + "/packs/Microsoft.NETCore.App.Ref")) {
    if (entry.path().extension() == ".dll" && entry.path().parent_path().parent_path().filename() == "ref")
      command.push_back("-r:" + entry.path().string());
  }
  return command;
}

/// Compiles one of tests/programs/dotnet, and returns its assembly.
std::string build(const TempDir& folder, const std::string& name, const Arguments& more = {}) {
  Arguments command = compiler_command(folder, name);
  command.insert(command.end(), more.begin(), more.end());
  output_of(command);
  folder.write(name + ".runtimeconfig.json",
               R"({"runtimeOptions": {"configProperties": {"System.Globalization.Invariant": true}, )"
               R"("framework": {"name": "Microsoft.NETCore.App", "version": ")" +
                   version() + "\"}}}");
  return folder / (name + ".dll");
}

/// Root first.
std::vector<std::string> methods_in(const ScriptSample& sample) {
  std::vector<std::string> methods;
  for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
    if (frame.runtime == "dotnet") methods.push_back(frame.function);
  }
  return methods;
}

/// Of the samples that have a user stack.
double whole_user_share(std::vector<ScriptSample> samples) {
  std::erase_if(samples, [](const ScriptSample& sample) { return sample.stack_end == "no-user-state"; });
  return whole_share(samples);
}

/// From the comments in known.cs.
std::map<std::string, std::set<std::string>> known_calls() {
  std::map<std::string, std::set<std::string>> calls;
  const std::string source = read_file(source_path("tests/programs/dotnet/known.cs")).value();
  for (std::string_view line : lines_of(source)) {
    if (take_word(line) != "//:") continue;
    std::set<std::string>& callees = calls[std::string(take_word(line))];
    take_word(line);
    for (const std::string_view callee : split(line, ',')) callees.emplace(callee);
  }
  return calls;
}

void expect_known_stacks(const std::vector<ScriptSample>& samples) {
  const auto calls = known_calls();
  std::set<std::string> faults;
  std::set<std::string> unseen;
  for (const auto& [method, callees] : calls) unseen.insert(method);
  unseen.erase("Shop.Cart.Open");
  for (const ScriptSample& sample : samples) {
    std::string caller;
    for (const std::string& method : methods_in(sample)) {
      const bool is_known = calls.contains(method);
      const bool is_possible = caller.empty()
                                   ? !is_known || method.starts_with("Shop.Program.") || sample.stack_end != "root"
                                   : calls.at(caller).contains(is_known ? method : "*");
      if (!is_possible) faults.insert(fmt::format("{} -> {}", caller, method));
      if (is_known) caller = method;
      unseen.erase(method);
    }
  }
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_THAT(unseen, IsEmpty());
  EXPECT_GE(whole_user_share(samples), 0.99);
  std::printf("%zu samples, %.2f%% whole\n", samples.size(), 100 * whole_user_share(samples));
}

/// What a process has open of perf maps and jitdumps.
std::vector<std::string> open_logs(pid_t pid) {
  std::vector<std::string> paths;
  for (const auto& entry : fs::directory_iterator(fmt::format("/proc/{}/fd", pid))) {
    std::error_code error;
    const fs::path path = fs::read_symlink(entry.path(), error);
    if (std::regex_search(path.filename().string(), std::regex("^(perf|jit-)"))) paths.push_back(path);
  }
  return paths;
}

TEST_P(ScriptStacks, DotnetStacksAreOnlyThoseThatTheProgramCanHave) {
  REQUIRE_DOTNET();
  const std::string script = folder_.write("start", fmt::format("{} {} 1.5\nexit\n", host(), build(folder_, "known")));
  const std::vector<ScriptSample> samples = record({"-F", "1999", "--", "sh", script});
  expect_known_stacks(samples);
  EXPECT_THAT(messages_, Not(HasSubstr("warning")));
  for (const char* name : {"perf", "perfinfo"})
    EXPECT_FALSE(fs::exists(fmt::format("/tmp/{}-{}.map", name, samples[samples.size() / 2].pid)));
}

TEST_P(ScriptStacks, DotnetIsLeftAsItWasFound) {
  REQUIRE_DOTNET();
  const TempDir theirs;
  Subprocess target({host(), build(folder_, "known"), "0"},
                    {.environment = {"TMPDIR=" + theirs.path(), "DOTNET_PerfMapJitDumpPath=" + theirs.path()},
                     .unprivileged = is_unprivileged()});
  ASSERT_TRUE(target.wait_for_output("started"));
  const auto count_files = [&] { return std::distance(fs::directory_iterator(theirs.path()), {}); };
  const auto files = count_files();
  // It ends once the target has used another second, in ticks of 10 ms.
  const std::string wait = fmt::format(
      "used() {{ cut -d' ' -f14 /proc/{}/stat; }}; end=$(($(used) + 100)); while [ $(used) -lt $end ]; do sleep 0.2; "
      "done",
      target.pid());
  for (int round = 0; round < 2; ++round) {
    expect_known_stacks(record({"-F", "1999", "-p", std::to_string(target.pid()), "--", "sh", "-c", wait}));
    EXPECT_THAT(open_logs(target.pid()), IsEmpty());
    EXPECT_EQ(count_files(), files);
  }
}

class Dotnet : public testing::Test {
 protected:
  void SetUp() override {
    REQUIRE_DOTNET();
    REQUIRE_ROOT();
  }

  std::vector<ScriptSample> record(const Arguments& command, const Arguments& flags = {}, int status = 0) {
    Arguments all{"record", "-o", data_, "-e", "cpu-clock", "-F", "1999"};
    all.insert(all.end(), flags.begin(), flags.end());
    all.emplace_back("--");
    all.insert(all.end(), command.begin(), command.end());
    const RunResult result = run_regprof(all, {.environment = {"DOTNET_ROOT=" + root()}});
    EXPECT_EQ(result.status, status) << result.err;
    messages_ = result.err;
    return script_samples(data_);
  }

  /// The files are at other paths there, and /tmp is another folder.
  Arguments in_container(const std::string& mount_options, const std::string& variables) {
    build(folder_, "known");
    return {
        "unshare",
        "--mount",
        "--pid",
        "--fork",
        "--mount-proc",
        "sh",
        "-c",
        fmt::format("mount -t tmpfs none /mnt && mkdir /mnt/dotnet /mnt/app /mnt/tmp && mount --bind {} /mnt/dotnet "
                    "&& mount --bind {} /mnt/app && mount -t tmpfs -o {} none /tmp && "
                    "{} /mnt/dotnet/dotnet /mnt/app/known.dll 1.5 && [ -z \"$(find /tmp /mnt/tmp -mindepth 1)\" ]",
                    root(), folder_.path(), mount_options, variables)};
  }

  static std::ptrdiff_t count_with(const std::vector<ScriptSample>& samples, std::string_view function) {
    return std::ranges::count_if(samples, [&](const ScriptSample& sample) { return sample.has_function(function); });
  }

  TempDir folder_;
  std::string data_ = folder_ / "data";
  std::string messages_;
};

TEST_F(Dotnet, IsReadInAContainer) {
  REQUIRE_NAMESPACES();
  expect_known_stacks(record(in_container("rw", "TMPDIR=/mnt/tmp")));
}

TEST_F(Dotnet, AReadOnlyTmpGetsARemedyThatWorks) {
  REQUIRE_NAMESPACES();
  record(in_container("ro", ""));
  EXPECT_THAT(messages_, HasSubstr("cannot write to /tmp. Start it with TMPDIR set to a folder that it can write to."));
  expect_known_stacks(record(in_container("ro", "TMPDIR=/mnt/tmp")));
}

TEST_F(Dotnet, DisabledDiagnosticsGetARemedyThatWorks) {
  const std::string program = build(folder_, "known");
  const std::vector<ScriptSample> unnamed = record({"env", "DOTNET_EnableDiagnostics=0", host(), program, "0.5"});
  EXPECT_THAT(messages_, HasSubstr("Start it without that, or with DOTNET_PerfMapEnabled=3 too."));
  EXPECT_THAT(run_regprof({"audit", "-i", data_}).out, HasSubstr("DOTNET_PerfMapEnabled=3"));
  for (const ScriptSample& sample : unnamed)
    EXPECT_FALSE(sample.has_function("[unnamed method]") && sample.stack_end == "root");
  EXPECT_GT(
      count_with(unnamed, "System.Threading.Thread.StartCallback") + count_with(unnamed, "System.Console.WriteLine"),
      0);

  const std::vector<ScriptSample> samples =
      record({"env", "DOTNET_EnableDiagnostics=0", "DOTNET_PerfMapEnabled=3",
              "DOTNET_PerfMapJitDumpPath=" + folder_.path(), host(), program, "1.5"});
  expect_known_stacks(samples);
  EXPECT_TRUE(fs::exists(folder_ / fmt::format("perf-{}.map", samples.back().pid)));
}

TEST_F(Dotnet, AnApphostAndASingleFileAreReadAndFolded) {
  build(folder_, "known");
  fs::copy(sdk() + "/Microsoft.NET.HostModel.dll", folder_.path());
  output_of(
      {host(), build(folder_, "bundle", {"-r:" + (folder_ / "Microsoft.NET.HostModel.dll")}), root(), folder_.path()});
  for (const char* program : {"shop", "single/known"}) {
    expect_known_stacks(record({folder_ / program, "1.5"}));
    const std::string folded = "\n" + regprof_output({"export", "-i", data_, "--format", "folded"});
    // Array.Sort has a frame only in the tiers that neither inline it nor end it with a jump.
    const std::regex sorting(
        "\n(\\w+;)?Shop.Program.Main;Shop.Cart.Sort;(System.Array.Sort;)?System.Collections.Generic.");
    EXPECT_TRUE(std::regex_search(folded, sorting)) << program;
    EXPECT_EQ(folded.find("[dotnet "), std::string::npos) << program;
    EXPECT_NE(regprof_output({"export", "-i", data_, "--format", "folded", "--native"}).find(";[dotnet stub]"),
              std::string::npos);
  }
}

TEST_F(Dotnet, TheLastSamplesOfAProcessAreNamed) {
  const std::string program = build(folder_, "scenes");
  EXPECT_GE(count_with(record({host(), program, "exit"}), "Scenes.Farewell"), 10);
  const std::vector<ScriptSample> samples =
      record({"env", "TMPDIR=" + folder_.path(), host(), program, "die"}, {}, 128 + SIGKILL);
  // A process that is killed sends no more events. Its last methods are then unnamed.
  EXPECT_GE(
      count_with(samples, "Scenes.LastWords") + (is_read_by_events() ? count_with(samples, "[unnamed method]") : 0),
      10);
}

TEST_F(Dotnet, AFreedMethodDoesNotLendItsName) {
  std::map<std::uint64_t, std::set<std::string>> names_by_address;
  for (const ScriptSample& sample : record({host(), build(folder_, "scenes"), "reuse"})) {
    for (const ScriptFrame& frame : sample.frames) {
      if (frame.function != "Odd" && frame.function != "Even") continue;
      EXPECT_FALSE(sample.has_function(frame.function == "Odd" ? "Scenes.RunEven" : "Scenes.RunOdd"));
      EXPECT_TRUE(sample.has_function("Scenes.Run" + frame.function) || sample.stack_end != "root");
      names_by_address[frame.address].insert(frame.function);
    }
  }
  EXPECT_TRUE(std::ranges::any_of(names_by_address, [](const auto& entry) { return entry.second.size() == 2; }));
}

TEST_F(Dotnet, AThreadThatTheCollectorHasStoppedKeepsItsCallers) {
  unsigned stopped = 0;
  const std::vector<ScriptSample> samples = record({host(), build(folder_, "scenes"), "collect"}, {"--off-cpu"});
  const auto busy =
      std::ranges::find_if(samples, [](const auto& sample) { return sample.has_function("Scenes.Work"); });
  ASSERT_NE(busy, samples.end());
  for (const ScriptSample& sample : std::ranges::subrange(busy, samples.end())) {
    const auto in_runtime = [](const ScriptFrame& frame) { return frame.module.ends_with("/libcoreclr.so"); };
    const auto by_signal = [](const ScriptFrame& frame) { return frame.via == "signal"; };
    if (sample.tid != busy->tid || sample.event != "off-cpu" || std::ranges::any_of(sample.frames, by_signal)) continue;
    if (std::ranges::none_of(sample.frames, in_runtime) || sample.has_function("Scenes.Divide")) continue;
    stopped += sample.stack_end == "root" && sample.has_function("Scenes.Busy") &&
               std::ranges::find_if(sample.frames, in_runtime) <
                   std::ranges::find(sample.frames, std::string("dotnet"), &ScriptFrame::runtime);
  }
  EXPECT_GE(stopped, 10U);
}

TEST_F(Dotnet, AServerUnderLoadHasWholeStacks) {
  const std::vector<ScriptSample> samples = record({host(), build(folder_, "scenes"), "serve"}, {"-F", "499"});
  EXPECT_GE(whole_user_share(samples), 0.99);
  EXPECT_GT(count_with(samples, "System.Threading.ThreadPoolWorkQueue.Dispatch"), 300);
}

TEST_F(Dotnet, TheCompilerHasWholeStacks) {
  const std::vector<ScriptSample> samples = record(compiler_command(folder_, "scenes"), {"-F", "999"});
  EXPECT_GE(whole_user_share(samples), 0.99);
  EXPECT_GT(count_with(samples, "Microsoft.CodeAnalysis.CSharp.CommandLine.Program.Main"), 50);
}

// A jitdump also has most of the precompiled methods that were used, which regprof does not name from it.
TEST_F(Dotnet, MethodsHaveTheNamesThatTheRuntimeGivesThem) {
  Arguments command = compiler_command(folder_, "scenes");
  command.insert(command.begin(), {"env", "DOTNET_PerfMapEnabled=2", "DOTNET_PerfMapStubGranularity=2",
                                   "DOTNET_PerfMapJitDumpPath=" + folder_.path()});
  const std::vector<ScriptSample> samples = record(command, {"-F", "999"});
  EXPECT_GE(whole_user_share(samples), 0.99);
  const std::string dump = read_file(folder_ / fmt::format("jit-{}.dump", samples.back().pid)).value();
  std::map<std::uint64_t, std::pair<std::uint64_t, std::string_view>> by_end;
  ByteReader in(bytes_of(dump));
  for (in.skip(40); !in.at_end();) {
    in.skip(4);
    ByteReader record(in.bytes(in.u32() - 8));
    record.skip(24);
    const std::array start_and_size{record.u64(), record.u64()};
    record.skip(8);
    by_end[start_and_size[0] + start_and_size[1]] = {start_and_size[0], record.c_string()};
  }

  std::map<std::uint64_t, std::string> names;
  for (const ScriptSample& sample : samples) {
    for (const ScriptFrame& frame : sample.frames) {
      if (frame.runtime == "dotnet" && sample.stack_end == "root")
        names[frame.address - (frame.via == "sample" || frame.via == "signal" ? 0 : 1)] = frame.function;
    }
  }
  const std::regex parts(R"( \[[^\]]+\] ([^\[]+?)(\[.*\])?::(.*))");
  const std::regex arity("`\\d+");
  std::size_t compared = 0;
  std::set<std::string> faults;
  for (const auto& [address, name] : names) {
    const auto entry = by_end.upper_bound(address);
    if (entry == by_end.end() || entry->second.first > address) continue;
    ++compared;
    const std::string announced(entry->second.second);
    std::smatch match;
    ASSERT_TRUE(std::regex_search(announced, match, parts)) << announced;
    std::string type = match[1] == "dynamicClass" ? "" : std::regex_replace(match.str(1), arity, "") + ".";
    std::ranges::replace(type, '+', '.');
    std::erase(type, '\\');
    if (!(type + match.str(3)).starts_with(name + "(")) faults.insert(fmt::format("{} for {}", name, announced));
  }
  EXPECT_THAT(faults, IsEmpty());
  EXPECT_GT(compared, std::max<std::size_t>(500, names.size() * 9 / 10));
  std::printf("%zu of %zu addresses compared\n", compared, names.size());
}

}  // namespace
}  // namespace regprof::test::dotnet
