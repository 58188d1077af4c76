// The container, every record and the private section. What is read must also survive being encoded again.

#include <cstdlib>

#include "perfdata/header/tracing_data.h"
#include "perfdata/read/recording_reader.h"
#include "perfdata/records/counter_reads.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  Diagnostics diagnostics;
  try {
    const auto reader = open_recording(std::as_bytes(std::span(data, size)), "input", diagnostics);
    ByteBuffer encoded;
    // A few compressed bytes can hold a million records, which would only slow the search.
    for (int count = 0; count < 10'000; ++count) {
      const Record* const record = reader->next();
      if (record == nullptr) break;
      encoded.clear();
      ByteWriter out(encoded);
      encode_record(*record, *record->event, out);
      if (decode_record(encoded, *record->event).body.index() != record->body.index()) std::abort();
      if (const auto* sample = std::get_if<RawSample>(&record->body)) {
        const CounterReads reads(sample->counter_reads, record->event->attr.read_format);
        for (std::size_t i = 0; i < reads.size(); ++i) out.u64(reads[i].value);
      }
    }
    for (const TracepointFormat& format : decode_tracing_data(reader->info().tracing_data).formats) {
      ByteWriter(encoded).c_string(format.name());
    }
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
  }
  return 0;
}
