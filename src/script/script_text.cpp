#include "script/script_text.h"

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "model/module.h"
#include "perfdata/records/branch_flags.h"
#include "perfdata/records/counter_reads.h"
#include "script/script_values.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

/// The index of the last of `wanted` in `name` that no bracket encloses, if brackets are matched from the end.
std::size_t find_last_outside_brackets(std::string_view name, char wanted) {
  int depth = 0;
  for (std::size_t index = name.size(); index-- > 0;) {
    const char character = name[index];
    if (character == ')' || character == '}' || (character == '>' && wanted != '(')) ++depth;
    if (character == '(' || character == '{' || (character == '<' && wanted != '(')) --depth;
    if (character == wanted && depth == 0) return index;
  }
  return std::string_view::npos;
}

/// perf demangles C++ without the parameters, and without the return type that a template's name has.
std::string_view as_perf_names_it(std::string_view name) {
  std::string_view unqualified = name;
  for (const std::string_view qualifier : {" &&", " &", " volatile", " const"}) {
    if (unqualified.ends_with(qualifier)) unqualified.remove_suffix(qualifier.size());
  }
  if (!unqualified.ends_with(')')) return name;
  const std::size_t open = find_last_outside_brackets(unqualified, '(');
  if (open == std::string_view::npos || open == 0) return name;
  name = name.substr(0, open);
  if (!name.ends_with('>') || name.find("operator") != std::string_view::npos) return name;
  return name.substr(find_last_outside_brackets(name, ' ') + 1);
}

std::string script_comm(const Sample& sample) {
  if (!sample.comm.empty()) return printable(sample.comm);
  const auto tid = static_cast<std::int32_t>(sample.origin.tid.value_or(UINT32_MAX));
  return tid == 0 ? "swapper" : fmt::format(":{}", tid);
}

std::string_view mode_letter(Mode mode) {
  constexpr auto kLetters = std::to_array<std::string_view>({"", "K", "U", "H", "G", "g"});
  return kLetters.at(static_cast<std::size_t>(mode));
}

std::string page_size_text(std::uint64_t bytes) {
  if (bytes == 0) return "N/A";
  std::string_view units = "BKMG";
  for (; bytes >= 1024 && units.size() > 1; bytes /= 1024) units.remove_prefix(1);
  return fmt::format("{}{}", bytes, units.front());
}

/// In the order of the kernel's slots. perf spells x86's names in capitals.
void write_script_registers(const std::optional<RegisterSet>& registers, Sink& out) {
  if (!registers || registers->known() == 0) return;
  const AbiInfo& abi = registers->info();
  std::array<std::optional<Register>, 64> by_slot;
  for (Register reg = 0; reg < static_cast<Register>(abi.registers.size()); ++reg) {
    if (registers->has(reg)) by_slot.at(abi.registers[reg].perf_slot) = reg;
  }
  out.print(" ABI:{} ", abi.pointer_bytes / 4);
  for (const std::optional<Register> reg : by_slot) {
    if (!reg) continue;
    std::string label(abi.registers[*reg].name);
    if (compat_abi(abi.abi) == Abi::x86_32) {
      for (char& letter : label) letter = letter >= 'a' ? static_cast<char>(letter - 'a' + 'A') : letter;
    }
    out.print("{:>5}:{:#x} ", label, *registers->get(*reg));
  }
}

/// "duration=1200 result=-1", or "call_end=never-returned"
std::string call_text(const TimedCall& call) {
  if (call.end != CallEnd::returned) return fmt::format("call_end={}", name(call.end));
  std::string text = fmt::format("duration={}", call.end_ns - call.start_ns);
  switch (call.result_type) {
    case ResultType::whole_register: return fmt::format("{} result={:#x}", text, call.result);
    case ResultType::unsigned_integer: return fmt::format("{} result={}", text, call.result);
    case ResultType::signed_integer: return fmt::format("{} result={}", text, static_cast<std::int64_t>(call.result));
    case ResultType::none: break;
  }
  return text;
}

}  // namespace

void write_script_header(const RecordingInfo& info, Sink& out) {
  const auto write_fact = [&](std::string_view label, std::string_view text) {
    if (!text.empty()) out.print("# {} : {}\n", label, printable(text));
  };
  out.write("# ========\n");
  write_fact("hostname", info.hostname);
  write_fact("os release", info.kernel_release);
  write_fact("perf version", info.recorder_version);
  write_fact("arch", info.machine);
  write_fact("nrcpus online", info.cpu_count != 0 ? std::to_string(info.cpu_count) : "");
  write_fact("cpudesc", info.cpu_description);
  std::string command_line;
  for (const std::string& word : info.command_line) command_line += word + ' ';
  write_fact("cmdline", command_line);
  for (const Event& event : info.events) write_fact("event", fmt::format("name = {},", event.name));
  out.write("# ========\n#\n");
}

void TextScript::write(const Sample& sample) {
  const Event& event = *sample.event;
  if (event.index >= fields_by_event_.size()) learn_events();
  std::optional<ScriptFields>& fields = fields_by_event_.at(event.index);
  if (!fields) {
    fields = options_.fields.for_event(event);
    if (const std::vector<std::string_view> missing = options_.fields.missing_in(event); !missing.empty()) {
      diagnostics_.warn(fmt::format("{} was recorded without {}", printable(event.name), join(missing, ", ")));
    }
  }
  fields_ = *fields;

  const bool has_stack = (event.attr.sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER)) != 0;
  const bool shows_stack = shows(ScriptField::ip) && has_stack && !options_.hide_stacks;
  write_header(sample, shows_stack);
  if (shows(ScriptField::trace)) write_trace(sample);
  write_memory_fields(sample);
  if (shows_stack) {
    write_stack(sample);
    write_label_comments(sample);
  } else if (shows(ScriptField::ip)) {
    write_leaf(sample);
  }
  if (shows(ScriptField::iregs)) write_script_registers(sample.intr_regs, out_);
  if (shows(ScriptField::uregs)) write_script_registers(sample.user_regs, out_);
  if (shows(ScriptField::brstack) || shows(ScriptField::brstacksym)) write_branches(sample);
  write_trailing_fields(sample);
  out_.write('\n');
  if (!shows_stack) write_label_comments(sample);
}

/// Importers of perf's text skip comments, but know the format by its first line, so these follow their sample.
void TextScript::write_label_comments(const Sample& sample) {
  if (sample.call && options_.fields.comments_call(*sample.event)) out_.print("# {}\n", call_text(*sample.call));
  if (sample.own_labels.empty() || !options_.fields.comments_labels(*sample.event)) return;
  for (const Label& label : sample.own_labels) out_.print("# {}={}\n", printable(label.key), printable(label.value));
}

void TextScript::write_trace(const Sample& sample) {
  const auto find_function = [&](Address address) -> std::optional<KernelFunction> {
    // Formats also print user addresses this way.
    const Mapping* mapping = sample.kernel_space->find(address);
    if (mapping == nullptr) return std::nullopt;
    const Frame frame{address, mapping->module, mapping->offset_of(address), Mode::kernel};
    const Location& location = sample.names->locate(frame, {});
    if (!location.function_start || location.chain.back().function.empty()) return std::nullopt;
    return KernelFunction{address - (frame.offset - *location.function_start), location.chain.back().function};
  };
  out_.write(printable(tracepoints_.text(*sample.event, sample.raw->raw_data, find_function)));
}

void TextScript::learn_events() {
  fields_by_event_.resize(info_.events.size());
  for (const Event& event : info_.events) event_name_width_ = std::max(event_name_width_, event.name.size());
}

const TextScript::LocationText& TextScript::text_of(const Location& location) {
  if (location.id >= locations_.size()) locations_.resize(location.id + 1);
  LocationText& text = locations_[location.id];
  if (!text.functions.empty()) return text;
  text.module = location.module != nullptr ? printable(location.module->path()) : "[unknown]";
  if (text.module.starts_with("[kernel.kallsyms]")) text.module = "[kernel.kallsyms]";
  // Beside the name are a tab, the address, an offset, and the module or "(inlined)".
  const std::size_t beside = 36 + std::max<std::size_t>(display_width(text.module), 7);
  const std::size_t room = std::max<std::size_t>(options_.width, beside + 20) - beside;
  for (const SourceFrame& source : location.chain) {
    const std::string_view name = location.runtime.empty() ? as_perf_names_it(source.function) : source.function;
    text.functions.push_back(name.empty() ? "[unknown]" : options_.width == 0 ? printable(name) : fit_name(name, room));
  }
  return text;
}

void TextScript::write_header(const Sample& sample, bool shows_stack) {
  const RecordOrigin& origin = sample.origin;
  const auto pid = static_cast<std::int32_t>(origin.pid.value_or(UINT32_MAX));
  const auto tid = static_cast<std::int32_t>(origin.tid.value_or(UINT32_MAX));
  if (shows(ScriptField::comm)) out_.print("{:>{}} ", script_comm(sample), shows_stack ? 1 : 16);
  if (shows(ScriptField::pid) && shows(ScriptField::tid)) {
    out_.print("{:5}/{:<5} ", pid, tid);
  } else if (shows(ScriptField::pid) || shows(ScriptField::tid)) {
    out_.print("{:5} ", shows(ScriptField::pid) ? pid : tid);
  }
  if (shows(ScriptField::cpu)) out_.print("[{:03}] ", static_cast<std::int32_t>(origin.cpu.value_or(UINT32_MAX)));
  if (shows(ScriptField::misc)) out_.print("{:<6}", mode_letter(sample.mode));
  if (shows(ScriptField::time)) {
    std::uint64_t time_ns = origin.time_ns.value_or(0);
    if (!first_time_ns_) first_time_ns_ = time_ns;
    if (options_.relative_times) time_ns -= std::min(time_ns, *first_time_ns_);
    const std::uint64_t fraction = time_ns % 1'000'000'000 / (options_.nanoseconds ? 1 : 1000);
    out_.print("{:5}.{:0{}}: ", time_ns / 1'000'000'000, fraction, options_.nanoseconds ? 9 : 6);
  }
  if (shows(ScriptField::period)) out_.print("{:10} ", sample.weight);
  if (shows(ScriptField::event))
    out_.print("{:>{}}: ", printable(sample.event->name), std::max<std::size_t>(event_name_width_, 1));
}

void TextScript::write_memory_fields(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  if (shows(ScriptField::addr)) out_.print("{:16x}", sample.data_address.value_or(Address{}).value);
  if (shows(ScriptField::data_src)) out_.print("{:16x} ", raw.data_source);
  if (shows(ScriptField::weight)) out_.print("{:16}", latency_of(raw));
  if (shows(ScriptField::ins_lat)) out_.print("{:16}", raw.weight >> 32 & UINT16_MAX);
}

void TextScript::write_function(const Frame& frame, const Location& location, std::size_t depth, bool with_offset) {
  out_.write(text_of(location).functions[depth]);
  if (!with_offset || location.chain[depth].function.empty()) return;
  const bool knows_start = location.function_start && *location.function_start <= frame.offset;
  if (knows_start) out_.print("+{:#x}", frame.offset - *location.function_start);
}

void TextScript::write_place(const Frame& frame, const Location& location, std::size_t depth) {
  const bool is_inlined = location.is_inlined(depth);
  if (shows(ScriptField::sym)) {
    out_.write(' ');
    write_function(frame, location, depth, shows(ScriptField::symoff));
  }
  if (shows(ScriptField::dso) && !is_inlined) out_.print(" ({})", text_of(location).module);
  const SourceFrame& source = location.chain[depth];
  if (shows(ScriptField::srcline) && !source.file.empty()) {
    out_.print("\n  {}:{}", printable(base_name(source.file)), source.line);
  }
  if (is_inlined) out_.write(" (inlined)");
}

void TextScript::write_stack(const Sample& sample) {
  out_.write('\n');
  for (std::size_t index = 0; index < sample.frames.size() && index < options_.most_frames; ++index) {
    const Frame& frame = sample.frames[index];
    const Location& location = *sample.locations[index];
    // In a stack, though not on a sample's own line, perf gives user code by its offset in the file.
    const bool is_in_file = frame.module != nullptr && frame.module->kind() != ModuleKind::kernel;
    for (std::size_t depth = 0; depth < location.chain.size(); ++depth) {
      out_.print("\t{:16x}", is_in_file ? frame.offset.value : frame.address.value);
      write_place(frame, location, depth);
      out_.write('\n');
    }
  }
}

void TextScript::write_leaf(const Sample& sample) {
  out_.print(" {:16x}", sample.ip.value_or(Address{}).value);
  // The symbol is that of the address, so a script's frames are passed over as inlined calls are.
  const auto leaf = std::ranges::find(sample.frames, nullptr, &Frame::script);
  if (leaf == sample.frames.end()) return;
  const Location& location = *sample.locations[static_cast<std::size_t>(leaf - sample.frames.begin())];
  write_place(*leaf, location, location.chain.size() - 1);
}

void TextScript::write_branches(const Sample& sample) {
  const auto write_end = [&](const BranchEnd& end) {
    if (shows(ScriptField::brstack)) {
      out_.print("{:#x}", end.frame.address.value);
    } else {
      write_function(end.frame, *end.location, end.location->chain.size() - 1, true);
    }
    if (shows(ScriptField::dso)) out_.print("({})", text_of(*end.location).module);
    out_.write('/');
  };
  for (std::size_t index = 0; index < sample.branches.size(); ++index) {
    if (shows(ScriptField::brstack)) out_.write(' ');
    write_end(sample.branches[index].from);
    write_end(sample.branches[index].to);
    const BranchFlags flags = branch_flags(sample.raw->branches, index);
    out_.print("{}/{}/{}/{}/{} ",
               flags.is_predicted      ? 'P'
               : flags.is_mispredicted ? 'M'
                                       : '-',
               flags.is_in_transaction ? 'X' : '-', flags.is_abort ? 'A' : '-', flags.cycles, flags.kind);
  }
}

void TextScript::write_trailing_fields(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  if (shows(ScriptField::phys_addr)) out_.print("{:16x}", physical_address_of(sample).value_or(0));
  if (shows(ScriptField::data_page_size)) out_.print(" {}", page_size_text(raw.data_page_size));
  if (shows(ScriptField::code_page_size)) out_.print(" {}", page_size_text(raw.code_page_size));
  if (shows(ScriptField::counters)) {
    const CounterReads reads(raw.counter_reads, sample.event->attr.read_format);
    for (std::size_t index = 0; index < reads.size(); ++index) {
      const Event* const event = event_of_counter(info_, sample, reads[index].id, index);
      out_.print(" {}={}", event != nullptr ? printable(event->name) : "[unknown]", reads[index].value);
    }
  }
  if (shows(ScriptField::call) && sample.call) out_.print(" {}", call_text(*sample.call));
  if (shows(ScriptField::labels)) {
    for (const Label& label : sample.labels) out_.print(" {}={}", printable(label.key), printable(label.value));
  }
  if (!shows(ScriptField::notes)) return;
  out_.print(" stack_end={}", name(sample.stack_end));
  for (std::size_t note = 0; note < kNoteNames.size(); ++note) {
    if (sample.notes.has(static_cast<Note>(note))) out_.print(" {}", kNoteNames[note]);
  }
}

}  // namespace regprof
