#include "script/script_jsonl.h"

#include "base/text/escape.h"
#include "model/module.h"
#include "perfdata/records/branch_flags.h"
#include "perfdata/records/counter_reads.h"
#include "script/script_values.h"

namespace regprof {
namespace {

std::string jsonl_text(std::string_view text) { return text.empty() ? "null" : json_string(text); }

std::string jsonl_hex(std::optional<std::uint64_t> value) { return value ? fmt::format("\"{:#x}\"", *value) : "null"; }

std::string jsonl_address(std::optional<Address> address) { return address ? jsonl_hex(address->value) : "null"; }

std::string jsonl_number(std::optional<std::uint64_t> value) { return value ? std::to_string(*value) : "null"; }

/// The kernel gives -1 for a task that has lost its id.
std::string jsonl_id(std::optional<std::uint32_t> id) { return id && *id != UINT32_MAX ? std::to_string(*id) : "null"; }

/// Gives nothing the first time, and a comma after that.
class JsonlComma {
 public:
  std::string_view operator()() { return std::exchange(text_, ","); }

 private:
  std::string_view text_;
};

void write_jsonl_registers(std::string_view key, const std::optional<RegisterSet>& registers, Sink& out) {
  out.print(",\"{}\":", key);
  if (!registers || registers->known() == 0) return out.write("null");
  out.write('{');
  JsonlComma comma;
  Register reg = 0;
  for (const RegisterInfo& info : registers->info().registers) {
    if (const auto value = registers->get(reg++)) out.print("{}\"{}\":\"{:#x}\"", comma(), info.name, *value);
  }
  out.write('}');
}

void write_jsonl_notes(Notes notes, Sink& out) {
  out.write(",\"notes\":[");
  JsonlComma comma;
  for (std::size_t note = 0; note < kNoteNames.size(); ++note) {
    if (notes.has(static_cast<Note>(note))) out.print("{}\"{}\"", comma(), kNoteNames[note]);
  }
  out.write(']');
}

/// The fields that few recordings have.
void write_jsonl_details(const Sample& sample, Sink& out) {
  const RawSample& raw = *sample.raw;
  std::string members;
  const auto add = [&](std::uint64_t field, std::string_view key, const auto& print,
                       std::optional<std::uint64_t> value) {
    if (raw.has(field)) members += fmt::format(",\"{}\":{}", key, print(value));
  };
  add(PERF_SAMPLE_WEIGHT_TYPE, "weight", jsonl_number, latency_of(raw));
  add(PERF_SAMPLE_WEIGHT_STRUCT, "instruction_latency", jsonl_number, raw.weight >> 32 & UINT16_MAX);
  add(PERF_SAMPLE_DATA_SRC, "data_source", jsonl_hex, raw.data_source);
  add(PERF_SAMPLE_TRANSACTION, "transaction", jsonl_hex, raw.transaction);
  add(PERF_SAMPLE_PHYS_ADDR, "physical_address", jsonl_hex, physical_address_of(sample));
  add(PERF_SAMPLE_CGROUP, "cgroup", jsonl_number, raw.cgroup);
  add(PERF_SAMPLE_DATA_PAGE_SIZE, "data_page_size", jsonl_number, raw.data_page_size);
  add(PERF_SAMPLE_CODE_PAGE_SIZE, "code_page_size", jsonl_number, raw.code_page_size);
  out.print(",\"details\":{}", members.empty() ? "null" : "{" + members.substr(1) + "}");
}

struct JsonlFieldValue {
  std::string operator()(std::integral auto number) const { return std::to_string(number); }
  std::string operator()(TracepointField::Pointer pointer) const { return jsonl_hex(pointer.value); }
  std::string operator()(std::string_view text) const { return json_string(text); }
  std::string operator()(const std::vector<std::uint64_t>& elements) const {
    std::string text = "[";
    JsonlComma comma;
    for (const std::uint64_t element : elements) text += fmt::format("{}{}", comma(), element);
    return text + "]";
  }
};

}  // namespace

void JsonlScript::write(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  const RecordOrigin& origin = sample.origin;
  out_.print(R"({{"event":{},"pid":{},"tid":{},"cpu":{},"comm":{},"time_ns":{},"period":{})",
             json_string(sample.event->name), jsonl_id(origin.pid), jsonl_id(origin.tid), jsonl_id(origin.cpu),
             jsonl_text(sample.comm), jsonl_number(origin.time_ns), jsonl_number(period_of(sample)));
  out_.print(R"(,"raw":{{"ip":{},"mode":"{}"}})", raw.has(PERF_SAMPLE_IP) ? jsonl_hex(raw.ip) : "null",
             name(raw.mode()));
  out_.print(R"(,"ip":{},"mode":"{}","abi":{},"intr_abi":{})", jsonl_address(sample.ip), name(sample.mode),
             jsonl_text(sample.abi ? name(*sample.abi) : ""),
             jsonl_text(sample.intr_regs ? name(sample.intr_regs->abi()) : ""));
  write_jsonl_registers("user_regs", sample.user_regs, out_);
  write_jsonl_registers("intr_regs", sample.intr_regs, out_);
  write_jsonl_notes(sample.notes, out_);
  out_.print(R"(,"stack_end":"{}")", name(sample.stack_end));
  write_frames(sample);
  out_.print(",\"data_address\":{}", jsonl_address(sample.data_address));
  write_branches(sample);
  write_counters(sample);
  write_tracepoint(sample);
  write_jsonl_details(sample, out_);
  out_.write("}\n");
}

const JsonlScript::LocationText& JsonlScript::text_of(const Location& location) {
  if (location.id >= locations_.size()) locations_.resize(location.id + 1);
  LocationText& text = locations_[location.id];
  if (!text.chain.empty()) return text;
  text.module = jsonl_text(location.module != nullptr ? location.module->path() : "");
  text.build_id = jsonl_text(location.module != nullptr ? location.module->build_id().hex() : "");
  for (const SourceFrame& source : location.chain) {
    const std::string line = source.line != 0 ? std::to_string(source.line) : "null";
    text.chain.push_back(
        {jsonl_text(source.function), fmt::format(R"("file":{},"line":{})", jsonl_text(source.file), line)});
  }
  return text;
}

/// Leaves the object open.
void JsonlScript::write_place(const Frame& frame, const Location& location, std::size_t depth) {
  const LocationText& text = text_of(location);
  // A frame that only stands in for an unknown one, such as "[skid]", has no address.
  const bool has_address = frame.address.value != 0 || frame.module != nullptr;
  out_.print(R"({{"address":{},"function":{},"module":{},"module_offset":{},"build_id":{},{},"mode":"{}")",
             has_address ? jsonl_hex(frame.address.value) : "null", text.chain[depth].function, text.module,
             frame.module != nullptr ? jsonl_hex(frame.offset.value) : "null", text.build_id,
             text.chain[depth].file_and_line, name(frame.mode));
}

void JsonlScript::write_frames(const Sample& sample) {
  out_.write(",\"frames\":[");
  JsonlComma comma;
  for (std::size_t index = 0; index < sample.frames.size(); ++index) {
    const Location& location = *sample.locations[index];
    for (std::size_t depth = 0; depth < location.chain.size(); ++depth) {
      out_.write(comma());
      write_place(sample.frames[index], location, depth);
      out_.print(R"(,"inlined":{},"via":"{}"}})", depth + 1 < location.chain.size(), name(sample.frames[index].via));
    }
  }
  out_.write(']');
}

void JsonlScript::write_branches(const Sample& sample) {
  if (!sample.raw->has(PERF_SAMPLE_BRANCH_STACK)) return out_.write(",\"branches\":null");
  out_.write(",\"branches\":[");
  JsonlComma comma;
  for (std::size_t index = 0; index < sample.branches.size(); ++index) {
    const auto& [from, to] = sample.branches[index];
    const BranchFlags flags = branch_flags(sample.raw->branches, index);
    out_.print("{}{{\"from\":", comma());
    write_place(from.frame, *from.location, 0);
    out_.write("},\"to\":");
    write_place(to.frame, *to.location, 0);
    const std::string_view mispredicted = flags.is_mispredicted ? "true" : flags.is_predicted ? "false" : "null";
    out_.print(R"(}},"mispredicted":{},"cycles":{},"kind":{}}})", mispredicted,
               flags.cycles != 0 ? std::to_string(flags.cycles) : "null", jsonl_text(flags.kind));
  }
  out_.write(']');
}

void JsonlScript::write_counters(const Sample& sample) {
  if (!sample.raw->has(PERF_SAMPLE_READ)) return out_.write(",\"counters\":null");
  const CounterReads reads(sample.raw->counter_reads, sample.event->attr.read_format);
  out_.write(",\"counters\":[");
  JsonlComma comma;
  for (std::size_t index = 0; index < reads.size(); ++index) {
    const CounterRead read = reads[index];
    const Event* const event = event_of_counter(info_, sample, read.id, index);
    out_.print(R"({}{{"event":{},"value":{},"enabled_ns":{},"running_ns":{},"lost":{}}})", comma(),
               event != nullptr ? json_string(event->name) : "null", read.value, jsonl_number(reads.time_enabled_ns()),
               jsonl_number(reads.time_running_ns()), jsonl_number(read.lost));
  }
  out_.write(']');
}

void JsonlScript::write_tracepoint(const Sample& sample) {
  const auto fields = tracepoints_.fields(*sample.event, sample.raw->raw_data);
  if (!fields) return out_.write(",\"tracepoint\":null");
  out_.write(",\"tracepoint\":{");
  JsonlComma comma;
  for (const TracepointField& field : *fields) {
    out_.print("{}{}:{}", comma(), json_string(field.name), std::visit(JsonlFieldValue{}, field.value));
  }
  out_.write('}');
}

}  // namespace regprof
