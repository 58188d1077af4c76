#include "runtimes/v8/deopt_exits.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "unwind/code/code.h"

namespace regprof::v8 {
namespace {

constexpr std::uint64_t kExitBytes = 4;

struct Safepoint {
  std::uint32_t return_offset;
  std::uint64_t exit_offset;
};

/// Those that have an exit, from the table that follows the instructions.
std::vector<Safepoint> read_safepoints(const CompiledFunction& code, const Layout& layout) {
  const bool is_maglev = code.tier == CompiledFunction::Tier::maglev;
  ByteReader in(Bytes(code.instructions).subspan(code.size));
  if (layout.safepoints_have_frame_size) in.skip(4);
  const std::uint32_t count = in.u32();
  // From bit 0 up: whether entries have exits, and then in three bits each the widths of their fields.
  const std::uint32_t format = in.u32();
  const std::uint32_t register_bytes = (format >> 1) & 7;
  const std::uint32_t offset_bytes = (format >> 4) & 7;
  const std::uint32_t index_bytes = (format >> 7) & 7;
  if ((format & 1) == 0 || offset_bytes == 0) return {};
  constexpr std::size_t kMaglevHeaderBytes = 16;
  if (is_maglev) in.seek(kMaglevHeaderBytes);

  const auto read_offset = [&] {
    std::uint64_t value = 0;
    for (std::uint32_t byte = 0; byte < offset_bytes; ++byte) value |= std::uint64_t{in.u8()} << (8 * byte);
    return value;
  };
  std::vector<Safepoint> safepoints;
  for (std::uint32_t entry = 0; entry < count; ++entry) {
    const std::uint64_t return_offset = read_offset();
    in.skip(index_bytes);
    const std::uint64_t exit_plus_one = read_offset();
    in.skip(register_bytes + (is_maglev ? 1 : 0));
    if (!in.ok() || return_offset > code.size) return {};
    if (exit_plus_one != 0) safepoints.push_back({static_cast<std::uint32_t>(return_offset), exit_plus_one - 1});
  }
  return safepoints;
}

/// Each row comes to hold from halfway to the row before.
PositionTable spread(PositionTable anchors) {
  std::ranges::stable_sort(anchors, {}, &PositionRow::code_offset);
  for (std::size_t index = anchors.size(); index-- > 0;) {
    anchors[index].code_offset = index > 0 ? (anchors[index - 1].code_offset + anchors[index].code_offset) / 2 + 1 : -1;
  }
  return anchors;
}

}  // namespace

std::optional<std::uint32_t> original_return_offset(const CompiledFunction& code, std::uint64_t exit_offset,
                                                    const Layout& layout) {
  const std::vector<Safepoint> safepoints = read_safepoints(code, layout);
  const auto found = std::ranges::find(safepoints, exit_offset, &Safepoint::exit_offset);
  return found != safepoints.end() ? std::optional(found->return_offset) : std::nullopt;
}

PositionTable positions_by_exits(const CompiledFunction& code, std::span<const SourcePosition> exit_positions,
                                 const Layout& layout) {
  const auto add_anchor = [&](std::uint64_t offset, std::uint64_t exit_offset, PositionTable& anchors) {
    const std::uint64_t distance = exit_offset - code.first_deopt_exit;
    if (distance % kExitBytes == 0 && distance / kExitBytes < exit_positions.size())
      anchors.push_back({static_cast<std::int32_t>(offset), exit_positions[distance / kExitBytes]});
  };
  PositionTable anchors;
  for (const Safepoint& call : read_safepoints(code, layout)) {
    if (call.return_offset > 0) add_anchor(call.return_offset - 1, call.exit_offset, anchors);
  }
  // A check is a conditional jump to an exit, which is far enough away to need four bytes for the distance.
  constexpr std::uint64_t kJumpBytes = 6;
  const unwind::Code bytes{&abi_info(Abi::x86_64), code.machine_code()};
  for (std::uint64_t at = 0; at < code.size; ++at) {
    if ((bytes.u16(at) & 0xf0ff) == 0x800f) add_anchor(at, at + kJumpBytes + bytes.u32(at + 2), anchors);
  }
  return spread(std::move(anchors));
}

}  // namespace regprof::v8
