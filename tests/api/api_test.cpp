#include <gmock/gmock.h>

#include <algorithm>
#include <filesystem>

#include "api/messages.h"
#include "regprof/regprof.h"
#include "support/paths.h"
#include "support/script_samples.h"

namespace regprof::test {
namespace {

TEST(Library, ReadsCorrectedSamples) {
  REQUIRE_TEST_DATA();
  Recording recording(data_path("recordings/arm64-skid/perf.data"),
                      {.sysroot = data_path("recordings/arm64-skid/sysroot")});
  int samples = 0;
  int skidded = 0;
  while (const CorrectedSample* sample = recording.next()) {
    ++samples;
    if (!sample->notes.has(Note::skid)) continue;
    ++skidded;
    EXPECT_EQ(sample->user_regs->get("PC"), sample->frames.at(0).address);
    EXPECT_EQ(sample->frames.back().function, "_start");
  }
  EXPECT_EQ(samples, 204);
  EXPECT_EQ(skidded, 22);
}

TEST(Library, TakesAnotherMachinesVdsoAndKernelSymbols) {
  REQUIRE_TEST_DATA();
  const TempDir folder;
  // Away from the image that lies beside it.
  std::filesystem::copy_file(data_path("recordings/armhf-exidx/perf.data"), folder / "perf.data");
  const auto count_samples = [&](const LookupOptions& options, const auto& test) {
    Recording recording(folder / "perf.data", options);
    int count = 0;
    while (const CorrectedSample* sample = recording.next()) count += test(*sample) ? 1 : 0;
    return count;
  };
  const auto lacks_a_file = [](const CorrectedSample& sample) { return sample.stack_end == StackEnd::missing_binary; };
  LookupOptions options{.sysroot = data_path("recordings/armhf-exidx/sysroot")};
  EXPECT_GT(count_samples(options, lacks_a_file), 0);
  options.vdso = data_path("recordings/armhf-exidx/vdso.so");
  EXPECT_EQ(count_samples(options, lacks_a_file), 0);
  EXPECT_THROW(Recording(folder / "perf.data", {.kallsyms = "/no/such/list"}), Error);
  EXPECT_THROW(Recording(folder / "perf.data", {.vmlinux = "/no/such/kernel"}), Error);
}

TEST(Library, ThrowsErrorsThatItsCallerCanCatch) {
  EXPECT_THROW(Recording("/no/such/file"), Error);
  EXPECT_THROW(std::ignore = Registers(Abi::x86_32).get("r8"), UsageError);
}

TEST(Library, ProfilesACommand) {
  if (geteuid() != 0 && !users_may_profile()) GTEST_SKIP() << "this kernel does not let users profile";
  Session session({.command = {compile("workloads/calltree.c", {"-O2"}), "200", "p"}});
  std::map<std::string_view, int> leaves;
  while (const CorrectedSample* sample = session.next()) ++leaves[sample->frames.at(0).function];
  EXPECT_EQ(std::ranges::max_element(leaves, {}, [](const auto& leaf) { return leaf.second; })->first, "leaf_spin");
  EXPECT_EQ(session.wait(), 0);
}

/// Empty if there is no error.
std::string remedy_for(const SessionOptions& options) {
  try {
    const Session session(options);
  } catch (const Error& error) {
    return error.remedy();
  }
  return {};
}

TEST(Library, SessionErrorsNameOptionsAndNotFlags) {
  using testing::HasSubstr;
  EXPECT_THAT(remedy_for({}), HasSubstr("SessionOptions::command"));
  EXPECT_THAT(remedy_for({.command = {"true"}, .frequency_hz = 0}), HasSubstr("SessionOptions::frequency_hz"));
  EXPECT_THAT(remedy_for({.command = {"true"}, .duration = std::chrono::seconds(0)}),
              HasSubstr("SessionOptions::duration"));
  EXPECT_THAT(remedy_for({.command = {"true"}, .events = {std::string(1 << 20, 'x')}}),
              HasSubstr("SessionOptions::events"));
  EXPECT_EQ(remedy_for({.command = {"true"}, .events = {"cpu-clock/call-graph=fp/"}}),
            "Choose the event without that term.");
  // Where this CPU has the counter, there is no error.
  EXPECT_THAT(remedy_for({.command = {"true"}, .events = {"cycles"}}), testing::Not(HasSubstr("-e ")));
}

TEST(Library, RemediesKeepOnlyTheAlternativesThatACallerHas) {
  EXPECT_EQ(library_remedy("Raise it with `ulimit -Hn`, name fewer threads with -t, or record their cgroup with -G.",
                           Messenger::session),
            "Raise it with `ulimit -Hn`.");
  EXPECT_EQ(library_remedy("Try another size with -m.", Messenger::session), "");
  for (const char* other_commands :
       {"Mount it with: sudo mount -t tracefs nodev /sys/kernel/tracing", "Start it with `--cap-add PERFMON`."}) {
    EXPECT_EQ(library_remedy(other_commands, Messenger::session), other_commands);
  }
  EXPECT_EQ(library_remedy("Make a recording, or name one with -i.", Messenger::reader), "Make a recording.");
  EXPECT_EQ(library_remedy("Record with --user-regs.", Messenger::reader), "Record with --user-regs.");
}

TEST(Library, WarningsOfASessionNameItsOwnOptions) {
  test::Subprocess parent({"sh", "-c", "sleep 60 & echo started; wait"});
  ASSERT_TRUE(parent.wait_for_output("started"));
  std::string warnings;
  SessionOptions options{.pids = {static_cast<std::uint32_t>(parent.pid())}};
  options.lookup.on_warning = [&](std::string_view text) { warnings += text; };
  {
    const Session session(options);
  }
  EXPECT_THAT(warnings, testing::AllOf(testing::HasSubstr("SessionOptions::pids leaves out"),
                                       testing::Not(testing::HasSubstr("--"))));
}

TEST(Library, LoadsFoldedStacksAndNamesWhatTheyCannotAnswer) {
  const test::TempDir folder;
  const std::string path = folder.write("stacks", "main;parse 3\nmain;save 4\n");
  EXPECT_EQ(ProfileLoader().function("parse").load(path).export_as("folded"), "main;parse 3\n");
  EXPECT_THAT([&] { std::ignore = ProfileLoader().cpu(0).load(path); },
              testing::ThrowsMessage<UsageError>(testing::HasSubstr("ProfileLoader::cpu needs")));
}

// The numbers are those of the System V ABI and of asm/perf_regs.h.
TEST(Library, DescribesAnAbi) {
  const AbiDescription abi = describe_abi(Abi::x86_64);
  EXPECT_THAT(abi.argument_registers, testing::ElementsAre("di", "si", "dx", "cx", "r8", "r9"));
  const auto bx = std::ranges::find(abi.registers, "bx", &RegisterDescription::name);
  EXPECT_EQ(bx->dwarf_number, 3U);
  EXPECT_EQ(bx->perf_slot, 1U);
}

TEST(Library, DecodesAndEncodesASampleInTheKernelsOrder) {
  perf_event_attr attr{};
  attr.sample_type =
      PERF_SAMPLE_IP | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_WEIGHT;
  attr.sample_regs_user = 0x180;
  const std::uint64_t header =
      PERF_RECORD_SAMPLE | std::uint64_t{PERF_RECORD_MISC_USER} << 32 | std::uint64_t{72} << 48;
  const std::vector<std::uint64_t> words{header,   42,       0x401000, 1, 0x401005, PERF_SAMPLE_REGS_ABI_64,
                                         0x7ffc00, 0x401000, 9};
  const auto record = std::as_bytes(std::span(words));

  const PerfSample sample = decode_perf_sample(attr, record);
  EXPECT_EQ(sample.id, 42U);
  EXPECT_EQ(sample.weight, 9U);
  EXPECT_EQ(sample.callchain.data(), &words[4]);
  EXPECT_EQ(Registers::from_perf(Abi::x86_64, Abi::x86_64, 0x180, sample.user_regs.values).get("sp"), 0x7ffc00U);
  EXPECT_TRUE(std::ranges::equal(encode_perf_sample(attr, sample), record));
  EXPECT_THROW(std::ignore = decode_perf_sample(attr, record.first(64)), Error);
}

}  // namespace
}  // namespace regprof::test
