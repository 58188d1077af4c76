// The expected lines and names are those that Python itself gives for a part of its standard library.

#include <gmock/gmock.h>

#include <sstream>

#include "base/text/text.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/source_scopes.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

/// For each code object of some modules, prints `fields`, an expression of `code` and `path`.
std::string for_each_code(const std::string& python, const std::string& fields) {
  return output_of({python, "-c",
                    "import dis, sys, argparse, asyncio.tasks, functools, unittest.mock\n"
                    "def show(code, path):\n"
                    "  print(" +
                        fields +
                        ")\n"
                        "  for inner in code.co_consts:\n"
                        "    if hasattr(inner, 'co_consts'): show(inner, path)\n"
                        "for module in argparse, asyncio.tasks, functools, unittest.mock:\n"
                        "  show(compile(open(module.__file__, 'rb').read(), '', 'exec'), module.__file__)"});
}

TEST(PythonLineTable, GivesTheLinesThatPythonDoes) {
  const char* chosen = std::getenv("REGPROF_TEST_PYTHON");
  const std::string listing = for_each_code(
      chosen != nullptr ? chosen : "/usr/bin/python3",
      "sys.version_info[1], code.co_firstlineno,"
      "*(table := code.co_linetable if sys.version_info >= (3, 10) else code.co_lnotab, len(table))[1:], *table,"
      "*(f'{at} {line}' for at, line in dis.findlinestarts(code) if line and at < len(code.co_code))");
  std::size_t checked = 0;
  for (const std::string_view text : lines_of(listing)) {
    std::istringstream in{std::string(text)};
    python::LineTable table;
    std::size_t size = 0;
    in >> table.minor >> table.first_line >> size;
    ByteBuffer bytes;
    for (unsigned byte = 0; bytes.size() < size && in >> byte;) bytes.push_back(static_cast<std::byte>(byte));
    table.bytes = bytes;
    std::int64_t instruction = 0;
    for (std::uint32_t line = 0; in >> instruction >> line; ++checked) {
      ASSERT_EQ(python::line_at(table, instruction), line) << "in the function at line " << table.first_line;
    }
  }
  EXPECT_GT(checked, 3000U);
}

TEST(PythonSourceScopes, GiveTheQualifiedNamesThatPythonDoes) {
  // What lies inside a lambda or a comprehension is not told apart from what lies beside it.
  const std::string listing = for_each_code("/usr/bin/python3",
                                            "*[path, code.co_firstlineno, code.co_name, code.co_qualname] * ('>.' not "
                                            "in code.co_qualname.replace('<locals>', ''))");
  std::map<std::string, python::SourceScopes> files;
  std::size_t checked = 0;
  for (std::string_view text : lines_of(listing)) {
    const std::string path(take_word(text));
    const auto line = static_cast<std::uint32_t>(parse_unsigned(take_word(text)).value());
    const std::string_view name = take_word(text);
    // These came after 3.10, the last release whose names are worked out from the source.
    if (name.starts_with("<generic") || name == "__annotate__") continue;
    if (!files.contains(path)) files.emplace(path, python::SourceScopes(read_file(path).value()));
    ASSERT_EQ(files.at(path).qualify(name, line), text) << path << ":" << line;
    ++checked;
  }
  EXPECT_GT(checked, 400U);
}

TEST(PythonSourceScopes, AreTheSameHoweverTheFileWasSaved) {
  for (const std::string newline : {"\n", "\r\n", "\r"}) {
    const std::vector<std::string> lines{"\uFEFFclass Cart:",    "\t'''", "class Text:", "'''", "# def",
                                         "\tdef add(self): pass"};
    EXPECT_EQ(python::SourceScopes(join(lines, newline)).qualify("add", 6), "Cart.add");
  }
}

TEST(PythonSourceScopes, OfAFileThatHasChangedLendNoName) {
  EXPECT_EQ(python::SourceScopes("class Cart:\n  def add(self):\n    pass\n").qualify("remove", 2), "remove");
}

}  // namespace
}  // namespace regprof::test
