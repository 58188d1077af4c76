// A program that uses all of the released API, and checks each result against a known one. Like the headers beside it,
// it changes only at a release. It is compiled with those headers and with today's, and both run on today's library.
//
//   client FIXTURES [live]      with "live" it also samples running code

#include <regprof/regprof.h>
#include <ucontext.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <iostream>
#include <tuple>

// Callers do this, so a new name in the headers must not be one that they are likely to have.
using namespace regprof;
struct Profile {};
struct Label {};
struct Filter {};
struct Frame {};
struct Sample {};

namespace {

int failures = 0;

void check(bool holds, const char* condition, int line) {
  if (holds) return;
  std::cerr << "line " << line << ": " << condition << '\n';
  ++failures;
}
#define CHECK(...) check(static_cast<bool>(__VA_ARGS__), #__VA_ARGS__, __LINE__)

template <class Enum>
bool are_numbered_and_named(std::initializer_list<std::pair<Enum, std::string_view>> values) {
  int number = 0;
  return std::ranges::all_of(values, [&](const auto& value) {
    return static_cast<int>(value.first) == number++ && name(value.first) == value.second;
  });
}

void use_terms() {
  std::ignore = std::tuple(Profile{}, Label{}, Filter{}, Frame{}, Sample{});
  CHECK(are_numbered_and_named<Abi>(
      {{Abi::x86_64, "x86-64"}, {Abi::x86_32, "i386"}, {Abi::arm64, "arm64"}, {Abi::arm32, "arm32"}}));
  CHECK(are_numbered_and_named<Mode>({{Mode::unknown, "unknown"},
                                      {Mode::kernel, "kernel"},
                                      {Mode::user, "user"},
                                      {Mode::hypervisor, "hypervisor"},
                                      {Mode::guest_kernel, "guest-kernel"},
                                      {Mode::guest_user, "guest-user"}}));
  CHECK(are_numbered_and_named<StackEnd>({{StackEnd::root, "root"},
                                          {StackEnd::truncated, "truncated"},
                                          {StackEnd::no_unwind_info, "no-unwind-info"},
                                          {StackEnd::missing_binary, "missing-binary"},
                                          {StackEnd::no_user_state, "no-user-state"},
                                          {StackEnd::bad_frame, "bad-frame"},
                                          {StackEnd::frame_limit, "frame-limit"},
                                          {StackEnd::not_sampled, "not-sampled"},
                                          {StackEnd::unknown, "unknown"}}));
  CHECK(are_numbered_and_named<Via>({{Via::sample, "sample"},
                                     {Via::cfi, "cfi"},
                                     {Via::exidx, "exidx"},
                                     {Via::signal, "signal"},
                                     {Via::recorded, "recorded"},
                                     {Via::frame_pointer, "frame-pointer"},
                                     {Via::link_register, "link-register"},
                                     {Via::prologue, "prologue"}}));
  CHECK(are_numbered_and_named<Note>({{Note::skid, "skid"},
                                      {Note::retagged, "retagged"},
                                      {Note::exact_ip, "exact-ip"},
                                      {Note::mixed_state, "mixed-state"},
                                      {Note::segmented, "segmented"},
                                      {Note::guest, "guest"},
                                      {Note::malformed, "malformed"}}));
  CHECK(kAbiNames[2] == "arm64" && kModeNames[2] == "user" && kStackEndNames[0] == "root");
  CHECK(kViaNames[1] == "cfi" && kNoteNames[0] == "skid");
  CHECK(is_guest(Mode::guest_user) && !is_guest(Mode::user) && is_guess(Via::prologue) && !is_guess(Via::cfi));
  Notes notes;
  notes.add(Note::exact_ip);
  CHECK(notes.has(Note::exact_ip) && !notes.any_correction() && notes == Notes{4} &&
        notes.bits == Notes::bit(Note::exact_ip));
}

void use_errors() {
  CHECK(UsageError("cause", "remedy").remedy() == "remedy" && Error("cause").remedy().empty());
  try {
    std::ignore = Registers(Abi::x86_32).get("r8");
    CHECK(false);
  } catch (const UsageError& error) {
    CHECK(std::strstr(error.what(), "r8") != nullptr && !error.remedy().empty());
  }
  try {
    const Recording absent("/no/such/file");
    CHECK(false);
  } catch (const Error& error) {
    CHECK(std::strstr(error.what(), "/no/such/file") != nullptr && !error.remedy().empty());
  }
}

void use_registers() {
  const auto [pointer_bytes, all, program_counter, stack_pointer, arguments] = describe_abi(Abi::x86_64);
  CHECK(pointer_bytes == 8 && program_counter == "ip" && stack_pointer == "sp" && arguments.at(1) == "si");
  const auto [register_name, perf_slot, dwarf_number] = all.at(3);
  CHECK(register_name == "bx" && perf_slot == 1 && dwarf_number == 3U);

  const std::array<std::uint64_t, 2> values{0x7ffc00, 0x401000};
  Registers registers = Registers::from_perf(Abi::x86_64, Abi::x86_32, 0x180, values);
  registers.set("EAX", 0x1'0000'0002);
  CHECK(registers.abi() == Abi::x86_32 && registers.get("sp") == 0x7ffc00U && registers.get("ax") == 2U);
  CHECK(!registers.get("bx"));
}

void use_codec() {
  perf_event_attr attr{};
  attr.sample_type = (1U << 24) - 1;
  attr.branch_sample_type = PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_HW_INDEX;
  attr.sample_regs_user = attr.sample_regs_intr = 0x180;
  attr.sample_stack_user = 16;
  const std::array<std::uint64_t, 3> words{21, 22, 23};
  const std::span<const std::uint64_t> all(words);
  const PerfSample written{.fields = 0,
                           .misc = PERF_RECORD_MISC_USER,
                           .malformed = false,
                           .id = 1,
                           .ip = 2,
                           .pid = 3,
                           .tid = 4,
                           .time_ns = 5,
                           .data_address = 6,
                           .stream_id = 7,
                           .cpu = 8,
                           .period = 9,
                           .counter_reads = all.first(1),
                           .callchain = all,
                           .raw_data = std::as_bytes(all).first(4),
                           .branch_hardware_index = 10,
                           .branches = all,
                           .branch_counters = {},
                           .user_regs = {.abi = PERF_SAMPLE_REGS_ABI_64, .values = all.first(2)},
                           .user_stack = std::as_bytes(all.first(1)),
                           .user_stack_capacity = 16,
                           .weight = 11,
                           .data_source = 12,
                           .transaction = 13,
                           .intr_regs = PerfRegisterBlock{PERF_SAMPLE_REGS_ABI_32, all.last(2)},
                           .physical_address = 14,
                           .cgroup = 15,
                           .data_page_size = 16,
                           .code_page_size = 17,
                           .aux = std::as_bytes(all.first(2))};
  const std::vector<std::byte> record = encode_perf_sample(attr, written);
  const PerfSample read = decode_perf_sample(attr, record);
  CHECK(read.fields == attr.sample_type && read.misc == PERF_RECORD_MISC_USER && !read.malformed);
  CHECK(read.id == 1 && read.ip == 2 && read.pid == 3 && read.tid == 4 && read.time_ns == 5 && read.data_address == 6);
  CHECK(read.stream_id == 7 && read.cpu == 8 && read.period == 9 && read.branch_hardware_index == 10);
  CHECK(read.weight == 11 && read.data_source == 12 && read.transaction == 13 && read.physical_address == 14);
  CHECK(read.cgroup == 15 && read.data_page_size == 16 && read.code_page_size == 17 && read.aux.size() == 16);
  CHECK(read.counter_reads[0] == 21 && std::ranges::equal(read.callchain, all) &&
        std::ranges::equal(read.branches, all));
  CHECK(read.raw_data.size() == 4 && read.branch_counters.empty() && read.user_stack.size() == 8);
  CHECK(read.user_stack_capacity == 16 && read.user_regs.values[1] == 22 && read.intr_regs.values[1] == 23);
  CHECK(read.user_regs.abi == PERF_SAMPLE_REGS_ABI_64 && read.intr_regs.abi == PERF_SAMPLE_REGS_ABI_32);
}

/// tests/fixtures/demo.c says what the stacks are.
void check_demo_sample(CorrectedSample copy) {  // NOLINT(performance-unnecessary-value-param): copying is the test.
  const auto& [event, pid, tid, cpu, time_ns, comm, period, ip, mode, abi, user_regs, intr_regs, notes, stack_end,
               frames] = copy;
  CHECK(event == "cpu-clock:u" && pid && pid == tid && cpu < 2U && time_ns && comm == "demo");
  CHECK(period == 1'000'000'000 / 199 && mode == Mode::user && abi == Abi::x86_64 && notes == Notes{});
  CHECK(ip && user_regs.value().get("ip") == ip && intr_regs.value().get("ip") == ip && stack_end == StackEnd::root);
  const auto [address, function, module, module_offset, file, line, frame_mode, via, inlined] = frames.at(0);
  CHECK(address == ip && function == "mix" && module == "/opt/demo/demo" && module_offset < 0x2000U && module_offset);
  CHECK(file == "/opt/demo/demo.c" && line > 20 && line < 40 && frame_mode == Mode::user && via == Via::sample &&
        inlined);
  CHECK(frames.back().function == "_start" && frames.back().via == Via::cfi && !frames.back().inlined);
}

void use_recording(const std::string& fixtures) {
  std::string warnings;
  // The folder holds no binaries, so the names are the recordings' own.
  const LookupOptions options{.sysroot = fixtures,
                              .debug_info = true,
                              .on_warning = [&](std::string_view text) { warnings += text; },
                              .vdso = "",
                              .kallsyms = "",
                              .vmlinux = ""};
  Recording opened(fixtures + "/format-1/registers.data", options);
  Recording recording(std::move(opened));
  int samples = 0;
  for (; const CorrectedSample* sample = recording.next(); ++samples) check_demo_sample(*sample);
  CHECK(samples == 59 && recording.lost() == 0);

  recording = Recording(fixtures + "/format-1/killed.data", options);
  while (recording.next() != nullptr) continue;
  CHECK(warnings.find("never finished") != std::string::npos);
}

[[gnu::noinline]] void use_unwinder() {
  ucontext_t context;
  getcontext(&context);
#ifdef __x86_64__
  Registers registers(Abi::x86_64);
  for (const auto& [reg, slot] : {std::pair("ip", REG_RIP), {"sp", REG_RSP}, {"bp", REG_RBP}, {"bx", REG_RBX}}) {
    registers.set(reg, static_cast<std::uint64_t>(context.uc_mcontext.gregs[slot]));
  }
#else
  Registers registers(Abi::arm64);
  registers.set("pc", context.uc_mcontext.pc);
  registers.set("sp", context.uc_mcontext.sp);
  registers.set("x29", context.uc_mcontext.regs[29]);
#endif
  const std::vector<CodeMapping> mappings = code_mappings(static_cast<std::uint32_t>(getpid()));
  const auto [start, end, file_offset, path] = mappings.at(0);
  CHECK(start < end && file_offset % 4096 == 0 && path.starts_with('/'));

  StackUnwinder made(mappings);
  StackUnwinder unwinder(std::move(made));
  unwinder = StackUnwinder(mappings, {.debug_info = false});
  // The environment's pointers lie just above the outermost frame.
  const std::uint64_t sp = registers.get("sp").value();
  const MemoryView stack{
      .address = sp, .bytes = {reinterpret_cast<const std::byte*>(sp), reinterpret_cast<std::uintptr_t>(environ) - sp}};
  const auto [frames, stack_end] = unwinder.unwind(registers, stack);
  CHECK(stack_end == StackEnd::root && frames.at(0).function.find("use_unwinder") != std::string_view::npos);
  CHECK(frames.at(1).function == "main" && frames.back().function == "_start");
}

void use_session() {
  Session started(SessionOptions{.command = {"sh", "-c", "i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done; exit 3"},
                                 .pids = {},
                                 .events = {"cpu-clock:u"},
                                 .frequency_hz = 500,
                                 .duration = std::chrono::minutes(5),
                                 .lookup = {.debug_info = false}});
  Session session(std::move(started));
  int samples = 0;
  for (; const CorrectedSample* sample = session.next(); ++samples) {
    CHECK(sample->event == "cpu-clock:u" && sample->period == 2'000'000 && !name(sample->stack_end).empty());
  }
  CHECK(samples > 0 && session.wait() == 3 && session.lost() == 0);

  session = Session({.pids = {static_cast<std::uint32_t>(getpid())}, .events = {"cpu-clock:u"}});
  session.stop();
  while (session.next() != nullptr) continue;
  CHECK(session.wait() == 0);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) return 2;
  use_terms();
  use_errors();
  use_registers();
  use_codec();
  use_recording(argv[1]);
  use_unwinder();
  if (argc > 2) use_session();
  std::cout << failures << " checks failed\n";
  return failures == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
