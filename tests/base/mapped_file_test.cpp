#include "base/os/mapped_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/os/file.h"
#include "support/paths.h"

namespace regprof {
namespace {

TEST(MappedFile, WhatATruncatedFileLostReadsAsZeros) {
  constexpr std::size_t kKept = 65536;
  const test::TempDir folder;
  const std::string path = folder.write("file", std::string(4 * kKept, 'x'));
  const std::optional<MappedFile> file = MappedFile::map(open_regular_file(path).get());
  ASSERT_TRUE(file);
  ASSERT_EQ(truncate(path.c_str(), kKept), 0);
  EXPECT_EQ(file->bytes()[3 * kKept], std::byte{0});
  EXPECT_TRUE(text_of(file->bytes()) == std::string(kKept, 'x') + std::string(3 * kKept, '\0'));
}

TEST(MappedFileDeathTest, ABusErrorElsewhereStillEndsTheProgram) {
  const test::TempDir folder;
  const FileDescriptor empty = open_regular_file(folder.write("empty", ""));
  const std::optional<MappedFile> guarded = MappedFile::map(open_regular_file(folder.write("file", "x")).get());
  ASSERT_TRUE(guarded);
  void* foreign = mmap(nullptr, 1, PROT_READ, MAP_PRIVATE, empty.get(), 0);
  ASSERT_NE(foreign, MAP_FAILED);
  EXPECT_DEATH(std::ignore = +*static_cast<volatile char*>(foreign), "");
  munmap(foreign, 1);
}

}  // namespace
}  // namespace regprof
