#include <benchmark/benchmark.h>

#include "perfdata/records/record_codec.h"

namespace regprof {
namespace {

/// A sample as `perf record --call-graph dwarf` asks for it on x86-64.
void decode_dwarf_sample(benchmark::State& state) {
  Event event;
  event.attr.sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_PERIOD |
                           PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER |
                           PERF_SAMPLE_DATA_SRC;
  event.attr.sample_regs_user = 0xff0fff;
  const std::vector<std::uint64_t> registers(20, 1);
  const ByteBuffer stack(8192);
  ByteBuffer bytes;
  ByteWriter out(bytes);
  const RawSample sample{.user_regs = {PERF_SAMPLE_REGS_ABI_64, 0xff0fff, Words(registers)}, .user_stack = stack};
  encode_record({.body = sample}, event, out);

  Record record;
  for ([[maybe_unused]] auto iteration : state) {
    decode_record(bytes, event, std::endian::native, record);
    benchmark::DoNotOptimize(record);
  }
}
BENCHMARK(decode_dwarf_sample);

}  // namespace
}  // namespace regprof
