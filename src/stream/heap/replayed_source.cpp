#include "stream/heap/replayed_source.h"

#include <cerrno>
#include <optional>

#include "base/byte_reader.h"
#include "base/os/mapped_file.h"
#include "perfdata/read/input/byte_stream.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Its file has each record after the index of its event.
class ReplayedSource final : public RecordSource {
 public:
  ReplayedSource(std::unique_ptr<RecordSource> source, const std::function<void(const Record&)>& visit)
      : source_(std::move(source)) {
    constexpr std::size_t kWrittenAtOnce = 1 << 20;
    const FileDescriptor scratch = open_scratch_file();
    ByteBuffer pending;
    const auto write_pending = [&] {
      if (!write_all(scratch.get(), pending)) throw no_room();
      pending.clear();
    };
    while (const Record* record = next_of_source()) {
      visit(*record);
      ByteWriter out(pending);
      const Event& event = record->event != nullptr ? *record->event : info().events.front();
      out.u64(event.index);
      encode_record(*record, event, out);
      if (pending.size() >= kWrittenAtOnce) write_pending();
    }
    // An empty file cannot be mapped.
    ByteWriter(pending).u64(UINT64_MAX);
    write_pending();
    file_ = MappedFile::map(scratch.get());
    if (!file_) throw no_room();
    rest_ = file_->bytes();
  }

  const Record* next() override {
    const auto index = load<std::uint64_t>(rest_.data(), std::endian::native);
    if (index == UINT64_MAX && failure_) throw Error(*failure_);
    if (index == UINT64_MAX) return nullptr;
    const Bytes bytes = rest_.subspan(sizeof index, record_header(rest_.subspan(sizeof index)).size);
    rest_ = rest_.subspan(sizeof index + bytes.size());
    decode_record(bytes, info().events[index], std::endian::native, record_);
    return &record_;
  }

  [[nodiscard]] const RecordingInfo& info() const override { return source_->info(); }

 private:
  static Error no_room() {
    return Error("no room for the copy that reading a heap from a pipe needs: " + errno_text(errno),
                 "Set TMPDIR to a folder with more space, or save it as a plain file first.");
  }

  const Record* next_of_source() {
    try {
      return source_->next();
    } catch (const Error& error) {
      failure_ = error;
      return nullptr;
    }
  }

  std::unique_ptr<RecordSource> source_;
  std::optional<Error> failure_;
  std::optional<MappedFile> file_;
  Bytes rest_;
  Record record_;
};

}  // namespace

std::unique_ptr<RecordSource> read_and_replay(std::unique_ptr<RecordSource> source,
                                              const std::function<void(const Record&)>& visit) {
  return std::make_unique<ReplayedSource>(std::move(source), visit);
}

}  // namespace regprof
