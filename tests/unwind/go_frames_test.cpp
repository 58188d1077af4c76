#include "runtimes/go/frame_sizes.h"
#include "support/paths.h"
#include "support/subprocess.h"

namespace regprof::unwind {
namespace {

class GoTableOf : public testing::TestWithParam<const char*> {};

TEST_P(GoTableOf, EveryInstructionEqualsTheLinkersDebugFrame) {
  REQUIRE_PROGRAM("go");
  const test::TempDir folder;
  test::output_of({"go", "build", "-o", folder / "program", test::source_path("tests/programs/goroutines.go")},
                  {.environment = {"GOCACHE=" + test::build_path("go-cache"), "GOPATH=" + folder / "go",
                                   "GOFLAGS=-buildvcs=false", std::string("GOARCH=") + GetParam()}});
  const std::unique_ptr<ElfFile> elf = ElfFile::open(folder / "program");
  const AbiInfo& abi = abi_info(*elf->abi());
  const std::optional<go::Pclntab> table = go::Pclntab::of(*elf);
  std::optional<CfiTable> debug_frame = CfiTable::debug_frame(*elf, abi);
  ASSERT_TRUE(table && debug_frame);

  StepPool pool;
  std::size_t compared = 0;
  const ElfRegion text = *elf->section(".text");
  for (std::uint64_t offset = 0; offset < text.bytes.size(); offset += abi.link_register ? 4U : 1U) {
    const ElfAddress address = text.address + offset;
    const std::optional<CfiTable::Match> expected = debug_frame->find(address, pool);
    // The unwinder knows the roots by name.
    if (!expected || expected->step->return_address.kind == Rule::Kind::undefined) continue;
    // On ARM, a few assembly functions raise sp above their frame before they jump away.
    if (expected->step->cfa.operand < 0) continue;
    const std::optional<CfiTable::Match> found = go::find_frame(*table, abi, address, pool);
    ASSERT_TRUE(found) << std::hex << address.value;
    ASSERT_EQ(found->function.start, expected->function.start) << std::hex << address.value;
    ASSERT_EQ(found->step->cfa, expected->step->cfa) << std::hex << address.value;
    ASSERT_EQ(found->step->return_address, expected->step->return_address) << std::hex << address.value;
    ++compared;
  }
  EXPECT_GT(compared, 50000U);
}

INSTANTIATE_TEST_SUITE_P(Architectures, GoTableOf, testing::Values("amd64", "386", "arm64", "arm"),
                         [](const testing::TestParamInfo<const char*>& test) { return test.param; });

}  // namespace
}  // namespace regprof::unwind
