// What the reading commands make of Debian's Python. The expected numbers are counted in `script`, which folds nothing.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>

#include "base/text/text.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace script_reports {
namespace {

using testing::Contains;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

constexpr const char* kPython = "/usr/bin/python3";

/// It has no extension, as an installed program has none. The numbers below are those of its lines. Its
/// functions take turns, so that each has samples however late the recorder finds the interpreter.
constexpr std::string_view kShop = R"(#!/usr/bin/python3
import sys, threading, time, zlib, left, right
class Cart:
    def add(self):
        end = time.thread_time() + 0.02
        while time.thread_time() < end:
            sorted(map(str, range(5000)))  # the hot line
def pack():
    while time.thread_time() < 0.1:
        zlib.compress(bytes(range(256)) * 2000)
def main():
    for _ in range(10):
        Cart().add()
        left.work(0.01)
        right.work(float(sys.argv[1]) / 10)
    threading.Thread(target=pack).start()
main()
)";
constexpr unsigned kHotLine = 7;

constexpr std::string_view kPackage = R"(import time
def work(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(20000): pass
)";

bool is_in_python(const ScriptFrame& frame) { return base_name(frame.module).starts_with("python3"); }

class ScriptReports : public testing::Test {
 protected:
  void SetUp() override {
    if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "an ordinary user may not profile here";
    REQUIRE_PROGRAM(kPython);
    folder_.write("left/__init__.py", kPackage);
    folder_.write("right/__init__.py", kPackage);
  }

  void record(const Arguments& command, Arguments options = {}) {
    options.insert(options.begin(), {"record", "-o", data_, "-e", "cpu-clock", "-F", "999"});
    options.emplace_back("--");
    options.insert(options.end(), command.begin(), command.end());
    regprof_output(options, {.folder = folder_.path()});
    samples_ = script_samples(data_);
  }
  void record_shop(Arguments options = {}) { record({kPython, shop_, "0.1"}, std::move(options)); }

  [[nodiscard]] std::string output(Arguments arguments) const {
    arguments.insert(arguments.end(), {"-i", data_});
    return regprof_output(arguments);
  }
  [[nodiscard]] nlohmann::json json_of(Arguments arguments) const {
    arguments.emplace_back("--json");
    return nlohmann::json::parse(output(arguments));
  }
  [[nodiscard]] nlohmann::json entry(const std::string& name, const std::string& module, Arguments options = {}) const {
    options.insert(options.begin(), "report");
    const nlohmann::json report = json_of(options);
    for (const auto& each : report["events"][0]["entries"]) {
      if (each["name"] == name && each["module"] == module) return each;
    }
    ADD_FAILURE() << name << " in " << module << " has no entry";
    return nlohmann::json::object();
  }
  /// The folded stacks that have `part`, without their thread's name.
  [[nodiscard]] std::vector<std::string> stacks_with(std::string_view part, Arguments options = {}) const {
    options.insert(options.begin(), {"export", "--format", "folded"});
    const std::string text = output(options);
    std::vector<std::string> stacks;
    for (const std::string_view line : lines_of(text)) {
      if (line.find(part) != std::string_view::npos) stacks.emplace_back(line.substr(line.find(';') + 1));
    }
    return stacks;
  }
  /// The evaluation loop's name. A stripped Python can have the loop's work in a cold part, which has no symbol.
  [[nodiscard]] std::string loop_name() const {
    std::map<std::string, unsigned> stacks_by_name;
    for (const std::string& stack : stacks_with("Cart.add", {"--native"})) {
      const std::string callers = stack.substr(0, stack.find(";<module>"));
      ++stacks_by_name[callers.substr(callers.rfind(';') + 1)];
    }
    if (stacks_by_name.empty()) throw std::runtime_error("no stack has Cart.add");
    const auto most = std::ranges::max_element(stacks_by_name, {}, [](const auto& entry) { return entry.second; });
    EXPECT_THAT(most->first, ContainsRegex("^(_PyEval_EvalFrameDefault$|python3[.0-9]*\\+0x)"));
    return most->first;
  }

  /// The samples in which the interpreter ran for that function, with no other code between them.
  [[nodiscard]] std::ptrdiff_t count_self(const std::string& function, unsigned line = 0) const {
    return std::ranges::count_if(samples_, [&](const ScriptSample& sample) {
      const auto leaf = std::ranges::find_if(
          sample.frames, [](const ScriptFrame& frame) { return !frame.runtime.empty() || !is_in_python(frame); });
      return leaf != sample.frames.end() && leaf->function == function && (line == 0 || leaf->line == line);
    });
  }
  [[nodiscard]] std::ptrdiff_t count_total(const std::string& function, const std::string& file) const {
    return std::ranges::count_if(samples_, [&](const ScriptSample& sample) {
      return std::ranges::any_of(
          sample.frames, [&](const ScriptFrame& frame) { return frame.function == function && frame.file == file; });
    });
  }

  TempDir folder_;
  std::string shop_ = folder_.write("shop", kShop);
  std::string data_ = folder_ / "shop.data";
  std::vector<ScriptSample> samples_;
};

TEST_F(ScriptReports, AFunctionsSelfHasTheInterpretersWork) {
  record_shop();
  const nlohmann::json add = entry("Cart.add", shop_);
  EXPECT_GT(add["self_samples"], 20);
  EXPECT_EQ(add["self_samples"], count_self("Cart.add"));
  EXPECT_EQ(add["total_samples"], count_total("Cart.add", shop_));
  EXPECT_EQ(add["runtime"], "python");
  EXPECT_EQ(add["callers"][0]["name"], "main");
  EXPECT_EQ(entry("shop:7", shop_, {"--by", "line"})["self_samples"], count_self("Cart.add", kHotLine));
  EXPECT_THAT(output({"report"}), ContainsRegex(" shop +Cart.add\n"));

  const nlohmann::json native = entry("Cart.add", shop_, {"--native"});
  EXPECT_LT(native["self_samples"], add["self_samples"]);
  EXPECT_EQ(native["total_samples"], add["total_samples"]);
}

TEST_F(ScriptReports, StacksStartAtTheScriptAndKeepLibrariesWithoutAnyBinary) {
  record_shop();
  const Arguments elsewhere{"--sysroot", folder_ / "left"};
  EXPECT_THAT(stacks_with("Cart.add", elsewhere), Contains(ContainsRegex("^<module>[^;]*;main;Cart.add [0-9]+$")));
  EXPECT_THAT(stacks_with("pack", elsewhere),
              Contains(StartsWith("Thread._bootstrap;Thread._bootstrap_inner;Thread.run;pack;deflate")));
  EXPECT_THAT(stacks_with("Cart.add", elsewhere), Not(Contains(ContainsRegex("python3|Py|_start"))));
  EXPECT_THAT(stacks_with("Cart.add", {"--native"}),
              Contains(testing::AllOf(ContainsRegex("^_start;.*;Py_BytesMain;.*;Cart.add;"),
                                      HasSubstr(";" + loop_name() + ";"))));
  // Before any script runs, there is nothing to fold into.
  EXPECT_THAT(stacks_with("Py_BytesMain"), Contains(StartsWith("_start;")));
}

TEST_F(ScriptReports, NamesakesInTwoFilesStayApart) {
  record_shop();
  const std::string text = output({"report"});
  for (const std::string package : {"left/__init__.py", "right/__init__.py"}) {
    const std::ptrdiff_t total = count_total("work", folder_ / package);
    const std::string name = "work [in " + package + "]";
    EXPECT_GT(total, 10);
    EXPECT_EQ(entry("work", folder_ / package)["total_samples"], total);
    EXPECT_EQ(json_of({"report", "--function", name})["samples"], total);
    EXPECT_THAT(text, ContainsRegex(package + " +work\n"));
    EXPECT_THAT(stacks_with(package), Contains(HasSubstr(";main;" + name + " ")));
  }
}

TEST_F(ScriptReports, DiffMatchesNamesakesByTheirFilesAfterAMove) {
  record_shop();
  const std::string old_data = folder_ / "old.data";
  const std::ptrdiff_t old_total = count_total("work", folder_ / "right/__init__.py");
  std::filesystem::rename(data_, old_data);
  folder_.write("new/left/__init__.py", kPackage);
  const std::string moved = folder_.write("new/right/__init__.py", kPackage);
  record({kPython, folder_.write("new/shop", kShop), "0.3"});

  const nlohmann::json functions =
      nlohmann::json::parse(regprof_output({"diff", old_data, data_, "--json"}))["functions"];
  const auto work =
      std::ranges::find_if(functions, [](const auto& one) { return one["name"] == "work [in right/__init__.py]"; });
  ASSERT_NE(work, functions.end());
  EXPECT_EQ((*work)["total"]["old_samples"], old_total);
  EXPECT_EQ((*work)["total"]["new_samples"], count_total("work", moved));
}

TEST_F(ScriptReports, FiltersMatchFoldedFramesAndScripts) {
  record_shop();
  const auto in_python = std::ranges::count_if(
      samples_, [](const ScriptSample& sample) { return !sample.frames.empty() && is_in_python(sample.frames[0]); });
  EXPECT_EQ(json_of({"report", "--module", "python3*"})["samples"], in_python);
  const auto under_main =
      std::ranges::count_if(samples_, [](const ScriptSample& sample) { return sample.has_function("Py_RunMain"); });
  EXPECT_GT(under_main, 20);
  EXPECT_EQ(json_of({"report", "--function", "Py_RunMain"})["samples"], under_main);
  EXPECT_THAT(output({"report", "--function", "Py_RunMain"}), ContainsRegex("Callees\n.*Py_RunMain\n.*<module>"));

  EXPECT_THAT(output({"report", "--function", "add"}), ContainsRegex("Callers\n.*Cart.add\n.*main"));
  EXPECT_EQ(json_of({"report", "--module", "__init__.py", "--function", "work"})["samples"], count_self("work"));
}

TEST_F(ScriptReports, AnnotateShowsAScriptsLines) {
  record_shop();
  const nlohmann::json function = json_of({"annotate", "Cart.add"})["functions"][0];
  EXPECT_EQ(function["samples"], count_total("Cart.add", shop_));
  const auto& lines = function["lines"];
  const auto hot = std::ranges::find_if(lines, [](const auto& line) { return line["line"] == kHotLine; });
  ASSERT_NE(hot, lines.end());
  EXPECT_EQ((*hot)["self_samples"], count_self("Cart.add", kHotLine));
  EXPECT_THAT(output({"annotate", "Cart.add"}), ContainsRegex("% +[0-9.]+% +7 +sorted.*the hot line"));
  // The interpreter's loop is the leaf of the samples in which a script's frames stand before it.
  EXPECT_FALSE(json_of({"annotate", loop_name()})["functions"][0]["instructions"].empty());

  folder_.write("shop", "#!/bin/sh\n" + std::string(kShop.substr(kShop.find('\n') + 1)));
  EXPECT_THAT(output({"annotate", "Cart.add"}), Not(HasSubstr("the hot line")));
}

TEST_F(ScriptReports, AuditBlamesANativeFrameAndAsksNoNamesOfTheInterpreter) {
  record_shop({"--capture", "perf", "--call-graph", "dwarf,512"});
  std::map<std::string, int> last_modules;
  for (const ScriptSample& sample : samples_) {
    const auto last = std::find_if(sample.frames.rbegin(), sample.frames.rend(), [](const ScriptFrame& frame) {
      return frame.runtime.empty() && frame.address != 0;
    });
    if (sample.stack_end == "truncated") ++last_modules[last->module];
  }
  const nlohmann::json audit = json_of({"audit"});
  std::map<std::string, int> blamed;
  for (const auto& site : audit["breaks"]) {
    if (site["stack_end"] == "truncated") blamed[site["module"]] += site["samples"].get<int>();
  }
  EXPECT_FALSE(blamed.empty());
  EXPECT_EQ(blamed, last_modules);
  for (const auto& finding : audit["findings"]) {
    if (finding["kind"] != "no-symbols") continue;
    EXPECT_THAT(finding["summary"].get<std::string>(), Not(HasSubstr("Code in python3")));
  }
  EXPECT_EQ(json_of({"report", "--native"})["verdict"], audit["verdict"]);
  EXPECT_THAT(stacks_with("Cart.add"), Contains(ContainsRegex("^\\[truncated\\];<module>[^;]*;main;Cart.add [0-9]+$")));
}

TEST_F(ScriptReports, AProgramWithTheInterpreterLinkedInKeepsItsOwnFunctions) {
  const std::string flags = output_of({kPython, "-c", R"(import sysconfig
print("-I{INCLUDEPY} {LIBPL}/{LIBRARY} {MODLIBS} {LIBS} {SYSLIBS}".format(**sysconfig.get_config_vars())))"});
  // Debian 13's archive lacks the code of a hash, which the script does not use.
  Arguments arguments{"-O0", "-no-pie", "-rdynamic", "-Wl,--unresolved-symbols=ignore-all"};
  for (const std::string_view flag : split(flags, ' ')) {
    // MODLIBS can name archives of Python's own build folder.
    if (flag.starts_with('-') || flag.starts_with('/')) arguments.emplace_back(flag);
  }
  record({compile("tests/programs/link_python.c", arguments)});
  EXPECT_THAT(
      stacks_with("Pyramid_draw"),
      Contains(ContainsRegex("^_start;.*;main;host_run;<module>[^;]*;plugin;host_callback;Pyramid_draw [0-9]+$")));
}

TEST_F(ScriptReports, ValuesNameTheScriptAsTheCaller) {
  record_shop({"--user-regs"});
  const Arguments values{"values", "--value", "sp", "--function", loop_name(), "--limit", "0"};
  EXPECT_THAT(output(values), ContainsRegex("  work\n"));
}

TEST_F(ScriptReports, TopFoldsToo) {
  const Arguments command{"--", kPython, shop_, "0.1"};
  const auto closing_report = [&](Arguments arguments) {
    arguments.insert(arguments.end(), command.begin(), command.end());
    return regprof_output(arguments);
  };
  EXPECT_THAT(closing_report({"top"}), HasSubstr("└ main ← <module>"));
  EXPECT_THAT(closing_report({"top", "--native"}), ContainsRegex("_start → "));
}

}  // namespace
}  // namespace script_reports
}  // namespace regprof::test
