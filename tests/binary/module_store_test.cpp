#include "binary/module_store.h"

#include <fmt/format.h>
#include <sys/utsname.h>

#include <filesystem>

#include "base/text/text.h"
#include "binary/find/vdso.h"
#include "elf/elf_file.h"
#include "elf/symbol_table.h"
#include "perfdata/header/recording_info.h"
#include "support/binaries.h"
#include "support/machine.h"
#include "support/subprocess.h"

namespace regprof {
namespace {

std::string first_build() { return test::compile("tests/programs/waiting.c", {}); }
std::string other_build() { return test::compile("tests/programs/waiting.c", {"-DMARK=other_build"}); }
bool is_first_build(const Module& module) { return !module.symbols().named("first_build").empty(); }

class ModuleSearch : public testing::Test {
 protected:
  const Module& find(const MmapRecord& mapping) {
    if (!store_) store_.emplace(options, info, messages.diagnostics);
    return store_->module_for(mapping);
  }

  /// The record that the kernel would give for the executable mapping whose line in /proc/PID/maps contains `name`.
  MmapRecord mapping_of(const test::Subprocess& child, std::string_view name) {
    EXPECT_TRUE(child.wait_for_output("ready"));
    const auto pid = static_cast<std::uint32_t>(child.pid());
    for (std::string_view line : lines_of(maps_.emplace_back(read_file(fmt::format("/proc/{}/maps", pid)).value()))) {
      if (line.find(name) == std::string_view::npos || line.find(" r-xp ") == std::string_view::npos) continue;
      const std::vector<std::string_view> range = split(take_word(line), '-');
      take_word(line);
      MmapRecord mapping{pid, pid, {{*parse_hex(range[0])}, {*parse_hex(range[1])}}, {*parse_hex(take_word(line))}};
      const std::vector<std::string_view> device = split(take_word(line), ':');
      mapping.device_major = static_cast<std::uint32_t>(*parse_hex(device[0]));
      mapping.device_minor = static_cast<std::uint32_t>(*parse_hex(device[1]));
      mapping.inode = *parse_unsigned(take_word(line));
      mapping.path = line;
      return mapping;
    }
    throw std::runtime_error("no such mapping");
  }

  test::TempDir folder;
  test::ScopedVariable home{"HOME", folder.path()};
  test::ScopedVariable no_servers{"DEBUGINFOD_URLS", ""};
  test::Messages messages;
  SearchOptions options;
  RecordingInfo info;
  const BuildId first_id = ElfFile::open(first_build())->build_id();

 private:
  std::deque<std::string> maps_;
  std::optional<ModuleStore> store_;
};

TEST_F(ModuleSearch, TellsTheKindsOfMappingApart) {
  for (const auto& [path, kind] : {std::pair{"//anon", ModuleKind::anonymous},
                                   {"[anon:v8]", ModuleKind::anonymous},
                                   {"/memfd:doublemapper (deleted)", ModuleKind::anonymous},
                                   {"/dev/zero (deleted)", ModuleKind::anonymous},
                                   {"[sigpage]", ModuleKind::kernel_page},
                                   {"[vdso]", ModuleKind::vdso},
                                   {"/missing", ModuleKind::file}}) {
    EXPECT_EQ(find({.path = path}).kind(), kind) << path;
  }
  EXPECT_EQ(find({.path = "[kernel.kallsyms]_text", .mode = Mode::kernel}).kind(), ModuleKind::kernel);
}

TEST_F(ModuleSearch, GivesOneModuleForEachVersionOfAFile) {
  const Module& module = find({.pid = 1, .path = "/app", .build_id = first_id});
  EXPECT_EQ(&find({.pid = 2, .path = "/app", .build_id = first_id}), &module);
  EXPECT_NE(find({.pid = 2, .path = "/app", .build_id = BuildId(bytes_of("other"))}).id(), module.id());
}

TEST_F(ModuleSearch, RefusesAnotherBuildWithAWarning) {
  const std::string path = other_build();
  info.build_ids[path] = first_id;
  EXPECT_EQ(find({.path = path}).elf(), nullptr);
  EXPECT_NE(messages.text.find(path + " is not the file that was recorded"), std::string::npos) << messages.text;
}

TEST_F(ModuleSearch, RefusesAnotherBuildWithoutAlarmIfTheRecordingHasNames) {
  const std::string path = other_build();
  info.build_ids[path] = first_id;
  info.stored_names.resize(1);
  EXPECT_EQ(find({.path = path}).elf(), nullptr);
  EXPECT_NE(messages.text.find(path + " has changed since it was recorded"), std::string::npos) << messages.text;
  EXPECT_EQ(messages.text.find("is not the file"), std::string::npos) << messages.text;
}

TEST_F(ModuleSearch, NeverGivesAGuestTheHostsFiles) {
  const std::string path = first_build();
  EXPECT_EQ(find({.path = path, .mode = Mode::guest_user}).elf(), nullptr);
}

TEST_F(ModuleSearch, StaysInsideTheSysroot) {
  test::shell(folder, fmt::format("mkdir -p root/bin; cp {0} root/bin/app; cp {0} outside; ln -s /bin/app root/inner; "
                                  "ln -s $PWD/outside root/link; mkfifo root/fifo",
                                  first_build()));
  options.sysroot = folder / "root";
  EXPECT_TRUE(is_first_build(find({.path = "/bin/app"})));
  EXPECT_TRUE(is_first_build(find({.path = "/inner"})));
  for (const std::string& path : test::Arguments{"/link", "/../outside", "/fifo", folder / "outside"}) {
    EXPECT_EQ(find({.path = path}).elf(), nullptr) << path;
  }
}

TEST_F(ModuleSearch, FindsALibraryInsideAnApk) {
  REQUIRE_PROGRAM("python3");
  test::shell(folder,
              fmt::format("cp {} a.so; cp {} b.so; python3 -c \"import zipfile; z = zipfile.ZipFile('x.apk', 'w'); "
                          "z.write('a.so', 'lib/a.so'); z.write('b.so', 'lib/b.so'); z.close()\"",
                          other_build(), first_build()));
  options.sysroot = folder.path();
  EXPECT_TRUE(is_first_build(find({.path = "/x.apk!/lib/b.so", .build_id = first_id})));
  EXPECT_EQ(find({.path = "/x.apk!/lib/c.so"}).elf(), nullptr);
}

TEST_F(ModuleSearch, FindsARebuiltFileInPerfsCache) {
  REQUIRE_PROGRAM("perf");
  test::shell(folder,
              fmt::format("cp {} app; perf buildid-cache --add app; rm app; cp {} app", first_build(), other_build()));
  const std::string path = folder / "app";
  EXPECT_TRUE(is_first_build(find({.path = path, .build_id = first_id})));
  EXPECT_EQ(messages.text, "");
}

TEST_F(ModuleSearch, HoldsALiveFileThatWasReplaced) {
  options.live = true;
  test::shell(folder, "cp " + first_build() + " app");
  const test::Subprocess child({folder / "app"});
  const MmapRecord by_inode = mapping_of(child, "/app");
  const MmapRecord by_id{.pid = by_inode.pid, .range = by_inode.range, .path = by_inode.path, .build_id = first_id};
  test::shell(folder, "rm app; cp " + other_build() + " app");
  EXPECT_TRUE(is_first_build(find(by_inode)));
  EXPECT_TRUE(is_first_build(find(by_id)));
}

TEST_F(ModuleSearch, TakesAFileByItsPathOnceTheProcessHasGoneAndKeepsNoDescriptor) {
  options.live = true;
  test::shell(folder, "cp " + first_build() + " app");
  const MmapRecord mapping = mapping_of(test::Subprocess({folder / "app"}), "/app");
  const auto descriptors = [] { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); };
  const auto before = descriptors();
  const Module& module = find(mapping);
  EXPECT_EQ(descriptors(), before);

  test::shell(folder, "cat " + other_build() + " > app; touch -d tomorrow app");
  EXPECT_TRUE(is_first_build(module));
  EXPECT_FALSE(find(mapping).symbols().named("other_build").empty()) << "the same inode now holds another program";
}

TEST_F(ModuleSearch, FindsFilesInAnotherMountNamespace) {
  REQUIRE_NAMESPACES();
  options.live = true;
  test::shell(folder, "mkdir box; cp " + other_build() + " box/app; gcc -g $programs/waiting.c -o full");
  std::optional<test::Subprocess> child;
  const std::string script =
      "mount -t tmpfs none box; cd box; objcopy --only-keep-debug ../full app.dbg; "
      "objcopy -S --add-gnu-debuglink=app.dbg ../full app; exec ./app";
  child.emplace(test::Arguments{"unshare", "-m", "sh", "-ec", script}, test::RunOptions{.folder = folder.path()});
  const Module& module = find(mapping_of(*child, "/box/app"));
  child.reset();
  EXPECT_TRUE(is_first_build(module)) << "only the debug file in the namespace has this symbol";
}

TEST_F(ModuleSearch, GivesTheRunningVdsoOnlyToRecordingsOfThisKernel) {
  const MmapRecord mapping{.range = {{0x7ffff7fc0000}, {0x7ffff7fc2000}}, .path = "[vdso]"};
  EXPECT_EQ(ModuleStore(options, info, messages.diagnostics).module_for(mapping).elf(), nullptr);
  utsname host{};
  uname(&host);
  info.hostname = host.nodename;
  info.kernel_release = host.release;
  const SymbolTable& symbols = find(mapping).symbols();
  EXPECT_FALSE(symbols.named("__vdso_clock_gettime").empty() && symbols.named("__kernel_clock_gettime").empty());
}

#ifdef __x86_64__
TEST_F(ModuleSearch, GetsThe32BitVdsoWithoutATask) {
  const test::Subprocess child({test::compile("tests/programs/waiting.c", {"-m32"})});
  const MmapRecord mapping = mapping_of(child, "[vdso]");
  const auto seen_by_task = vdso_of_task(mapping.pid, mapping.range);
  const auto dumped = running_vdso(false);
  ASSERT_TRUE(seen_by_task && dumped);
  EXPECT_EQ(dumped->abi(), Abi::x86_32);
  EXPECT_TRUE(text_of(dumped->bytes()).starts_with(text_of(seen_by_task->bytes())));
}
#endif

TEST_F(ModuleSearch, TakesTheVdsoBesideARecordingDespitePerfsWrongBuildId) {
  REQUIRE_TEST_DATA();
  options.recording_folder = test::data_path("recordings/armhf-exidx");
  info.machine = "aarch64";
  info.build_ids["[vdso]"] = ElfFile::open(test::data_path("recordings/arm64/vdso.so"))->build_id();
  const ElfFile* compat = find({.range = {{0xf7c9f000}, {0xf7ca0000}}, .path = "[vdso]"}).elf();
  ASSERT_NE(compat, nullptr);
  EXPECT_EQ(compat->abi(), Abi::arm32);
  EXPECT_EQ(find({.range = {{0xffff9000f000}, {0xffff90010000}}, .path = "[vdso]"}).elf(), nullptr);
}

}  // namespace
}  // namespace regprof
