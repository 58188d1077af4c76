#include <fmt/format.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <csignal>
#include <filesystem>
#include <set>

#include "support/binaries.h"
#include "support/known_labels.h"
#include "support/machine.h"

namespace regprof::test {
namespace {

using testing::AllOf;
using testing::HasSubstr;

std::string variables_program(const std::string& name, const Arguments& flags = {"-O2", "-g"},
                              const std::string& compiler = "gcc") {
  return compile("tests/programs/variables/" + name, flags, compiler);
}

Arguments as_variables(const Arguments& typed) {
  Arguments options;
  for (const std::string& each : typed) options.push_back("--var=" + each);
  return options;
}

class Variables : public testing::Test {
 protected:
  void SetUp() override { REQUIRE_BPF(); }

  [[nodiscard]] Arguments record_command(const Arguments& options, const Arguments& command) const {
    Arguments arguments{regprof_path(), "record", "-o", data_, "-F", "1999"};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), command.begin(), command.end());
    return arguments;
  }

  std::vector<ScriptSample> record(const Arguments& options, const Arguments& command) {
    const RunResult result = run(record_command(options, command));
    EXPECT_EQ(result.status, 0) << result.err;
    messages_ = result.err;
    return script_samples(data_);
  }

  /// For a command that does not end by itself. It has then had time to be found, however slow the recorder is.
  std::vector<ScriptSample> record_until_labelled(const Arguments& options, const Arguments& command,
                                                  const std::string& key) {
    std::filesystem::remove(data_);
    Subprocess recorder(record_command(options, command));
    EXPECT_TRUE(recorder.wait_for_output("regprof: recording")) << recorder.wait().err;
    EXPECT_TRUE(wait_for_samples(data_, 100, [&](const ScriptSample& sample) { return sample.labels.contains(key); }));
    kill(recorder.pid(), SIGTERM);
    recorder.wait();
    return script_samples(data_);
  }

  /// By text, the counts of `values --json`.
  [[nodiscard]] std::map<std::string, std::size_t> values(const std::string& expression, Arguments more = {}) const {
    more.insert(more.begin(), {"values", "-i", data_, "--json", "--value", expression});
    std::map<std::string, std::size_t> counts;
    const nlohmann::json report = nlohmann::json::parse(regprof_output(more));
    for (const auto& value : report["values"]) counts[value["text"]] = value["count"];
    return counts;
  }

  TempDir folder_;
  std::string data_ = folder_ / "data";
  std::string messages_;
};

class VariablesOfBuild : public Variables, public testing::WithParamInterface<std::tuple<const char*, const char*>> {
 protected:
  /// Globals are read only once the recorder has seen where the program was loaded, so this must outlast a stall.
  static constexpr const char* kCpuMilliseconds = "450";

  static std::string build(const std::string& name, Arguments flags = {}) {
    const auto [compiler, level] = GetParam();
    flags.insert(flags.end(), {std::string("-") + level, "-g"});
    const bool is_cpp = name.ends_with(".cpp");
    if (std::string_view(compiler) == "gcc") return variables_program(name, flags, is_cpp ? "g++" : "gcc");
    if (is_cpp) flags.insert(flags.end(), {"--driver-mode=g++", "-std=c++17"});
    return variables_program(name, flags, clang_path());
  }
};

TEST_P(VariablesOfBuild, AreThoseThatTheStackImplies) {
  expect_known_labels(record(request_variables(), {build("requests.c"), kCpuMilliseconds}), request_labels());
}

TEST_P(VariablesOfBuild, ReadCppStringsAndClasses) {
  const Arguments options = as_variables(
      {"shop::query", "session->name", "session->stage", "view in shop::Session::run", "text in Session::run",
       "copy in shop::Session::run", "kind in shop::Session::run", "size=sizes[turn_of_three] in Session::run"});
  expect_known_labels(
      record(options, {build("strings.cpp"), kCpuMilliseconds}),
      {{"shop::query", {"", "a text that is too long to lie in the string itself", std::string(1023, 'x') + "g…"}},
       {"session->name", {"s0", "s1", "s2"}},
       {"session->stage", {"parse", "plan", "run"}},
       {"view", {"01", "12", "23"}},
       {"text", {"s0", "s1", "s2"}},
       {"copy", {"c0", "c1", "c2"}},
       {"kind", {"0", "1", "2"}},
       {"size", {"10", "20", "30"}}});
}

INSTANTIATE_TEST_SUITE_P(Builds, VariablesOfBuild,
                         testing::Combine(testing::Values("gcc", "clang"), testing::Values("O0", "O2")),
                         [](const auto& build) {
                           return std::string(std::get<0>(build.param)) + std::get<1>(build.param);
                         });

TEST_F(Variables, LocalsAreWhatGdbPrints) {
  REQUIRE_PROGRAM("gdb");
  const std::string program = variables_program("requests.c");
  const std::map<std::string, std::string> locals{
      {"kind", "authorize"}, {"who->debt", "authorize"}, {"routed->method", "route"}, {"turn % 3", "main"}};
  Arguments gdb{"gdb",
                "-batch",
                "-nx",
                "-ex",
                "set print frame-info short-location",
                "-ex",
                "set print frame-arguments none",
                "-ex",
                "break serve_1",
                "-ex",
                "run"};
  Arguments typed;
  for (const auto& [expression, function] : locals) {
    typed.push_back(fmt::format("{} in {}", expression, function));
    gdb.insert(gdb.end(),
               {"-ex", fmt::format("echo \\n[{}]", expression), "-ex", "frame apply all -s output " + expression});
  }
  gdb.insert(gdb.end(), {"--args", program, "100000"});
  const std::string printed = output_of(gdb, {.environment = {"DEBUGINFOD_URLS="}});
  std::map<std::string, std::string> expected;
  for (const auto& [expression, function] : locals) {
    // Each frame that has a value gives its own line, and then the value.
    const std::size_t frame = printed.find(" " + function + " (", printed.find("[" + expression + "]"));
    const std::size_t start = printed.find('\n', frame) + 1;
    expected[expression] = printed.substr(start, printed.find_first_of("#\n", start) - start);
  }
  std::set<std::string> seen;
  for (const ScriptSample& sample : record_until_labelled(as_variables(typed), {program, "600000"}, "who->debt")) {
    for (const auto& [key, value] : kind_served(sample) == 1U ? sample.labels : decltype(sample.labels){}) {
      if (key == "cmdline") continue;
      ASSERT_EQ(value, expected[key]) << key << " in " << printed;
      seen.insert(key);
    }
  }
  EXPECT_EQ(seen.size(), locals.size());
}

TEST_F(Variables, ReadRustStrings) {
  REQUIRE_PROGRAM("rustc");
  const std::string program = variables_program("strings.rs", {"-g", "-O", "--edition=2021"}, "rustc");
  expect_known_labels(
      record(as_variables({"request.path in handle", "request.verb in handle", "tenant in handle"}), {program, "1200"}),
      {{"request.path", {"/shop/0", "/shop/1", "/shop/2"}},
       {"request.verb", {"Get", "Put", "Delete"}},
       {"tenant", {"ann", "bob", "cyd"}}});
}

TEST_F(Variables, ReadGoStringsAndTheLabelsOfPprofDo) {
  REQUIRE_PROGRAM("go");
  const KnownLabels published{{"tenant", {"t0", "t1", "t2"}}, {"zone", {"a", "a", "a"}}};
  std::vector<ScriptSample> samples = record_until_labelled({"--program-labels", "--var", "main.current.path"},
                                                            {build_go(folder_, "variables/labels")}, "tenant");
  expect_known_labels(samples, published);
  expect_known_labels(samples, {{"main.current.path", {"/shop/0", "/shop/1", "/shop/2"}}});
  samples = record_until_labelled({"--program-labels"}, {build_go(folder_, "variables/labels", {"-ldflags=-s -w"})},
                                  "tenant");
  expect_known_labels(samples, published);
}

class ThreadLocals : public Variables, public testing::WithParamInterface<std::tuple<const char*, bool>> {};

TEST_P(ThreadLocals, OfALibraryAreEachThreadsOwn) {
  const auto [model, is_loaded_late] = GetParam();
  const std::string flag = std::string_view(model) != "descriptor" ? fmt::format("-ftls-model={}", model)
                           : kIsX86Machine                         ? "-mtls-dialect=gnu2"
                                                                   : "-mtls-dialect=desc";
  const std::string library =
      variables_program("thread_locals.c", {"-O2", "-g", "-DLIBRARY", "-shared", "-fPIC", flag});
  const std::string loader = variables_program("thread_locals.c");
  const Arguments command =
      is_loaded_late ? Arguments{loader, library} : Arguments{"env", "LD_PRELOAD=" + library, loader};
  const std::string zeros(28, '0');
  expect_known_labels(record_until_labelled({"--var", "worker_kind", "--program-labels"}, command, "route"),
                      {{"worker_kind", {"50", "51"}},
                       {"trace_id", {"ab" + zeros + "00", "ab" + zeros + "01"}},
                       {"span_id", {"00000000000000f0", "00000000000000f1"}},
                       {"route", {"r0", "r1"}}});
}

INSTANTIATE_TEST_SUITE_P(Models, ThreadLocals,
                         testing::Values(std::tuple("global-dynamic", true), std::tuple("local-dynamic", false),
                                         std::tuple("initial-exec", true), std::tuple("descriptor", true)),
                         [](const auto& each) {
                           const std::string model = std::get<0>(each.param);
                           return model.substr(0, model.find('-'));
                         });

TEST_F(Variables, OfALibraryAreNotReadInASiblingThatHasAnotherAtItsAddress) {
  const auto library = [&](const std::string& name, int value) {
    return variables_program("siblings.c",
                             {"-g", "-shared", "-fPIC", "-DLIBRARY=" + name, fmt::format("-DVALUE={}", value)});
  };
  const Arguments command{variables_program("siblings.c"), library("state", 1), library("secret", 9999)};
  for (const ScriptSample& sample : record_until_labelled({"--var", "state"}, command, "state")) {
    if (!kind_served(sample) || !sample.labels.contains("state")) continue;
    ASSERT_EQ(kind_served(sample), 0U);
    ASSERT_EQ(sample.labels.at("state"), "1");
  }
}

TEST_F(Variables, MeanWhatTheyDoInTheirFunctionsSource) {
  const std::string first =
      folder_.write("a.c", "int hits = 111;\nvoid in_b(int flags);\nint main(void) { in_b(7); }\n");
  const std::string second =
      folder_.write("b.c", "static volatile int hits = 222;\nvoid in_b(int flags) { hits += flags; }\n");
  output_of({"gcc", "-g", "-o", folder_ / "app", first, second});
  Arguments arguments = as_variables({"own=hits in in_b", "other=a.c:hits", "var.flags", "flags in in_b"});
  arguments.insert(arguments.begin(), {"record", "-o", data_, "--call", "in_b"});
  arguments.push_back(folder_ / "app");
  EXPECT_THAT(run_regprof(arguments).err, HasSubstr("write var.flags"));
  EXPECT_THAT(script_samples(data_).at(0).labels,
              testing::IsSupersetOf(
                  {testing::Pair("own", "222"), testing::Pair("other", "111"), testing::Pair("var.flags", "7")}));
  EXPECT_EQ(values("other - own"), (std::map<std::string, std::size_t>{{"-111", 1}}));
  EXPECT_EQ(run_regprof({"report", "-i", data_, "--where", "own > 0 || onw > 0"}).status, 2);
}

TEST_F(Variables, NeedOnlySymbolsInARunningProcessWithoutDebugInfo) {
  const Subprocess server({variables_program("requests.c", {"-O2", "-s", "-rdynamic"}), "600000"});
  // Until its exec, the child is a copy of this program.
  while (read_file(fmt::format("/proc/{}/maps", server.pid())).value_or("").find("requests") == std::string::npos)
    usleep(1000);
  Arguments options =
      as_variables({"str(constant)", "id=*(int *)current", "path=str(*(arg1 + 8)) in handle", "i64(tenant)"});
  options.insert(options.end(), {"-p", std::to_string(server.pid())});
  std::vector<ScriptSample> samples = record_until_labelled(options, {}, "path");
  // The probe is gone a moment before the last samples are taken.
  while (!samples.empty() && !samples.back().labels.contains("path")) samples.pop_back();
  expect_known_labels(samples, {{"str(constant)", {"ann", "bob", "cy"}},
                                {"id", {"100", "101", "102"}},
                                {"path", {"/shop/0", "/shop/1", "/shop/2"}},
                                {"i64(tenant)", {"-7", "-8", "-9"}}});
}

TEST_F(Variables, AreOnWaitsAndChooseSamples) {
  const Arguments options{"--off-cpu", "--var", "path=req->path in handle", "--var", "id=req->id in handle"};
  std::size_t naps = 0;
  std::size_t of_second = 0;
  for (const ScriptSample& sample : record(options, {"env", "NAP=1", variables_program("requests.c"), "200"})) {
    const auto path = sample.labels.find("path");
    of_second += path != sample.labels.end() && path->second == "/shop/1" ? 1U : 0U;
    if (sample.event != "off-cpu" || !sample.has_function("nap_0") || path == sample.labels.end()) continue;
    ASSERT_EQ(path->second, "/shop/0");
    ++naps;
  }
  EXPECT_GT(naps, 3U);
  EXPECT_GT(of_second, 3U);
  for (const Arguments& filter : std::vector<Arguments>{
           {"--label", "path=*/1"}, {"--where", "req -> id == 101"}, {"--where", "path == \"/shop/1\""}})
    EXPECT_EQ(script_samples(data_, filter).size(), of_second) << filter[1];
}

TEST_P(VariablesOfBuild, OfACallAreCountedByName) {
  Arguments command = record_command({"--call", "handle", "--var", "str(arg2)", "--var", "path=req->path"},
                                     {build("requests.c"), "10"});
  command.erase(command.begin() + 4, command.begin() + 6);
  output_of(command);
  const std::size_t calls = script_samples(data_).size();
  ASSERT_GE(calls, 3U);
  const auto thirds = [&](const char* first, const char* second, const char* third) {
    return std::map<std::string, std::size_t>{{first, (calls + 2) / 3}, {second, (calls + 1) / 3}, {third, calls / 3}};
  };
  EXPECT_EQ(values("size"), thirds("1,000", "1,001", "1,002"));
  EXPECT_EQ(values("str(arg2)"), thirds("ann", "bob", "cy"));
  EXPECT_EQ(values("tag"), thirds("ann", "bob", "cy")) << "a constant is read from the program's file";
  EXPECT_EQ(values("req->path"), thirds("/shop/0", "/shop/1", "/shop/2"));
  EXPECT_EQ(values("arg3", {"--where", "size > 1000 && str(arg2) != \"cy\""}),
            (std::map<std::string, std::size_t>{{"1,001", (calls + 1) / 3}}));

  const RunResult unrecorded = run_regprof({"values", "-i", data_, "--value", "req->id"});
  EXPECT_EQ(unrecorded.status, 1);
  EXPECT_THAT(unrecorded.err, HasSubstr("--var 'req->id'"));
  const RunResult mistyped = run_regprof({"report", "-i", data_, "--weight", "siez"});
  EXPECT_EQ(mistyped.status, 2);
  EXPECT_THAT(mistyped.err, AllOf(HasSubstr("no variable 'siez'"), HasSubstr("size")));
}

TEST_F(Variables, AnAddressIsComparedWithARegister) {
  const std::string source =
      folder_.write("locks.c",
                    "long cache_lock, log_lock;\n"
                    "__attribute__((noipa)) void take(long* lock) { ++*lock; }\n"
                    "int main(void) { for (int i = 0; i < 7; ++i) take(i < 2 ? &cache_lock : &log_lock); }\n");
  output_of({"gcc", "-O2", "-o", folder_ / "locks", source});
  regprof_output({"record", "-o", data_, "--call", "take", "--", folder_ / "locks"});
  EXPECT_EQ(values("arg1 == &cache_lock"), (std::map<std::string, std::size_t>{{"0", 5}, {"1", 2}}));
}

TEST(VariablesWithoutBpf, AreOnlyThoseThatCanBeExact) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const TempDir folder;
  const auto record = [&](const Arguments& typed) {
    Arguments arguments = as_variables(typed);
    arguments.insert(arguments.begin(), {"record", "-o", folder / "data", "--capture", "perf"});
    arguments.insert(arguments.end(), {"--", variables_program("requests.c"), "200"});
    return run_regprof(arguments);
  };
  const RunResult refused = record({"current->id"});
  EXPECT_EQ(refused.status, 1);
  EXPECT_THAT(refused.err, AllOf(HasSubstr("needs BPF"), HasSubstr("sudo")));
  EXPECT_FALSE(std::filesystem::exists(folder / "data"));

  EXPECT_THAT(record({"kind in authorize", "note in authorize", "who->name in authorize"}).err,
              AllOf(HasSubstr("lies on the stack"), HasSubstr("'kind' is known in "),
                    HasSubstr("'who->name' is known in no sample")));
  const std::vector<ScriptSample> samples = script_samples(folder / "data");
  expect_known_labels(samples, {{"kind", {"0", "1", "2"}}, {"note", {"note 0", "note 1", "note 2"}}});
  for (const ScriptSample& sample : samples)
    ASSERT_FALSE(sample.labels.contains("who->name")) << "the heap is not copied";
}

TEST(VariableNames, ThatAreMistypedFailBeforeTheCommandRuns) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  const TempDir folder;
  for (const auto& [typed, advice] :
       std::vector<std::pair<std::string, std::string>>{{"curent->id", "nearest names are: current"},
                                                        {"current->pth", "members are: id, method, path, user"},
                                                        {"rq->id in handle", "nearest names are: req"},
                                                        {"req->id in handel", "nearest names are: handle"},
                                                        {"*current", "is a whole request"},
                                                        {"=current", "no key"}}) {
    // It would run for ten minutes.
    const RunResult result = run_regprof({"record", "-o", folder / "data", "--capture", "perf", "--var", typed, "--",
                                          variables_program("requests.c"), "600000"});
    EXPECT_EQ(result.status, 2) << typed;
    EXPECT_THAT(result.err, HasSubstr(advice));
  }
}

}  // namespace
}  // namespace regprof::test
