#pragma once

// The tail of a sample from format 2 on: a list of entries, each a tag, a size and that many bytes. A reader skips the
// tags that it does not know, and whatever follows the fields that it knows in an entry, so both can be added without
// a new format. docs/file-format.md has the layout.

#include <absl/container/flat_hash_map.h>

#include "attribute/sample_context.h"
#include "base/byte_reader.h"
#include "base/byte_writer.h"
#include "model/attribution.h"
#include "model/raw_sample.h"
#include "model/script_place.h"

namespace regprof {

/// How much of an attribution a tail keeps.
struct TailContents {
  /// The first of its frames, script frames included.
  std::span<const Frame> frames;
  bool has_stack_arguments = false;
  std::optional<Abi> kernel_abi;
};

class TailWriter {
 public:
  /// `sample` has its final register dumps. The bytes are a multiple of eight, and valid until the next call.
  [[nodiscard]] Bytes write(const RawSample& sample, const Attribution& attribution, const TailContents& contents);

 private:
  void write_numbered(std::string_view text, ByteWriter& out);
  void write_script_frames(std::span<const Frame> frames, ByteWriter& out);
  void write_code_names(std::span<const Frame> frames, ByteWriter& out);

  ByteBuffer tail_;
  ByteBuffer entry_;
  /// A ScriptPlaces has one copy of each text, so its address identifies it.
  absl::flat_hash_map<const void*, std::uint64_t> text_numbers_;
};

enum class TailPart : std::uint8_t { all, verdict_and_labels };

class TailReader {
 public:
  /// `places` outlives the reader.
  explicit TailReader(ScriptPlaces& places) : places_(places) {}

  /// Adds to an empty `result`, whose labels then point into the sample. False if the tail is missing or damaged.
  [[nodiscard]] bool read(const RawSample& sample, const SampleContext& context, TailPart part, Attribution& result);

 private:
  [[nodiscard]] std::string_view read_numbered(ByteReader& in);
  void read_script_frames(ByteReader& in, std::vector<Frame>& frames);
  void read_code_names(ByteReader& in, std::vector<Frame>& frames);

  ScriptPlaces& places_;
  std::vector<std::string_view> texts_;
  std::vector<Frame> merged_;
};

}  // namespace regprof
