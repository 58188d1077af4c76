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

/// Calls `visit` with each field of a PerfSample and the same field of a RawSample. Both directions of copying share
/// this one list.
void for_each_field_pair(auto& perf, auto& raw, auto visit) {
  visit(perf.fields, raw.fields);
  visit(perf.misc, raw.misc);
  visit(perf.malformed, raw.malformed);
  visit(perf.id, raw.id);
  visit(perf.ip, raw.ip);
  visit(perf.pid, raw.pid);
  visit(perf.tid, raw.tid);
  visit(perf.time_ns, raw.time_ns);
  visit(perf.data_address, raw.data_address);
  visit(perf.stream_id, raw.stream_id);
  visit(perf.cpu, raw.cpu);
  visit(perf.period, raw.period);
  visit(perf.counter_reads, raw.counter_reads);
  visit(perf.callchain, raw.callchain);
  visit(perf.raw_data, raw.raw_data);
  visit(perf.branch_hardware_index, raw.branches.hardware_index);
  visit(perf.branches, raw.branches.entries);
  visit(perf.branch_counters, raw.branches.counters);
  visit(perf.user_regs.abi, raw.user_regs.abi);
  visit(perf.user_regs.values, raw.user_regs.values);
  visit(perf.user_stack, raw.user_stack);
  visit(perf.user_stack_capacity, raw.user_stack_capacity);
  visit(perf.weight, raw.weight);
  visit(perf.data_source, raw.data_source);
  visit(perf.transaction, raw.transaction);
  visit(perf.intr_regs.abi, raw.intr_regs.abi);
  visit(perf.intr_regs.values, raw.intr_regs.values);
  visit(perf.physical_address, raw.physical_address);
  visit(perf.cgroup, raw.cgroup);
  visit(perf.data_page_size, raw.data_page_size);
  visit(perf.code_page_size, raw.code_page_size);
  visit(perf.aux, raw.aux);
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
  for_each_field_pair(sample, std::get<RawSample>(decoded.body),
                      [](auto& perf, const auto& raw) { copy_field(raw, perf); });
  return sample;
}

std::vector<std::byte> encode_perf_sample(const perf_event_attr& attr, const PerfSample& sample) {
  RawSample raw{.user_regs = {.mask = attr.sample_regs_user}, .intr_regs = {.mask = attr.sample_regs_intr}};
  for_each_field_pair(sample, raw, [](const auto& perf, auto& internal) { copy_field(perf, internal); });
  const Event event{.attr = attr, .ids = {sample.id}};
  ByteBuffer record;
  ByteWriter out(record);
  encode_record({.event = &event, .body = raw}, event, out);
  return record;
}

}  // namespace regprof::inline v1
