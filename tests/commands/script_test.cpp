#include <nlohmann/json.hpp>

#include <algorithm>
#include <sstream>

#include "base/os/file.h"
#include "base/text/text.h"
#include "support/machine.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

std::string corpus_file(const std::string& name) { return data_path("corpus/" + name); }

bool is_perf_6_1() { return output_of({"perf", "--version"}).starts_with("perf version 6.1."); }

/// regprof prints what perf 6.1 does, so beside that one this changes nothing. Later ones pad ids more, add a branch's
/// speculation, and show a user frame's address in place of its offset in the file. The two share the offset in the
/// page.
std::string comparable(const std::string& script) {
  if (is_perf_6_1()) return script;
  std::string common;
  std::istringstream lines(script);
  for (std::string text; std::getline(lines, text);) {
    std::string_view line = text;
    if (trim(line).empty()) continue;
    bool is_user_address = line.starts_with("\t ");
    for (line = trim(line); !line.empty(); line = trim(line)) {
      std::string_view word = take_word(line);
      if (std::exchange(is_user_address, false) && word.size() > 3) word = word.substr(word.size() - 3);
      if (word.starts_with("0x") && std::ranges::count(word, '/') == 7) word = word.substr(0, word.rfind('/'));
      common.append(word).push_back(' ');
    }
    common.push_back('\n');
  }
  return common;
}

/// Compares line by line, so that a failure shows one line and not two files.
void expect_same_as_perf(const std::string& recording, const Arguments& options) {
  Arguments ours{"script", "--no-inline", "-i", recording};
  Arguments perfs{"perf", "script", "-f", "--no-inline", "-i", recording};
  ours.insert(ours.end(), options.begin(), options.end());
  perfs.insert(perfs.end(), options.begin(), options.end());
  const std::string got = comparable(regprof_output(ours));
  const std::string expected = comparable(output_of(perfs));
  ASSERT_FALSE(expected.empty());
  const auto differs = static_cast<std::size_t>(std::ranges::mismatch(got, expected).in1 - got.begin());
  const std::size_t from = differs - std::min<std::size_t>(differs, 200);
  EXPECT_EQ(got.substr(from, 400), expected.substr(from, 400)) << recording;
}

/// Records with perf. The failure's text, or nothing.
std::string record_with_perf(const std::string& path, const Arguments& rest) {
  Arguments command{"perf", "record", "-N", "-B", "--no-bpf-event", "-o", path};
  command.insert(command.end(), rest.begin(), rest.end());
  const RunResult result = run(command);
  return result.status == 0 ? "" : "perf cannot record here: " + result.err;
}

nlohmann::json first_jsonl_sample(const std::string& recording) {
  const std::string lines = regprof_output({"script", "--format", "jsonl", "-i", recording});
  return nlohmann::json::parse(lines.substr(0, lines.find('\n')));
}

TEST(Script, AgreesWithPerfOnAFreshRecordingWithCallchains) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string program = compile("tests/programs/two_spinners.cpp", {"-O0", "-g", "-static"}, "g++");
  const std::string failure =
      record_with_perf(folder / "perf.data", {"-g", "-e", "cpu-clock", "-F", "2000", "--", program});
  if (!failure.empty()) GTEST_SKIP() << failure;
  expect_same_as_perf(folder / "perf.data", {"-F", "comm,pid,tid,time,period,event,ip"});
  expect_same_as_perf(folder / "perf.data", {"-F", "tid,time,ip", "--reltime", "--max-stack", "2"});

  const std::string ours = comparable(regprof_output({"script", "-i", folder / "perf.data"}));
  const std::string perfs = comparable(output_of({"perf", "script", "--no-inline", "-i", folder / "perf.data"}));
  const bool is_exact = is_perf_6_1();
  const std::vector<std::string_view> our_lines = lines_of(ours);
  std::size_t compared = 0;
  for (const std::string_view line : lines_of(perfs)) {
    if (line.find("spinners::") == std::string_view::npos) continue;
    ++compared;
    const std::string_view address = line.substr(0, line.find(' '));
    const std::string_view offset_and_file = line.substr(line.rfind("+0x"));
    // Whether a later perf prints parameters depends on the demangler that it was built with.
    const auto is_same_frame = [&](std::string_view own) {
      return is_exact ? own == line : own.starts_with(address) && own.ends_with(offset_and_file);
    };
    ASSERT_TRUE(std::ranges::any_of(our_lines, is_same_frame)) << line;
  }
  EXPECT_GT(compared, 10U);
}

TEST(Script, PrintsRegistersAndDataAddressesAsPerfDoes) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string failure =
      record_with_perf(folder / "perf.data",
                       {"-e", "page-faults:u", "-c", "1", "-d", "--sample-cpu", "--user-regs", "-I", "--", "true"});
  if (!failure.empty()) GTEST_SKIP() << failure;
  expect_same_as_perf(folder / "perf.data", {"--ns", "-F", "comm,tid,cpu,time,addr,ip,iregs,uregs"});
}

TEST(Script, FieldsAfterATypeAreForThatTypeAloneAsInPerf) {
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string file = folder / "perf.data";
  const std::string failure = record_with_perf(file, {"-e", "page-faults:u", "-c", "1", "--", "true"});
  if (!failure.empty()) GTEST_SKIP() << failure;
  expect_same_as_perf(file, {"-f", "-F", "sw:comm,ip"});
  expect_same_as_perf(file, {"-F", "tid,time", "-F", "hw:comm,ip"});
  expect_same_as_perf(file, {"-F", "tid,time", "-F", "sw:comm,ip"});
  expect_same_as_perf(file, {"-F", "sw:comm,ip", "-F", "tid,time"});
  EXPECT_EQ(run_regprof({"script", "-i", file, "-F", "soft:comm"}).status, 2);
}

TEST(Script, PrintsPublicRecordingsAsPerfDoes) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  expect_same_as_perf(corpus_file("quipper/perf.data.hw_and_sw-3.4"), {"-F", "pid,tid,time,event,ip"});
  expect_same_as_perf(corpus_file("quipper/perf.data.branch_stack_spec"), {"-F", "pid,ip,brstack"});
  expect_same_as_perf(corpus_file("perfparser/probe.data.stream"), {"-F", "tid,cpu,time,event,trace"});
}

TEST(Script, EachLineOfItsHeaderBeginsOneOfPerfs) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  const std::string recording = corpus_file("quipper/perf.data.callgraph-3.8");
  const std::string perfs = "\n" + output_of({"perf", "script", "-f", "--header", "-F", "tid", "-i", recording});
  const std::string ours = regprof_output({"script", "--header", "-F", "tid", "-i", recording});
  std::size_t comments = 0;
  for (const std::string_view line : lines_of(ours)) {
    if (!line.starts_with('#')) break;
    EXPECT_NE(perfs.find("\n" + std::string(line)), std::string::npos) << line;
    ++comments;
  }
  EXPECT_EQ(comments, 11U);
}

TEST(Script, JsonlHasBranchesCountersAddressesAndTracepointFields) {
  REQUIRE_TEST_DATA();
  // The expected values are from `perf script` and `perf report -D`.
  const nlohmann::json branch =
      first_jsonl_sample(corpus_file("quipper/perf.data.branch_stack_spec"))["branches"].at(0);
  EXPECT_EQ(branch["from"]["address"], "0xffffffff9dd022c4");
  EXPECT_EQ(branch["to"]["address"], "0xffffffff9dd022b2");
  EXPECT_EQ(branch["mispredicted"], false);

  const nlohmann::json load = first_jsonl_sample(corpus_file("quipper/perf.data.weight_struct"));
  EXPECT_EQ(load["data_address"], "0x55ffba5cda08");
  EXPECT_EQ(load["details"]["weight"], 225);
  EXPECT_TRUE(load["branches"].is_null());

  const nlohmann::json counters = first_jsonl_sample(corpus_file("hotspot/perf.data.PerfFormatLost"))["counters"];
  ASSERT_GE(counters.size(), 2U);
  EXPECT_NE(counters[0]["event"], counters[1]["event"]);
  EXPECT_GT(counters[0]["value"], 0);

  const nlohmann::json traced = first_jsonl_sample(corpus_file("LinuxTracepoints/perf.data"));
  EXPECT_EQ(traced["tracepoint"]["prev_comm"], traced["comm"]);
  EXPECT_TRUE(traced["tracepoint"]["next_pid"].is_number());
}

TEST(Script, ASkiddedSampleShowsItsKernelAddressOnlyUnderRaw) {
  REQUIRE_TEST_DATA();
  const std::string recording = data_path("recordings/arm64-skid/perf.data");
  const std::string lines = regprof_output({"script", "--format", "jsonl", "-i", recording});
  const std::string text = regprof_output({"script", "-F", "+addr,+iregs,+uregs", "-i", recording});
  std::size_t skids = 0;
  for (const std::string_view line : lines_of(lines)) {
    nlohmann::json sample = nlohmann::json::parse(line);
    if (sample["raw"]["mode"] != "kernel") continue;
    ++skids;
    const std::string kernel_half = sample["raw"]["ip"].get<std::string>().substr(2, 9);
    sample.erase("raw");
    EXPECT_EQ(sample.dump().find(kernel_half), std::string::npos) << line;
    EXPECT_EQ(text.find(kernel_half), std::string::npos);
  }
  EXPECT_EQ(skids, 22U);
}

TEST(Script, PerfReadsTheTracepointFieldsOfOurRecording) {
  REQUIRE_ROOT();
  REQUIRE_NAMESPACES();
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string in_own_namespace = R"(mkdir "$0/t" && mount -t tracefs nodev "$0/t" && exec "$@")";
  const Arguments mounted{"unshare", "--mount", "sh", "-c", in_own_namespace, folder.path()};
  Arguments command = mounted;
  command.insert(command.end(), {"test", "-d", folder / "t/events/sched/sched_process_exec"});
  if (run(command).status != 0) GTEST_SKIP() << "tracefs cannot be mounted here";
  rmdir((folder / "t").c_str());
  command = mounted;
  command.insert(command.end(), {regprof_path(), "record", "-o", folder / "out", "-e", "sched:sched_process_exec", "--",
                                 "env", "/bin/true"});
  output_of(command);
  EXPECT_NE(regprof_output({"script", "-i", folder / "out"}).find("filename=/bin/true"), std::string::npos);
  expect_same_as_perf(folder / "out", {"-F", "tid,time,trace"});
}

TEST(Script, NamesKernelFunctionsInTracepointsAsPerfDoesButNeverByAnotherKernel) {
  REQUIRE_ROOT();
  REQUIRE_NAMESPACES();
  REQUIRE_PROGRAM("perf");
  const TempDir folder;
  const std::string file = folder / "perf.data";
  const std::string script = R"(mkdir "$0/t" && mount -t tracefs nodev "$0/t" &&
      exec perf record -N --no-bpf-event --no-buildid-mmap -e kmem:kmem_cache_free -o "$0/perf.data" env true)";
  if (run({"unshare", "--mount", "sh", "-c", script, folder.path()}).status != 0) GTEST_SKIP() << "no such tracepoint";
  const std::string ours = regprof_output({"script", "-F", "trace", "-i", file});
  const std::string perfs = output_of({"perf", "script", "-F", "trace", "-i", file});
  std::size_t compared = 0;
  for (std::string_view line : lines_of(perfs)) {
    // perf keeps a compiler's suffix, and may choose another of an address's names.
    const std::string_view site = take_word(line);
    if (!site.starts_with("call_site=unlink_anon_vmas+") && !site.starts_with("call_site=putname+")) continue;
    ++compared;
    ASSERT_NE(ours.find(std::string(site) + " "), std::string::npos) << site;
  }
  if (compared == 0) GTEST_SKIP() << "this kernel frees its objects elsewhere";

  // Another kernel has another build id.
  std::string bytes = read_file(file).value();
  const std::size_t name = bytes.rfind(std::string("[kernel.kallsyms]") + '\0');
  ASSERT_NE(name, std::string::npos);
  constexpr std::size_t kIdFieldBytes = 24;
  bytes[name - kIdFieldBytes] = static_cast<char>(~bytes[name - kIdFieldBytes]);
  const std::string foreign = regprof_output({"script", "-F", "trace", "-i", folder.write("other.data", bytes)});
  EXPECT_NE(foreign.find("call_site=0x"), std::string::npos);
  EXPECT_EQ(foreign.find("+0x"), std::string::npos);
}

TEST(Script, OutlivesATracepointFormatThatCrashesOnALaterSample) {
  REQUIRE_TEST_DATA();
  const std::string original = corpus_file("LinuxTracepoints/perf.data");
  std::string bytes = read_file(original).value();
  // It divides by the next task's pid, which is zero for the idle task.
  const std::size_t start = bytes.find("print fmt: \"prev_comm=");
  ASSERT_NE(start, std::string::npos);
  std::string format = R"(print fmt: "quotient=%d", 1 / REC->next_pid)";
  format.resize(bytes.find('\n', start) - start, ' ');
  bytes.replace(start, format.size(), format);

  const TempDir folder;
  const RunResult result = run_regprof({"script", "-F", "time,trace", "-i", folder.write("hostile.data", bytes)});
  EXPECT_EQ(result.status, 0);
  EXPECT_NE(result.out.find("quotient="), std::string::npos);
  EXPECT_NE(result.err.find("fails on one of its samples"), std::string::npos) << result.err;
  EXPECT_EQ(lines_of(result.out).size(),
            lines_of(regprof_output({"script", "-F", "time,trace", "-i", original})).size());
}

TEST(Script, NamesThatSimpleperfEmbeddedForJitCodeSurviveAnExport) {
  REQUIRE_TEST_DATA();
  const TempDir folder;
  const std::string original = corpus_file("simpleperf/perf_with_generic_git_symbols.data");
  regprof_output({"export", "--format", "perf", "-i", original, "-o", folder / "exported"});
  const std::string exported = regprof_output({"script", "-i", folder / "exported"});
  EXPECT_NE(exported.find("generic_jit_symbol_one"), std::string::npos);
  EXPECT_TRUE(exported == regprof_output({"script", "-i", original}));
}

TEST(Script, ACutOffFileIsNotSaidToBeOfAnotherKernel) {
  REQUIRE_TEST_DATA();
  const TempDir folder;
  const std::string original = corpus_file("quipper/perf.data.callgraph-3.8");
  const std::string whole = read_file(original).value();
  const std::string cut = folder.write("cut", whole.substr(0, whole.size() * 3 / 4));
  EXPECT_NE(run_regprof({"script", "-i", original}).err.find("is of another kernel"), std::string::npos);
  EXPECT_NE(run_regprof({"script", "-i", cut}).err.find("does not say which kernel"), std::string::npos);
}

TEST(Script, PrintsTheCallersThatPerfTakesFromBranchRecords) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  // perf's leaf is where the innermost call went, and ours is the sample's IP, so only the outer end is compared.
  const auto outermost_frames = [](const std::string& script, std::uint64_t base) {
    std::vector<std::uint64_t> frames;
    for (std::size_t end = script.find("\n\n"); end != std::string::npos; end = script.find("\n\n", end + 2)) {
      const std::size_t start = script.rfind('\n', end - 1);
      frames.push_back(std::stoull(script.substr(start, end - start), nullptr, 16) % base);
    }
    // The first eight samples have no branch records.
    frames.erase(frames.begin(), frames.begin() + std::min<std::ptrdiff_t>(8, std::ssize(frames)));
    return frames;
  };
  const std::string path = corpus_file("perfparser/vector_static_gcc.perf.lbr.data");
  const auto ours = outermost_frames(regprof_output({"script", "-F", "tid,ip", "-i", path}), UINT64_MAX);
  EXPECT_EQ(ours.size(), 21U);
  constexpr std::uint64_t kLoadAddress = 0x400000;
  EXPECT_EQ(ours, outermost_frames(output_of({"perf", "script", "-f", "-F", "tid,ip", "-i", path}),
                                   is_perf_6_1() ? UINT64_MAX : kLoadAddress));
}

TEST(Script, AnUnknownFieldIsAWrongCommandLine) {
  const RunResult result = run_regprof({"script", "-F", "comm,pc"});
  EXPECT_EQ(result.status, 2);
  EXPECT_NE(result.err.find("uregs"), std::string::npos) << result.err;
}

TEST(Info, CountsTheRecordsThatPerfCounts) {
  REQUIRE_TEST_DATA();
  REQUIRE_PROGRAM("perf");
  const std::string recording = corpus_file("quipper/perf.data.forkexit-3.8");
  const nlohmann::json info =
      nlohmann::json::parse(regprof_output({"info", "--json", "-i", "-"}, {.input_file = recording}));
  const std::string stats = output_of({"perf", "report", "-f", "--stats", "-i", recording});
  for (const std::string type : {"MMAP", "COMM", "FORK", "EXIT", "SAMPLE"}) {
    EXPECT_EQ(info["records"][type], std::stoull(stats.substr(stats.find(type + " events:") + type.size() + 8)))
        << type;
  }
  EXPECT_EQ(info["machine"], "x86_64");
  EXPECT_EQ(info["events"].at(0)["samples"], 10335);
  EXPECT_NE(regprof_output({"info", "-i", recording}).find("cycles: 10,335 samples"), std::string::npos);
}

}  // namespace
}  // namespace regprof::test
