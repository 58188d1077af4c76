#include "perfdata/records/attr_codec.h"

#include <algorithm>
#include <array>

namespace regprof {
namespace {

using StoredAttr = std::array<std::byte, kStoredAttrBytes>;

/// Before Linux 5.13 the header's struct ends before `sig_data`, which says nothing about a sample.
constexpr std::size_t kCommonAttrBytes = std::min(sizeof(perf_event_attr), sizeof(StoredAttr));

/// The width of each member, from `type` to `sig_data`.
constexpr auto kAttrMemberBytes =
    std::to_array<std::size_t>({4, 4, 8, 8, 8, 8, 8, 4, 4, 8, 8, 8, 8, 4, 4, 8, 4, 2, 2, 4, 4, 8});

/// Converts the attr's bit fields between byte orders. A big-endian compiler allocates bit fields from the top of the
/// word, so the word is mirrored, except that the two bits of `precise_ip` keep their order.
std::uint64_t mirror_flags(std::uint64_t flags, std::endian to) {
  std::uint64_t mirrored = 0;
  for (int bit = 0; bit < 64; ++bit) mirrored |= (flags >> bit & 1) << (63 - bit);
  const int precise = to == std::endian::little ? 15 : 47;
  const std::uint64_t differ = (mirrored >> precise ^ mirrored >> (precise + 1)) & 1;
  return mirrored ^ (differ << precise | differ << (precise + 1));
}

void convert_attr(StoredAttr& bytes, std::endian from, std::endian to) {
  if (from == to) return;
  const std::uint64_t flags = reorder(mirror_flags(load<std::uint64_t>(&bytes[kAttrFlagsOffset], from), to), to);
  std::byte* member = bytes.data();
  for (const std::size_t width : kAttrMemberBytes) {
    std::reverse(member, member + width);
    member += width;
  }
  std::memcpy(&bytes[kAttrFlagsOffset], &flags, sizeof flags);
}

}  // namespace

perf_event_attr decode_attr(Bytes bytes, std::endian order) {
  StoredAttr stored{};
  std::copy_n(bytes.begin(), std::min(bytes.size(), stored.size()), stored.begin());
  convert_attr(stored, order, std::endian::native);
  perf_event_attr attr{};
  std::memcpy(&attr, stored.data(), kCommonAttrBytes);
  attr.size = sizeof attr;
  return attr;
}

void encode_attr(const perf_event_attr& attr, ByteWriter& out) {
  perf_event_attr sized = attr;
  sized.size = kStoredAttrBytes;
  StoredAttr stored{};
  std::memcpy(stored.data(), &sized, kCommonAttrBytes);
  convert_attr(stored, std::endian::native, out.order());
  out.bytes(stored);
}

}  // namespace regprof
