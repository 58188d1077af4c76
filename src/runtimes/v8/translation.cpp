#include "runtimes/v8/translation.h"

#include <array>

#include "base/byte_reader.h"

namespace regprof::v8 {
namespace {

/// The first two opcodes are interpreted frames. The next two are those of built-in functions such as forEach.
constexpr std::uint8_t kInterpretedFrames = 2;
constexpr std::uint8_t kJavaScriptFrames = 4;

struct Operation {
  std::uint8_t opcode = 0;
  std::array<std::uint64_t, 3> operands{};

  /// The sign is in the lowest bit.
  [[nodiscard]] std::int32_t signed_operand(std::size_t index) const {
    const auto magnitude = static_cast<std::int32_t>((operands[index] >> 1) & INT32_MAX);
    return (operands[index] & 1) != 0 ? -magnitude : magnitude;
  }
};

/// Its opcode has been read.
Operation read_operands(std::uint8_t opcode, ByteReader& in, std::string_view operand_counts) {
  Operation operation{opcode};
  if (opcode >= operand_counts.size()) in.fail();
  for (std::size_t index = 0; in.ok() && index < static_cast<std::size_t>(operand_counts[opcode] - '0'); ++index) {
    const std::uint64_t operand = in.uleb128();
    if (index < operation.operands.size()) operation.operands[index] = operand;
  }
  return operation;
}

}  // namespace

std::optional<std::vector<TranslatedFrame>> read_translation(Bytes translations, std::uint64_t start,
                                                             std::string_view operand_counts) {
  constexpr std::size_t kMostOperations = 4096;
  const auto read_plain = [&](ByteReader& in) { return read_operands(in.u8(), in, operand_counts); };
  ByteReader own(translations);
  own.seek(start);
  // Its operands are the distance back to the earlier translation, the number of frames, and that of JavaScript frames.
  const Operation begin = read_plain(own);
  ByteReader earlier(translations);
  earlier.seek(start - begin.operands[0]);
  read_plain(earlier);

  std::vector<TranslatedFrame> frames;
  std::uint64_t repeats = 0;
  std::int32_t frames_left = begin.signed_operand(2);
  for (std::size_t count = 0; frames_left > 0; ++count) {
    // The two go in step, whichever of them counts.
    Operation operation = read_plain(earlier);
    if (repeats == 0) {
      const std::uint8_t opcode = own.u8();
      // The last opcode has the count of repeats as its operand, and the bytes above it stand for small counts.
      if (opcode + 1U == operand_counts.size()) {
        repeats = own.uleb128();
      } else if (opcode >= operand_counts.size()) {
        repeats = opcode - operand_counts.size();
      } else {
        operation = read_operands(opcode, own, operand_counts);
      }
    }
    if (!own.ok() || (repeats != 0 && !earlier.ok()) || count == kMostOperations) return std::nullopt;
    if (repeats != 0) --repeats;
    if (operation.opcode < kInterpretedFrames)
      frames.push_back({operation.signed_operand(1), operation.signed_operand(0)});
    if (operation.opcode < kJavaScriptFrames) --frames_left;
  }
  return own.ok() ? std::optional(std::move(frames)) : std::nullopt;
}

}  // namespace regprof::v8
