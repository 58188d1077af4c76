#include "regprof/codec.h"

#include <bit>

#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof::inline v1 {
namespace {

template <class T>
void copy_field(const T& from, T& to) {
  to = from;
}

void copy_field(std::span<const std::uint64_t> from, Words& to) { to = Words(from); }

void copy_field(Words from, std::span<const std::uint64_t>& to) {
  to = {reinterpret_cast<const std::uint64_t*>(from.bytes().data()), from.size()};
}

/// Calls `visit` with each public field and its twin, so that both directions have one list.
void pair_fields(auto& open, auto& raw, auto visit) {
  visit(open.fields, raw.fields);
  visit(open.misc, raw.misc);
  visit(open.malformed, raw.malformed);
  visit(open.id, raw.id);
  visit(open.ip, raw.ip);
  visit(open.pid, raw.pid);
  visit(open.tid, raw.tid);
  visit(open.time_ns, raw.time_ns);
  visit(open.data_address, raw.data_address);
  visit(open.stream_id, raw.stream_id);
  visit(open.cpu, raw.cpu);
  visit(open.period, raw.period);
  visit(open.counter_reads, raw.counter_reads);
  visit(open.callchain, raw.callchain);
  visit(open.raw_data, raw.raw_data);
  visit(open.branch_hardware_index, raw.branches.hardware_index);
  visit(open.branches, raw.branches.entries);
  visit(open.branch_counters, raw.branches.counters);
  visit(open.user_regs.abi, raw.user_regs.abi);
  visit(open.user_regs.values, raw.user_regs.values);
  visit(open.user_stack, raw.user_stack);
  visit(open.user_stack_capacity, raw.user_stack_capacity);
  visit(open.weight, raw.weight);
  visit(open.data_source, raw.data_source);
  visit(open.transaction, raw.transaction);
  visit(open.intr_regs.abi, raw.intr_regs.abi);
  visit(open.intr_regs.values, raw.intr_regs.values);
  visit(open.physical_address, raw.physical_address);
  visit(open.cgroup, raw.cgroup);
  visit(open.data_page_size, raw.data_page_size);
  visit(open.code_page_size, raw.code_page_size);
  visit(open.aux, raw.aux);
}

}  // namespace

PerfSample decode_perf_sample(const perf_event_attr& attr, std::span<const std::byte> record) {
  if (std::bit_cast<std::uintptr_t>(record.data()) % 8 != 0) {
    throw Error("the record is not aligned to eight bytes", "Copy it into an aligned buffer.");
  }
  const perf_event_header header = record.size() >= sizeof header ? record_header(record) : perf_event_header{};
  if (header.size < sizeof header || header.size > record.size()) {
    throw Error("the record is cut short", "Pass all of it, from its header on.");
  }
  if (header.type != PERF_RECORD_SAMPLE) throw Error("the record is not a sample", "Check its header's type first.");

  const Event event{.attr = attr};
  const Record decoded = decode_record(record.first(header.size), event);
  PerfSample sample;
  pair_fields(sample, std::get<RawSample>(decoded.body), [](auto& open, const auto& raw) { copy_field(raw, open); });
  return sample;
}

std::vector<std::byte> encode_perf_sample(const perf_event_attr& attr, const PerfSample& sample) {
  RawSample raw{.user_regs = {.mask = attr.sample_regs_user}, .intr_regs = {.mask = attr.sample_regs_intr}};
  pair_fields(sample, raw, [](const auto& open, auto& twin) { copy_field(open, twin); });
  const Event event{.attr = attr, .ids = {sample.id}};
  ByteBuffer record;
  ByteWriter out(record);
  encode_record({.event = &event, .body = raw}, event, out);
  return record;
}

}  // namespace regprof::inline v1
