#include "elf/symbol_table.h"

#include <dlfcn.h>
#include <gnu/libc-version.h>

#include "base/text/text.h"
#include "elf/elf_file.h"
#include "runtimes/runtime.h"
#include "support/binaries.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

std::string_view symbol_at(const SymbolTable& table, std::uint64_t address) {
  const Symbol* symbol = table.find({address});
  return symbol != nullptr ? symbol->name : "";
}

std::unique_ptr<ElfFile> open_own_libc() {
  Dl_info libc{};
  dladdr(gnu_get_libc_version(), &libc);
  return ElfFile::open(libc.dli_fname);
}

TEST(SymbolTable, ShowsTheAliasThatAProgrammerWouldWrite) {
  const auto libc = open_own_libc();
  const SymbolTable table(libc.get());
  for (const auto& [alias, shown] : {std::pair{"__libc_malloc", "malloc"}, {"cfree", "free"}, {"_IO_puts", "puts"}}) {
    EXPECT_EQ(symbol_at(table, table.named(alias).at(0)->range.start.value), shown);
  }
}

#ifdef __x86_64__
TEST(SymbolTable, PutsTheCurrentVersionFirstAndMarksIfuncs) {
  const auto libc = open_own_libc();
  const SymbolTable table(libc.get());
  const std::vector<const Symbol*> versions = table.named("memcpy");
  ASSERT_EQ(versions.size(), 2U);
  EXPECT_TRUE(versions[0]->is_ifunc && !versions[0]->is_old_version);
  EXPECT_TRUE(!versions[1]->is_ifunc && versions[1]->is_old_version);
}

TEST(SymbolTable, RespectsSizesLabelsAndNesting) {
  const std::string path = test::compile("tests/programs/odd_symbols.s", {"-shared", "-nostdlib"});
  const auto elf = ElfFile::open(path);
  const SymbolTable table(elf.get());
  const std::uint64_t sized = test::address_by_nm(path, "sized");
  EXPECT_EQ(symbol_at(table, sized - 1), "");
  EXPECT_EQ(symbol_at(table, sized + 1), "sized");
  EXPECT_EQ(symbol_at(table, sized + 2), "");
  EXPECT_EQ(symbol_at(table, test::address_by_nm(path, "unsized") + 1), "unsized");
  const std::uint64_t outer = test::address_by_nm(path, "outer");
  EXPECT_EQ(symbol_at(table, outer + 1), "nested");
  EXPECT_EQ(symbol_at(table, outer + 2), "outer");
  EXPECT_EQ(symbol_at(table, outer + 3), "");
}
#endif

TEST(SymbolTable, FindsExportsWithoutSectionHeaders) {
  const std::string path = test::compile("tests/programs/imports.c", {"-shared", "-fPIC"});
  std::string image = read_file(path).value();
  image.replace(0x28, 8, 8, '\0').replace(0x3c, 4, 4, '\0');  // e_shoff; e_shnum and e_shstrndx
  const auto elf = ElfFile::from_image({bytes_of(image).begin(), bytes_of(image).end()}, path);
  ASSERT_TRUE(elf->sections().empty());
  EXPECT_EQ(symbol_at(SymbolTable(elf.get()), test::address_by_nm(path, "caller") + 1), "caller");
  EXPECT_EQ(elf->build_id().hex(), test::build_id_by_readelf(path));
}

TEST(SymbolTable, NamesAStrippedGoProgram) {
  REQUIRE_PROGRAM("go");
  const test::TempDir folder;
  folder.write("app.go", "package main\nfunc main() { println() }\n");
  test::shell(folder, "GOCACHE='" + test::build_path("go-cache") + "' go build -o full app.go; strip -o app full");
  const auto elf = ElfFile::open(folder / "app");
  const Runtime* runtime = runtime_that_built(elf.get());
  ASSERT_NE(runtime, nullptr);
  const SymbolTable table(elf.get(), nullptr, [&] { return runtime->symbols(*elf); });
  for (const std::string function : {"main.main", "runtime.mallocgc"}) {
    EXPECT_EQ(symbol_at(table, test::address_by_nm(folder / "full", function) + 1), function);
  }
}

TEST(SymbolTable, TellsThumbFromArmCode) {
  REQUIRE_PROGRAM("ld.lld");
  for (const auto& [flag, content] : {std::pair{"-mthumb", ArmContent::thumb}, {"-marm", ArmContent::arm}}) {
    const auto elf = ElfFile::open(
        test::compile("tests/programs/imports.c",
                      {"--target=armv7a-linux-gnueabihf", flag, "-fuse-ld=lld", "-shared", "-fPIC", "-nostdlib"},
                      test::clang_path()));
    const SymbolTable table(elf.get());
    const Symbol& caller = *table.named("caller").at(0);
    EXPECT_EQ(caller.range.start.value % 2, 0U);
    EXPECT_EQ(caller.is_thumb, content == ArmContent::thumb);
    EXPECT_EQ(table.arm_content(caller.range.start + 4), content);
    EXPECT_EQ(table.arm_content(caller.range.end - 1), ArmContent::data) << "the literal pool";
  }
}

struct PltCase {
  std::string name;
  std::string compile_flags;
  std::string linker;
  std::string objdump;
};

void PrintTo(const PltCase& build, std::ostream* out) { *out << build.name; }

class PltStubs : public testing::TestWithParam<PltCase> {};

// The function calls its imports in a known order, so the disassembly gives each stub's address.
TEST_P(PltStubs, AreNamedForTheirTargets) {
  const PltCase& build = GetParam();
  REQUIRE_PROGRAM(build.linker.substr(0, build.linker.find(' ')));
  REQUIRE_PROGRAM(build.objdump);
  const test::TempDir folder;
  const std::string targets = test::shell(
      folder, "$clang -O1 -fPIC -c $programs/imports.c " + build.compile_flags + "; " + build.linker +
                  " -shared imports.o -o lib.so; " + build.objdump +
                  R"( --disassemble=caller lib.so | sed -nE 's/.*\s(call|blx?)\s+([0-9a-f]+) <.*/\2/p' | tail -3)");
  const auto elf = ElfFile::open(folder / "lib.so");
  const SymbolTable table(elf.get());
  std::string names;
  for (const std::string_view target : lines_of(targets)) {
    EXPECT_EQ(symbol_at(table, *parse_hex(target)), symbol_at(table, *parse_hex(target) + 5));
    names.append(symbol_at(table, *parse_hex(target))).push_back(' ');
  }
  EXPECT_EQ(names, "first_import@plt second_import@plt third_import@plt ");
}

std::vector<PltCase> plt_cases() {
  const std::string x86_64 = "--target=x86_64-linux-gnu";
  const std::string x86_32 = "--target=i686-linux-gnu";
  const std::string arm64 = "--target=aarch64-linux-gnu";
  const std::string arm32 = "--target=armv7a-linux-gnueabihf -mthumb";
  const std::string x86_dump = "x86_64-linux-gnu-objdump";
  const std::string arm64_dump = "aarch64-linux-gnu-objdump";
  const std::string arm32_dump = "arm-linux-gnueabihf-objdump";
  return {
      {"x86_64_bfd", x86_64, "x86_64-linux-gnu-ld.bfd", x86_dump},
      {"x86_64_bfd_ibt", x86_64 + " -fcf-protection", "x86_64-linux-gnu-ld.bfd -z ibtplt", x86_dump},
      {"x86_64_gold", x86_64, "x86_64-linux-gnu-ld.gold", x86_dump},
      {"x86_64_lld", x86_64, "ld.lld", x86_dump},
      {"x86_64_mold", x86_64, "mold -m elf_x86_64", x86_dump},
      {"i386_bfd", x86_32, "x86_64-linux-gnu-ld.bfd -m elf_i386", x86_dump},
      {"i386_bfd_now", x86_32, "x86_64-linux-gnu-ld.bfd -m elf_i386 -z now -z relro", x86_dump},
      {"i386_lld", x86_32, "ld.lld", x86_dump},
      {"i386_mold", x86_32, "mold -m elf_i386", x86_dump},
      {"arm64_bfd", arm64, "aarch64-linux-gnu-ld", arm64_dump},
      {"arm64_bfd_pac", arm64 + " -mbranch-protection=standard", "aarch64-linux-gnu-ld -z pac-plt", arm64_dump},
      {"arm64_lld", arm64, "ld.lld", arm64_dump},
      {"arm64_mold", arm64, "mold -m aarch64linux", arm64_dump},
      {"arm32_bfd", arm32, "arm-linux-gnueabihf-ld", arm32_dump},
      {"arm32_bfd_long", arm32, "arm-linux-gnueabihf-ld --long-plt", arm32_dump},
      {"arm32_lld", arm32, "ld.lld", arm32_dump},
      {"arm32_mold", arm32, "mold -m armelf_linux_eabi", arm32_dump},
  };
}

INSTANTIATE_TEST_SUITE_P(, PltStubs, testing::ValuesIn(plt_cases()), [](const auto& test) { return test.param.name; });

TEST(SymbolTable, NamesTheStubsOfAStaticProgramsIfuncs) {
  const auto elf = ElfFile::open(test::compile("tests/programs/waiting.c", {"-static"}));
  EXPECT_EQ(SymbolTable(elf.get()).named("memcpy@plt").size(), 1U);
}

}  // namespace
}  // namespace regprof
