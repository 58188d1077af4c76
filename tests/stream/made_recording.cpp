#include "stream/made_recording.h"

#include "abi/perf_slots.h"
#include "base/text/text.h"
#include "perfdata/read/recording_reader.h"
#include "perfdata/write/recording_writer.h"
#include "record/convert.h"
#include "support/subprocess.h"

namespace regprof::test {
namespace {

constexpr std::uint32_t kMadePid = 7;
constexpr std::uint64_t kAllSlots = 0xff0fff;

RawRegisters dump_slots(const std::optional<Slots>& slots, std::uint64_t abi, std::vector<std::uint64_t>& storage) {
  if (!slots) return {};
  RegisterSet registers(Abi::x86_64);
  for (const auto& [name, value] : *slots) registers.set(registers.info().require_register(name), value);
  storage = slots_from_registers(Abi::x86_64, kAllSlots, registers);
  return {abi, kAllSlots, Words(storage)};
}

SeenSample first_sample(const std::string& path, const StreamOptions& options) {
  Diagnostics diagnostics;
  SampleStream stream(open_recording(path, diagnostics), options, diagnostics);
  const Sample* sample = stream.next();
  if (sample == nullptr) throw std::runtime_error("the sample was dropped");
  SeenSample seen{static_cast<const Attribution&>(*sample)};
  for (const Location* location : sample->locations) seen.functions.emplace_back(location->chain.back().function);
  for (const Branch& branch : sample->branches) {
    for (const BranchEnd& end : {branch.from, branch.to})
      seen.branch_ends.emplace_back(end.frame.address.value, end.frame.mode);
  }
  return seen;
}

}  // namespace

MadeRecording::MadeRecording()
    : program_(compile("tests/programs/two_moments.s", {"-nostdlib", "-static", "-Wl,-Ttext-segment=0x400000"})) {
  const std::string symbols = output_of({"nm", program_});
  for (std::string_view line : lines_of(symbols)) {
    const std::uint64_t address = parse_hex(take_word(line)).value();
    take_word(line);
    labels_[std::string(line)] = address;
  }
  attr.size = sizeof attr;
  attr.sample_period = 1000;
  attr.sample_id_all = 1;
  attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN |
                     PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR;
  attr.sample_regs_user = attr.sample_regs_intr = kAllSlots;
  attr.sample_stack_user = 8192;
}

void MadeRecording::write(const MadeSample& sample) const {
  const RecordingInfo info{.events = {{.attr = attr, .name = "cycles"}}, .machine = "x86_64"};
  RecordingWriter writer(OutputFile(folder_ / "made.data", OutputFile::Kind::recording), info);
  writer.write({.body = MmapRecord{.pid = kKernelPid,
                                   .range = {{kKernelText}, {kKernelText + 0x1000000}},
                                   .offset = {kKernelText},
                                   .path = "[kernel.kallsyms]_text",
                                   .mode = Mode::kernel}});
  writer.write(
      {.body = MmapRecord{.pid = kMadePid, .tid = kMadePid, .range = {{0x400000}, {0x402000}}, .path = program_}});

  std::vector<std::uint64_t> user_slots;
  std::vector<std::uint64_t> intr_slots;
  const RawSample raw{.misc = sample.misc,
                      .ip = sample.ip,
                      .pid = kMadePid,
                      .tid = kMadePid,
                      .time_ns = 100,
                      .data_address = sample.data_address,
                      .callchain = Words(sample.callchain),
                      .raw_data = bytes_of(sample.raw_data),
                      .branches = {.entries = Words(sample.branches)},
                      .user_regs = dump_slots(sample.user_regs, sample.regs_abi, user_slots),
                      .user_stack = std::as_bytes(std::span(sample.stack)),
                      .intr_regs = dump_slots(sample.intr_regs, sample.regs_abi, intr_slots),
                      .physical_address = sample.physical_address};
  writer.write({.event = &info.events.front(), .body = raw});
  writer.finish(info);
}

SeenSample MadeRecording::read(const MadeSample& sample, const AttributionPolicy& policy) {
  write(sample);
  return first_sample(folder_ / "made.data", {.policy = policy, .runtimes = runtimes});
}

SeenSample MadeRecording::read_converted() {
  Diagnostics diagnostics;
  SampleStream stream(open_recording(folder_ / "made.data", diagnostics), {.runtimes = runtimes}, diagnostics);
  write_perf_data(stream, OutputFile(folder_ / "converted.data", OutputFile::Kind::recording), {}, diagnostics);
  return first_sample(folder_ / "converted.data", {.runtimes = {}});
}

std::string MadeRecording::converted_bytes() const { return read_file(folder_ / "converted.data").value(); }

std::optional<std::uint64_t> register_value(const std::optional<RegisterSet>& registers, std::string_view name) {
  return registers ? registers->get(registers->info().require_register(name)) : std::nullopt;
}

std::vector<std::string_view> note_names(Notes notes) {
  std::vector<std::string_view> names;
  for (std::size_t note = 0; note < kNoteNames.size(); ++note) {
    if (notes.has(static_cast<Note>(note))) names.push_back(kNoteNames[note]);
  }
  return names;
}

}  // namespace regprof::test
