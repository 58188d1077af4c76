#pragma once

#include "base/byte_writer.h"
#include "base/os/perf_event.h"

namespace regprof {

/// Decodes a `perf_event_attr` of any size and byte order. Missing fields are zero, and fields that are too new are
/// dropped.
[[nodiscard]] perf_event_attr decode_attr(Bytes bytes, std::endian order);

/// The size of the attrs that regprof writes. It is the largest that perf 6.1 accepts.
inline constexpr std::uint32_t kStoredAttrBytes = PERF_ATTR_SIZE_VER7;

/// Where the word of one-bit flags is.
inline constexpr std::size_t kAttrFlagsOffset = 40;

void encode_attr(const perf_event_attr& attr, ByteWriter& out);

}  // namespace regprof
