#include "elf/elf_file.h"

#include <sys/stat.h>

#include "elf/decompress.h"
#include "support/binaries.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

TEST(ElfFile, AgreesWithBinutilsOnTheBuildIdAndOnOffsets) {
  const test::TempDir folder;
  const std::string path = test::compile("tests/programs/waiting.c", {"-no-pie"});
  const auto elf = ElfFile::open(path);
  ASSERT_TRUE(elf);
  EXPECT_EQ(elf->build_id().hex(), test::build_id_by_readelf(path));

  const ElfAddress main{test::address_by_nm(path, "main")};
  const std::string offset =
      test::shell(folder, "objdump -dF " + path + R"( | sed -n 's/^[0-9a-f]* <main> (File Offset: \(.*\)):/\1/p')");
  const FileOffset expected{std::stoull(offset, nullptr, 16)};
  EXPECT_NE(expected.value, main.value);
  EXPECT_EQ(elf->offset_of(main), expected);
  EXPECT_EQ(elf->address_of(expected), main);
  EXPECT_EQ(elf->bytes_at(main).data(), elf->bytes().data() + expected.value);
}

TEST(ElfFile, DecompressesEachKindOfSection) {
  const test::TempDir folder;
  const std::string path = test::compile("tests/programs/inlined.c", {"-g", "-c"});
  const auto plain = ElfFile::open(path);
  for (const std::string method : {"zlib", "zlib-gnu", "zstd"}) {
    test::output_of({"objcopy", "--compress-debug-sections=" + method, path, folder / method});
    const auto elf = ElfFile::open(folder / method);
    const std::optional<ElfRegion> section = elf->section(".debug_info");
    ASSERT_TRUE(section) << method;
    EXPECT_LT(elf->find_section(".debug_info")->stored.size(), section->bytes.size()) << method;
    EXPECT_TRUE(text_of(section->bytes) == text_of(plain->section(".debug_info")->bytes)) << method;
  }
}

TEST(ElfFile, RefusesWhatIsNotElfAndNeverWaitsForAFifo) {
  const test::TempDir folder;
  ASSERT_EQ(mkfifo((folder / "fifo").c_str(), 0600), 0);
  EXPECT_FALSE(ElfFile::open(folder / "fifo"));
  EXPECT_FALSE(ElfFile::open(folder.write("empty", "")));
  EXPECT_FALSE(ElfFile::open(folder.write("script", "#!/bin/sh\n")));
  EXPECT_FALSE(ElfFile::open(folder.write("stub", "\177ELF")));
}

TEST(ElfFile, NoticesThatItWasOverwrittenInPlace) {
  const test::TempDir folder;
  test::shell(folder, "cp " + test::compile("tests/programs/waiting.c", {}) + " app");
  const auto elf = ElfFile::open(folder / "app");
  EXPECT_TRUE(elf->is_intact());
  test::shell(folder, "cat " + test::compile("tests/programs/waiting.c", {"-DMARK=other_build"}) + " > app");
  EXPECT_FALSE(elf->is_intact());
}

TEST(Decompress, StopsAtTheLimitAndAtCutData) {
  REQUIRE_PROGRAM("xz");
  constexpr std::size_t kSize = 1 << 20;
  const test::TempDir folder;
  const std::string packed = test::shell(folder, "head -c 1048576 /dev/zero | xz -0");
  EXPECT_EQ(decompress_xz(bytes_of(packed), kSize).value().size(), kSize);
  EXPECT_FALSE(decompress_xz(bytes_of(packed), kSize - 1));
  EXPECT_FALSE(decompress_xz(bytes_of(packed).first(packed.size() / 2), kSize));
}

}  // namespace
}  // namespace regprof
