#include <fmt/format.h>

#include <csignal>
#include <filesystem>
#include <ranges>
#include <regex>

#include "base/text/text.h"
#include "commands/script_stacks.h"

namespace regprof::test::php {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;

std::string program() {
  const char* chosen = std::getenv("REGPROF_TEST_PHP");
  return chosen != nullptr ? chosen : "/usr/bin/php";
}

/// Debian's has its version in its name. Empty if there is none.
std::string fpm_program() {
  if (const char* chosen = std::getenv("REGPROF_TEST_PHP_FPM")) return chosen;
  for (const auto& entry : std::filesystem::directory_iterator("/usr/sbin")) {
    if (entry.path().filename().string().starts_with("php-fpm")) return entry.path();
  }
  return {};
}

std::string copy_script(const TempDir& folder, const std::string& name) {
  return folder.write(name, read_file(source_path("tests/programs/scripts/" + name)).value());
}

KnownScript known_script() { return KnownScript("tests/programs/scripts/known.php"); }

/// Opcache would leave out a file as new as the tests' copies.
Arguments with_opcache(const std::string& jit) {
  return {program(), "-dopcache.enable_cli=1", "-dopcache.file_update_protection=0", "-dopcache.jit_buffer_size=8M",
          "-dopcache.jit=" + jit};
}

/// The script's frames as "function (file:line)", root first and joined by ";".
std::string places(const ScriptSample& sample) {
  std::string text;
  for (const ScriptFrame& frame : std::views::reverse(sample.frames)) {
    if (frame.runtime != "php") continue;
    text += (text.empty() ? "" : ";") + frame.function;
    if (!frame.file.empty()) text += fmt::format(" ({}:{})", base_name(frame.file), frame.line);
  }
  return text;
}

/// Those of the most samples that are whole and have any.
std::string usual_places(const std::vector<ScriptSample>& samples) {
  std::map<std::string, unsigned> counts;
  for (const ScriptSample& sample : samples) {
    if (sample.stack_end == "root") ++counts[places(sample)];
  }
  counts[""] = 0;
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })->first;
}

/// Pages whose code differs only in its names, so that without opcache each request puts them at the same addresses.
std::string write_page(const TempDir& folder, char letter) {
  constexpr std::string_view kPage = R"(<?php
class Page_@ {
  static function render_@() {
    for ($i = 0; $i < 1000000; ++$i);
  }
}
Page_@::render_@();
echo "served";
)";
  std::string text(kPage);
  std::ranges::replace(text, '@', letter);
  return folder.write(fmt::format("{}.php", letter), text);
}

/// Has regprof start a php-fpm whose workers are soon replaced, and asks it for two pages.
std::vector<ScriptSample> record_fpm(const TempDir& folder, const std::string& capture, bool has_opcache,
                                     bool is_unprivileged) {
  const std::string socket = folder / "socket";
  const std::string settings = folder.write("fpm.conf", fmt::format(R"([global]
error_log = {}
pid = {}
[pool]
listen = {}
pm = static
pm.max_children = 1
pm.max_requests = 60
)",
                                                                    folder / "log", folder / "pid", socket));
  std::filesystem::copy_file(regprof_path(), folder / "regprof");
  // The server leaves its process group, and must end all the same if the test fails.
  Subprocess recorder({folder / "regprof",
                       "record",
                       "-o",
                       folder / "data",
                       "-e",
                       "cpu-clock",
                       "-F",
                       "1999",
                       "--capture",
                       capture,
                       "--",
                       "setpriv",
                       "--pdeathsig=TERM",
                       fpm_program(),
                       "--nodaemonize",
                       "--force-stderr",
                       "--allow-to-run-as-root",
                       "--fpm-config",
                       settings,
                       "-d",
                       has_opcache ? "opcache.enable=1" : "opcache.enable=0",
                       "-d",
                       "opcache.file_update_protection=0",
                       "-d",
                       "opcache.optimization_level=0"},
                      {.unprivileged = is_unprivileged});
  if (!recorder.wait_for_output("ready to handle connections")) return {};
  const pid_t master = std::stoi(read_file(folder / "pid").value());
  const Arguments client{program(), copy_script(folder, "fastcgi_client.php"), socket};
  const Arguments pages{write_page(folder, 'a'), write_page(folder, 'b')};
  const auto ask = [&](const char* rounds) {
    EXPECT_THAT(output_of({client[0], client[1], client[2], rounds, pages[0], pages[1]}), HasSubstr("served"));
  };
  // A worker lives for a fraction of a second. The first is spent while the recorder reads the server's many files.
  ask("30");
  // Any sample shows that it is done. A ring that the master has filled holds none of that worker's.
  EXPECT_TRUE(wait_for_samples(folder / "data", 1, [](const ScriptSample& /*sample*/) { return true; }));
  const auto workers_with = [&](const char* function) {
    std::set<std::uint32_t> workers;
    for (const ScriptSample& sample : script_samples(folder / "data")) {
      if (sample.stack_end == "root" && sample.has_function(function)) workers.insert(sample.pid);
    }
    return workers.size();
  };
  ask("90");
  for (int more = 0; more < 60 && std::min(workers_with("Page_a::render_a"), workers_with("Page_b::render_b")) < 3;
       ++more)
    ask("30");
  kill(master, SIGTERM);
  const RunResult result = recorder.wait();
  EXPECT_EQ(result.status, 0) << result.err;
  return script_samples(folder / "data");
}

void expect_pages_in_workers(const std::vector<ScriptSample>& samples) {
  // One letter throughout.
  const std::regex truth(R"(\{main\} \(([ab])\.php:\d\)(;Page_\1::render_\1 \(\1\.php:[3-5]\))?)");
  std::map<std::string, std::set<std::uint32_t>> workers;
  for (const ScriptSample& sample : samples) {
    const std::string stack = places(sample);
    EXPECT_TRUE(stack.empty() || std::regex_match(stack, truth)) << stack;
    if (sample.stack_end == "root") workers[stack].insert(sample.pid);
  }
  EXPECT_GE(workers["{main} (a.php:7);Page_a::render_a (a.php:4)"].size(), 3U);
  EXPECT_GE(workers["{main} (b.php:7);Page_b::render_b (b.php:4)"].size(), 3U);
}

TEST_P(ScriptStacks, PhpStacksAreTrue) {
  REQUIRE_PROGRAM(program());
  expect_true_stacks({program()}, known_script());
}

TEST_P(ScriptStacks, PhpStacksAreTrueWithOpcache) {
  REQUIRE_PROGRAM(program());
  expect_true_stacks(with_opcache("off"), known_script());
}

TEST_P(ScriptStacks, PhpJitCodeHasWholeStacksAndNoInnermostLine) {
  REQUIRE_PROGRAM(program());
  most_without_line_ = 1;
  std::size_t in_jit_code = 0;
  for (const ScriptSample& sample : expect_true_stacks(with_opcache("tracing"), known_script())) {
    const ScriptFrame& leaf = sample.frames.front();
    if (leaf.file.empty() || !leaf.module.starts_with("/dev/zero")) continue;
    ++in_jit_code;
    EXPECT_EQ(leaf.line, 0U) << places(sample);
  }
  EXPECT_GT(in_jit_code, 0U);
}

TEST_P(ScriptStacks, PhpFramesHaveTheLanguagesNamesAndStandAmongNativeOnes) {
  REQUIRE_PROGRAM(program());
  const std::vector<ScriptSample> samples =
      record({"--", program(), copy_script(folder_, "places.php"), "names", copy_script(folder_, "names.php")});
  const std::string usual = usual_places(samples);
  EXPECT_THAT(usual,
              testing::MatchesRegex(
                  R"(\{main\} \(places.php:38\);require \(names.php:9\);)"
                  R"(class@anonymous::count \(names.php:6\);array_map;)"
                  R"(\{closure(:class@anonymous::count\(\):6)?\} \(names.php:6\);eval \(names.php\(6\) : eval.*:1\);)"
                  R"(spin \(places.php:7\))"));
  const auto sample = std::ranges::find_if(
      samples, [&](const ScriptSample& one) { return one.stack_end == "root" && places(one) == usual; });
  ASSERT_NE(sample, samples.end());
  EXPECT_THAT(sample->user_stack(),
              ContainsRegex(R"(execute_ex;\{main\};.*;array_map;.*zend_call_function;execute_ex;\{closure)"));
}

TEST_P(ScriptStacks, PhpLineIsRightInAFunctionThatAHandlerCalls) {
  REQUIRE_PROGRAM(program());
  std::size_t copying = 0;
  for (const ScriptSample& sample : record({"--", program(), copy_script(folder_, "places.php"), "join"})) {
    const bool is_in_libc = !sample.frames.empty() && base_name(sample.frames.front().module).starts_with("libc.");
    if (!is_in_libc || script_stack(sample) != "{main};join_texts") continue;
    ++copying;
    EXPECT_EQ(places(sample), "{main} (places.php:36);join_texts (places.php:24)");
  }
  EXPECT_GT(copying, 0U);
}

TEST_P(ScriptStacks, PhpDeepStackIsWhole) {
  REQUIRE_PROGRAM(program());
  std::string expected = "{main} (places.php:34);";
  for (int depth = 0; depth < 1000; ++depth) expected += "descend (places.php:12);";
  EXPECT_EQ(usual_places(record({"-F", "49", "--", program(), copy_script(folder_, "places.php"), "deep"})),
            expected + "spin (places.php:7)");
}

TEST_P(ScriptStacks, PhpThatAlreadyRunsHasFrames) {
  REQUIRE_PROGRAM(program());
  const Subprocess target({program(), copy_script(folder_, "places.php"), "ready"},
                          {.unprivileged = is_unprivileged()});
  ASSERT_TRUE(target.wait_for_output("ready"));
  EXPECT_EQ(usual_places(record_running(target.pid(), "spin")),
            "{main} (places.php:37);ready (places.php:30);spin (places.php:7)");
}

TEST_P(ScriptStacks, PhpEmbeddedAsALibraryHasFrames) {
  if (!std::filesystem::exists("/usr/lib/libphp.so")) GTEST_SKIP() << "libphp-embed is not installed";
  const std::string embedder = folder_ / "embedder";
  std::filesystem::copy_file(compile("tests/programs/embedded_php.c", {"-O1", "-lphp"}), embedder);
  const std::string code =
      "function f() { for ($i = 0; $i < 1000000; ++$i); }\n"
      "do f(); while (($used = getrusage())['ru_utime.tv_sec'] + $used['ru_utime.tv_usec'] / 1e6 < 0.35);";
  EXPECT_EQ(usual_places(record({"--", embedder, code})), "{main} (embedded:2);f (embedded:1)");
}

TEST(Php, WaitingTimeHasFrames) {
  REQUIRE_PROGRAM(program());
  if (!may_capture_by_bpf()) GTEST_SKIP() << "needs root, and a kernel that runs the BPF capture";
  const TempDir folder;
  regprof_output({"record", "-o", folder / "data", "--capture", "bpf", "--off-cpu", "--", program(),
                  copy_script(folder, "places.php"), "nap"});
  const std::vector<ScriptSample> samples = script_samples(folder / "data");
  const auto nap = std::ranges::find_if(samples, [](const ScriptSample& sample) {
    return sample.period > 200'000'000 && places(sample) == "{main} (places.php:35);nap (places.php:17);usleep";
  });
  ASSERT_NE(nap, samples.end());
  EXPECT_EQ(nap->stack_end, "root");
}

TEST_P(ScriptStacks, PhpFpmWorkersNeverShowTheNamesOfAnEarlierRequest) {
  if (fpm_program().empty()) GTEST_SKIP() << "php-fpm is not installed";
  expect_pages_in_workers(record_fpm(folder_, uses_bpf() ? "bpf" : "perf", false, is_unprivileged()));
}

TEST_P(ScriptStacks, PhpFpmWorkersHaveNamesFromSharedMemory) {
  if (fpm_program().empty()) GTEST_SKIP() << "php-fpm is not installed";
  expect_pages_in_workers(record_fpm(folder_, uses_bpf() ? "bpf" : "perf", true, is_unprivileged()));
}

TEST(Php, UnknownVersionGetsANoticeAndNoFrames) {
  REQUIRE_PROGRAM("/usr/bin/php");
  const TempDir folder;
  constexpr std::string_view kHeader = "X-Powered-By: PHP/";
  std::string image = read_file("/usr/bin/php").value();
  for (std::size_t at = 0; (at = image.find(kHeader, at)) != std::string::npos;) {
    image.replace(at += kHeader.size(), 3, "9.9");
  }
  const std::string future = folder.write("php", image);
  std::filesystem::permissions(future, std::filesystem::perms::owner_all);
  const RunResult result =
      run_regprof({"record", "-o", folder / "data", "--", future, "-n", copy_script(folder, "places.php"), "deep"});
  EXPECT_THAT(result.err, ContainsRegex("PHP 9.9 .* native stacks without script frames: regprof knows 8.2 to"));
  const std::vector<ScriptSample> samples = script_samples(folder / "data");
  EXPECT_FALSE(samples.empty());
  for (const ScriptSample& sample : samples) EXPECT_EQ(places(sample), "");
}

}  // namespace
}  // namespace regprof::test::php
