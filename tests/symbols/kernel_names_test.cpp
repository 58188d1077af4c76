#include "binary/find/running_kernel.h"
#include "regprof/error.h"
#include "support/machine.h"
#include "symbols/kernel/running_symbols.h"
#include "symbols/naming_fixture.h"

namespace regprof::test {
namespace {

constexpr std::uint64_t kKernelText = 0xffffffff81000000;
constexpr std::string_view kKallsyms =
    "ffffffff81000000 T _text\n"
    "ffffffff81000000 T startup\n"
    "ffffffff81000100 T __ia32_sys_getpid\n"
    "ffffffff81000100 T __x64_sys_getpid\n"
    "ffffffff81000200 T vfs_read.cold\n"
    "ffffffff81000300 T _etext\n"
    "ffffffff81000400 D jiffies\n"
    "ffffffffc0002100 t nf_in\t[nf_nat]\n"
    "ffffffffc0002000 t nf_out\t[nf_nat]\n";

class KernelSymbols : public NamingTest {
 protected:
  void load_kernel_at(std::uint64_t text, const BuildId& build_id = {}) {
    session.symbolizer().observe({.body = MmapRecord{.pid = kKernelPid,
                                                     .range = {{text}, {text + 0x1000000}},
                                                     .offset = {text},
                                                     .path = "[kernel.kallsyms]_text",
                                                     .mode = Mode::kernel,
                                                     .build_id = build_id}});
  }
  std::string_view label(std::uint64_t address, Mode mode = Mode::kernel) {
    return session.locate({.address = {address}, .mode = mode}).label;
  }
  std::string_view label_in(std::string_view module, std::uint64_t address, std::uint64_t offset,
                            const BuildId& id = {}) {
    const Module& found = session.modules().module_for({.path = module, .mode = Mode::kernel, .build_id = id});
    return session.locate({{address}, &found, {offset}, Mode::kernel}).label;
  }
  /// Zero if the kernel hides it.
  std::uint64_t running_address(const std::string& symbol) {
    return parse_hex(trim(shell(folder, "grep -m1 ' T " + symbol + "$' /proc/kallsyms | cut -d' ' -f1"))).value_or(0);
  }
};

TEST_F(KernelSymbols, CoverCodeAndNothingElse) {
  session.options.kallsyms = folder.write("kallsyms", kKallsyms);
  EXPECT_EQ(label(kKernelText - 1), "[kernel]");
  EXPECT_EQ(label(kKernelText + 0xff), "startup");
  EXPECT_EQ(label(kKernelText + 0x100), "__x64_sys_getpid");
  EXPECT_EQ(label(kKernelText + 0x2ff), "vfs_read");
  EXPECT_EQ(label(kKernelText + 0x300), "[kernel]");
  EXPECT_EQ(label(kKernelText + 0x400), "[kernel]");
  EXPECT_EQ(label(0xffffffffc0002010), "nf_out");
  EXPECT_EQ(label(0xffffffffc0009000), "[kernel]");
  EXPECT_EQ(label_in("/lib/modules/6.1/nf-nat.ko.xz", 0xffffffffc0002110, 0x110), "nf_in");
  EXPECT_EQ(label_in("[ext4]", 0xffffffffc0002110, 0x110), "[ext4]");
}

TEST_F(KernelSymbols, FollowTheKernelToItsRecordedAddressButModulesDoNot) {
  session.options.kallsyms = folder.write("kallsyms", kKallsyms);
  load_kernel_at(kKernelText + 0x2a00000);
  EXPECT_EQ(label(kKernelText + 0x2a00110), "__x64_sys_getpid");
  EXPECT_EQ(label(kKernelText + 0x110), "[kernel]");
  EXPECT_EQ(label_in("[nf_nat]", 0xffffffffc0002110, 0x110), "[nf_nat]");
}

TEST_F(KernelSymbols, ReadAsPeopleSaveThem) {
  session.options.kallsyms =
      folder.write("kallsyms",
                   "\xEF\xBB\xBF"
                   "0xffffffff81000000 T first\r\n\r\n  0XFFFFFFFF81000100\tT\tsecond  \r\n         U undefined\r\n");
  EXPECT_EQ(label(kKernelText), "first");
  EXPECT_EQ(label(kKernelText + 0x101), "second");
}

TEST_F(KernelSymbols, AFileThatGivesNoneIsAnErrorWithItsCause) {
  for (const auto& [text, cause] :
       {std::pair{"0000000000000000 T _text\n", "is zero"}, {"hello\n", "has no line"}, {"\xFF\xFEx", "UTF-16"}}) {
    NamingSession names;
    names.options.kallsyms = folder.write("kallsyms", text);
    try {
      names.symbolizer();
      ADD_FAILURE() << cause;
    } catch (const Error& error) {
      EXPECT_TRUE(mentions(error.what(), cause)) << error.what();
    }
  }
}

TEST_F(KernelSymbols, OfTheRunningKernelNameItsRecordingsFromAnyBoot) {
  const std::uint64_t text = running_address("_text");
  if (text == 0) GTEST_SKIP() << "the kernel hides its symbols";
  ASSERT_FALSE(running_kernel_build_id().empty());
  load_kernel_at(text + 0x200000, running_kernel_build_id());
  const std::uint64_t address = running_address("vfs_read") + 0x200008;
  EXPECT_EQ(label(address), "vfs_read");
  EXPECT_EQ(label(address, Mode::guest_kernel), "[guest-kernel]");
}

TEST_F(KernelSymbols, AskedForByBpfAreThoseThatTheKernelLists) {
  if (!may_capture_by_bpf()) GTEST_SKIP() << "needs root, and BPF";
  if (running_address("_text") == 0) GTEST_SKIP() << "the kernel hides its symbols";
  NamePool pool;
  RunningSymbols running(pool);
  ASSERT_TRUE(running.is_readable());
  ASSERT_TRUE(running.uses_bpf());
  const std::string listing = read_file("/proc/kallsyms").value_or("");
  const Kallsyms listed(listing);
  // Every hundredth function, each address with several names, and BPF code, which now includes our own program.
  std::uint64_t last = 0;
  int count = 0;
  for (std::string_view line : lines_of(listing)) {
    const bool is_ours = line.find("regprof_name") != std::string_view::npos;
    const Address address{parse_hex(take_word(line)).value_or(0)};
    const bool is_alias = std::exchange(last, address.value) == address.value;
    const std::optional<Kallsyms::Function> expected = listed.find(address);
    if (!expected || (++count % 100 != 0 && !is_alias && !is_ours)) continue;
    const std::optional<Kallsyms::Function> function = running.find(address);
    // Code outside the kernel proper can go at any time.
    if (!expected->module.empty() && (!function || !function->module.empty())) continue;
    ASSERT_TRUE(function) << line;
    EXPECT_EQ(std::tuple(function->start, function->name, function->module),
              std::tuple(expected->start, expected->name, expected->module));
  }
  EXPECT_GT(count, 1000);
  EXPECT_FALSE(running.find({0x1000}));
}

TEST_F(KernelSymbols, OfTheRunningKernelNeverNameAnothers) {
  const std::uint64_t text = running_address("_text");
  if (text == 0) GTEST_SKIP() << "the kernel hides its symbols";
  load_kernel_at(text, BuildId(bytes_of("another kernel")));
  EXPECT_EQ(label(running_address("vfs_read")), "[kernel]");
  EXPECT_TRUE(mentions(session.messages.text, "--kallsyms")) << session.messages.text;
}

TEST_F(KernelSymbols, OfHostAndGuestStayApart) {
  session.options.kallsyms = folder.write("host", kKallsyms);
  session.options.guest_kallsyms = folder.write("guest", "ffffffff81000100 T guest_idle\n");
  EXPECT_EQ(label(kKernelText + 0x110), "__x64_sys_getpid");
  EXPECT_EQ(label(kKernelText + 0x110, Mode::guest_kernel), "guest_idle");
  EXPECT_EQ(label(kKernelText + 0x10, Mode::guest_kernel), "[guest-kernel]");
}

TEST_F(KernelSymbols, ComeWithInlinesFromAVmlinuxOfTheRightBuild) {
  shell(folder, inlined_build("gcc -g", "-Wl,--defsym=_text=main"));
  const TrueInlineStack truth(app);
  const auto elf = ElfFile::open(app);
  const std::uint64_t address = kKernelText + elf->address_of({truth.call_offset})->value - address_by_nm(app, "_text");
  session.options.vmlinux = app;
  load_kernel_at(kKernelText, elf->build_id());
  EXPECT_EQ(session.stack_at({.address = {address}, .mode = Mode::kernel}), truth.stack);

  NamingSession other;
  other.options.vmlinux = app;
  other.info.build_ids["[kernel.kallsyms]"] = BuildId(bytes_of("another kernel"));
  EXPECT_EQ(other.locate({.address = {address_by_nm(app, "holder")}, .mode = Mode::kernel}).label, "[kernel]");
  EXPECT_TRUE(mentions(other.messages.text, "is not the kernel that was recorded")) << other.messages.text;
}

TEST_F(KernelSymbols, OfAModuleComeFromItsFile) {
  shell(folder, "gcc -c $programs/waiting.c; ld -r --build-id waiting.o -o wait.ko");
  const std::string path = folder / "wait.ko";
  const std::uint64_t offset = address_by_nm(path, "main") + 1;
  EXPECT_EQ(label_in(path, 0xffffffffc0000000 + offset, offset, ElfFile::open(path)->build_id()), "main");
}

TEST_F(KernelSymbols, OfCodeMadeAtRunTimeChangeWithIt) {
  const Range<Address> range{{0xffffffffc0100000}, {0xffffffffc0100080}};
  session.symbolizer().observe({.body = KernelSymbolRecord{range, "bpf_prog_first"}});
  EXPECT_EQ(label(range.start.value + 8), "bpf_prog_first");
  session.symbolizer().observe({.body = KernelSymbolRecord{range, "bpf_prog_first", true}});
  EXPECT_EQ(label(range.start.value + 8), "[kernel]");
  session.symbolizer().observe({.body = KernelSymbolRecord{range, "bpf_prog_second"}});
  EXPECT_EQ(label(range.start.value + 8), "bpf_prog_second");
  EXPECT_EQ(label(range.end.value), "[kernel]");
}

}  // namespace
}  // namespace regprof::test
