#pragma once

// Single records to and from bytes. `record` always starts at the record's header and ends where the record does.

#include <optional>

#include "base/byte_writer.h"
#include "perfdata/records/record.h"

namespace regprof {

/// A record's size is a 16-bit multiple of eight.
inline constexpr std::size_t kMaxRecordBytes = 65528;

/// The caller has checked that `bytes` has the header's eight bytes.
[[nodiscard]] inline perf_event_header record_header(Bytes bytes, std::endian order = std::endian::native) {
  return {.type = load<std::uint32_t>(bytes.data(), order),
          .misc = load<std::uint16_t>(bytes.data() + 4, order),
          .size = load<std::uint16_t>(bytes.data() + 6, order)};
}

/// These read one word of a sample or of a `sample_id` trailer. None if `attr` asks for no such field.
[[nodiscard]] std::optional<std::uint64_t> record_time(Bytes record, const perf_event_attr& attr,
                                                       std::endian order = std::endian::native);
/// All events of a recording keep the id in the same place, so any one's `attr` will do.
[[nodiscard]] std::optional<std::uint64_t> record_event_id(Bytes record, const perf_event_attr& attr,
                                                           std::endian order = std::endian::native);

/// Never allocates or throws; the result has views into `record` and points to `event`. A sample that does not fit
/// its layout is marked `malformed`. Any other record that is too short for its type comes back as an OtherRecord.
[[nodiscard]] Record decode_record(Bytes record, const Event& event, std::endian order = std::endian::native);
/// The same in place, which saves a hot loop the copy. False if a record other than a sample is too short.
bool decode_record(Bytes record, const Event& event, std::endian order, Record& result);

/// Appends `record`, laid out for `event`, and nothing for a Heartbeat.
///
/// A sample gets the fields that the event asks for, whatever its own `fields` say: missing words are zero, and
/// register values are taken by the sample's mask and stored by the event's. Its pid, tid, cpu and time are its own,
/// not the origin's. Its id is replaced by the event's first, unless it is one of the event's. The stack dump is
/// `user_stack_capacity` bytes, or just enough for `user_stack` if that is more, and shrinks to what the record has
/// room for. `tail` comes last, padded with zeros to a multiple of eight.
///
/// Throws Error, and appends nothing, if the record would pass kMaxRecordBytes.
void encode_record(const Record& record, const Event& event, ByteWriter& out);

}  // namespace regprof
