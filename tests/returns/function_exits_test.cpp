#include "capture/calls/returns/function_exits.h"

#include "base/text/text.h"
#include "support/subprocess.h"
#include "unwind/test_module.h"

namespace regprof::test {
namespace {

enum class Disassembled : std::uint8_t { other, returns, jumps };

/// Every instruction that objdump finds.
std::map<ElfAddress, Disassembled> instructions_by_objdump(const std::string& objdump, const std::string& path) {
  constexpr const char* kClassify = R"(
    $1 !~ /^[0-9a-f]+:$/ { next }
    { word = $2 ~ /^(repz|rep|bnd|notrack)$/ ? $3 : $2
      print (word ~ /^ret/ ? 1 : word ~ /^(j[a-z]+|b|br|b\..*|[ct]bn?z)$/ ? 2 : 0), substr($1, 1, length($1) - 1) })";
  const std::string listing =
      output_of({"sh", "-c", R"("$0" -d --no-show-raw-insn "$1" | awk "$2")", objdump, path, kClassify});
  std::map<ElfAddress, Disassembled> instructions;
  for (const std::string_view line : split(listing, '\n')) {
    instructions.emplace_hint(instructions.end(), ElfAddress{parse_hex(line.substr(2)).value()},
                              static_cast<Disassembled>(line.front() - '0'));
  }
  return instructions;
}

/// A static program has the C library, with its hand-written and its vector code.
void expect_exits_as_by_objdump(const std::string& prefix) {
  const std::string path = compile("workloads/known_calls.c", {"-O2", "-pthread", "-static"}, prefix + "gcc");
  const std::map<ElfAddress, Disassembled> instructions = instructions_by_objdump(prefix + "objdump", path);
  const TestModule module(0, ModuleKind::file, path, ElfFile::open(path));
  ExitFinder finder(module);
  std::size_t functions = 0;
  std::size_t decoded = 0;
  for (const Symbol& symbol : module.symbols().all()) {
    if (!symbol.has_size || symbol.is_plt_stub || symbol.name.ends_with(".cold")) continue;
    ++functions;
    const std::optional<FunctionExits>& exits = finder.exits_of(module.elf()->offset_of(symbol.range.start).value());
    if (!exits) continue;
    ++decoded;
    const auto are_all = [&](const std::vector<FileOffset>& offsets, Disassembled kind) {
      return std::ranges::all_of(offsets, [&](FileOffset offset) {
        const auto found = instructions.find(module.elf()->address_of(offset).value());
        return found != instructions.end() && found->second == kind;
      });
    };
    EXPECT_TRUE(are_all(exits->returns, Disassembled::returns)) << symbol.name;
    EXPECT_TRUE(are_all(exits->jumps, Disassembled::jumps)) << symbol.name;
    EXPECT_TRUE(are_all(exits->restarts, Disassembled::jumps)) << symbol.name;
    for (auto each = instructions.lower_bound(symbol.range.start);
         each != instructions.end() && each->first < symbol.range.end; ++each) {
      if (each->second != Disassembled::returns) continue;
      EXPECT_TRUE(std::ranges::binary_search(exits->returns, module.elf()->offset_of(each->first).value()))
          << symbol.name;
    }
  }
  EXPECT_GT(functions, 500U);
  EXPECT_GT(decoded, functions * 9 / 10);
  testing::Test::RecordProperty("decoded", std::to_string(decoded) + " of " + std::to_string(functions));
}

TEST(FunctionExits, AreThoseThatObjdumpShows) { expect_exits_as_by_objdump(""); }

TEST(FunctionExits, AreThoseThatObjdumpShowsOnArm64) {
  REQUIRE_PROGRAM("aarch64-linux-gnu-gcc");
  expect_exits_as_by_objdump("aarch64-linux-gnu-");
}

}  // namespace
}  // namespace regprof::test
