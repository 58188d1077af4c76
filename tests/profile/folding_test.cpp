// Stacks that the interpreters of this machine need not have: JIT code, other builds, and other programs around them.

#include <gmock/gmock.h>

#include <deque>

#include "base/text/text.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "model/module.h"
#include "model/script_place.h"
#include "query/interpreter_folder.h"

namespace regprof::test {
namespace folding {
namespace {

/// As a recording has it on another machine.
class NamedModule final : public Module {
 public:
  explicit NamedModule(std::string_view path) : path_(path) {}

  [[nodiscard]] std::uint32_t id() const override { return 0; }
  [[nodiscard]] ModuleKind kind() const override {
    return path_ == "//anon" ? ModuleKind::anonymous : ModuleKind::file;
  }
  [[nodiscard]] const std::string& path() const override { return path_; }
  [[nodiscard]] BuildId build_id() const override { return {}; }
  [[nodiscard]] const ElfFile* elf() const override { return nullptr; }
  [[nodiscard]] const ElfFile* debug_elf() const override { return nullptr; }
  [[nodiscard]] const SymbolTable& symbols() const override { return symbols_; }
  [[nodiscard]] std::unique_ptr<ElfFile> open_companion(const std::string& /*path*/,
                                                        const BuildId& /*id*/) const override {
    return nullptr;
  }

 private:
  std::string path_;
  SymbolTable symbols_{nullptr};
};

/// Root first, with spaces between the frames. A native one is "module!function", where "?" is no name, and "-" is
/// kUnreachedFrame. Any other is a script's.
std::string folded(std::string_view runtime, std::string_view stack, EventRole role = EventRole::counter) {
  std::map<std::string_view, NamedModule> modules;
  std::deque<ScriptPlace> places;
  std::deque<Location> locations;
  const Event event{.role = role};
  Sample sample;
  sample.event = &event;
  Frame native;
  for (const std::string_view word : split(stack, ' ')) {
    const std::size_t mark = word.find('!');
    const std::string_view name = mark != std::string_view::npos ? word.substr(mark + 1) : word;
    if (word == "-") native = kUnreachedFrame;
    if (mark != std::string_view::npos)
      native = {Address{1}, &modules.try_emplace(word.substr(0, mark), word.substr(0, mark)).first->second};
    Frame frame = native;
    if (word != "-" && mark == std::string_view::npos)
      frame.script = &places.emplace_back(ScriptPlace{runtime, name, "file"});
    const auto id = static_cast<std::uint32_t>(locations.size());
    locations.push_back({.id = id, .module = frame.module, .chain = {{name == "?" ? "" : name}}, .label = name});
    sample.frames.insert(sample.frames.begin(), frame);
    sample.locations.insert(sample.locations.begin(), &locations.back());
  }
  InterpreterFolder folder;
  std::vector<std::string_view> names;
  for (const std::size_t index : folder.fold(sample)) names.insert(names.begin(), sample.locations[index]->label);
  return join(names, " ");
}

TEST(Folding, KnowsAnInterpretersFileUnderEachOfItsNames) {
  const auto is_folded = [](std::string_view runtime, const std::string& file) {
    return folded(runtime, file + "!loop f " + file + "!helper") == "f";
  };
  for (const char* file : {"/usr/bin/python3.11", "python", "python3.13t", "python3.11d", "libpython3.14t.so.1.0"})
    EXPECT_TRUE(is_folded("python", file)) << file;
  for (const char* file : {"ruby3.1", "libruby-3.1.so.3.1.2", "libruby.so.4.0"})
    EXPECT_TRUE(is_folded("ruby", file)) << file;
  for (const char* file : {"php", "php-fpm8.2", "php-cgi8.4", "libphp8.2.so"})
    EXPECT_TRUE(is_folded("php", file)) << file;
  for (const char* file : {"python-server", "python.so", "python3_plugin.so", "/usr/lib/python3/host", "ruby"})
    EXPECT_FALSE(is_folded("python", file)) << file;
}

TEST(Folding, KeepsAnExtensionWhateverItsNames) {
  EXPECT_EQ(folded("python",
                   "python3!_start libc.so.6!? python3!main libpython3.12.so!? f numpy.so!PyArray_Sort numpy.so!? "
                   "libpython3.12.so!PyObject_Malloc libc.so.6!malloc"),
            "f PyArray_Sort ? malloc");
}

TEST(Folding, TakesTheRuntimesJitCodeButNotAnothers) {
  EXPECT_EQ(folded("ruby", "libruby.so!rb_vm_exec //anon!? f //anon!? libruby.so!rb_ary_push"), "f");
  EXPECT_EQ(folded("python", "python3!? f //anon!py::g:app.py python3!? g"), "f g");
  EXPECT_EQ(folded("python", "python3!? f numba.so!call //anon!?"), "f call ?");
  EXPECT_EQ(folded("python", "python3!? f //anon!compiled_kernel"), "f compiled_kernel");
}

TEST(Folding, TellsAHostFromItsInterpreterByNameAndCaller) {
  EXPECT_EQ(folded("php", "host!_start host!? host!serve host!php_execute_script host!? f host!memcpy@plt"),
            "_start ? serve f");
  EXPECT_EQ(folded("php", "host!execute_ex f host!? host!on_request host!? host!zend_hash_find host!?"),
            "f on_request ?");
  EXPECT_EQ(folded("python", "libc.so.6!clone3 libc.so.6!start_thread host!thread_run host!_PyEval_EvalFrameDefault f"),
            "f");
}

TEST(Folding, DropsTheFrameThatWasNotReached) {
  EXPECT_EQ(folded("python", "- f g python3!? libz.so.1!deflate"), "f g deflate");
}

TEST(Folding, KeepsTheFunctionWhoseCallsWereRecorded) {
  EXPECT_EQ(folded("python", "python3!? f python3!? python3!PyList_New", EventRole::call), "f PyList_New");
}

}  // namespace
}  // namespace folding
}  // namespace regprof::test
