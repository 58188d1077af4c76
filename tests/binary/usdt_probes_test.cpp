#include "elf/usdt_probes.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/text/text.h"
#include "elf/elf_file.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

/// Each argument as "s4 *(sp + x1*8 + symbol + 12)", or "?".
std::vector<std::string> meanings_of(std::string_view arguments, Abi abi) {
  std::vector<std::string> meanings;
  for (const UsdtArgument& argument : parse_usdt_arguments(arguments, abi)) {
    const auto name_of = [&](RegisterView view) { return abi_info(abi).registers[view.reg].name; };
    std::string sum;
    if (argument.base) sum += fmt::format("{} + ", name_of(*argument.base));
    if (argument.index) sum += fmt::format("{}*{} + ", name_of(*argument.index), argument.scale);
    if (!argument.symbol.empty()) sum += argument.symbol + " + ";
    sum += std::to_string(static_cast<std::int64_t>(argument.displacement));
    const char sign = argument.is_signed ? 's' : 'u';
    const std::string operand = argument.kind == UsdtArgument::Kind::memory ? "*(" + sum + ")" : sum;
    meanings.push_back(argument.kind == UsdtArgument::Kind::unsupported
                           ? "?"
                           : fmt::format("{}{} {}", argument.is_float ? 'f' : sign, argument.size, operand));
  }
  return meanings;
}

TEST(UsdtArguments, AreReadInTheSyntaxOfEachAssembler) {
  using testing::ElementsAre;
  EXPECT_THAT(meanings_of("-4@%r13d 1@$-56 8@-8(%rbp) 2@(,%rax,2) 8@16(%rdi,%rcx) -4@8+stats(%rip) 8f@(%rsp) %rdx",
                          Abi::x86_64),
              ElementsAre("s4 r13 + 0", "u1 -56", "u8 *(bp + -8)", "u2 *(ax*2 + 0)", "u8 *(di + cx*1 + 16)",
                          "s4 *(stats + 8)", "f8 *(sp + 0)", "u8 dx + 0"));
  EXPECT_THAT(meanings_of("-4@x1 8@[sp, 40] 4@[x0] 8@[x2, x3, lsl 3] -4@-1 4@wzr", Abi::arm64),
              ElementsAre("s4 x1 + 0", "u8 *(sp + 40)", "u4 *(x0 + 0)", "u8 *(x2 + x3*8 + 0)", "s4 -1", "u4 0"));
  EXPECT_THAT(meanings_of("4@ip -4@#7 4@[fp, #-12]", Abi::arm32), ElementsAre("u4 r12 + 0", "s4 7", "u4 *(r11 + -12)"));
}

TEST(UsdtArguments, ThatAreNotUnderstoodKeepThePlacesOfTheOthers) {
  using testing::ElementsAre;
  EXPECT_THAT(meanings_of("8@%fs:count@tpoff 16@%rax 8f@%xmm0 4@ 4@$ 8@8(%rip) 4@(%rax,%rbx,x) 4@%eax", Abi::x86_64),
              ElementsAre("?", "?", "?", "?", "?", "?", "?", "u4 ax + 0"));
  EXPECT_THAT(meanings_of("-8@%eax 4@stock@GOTOFF(%ebx)", Abi::x86_32), ElementsAre("?", "?"));
  EXPECT_THAT(meanings_of("4@[x0, #:lo12:stock] 4@[x0, w1, sxtw 2] 4@[x0", Abi::arm64), ElementsAre("?", "?", "?"));
}

/// objcopy moves the sections and leaves the notes, as prelink does.
TEST(UsdtProbes, AreWhereGdbFindsThemInAFileThatWasMoved) {
  REQUIRE_PROGRAM("gdb");
  const test::TempDir folder;
  const std::string program = test::compile("tests/programs/usdt.c", {"-O2", "-DSEMAPHORES"});
  test::output_of({"objcopy", "--change-addresses", "0x100000", program, folder / "moved"});

  std::vector<std::string> expected;
  const std::string listing = test::output_of({"gdb", "-nx", "-batch", "-ex", "info probes stap", folder / "moved"});
  for (const std::string_view line : lines_of(listing)) {
    const std::vector<std::string_view> words = split(line, ' ');
    if (words[0] == "stap") expected.push_back(join(std::span(words).subspan(1, 4), " "));
  }
  std::vector<std::string> found;
  for (const UsdtProbe& probe : usdt_probes(*ElfFile::open(folder / "moved"))) {
    EXPECT_GT(probe.address.value, 0x100000U);
    found.push_back(fmt::format("{} {} {:#018x} {:#018x}", probe.provider, probe.name, probe.address.value,
                                probe.semaphore.value().value));
  }
  EXPECT_EQ(found.size(), 4U);
  EXPECT_THAT(found, testing::UnorderedElementsAreArray(expected));
}

}  // namespace
}  // namespace regprof
