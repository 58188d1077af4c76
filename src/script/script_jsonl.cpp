#include "script/script_jsonl.h"

#include "model/module.h"
#include "perfdata/records/branch_flags.h"
#include "perfdata/records/counter_reads.h"
#include "script/script_values.h"

namespace regprof {
namespace {

std::optional<JsonHex> hex_or_null(std::optional<std::uint64_t> value) {
  return value_if(value.has_value(), JsonHex{value.value_or(0)});
}

std::optional<JsonHex> hex_or_null(std::optional<Address> address) {
  return address ? std::optional(JsonHex{address->value}) : std::nullopt;
}

/// The kernel gives -1 for a task that has lost its id.
std::optional<std::uint32_t> id_or_null(std::optional<std::uint32_t> id) {
  return id != UINT32_MAX ? id : std::nullopt;
}

void write_jsonl_registers(const std::optional<RegisterSet>& registers, JsonWriter& json) {
  if (!registers || registers->known() == 0) {
    json.value(nullptr);
    return;
  }
  json.begin_object();
  Register reg = 0;
  for (const RegisterInfo& info : registers->info().registers) {
    if (const auto value = registers->get(reg++)) json.member(info.name, JsonHex{*value});
  }
  json.end_object();
}

void write_jsonl_notes(Notes notes, JsonWriter& json) {
  json.begin_array();
  for (std::size_t note = 0; note < kNoteNames.size(); ++note) {
    if (notes.has(static_cast<Note>(note))) json.value(kNoteNames[note]);
  }
  json.end_array();
}

/// The fields that few recordings have. Null if the sample has none of them.
void write_jsonl_details(const Sample& sample, JsonWriter& json) {
  const RawSample& raw = *sample.raw;
  bool is_open = false;
  const auto add = [&](std::uint64_t field, std::string_view key, const auto& value) {
    if (!raw.has(field)) return;
    if (!std::exchange(is_open, true)) json.begin_object();
    json.member(key, value);
  };
  add(PERF_SAMPLE_WEIGHT_TYPE, "weight", latency_of(raw));
  add(PERF_SAMPLE_WEIGHT_STRUCT, "instruction_latency", raw.weight >> 32 & UINT16_MAX);
  add(PERF_SAMPLE_DATA_SRC, "data_source", JsonHex{raw.data_source});
  add(PERF_SAMPLE_TRANSACTION, "transaction", JsonHex{raw.transaction});
  add(PERF_SAMPLE_PHYS_ADDR, "physical_address", hex_or_null(physical_address_of(sample)));
  add(PERF_SAMPLE_CGROUP, "cgroup", raw.cgroup);
  add(PERF_SAMPLE_DATA_PAGE_SIZE, "data_page_size", raw.data_page_size);
  add(PERF_SAMPLE_CODE_PAGE_SIZE, "code_page_size", raw.code_page_size);
  if (is_open) {
    json.end_object();
  } else {
    json.value(nullptr);
  }
}

void write_jsonl_call(const std::optional<TimedCall>& timed, JsonWriter& json) {
  const TimedCall call = timed.value_or(TimedCall{});
  json.member("duration", call.duration_ns())
      .member("result", value_if(call.has_result(), JsonHex{call.result}))
      .member("call_start_ns", value_if(timed.has_value(), call.start_ns))
      .member("call_end", text_or_null(timed ? name(call.end) : ""));
}

struct TracepointValueWriter {
  JsonWriter& json;

  void operator()(std::integral auto number) const { json.value(number); }
  void operator()(TracepointField::Pointer pointer) const { json.value(JsonHex{pointer.value}); }
  void operator()(std::string_view text) const { json.value(text); }
  void operator()(const std::vector<std::uint64_t>& elements) const { json.array(elements); }
};

}  // namespace

void JsonlScript::write(const Sample& sample) {
  const RawSample& raw = *sample.raw;
  const RecordOrigin& origin = sample.origin;
  json_.begin_object()
      .member("event", sample.event->name)
      .member("pid", id_or_null(origin.pid))
      .member("tid", id_or_null(origin.tid))
      .member("cpu", id_or_null(origin.cpu))
      .member("comm", text_or_null(sample.comm))
      .member("time_ns", origin.time_ns)
      .member("period", period_of(sample));
  json_.key("raw").begin_object();
  json_.member("ip", value_if(raw.has(PERF_SAMPLE_IP), JsonHex{raw.ip})).member("mode", name(raw.mode())).end_object();
  json_.member("ip", hex_or_null(sample.ip))
      .member("mode", name(sample.mode))
      .member("abi", text_or_null(sample.abi ? name(*sample.abi) : ""))
      .member("intr_abi", text_or_null(sample.intr_regs ? name(sample.intr_regs->abi()) : ""));
  write_jsonl_registers(sample.user_regs, json_.key("user_regs"));
  write_jsonl_registers(sample.intr_regs, json_.key("intr_regs"));
  write_jsonl_notes(sample.notes, json_.key("notes"));
  json_.member("stack_end", name(sample.stack_end));
  write_frames(sample.frames, sample.locations);
  json_.member("data_address", hex_or_null(sample.data_address));
  write_branches(sample);
  write_counters(sample);
  write_tracepoint(sample);
  write_jsonl_details(sample, json_.key("details"));
  write_wait(sample);
  write_jsonl_call(sample.call, json_);
  json_.key("labels").begin_object();
  for (const Label& label : sample.labels) json_.member(label.key, label.value);
  json_.end_object();
  json_.end_object().end_line();
}

const std::vector<JsonlScript::EncodedPlace>& JsonlScript::encoded_places(const Location& location) {
  if (location.id >= locations_.size()) locations_.resize(location.id + 1);
  std::vector<EncodedPlace>& places = locations_[location.id];
  if (!places.empty()) return places;
  const Module* const module = location.module;
  for (const SourceFrame& source : location.chain) {
    Sink first;
    JsonWriter(first)
        .member("function", text_or_null(source.function))
        .member("module", text_or_null(module != nullptr ? module->path() : ""));
    Sink second;
    JsonWriter(second)
        .member("build_id", text_or_null(module != nullptr ? module->build_id().hex() : ""))
        .member("file", text_or_null(source.file))
        .member("line", value_if(source.line != 0, source.line));
    places.push_back({first.text(), second.text()});
  }
  return places;
}

/// Writes the members that a frame and a branch's end have in common.
void JsonlScript::write_place(const Frame& frame, const Location& location, std::size_t depth) {
  const EncodedPlace& place = encoded_places(location)[depth];
  // A frame that only stands in for an unknown one, such as "[skid]", has no address.
  const bool has_address = frame.address.value != 0 || frame.module != nullptr;
  json_.member("address", value_if(has_address, JsonHex{frame.address.value}))
      .value(EncodedJson{place.function_and_module})
      .member("module_offset", value_if(frame.module != nullptr, JsonHex{frame.offset.value}))
      .value(EncodedJson{place.build_id_and_source})
      .member("mode", name(frame.mode));
}

void JsonlScript::write_frames(std::span<const Frame> frames, std::span<const Location* const> locations) {
  json_.key("frames").begin_array();
  for (std::size_t index = 0; index < frames.size(); ++index) {
    const Location& location = *locations[index];
    for (std::size_t depth = 0; depth < location.chain.size(); ++depth) {
      json_.begin_object();
      write_place(frames[index], location, depth);
      json_.member("inlined", location.is_inlined(depth)).member("via", name(frames[index].via));
      json_.member("runtime", location.runtime.empty() ? std::nullopt : std::optional(location.runtime));
      json_.end_object();
    }
  }
  json_.end_array();
}

void JsonlScript::write_wait(const Sample& sample) {
  if (!sample.wait) {
    json_.member("wait", nullptr);
    return;
  }
  json_.key("wait").begin_object().member("reason", name(sample.wait->reason)).key("waker");
  if (const Waker* waker = sample.wait->waker.get()) {
    json_.begin_object().member("pid", waker->pid).member("tid", waker->tid).member("comm", waker->comm);
    json_.member("time_ns", waker->time_ns).member("stack_end", name(waker->stack_end));
    write_frames(waker->frames, waker->locations);
    json_.end_object();
  } else {
    json_.value(nullptr);
  }
  json_.end_object();
}

void JsonlScript::write_branches(const Sample& sample) {
  if (!sample.raw->has(PERF_SAMPLE_BRANCH_STACK)) {
    json_.member("branches", nullptr);
    return;
  }
  json_.key("branches").begin_array();
  for (std::size_t index = 0; index < sample.branches.size(); ++index) {
    const auto& [from, to] = sample.branches[index];
    const BranchFlags flags = branch_flags(sample.raw->branches, index);
    json_.begin_object().key("from").begin_object();
    write_place(from.frame, *from.location, 0);
    json_.end_object().key("to").begin_object();
    write_place(to.frame, *to.location, 0);
    json_.end_object()
        .member("mispredicted", value_if(flags.is_mispredicted || flags.is_predicted, flags.is_mispredicted))
        .member("cycles", value_if(flags.cycles != 0, flags.cycles))
        .member("kind", text_or_null(flags.kind))
        .end_object();
  }
  json_.end_array();
}

void JsonlScript::write_counters(const Sample& sample) {
  if (!sample.raw->has(PERF_SAMPLE_READ)) {
    json_.member("counters", nullptr);
    return;
  }
  const CounterReads reads(sample.raw->counter_reads, sample.event->attr.read_format);
  json_.key("counters").begin_array();
  for (std::size_t index = 0; index < reads.size(); ++index) {
    const CounterRead read = reads[index];
    const Event* const event = event_of_counter(info_, sample, read.id, index);
    json_.begin_object()
        .member("event", event != nullptr ? std::optional<std::string_view>(event->name) : std::nullopt)
        .member("value", read.value)
        .member("enabled_ns", reads.time_enabled_ns())
        .member("running_ns", reads.time_running_ns())
        .member("lost", read.lost)
        .end_object();
  }
  json_.end_array();
}

void JsonlScript::write_tracepoint(const Sample& sample) {
  const auto fields = tracepoints_.fields(*sample.event, sample.raw->raw_data);
  if (!fields) {
    json_.member("tracepoint", nullptr);
    return;
  }
  json_.key("tracepoint").begin_object();
  for (const TracepointField& field : *fields) std::visit(TracepointValueWriter{json_.key(field.name)}, field.value);
  json_.end_object();
}

}  // namespace regprof
