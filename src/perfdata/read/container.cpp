#include "perfdata/read/container.h"

#include <fmt/format.h>

#include "regprof/error.h"

namespace regprof {
namespace {

/// A size of zero means that the recorder never finished, unless it had nothing to record. Then the table of feature
/// sections is where the first record would be, and its first entry points just past the table.
bool is_finished_but_empty(const FileHeader& header, Bytes file) {
  ByteReader table(file, header.order);
  table.seek(header.data.offset);
  const std::uint64_t first = table.u64();
  return header.features.any() && first >= header.data.offset + 16 * header.features.count() && first <= file.size();
}

}  // namespace

Container::Container(RecordingInput& input, MetadataReader& metadata, BlockPool& pool, ContainerFacts& facts,
                     Diagnostics& diagnostics)
    : input_(input), pool_(pool), facts_(facts), diagnostics_(diagnostics) {
  facts.is_pipe_mode = input.header().is_pipe_mode;
  if (!facts.is_pipe_mode) {
    add_file_parts(metadata);
  } else if (input.stream() != nullptr) {
    parts_.push_back({.name = input.name(), .offset = FileHeader::kPipeBytes});
  } else {
    parts_.push_back({input.name(), input.bytes().subspan(FileHeader::kPipeBytes), FileHeader::kPipeBytes});
  }
  start_part();
}

void Container::add_file_parts(MetadataReader& metadata) {
  const FileHeader& header = input_.header();
  const Bytes file = input_.bytes();
  metadata.read_events(header, file);

  Part data{input_.name(), file.subspan(std::min<std::uint64_t>(header.data.offset, file.size())), header.data.offset};
  if (header.data.size == 0 && !is_finished_but_empty(header, file)) {
    data.ending = Ending::unfinished;
  } else if (!header.data.in(file)) {
    data.ending = Ending::truncated;
  } else {
    data.bytes = *header.data.in(file);
    data.ending = Ending::declared;
    const std::map<std::uint32_t, Bytes> sections = metadata.read_features(header, file);
    if (const auto maps = sections.find(feature::kSimpleperfInitialMaps); maps != sections.end()) {
      const auto offset = static_cast<std::uint64_t>(maps->second.data() - file.data());
      parts_.push_back({input_.name(), maps->second, offset, Ending::declared});
    }
  }
  parts_.push_back(data);

  if (!header.features[feature::kFolderFormat]) return;
  for (std::size_t number = 0; const std::optional<Bytes> bytes = input_.map_thread_file(number); ++number) {
    parts_.push_back({fmt::format("{} (data.{})", input_.name(), number), *bytes});
    has_thread_files_ = true;
  }
  if (!has_thread_files_) {
    diagnostics_.warn(input_.name() + " is from `perf record --threads`, whose samples are in files called data.0, " +
                      "data.1 and so on beside it, and those are missing");
  }
}

void Container::start_part() {
  const std::endian order = input_.header().order;
  const Part& part = parts_.front();
  ByteStream* const stream = input_.stream();
  scanner_.emplace(stream != nullptr ? RecordFramer(*stream, pool_, part.offset, order)
                                     : RecordFramer(part.bytes, part.offset, order),
                   pool_, order);
}

std::optional<StoredRecord> Container::next() {
  while (!parts_.empty()) {
    try {
      if (std::optional<StoredRecord> record = scanner_->next()) return record;
    } catch (const Error& error) {
      // After a crash of the machine a file can end in anything.
      if (parts_.front().ending != Ending::unfinished) throw;
      diagnostics_.warn(fmt::format("{}: {}", parts_.front().name, error.what()));
    }
    end_part();
    parts_.pop_front();
    if (!parts_.empty()) start_part();
  }
  return std::nullopt;
}

void Container::end_part() {
  const Part& part = parts_.front();
  const std::optional<StoredRecord> unfinished = scanner_->unfinished();
  if (part.ending == Ending::declared && unfinished) {
    throw Error(fmt::format("the {} record at offset {} passes the end of the data at offset {}",
                            record_type_name(unfinished->type), unfinished->offset, part.offset + part.bytes.size()),
                "The file is corrupt from there on. Copy it again from where it was recorded.");
  }
  if (part.ending == Ending::declared || (part.ending == Ending::unsized && !unfinished)) return;
  if (unfinished && text_of(unfinished->bytes).starts_with("[ perf record:")) {
    return diagnostics_.warn(part.name + " ends in perf's own messages, as `2>&1` leaves them; they are ignored");
  }
  facts_.is_complete = false;
  const std::uint64_t offset = unfinished ? unfinished->offset : scanner_->offset();
  if (part.ending == Ending::unfinished) {
    diagnostics_.warn(
        fmt::format("{} was never finished: its recorder was killed or still runs; the samples up to "
                    "offset {} were read",
                    part.name, offset));
  } else {
    const std::uint64_t end =
        input_.stream() != nullptr ? scanner_->offset() + unfinished->bytes.size() : part.offset + part.bytes.size();
    diagnostics_.warn(
        fmt::format("{} is cut off at offset {}; every whole sample before the cut was read, and the "
                    "last whole record ends at offset {}",
                    part.name, end, offset));
  }
}

}  // namespace regprof
