#pragma once

// The layout of a sample, described once for both directions. The `Io` argument is a reader or a writer: it fills each
// field or writes it out, and skips the fields that the event does not sample.

#include "model/raw_sample.h"

namespace regprof {

/// A sample's fields have no tags. They come in this order, which is not the order of the PERF_SAMPLE_* bits.
template <class Io, class Sample>
void lay_out_sample(Io& io, Sample& sample, const perf_event_attr& attr) {
  io.id(PERF_SAMPLE_IDENTIFIER, sample.id);
  io.word(PERF_SAMPLE_IP, sample.ip);
  io.halves(PERF_SAMPLE_TID, sample.pid, sample.tid);
  io.word(PERF_SAMPLE_TIME, sample.time_ns);
  io.word(PERF_SAMPLE_ADDR, sample.data_address);
  io.id(PERF_SAMPLE_ID, sample.id);
  io.word(PERF_SAMPLE_STREAM_ID, sample.stream_id);
  io.half(PERF_SAMPLE_CPU, sample.cpu);
  io.word(PERF_SAMPLE_PERIOD, sample.period);
  io.counters(PERF_SAMPLE_READ, sample.counter_reads, attr.read_format);
  io.counted_words(PERF_SAMPLE_CALLCHAIN, sample.callchain);
  io.template sized_bytes<std::uint32_t>(PERF_SAMPLE_RAW, sample.raw_data);
  io.branches(PERF_SAMPLE_BRANCH_STACK, sample.branches, attr.branch_sample_type);
  io.registers(PERF_SAMPLE_REGS_USER, sample.user_regs, attr.sample_regs_user);
  io.stack(PERF_SAMPLE_STACK_USER, sample.user_stack, sample.user_stack_capacity);
  io.word(PERF_SAMPLE_WEIGHT_TYPE, sample.weight);
  io.word(PERF_SAMPLE_DATA_SRC, sample.data_source);
  io.word(PERF_SAMPLE_TRANSACTION, sample.transaction);
  io.registers(PERF_SAMPLE_REGS_INTR, sample.intr_regs, attr.sample_regs_intr);
  io.word(PERF_SAMPLE_PHYS_ADDR, sample.physical_address);
  io.word(PERF_SAMPLE_CGROUP, sample.cgroup);
  io.word(PERF_SAMPLE_DATA_PAGE_SIZE, sample.data_page_size);
  io.word(PERF_SAMPLE_CODE_PAGE_SIZE, sample.code_page_size);
  io.template sized_bytes<std::uint64_t>(PERF_SAMPLE_AUX, sample.aux);
}

/// The `sample_id` that ends every other record of the kernel's, if the event has `sample_id_all`.
template <class Io, class Sample>
void lay_out_trailer(Io& io, Sample& sample) {
  io.halves(PERF_SAMPLE_TID, sample.pid, sample.tid);
  io.word(PERF_SAMPLE_TIME, sample.time_ns);
  io.id(PERF_SAMPLE_ID, sample.id);
  io.word(PERF_SAMPLE_STREAM_ID, sample.stream_id);
  io.half(PERF_SAMPLE_CPU, sample.cpu);
  io.id(PERF_SAMPLE_IDENTIFIER, sample.id);
}

/// The fields of a trailer, one word each.
inline constexpr std::uint64_t kTrailerFields = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID |
                                                PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER;

}  // namespace regprof
