#pragma once

// The reading and the writing half of sample_layout.h. Other code uses record_codec.h.

#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "model/event.h"
#include "model/raw_sample.h"

namespace regprof {

/// Fills in a default-constructed `sample`, but for `misc`.
void decode_sample_body(ByteReader body, const perf_event_attr& attr, RawSample& sample);
void decode_trailer(ByteReader trailer, const perf_event_attr& attr, RawSample& sample);

/// The stack dump takes at most `stack_room` bytes. Returns how many it took.
std::size_t encode_sample_body(const RawSample& sample, const Event& event, std::size_t stack_room, ByteWriter& out);
void encode_trailer(const RawSample& sample, const Event& event, ByteWriter& out);

}  // namespace regprof
