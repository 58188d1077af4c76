// Reading has two cursors. The scan runs ahead in storage order, takes in the metadata, and queues each record.
// Delivery pops the queue in time order and decodes. A record is delivered once the FINISHED_ROUND markers show that no
// older one can follow, or the scan has ended, or the queue is full.

#include "perfdata/read/recording_reader.h"

#include <fmt/format.h>

#include <deque>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "perfdata/header/feature_sections.h"
#include "perfdata/read/container.h"
#include "perfdata/read/deferred_callchains.h"
#include "perfdata/read/time_order.h"
#include "perfdata/records/record_codec.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// In a mapped file, queued records take no memory, so short rounds are joined until they have this size. That
/// tolerates recorders that write a record a round too late, and build ids that come after their mappings.
constexpr std::uint64_t kShortestRoundBytes = std::uint64_t{4} << 20;
/// Bounds the table of counts for a damaged file with many unknown record types.
constexpr std::size_t kMostCountedTypes = 1024;

Error with_file_name(const std::string& name, const Error& error) {
  return Error(fmt::format("cannot read {}: {}", name, error.what()), error.remedy());
}

/// The reader behind `open_recording`.
class PerfDataReader final : public RecordingReader {
 public:
  PerfDataReader(std::unique_ptr<RecordingInput> input, Diagnostics& diagnostics)
      : input_(std::move(input)),
        diagnostics_(diagnostics),
        order_(input_->header().order),
        info_{.byte_order = order_},
        metadata_(input_->name(), info_, events_, facts_, diagnostics),
        container_(*input_, metadata_, pool_, facts_, diagnostics) {
    const auto knows_enough = [&] { return sample_count_ != 0 && (input_->stream() != nullptr || deliverable_until_); };
    while (!knows_enough() && can_scan()) scan();
    if (failure_ && queue_.empty()) throw Error(*failure_);
    if (info_.events.empty()) throw Error("it describes no events", "Check that its recorder ran, and record again.");
    read_names_at_end_of_pipe();
  }

  const Record* next() override {
    try {
      while (true) {
        while (!can_deliver() && can_scan()) scan();
        if (queue_.empty()) return end();
        if (decode_oldest()) return &record_;
      }
    } catch (const Error& error) {
      throw with_file_name(input_->name(), error);
    }
  }

  [[nodiscard]] bool has_backlog() const override { return input_->stream() == nullptr; }
  [[nodiscard]] Bytes lasting_bytes() const override { return input_->bytes(); }
  void expect_read_ahead(std::size_t records) override {
    records_in_use_ = records;
    queue_.prefetch_headers_only();
  }
  [[nodiscard]] const RecordingInfo& info() const override { return info_; }
  [[nodiscard]] const ContainerFacts& facts() const override { return facts_; }

 private:
  [[nodiscard]] bool can_deliver() const {
    return deliverable_until_ && !queue_.empty() && queue_.oldest_time() <= *deliverable_until_;
  }

  [[nodiscard]] bool can_scan() const {
    return !has_scanned_all_ && (queue_.empty() || (!queue_.is_full() && !pool_.is_exhausted()));
  }

  /// An error is saved, and thrown after the records before it have been delivered.
  void scan() {
    try {
      const std::optional<StoredRecord> record = container_.next();
      has_scanned_all_ = !record;
      if (record) handle_scanned(*record);
    } catch (const Error& error) {
      failure_ = error;
      has_scanned_all_ = true;
    }
  }

  void handle_scanned(const StoredRecord& record) {
    bytes_in_round_ += record.bytes.size();
    if (record.type == PERF_RECORD_SAMPLE) {
      ++sample_count_;
      last_sample_offset_ = record.offset;
      return enqueue(record);
    }
    if (facts_.record_counts.size() < kMostCountedTypes || facts_.record_counts.contains(record.type)) {
      ++facts_.record_counts[record.type];
    }
    if (record.type == record_type::kCompressed || record.type == record_type::kCompressed2)
      facts_.is_compressed = true;
    if (record.type == record_type::kFinishedRound) end_round(record.offset);
    const bool is_from_kernel = record.type != 0 && record.type <= record_type::kDeferredCallchain;
    if (is_from_kernel || record.type == record_type::kBuildId) {
      validate_and_index(record);
      enqueue(record);
    } else {
      metadata_.read_record(record);
    }
  }

  /// Validates a record during the scan, when its offset is still known for the error message. It also collects the
  /// build ids, deferred callchains and loss counts that records earlier in time will need.
  void validate_and_index(const StoredRecord& stored) {
    const Event* const event = events_.owner_of(stored.bytes);
    const Event no_event;
    Record record;
    bool is_valid = decode_record(stored.bytes, event != nullptr ? *event : no_event, order_, record);
    if (stored.type == record_type::kDeferredCallchain) is_valid = deferred_.remember(stored.bytes, order_);
    if (!is_valid) {
      throw Error(fmt::format("the {} record at offset {} does not fit in its {} bytes", record_type_name(stored.type),
                              stored.offset, stored.bytes.size()),
                  "The file is corrupt from there on. Copy it again from where it was recorded.");
    }
    if (const auto file = host_build_id(record)) info_.build_ids.try_emplace(std::string(file->path), file->build_id);
    if (stored.type == PERF_RECORD_LOST) lost_in_rings_ += std::get<LostRecord>(record.body).count;
  }

  void enqueue(const StoredRecord& record) {
    const Event* const event = events_.owner_of(record.bytes);
    if (event == nullptr) {
      if (record.type == PERF_RECORD_SAMPLE) ++facts_.orphan_samples;
      return;
    }
    const std::optional<std::uint64_t> time = events_.time_of(record.bytes, *event);
    latest_time_ = std::max(latest_time_, time.value_or(0));
    // perf gives no timestamp to the records that it synthesizes for the initial state, so they sort first. regprof
    // writes every record in time order, so one without a timestamp stays where it is.
    queue_.push(record.bytes, container_.owner(), time.value_or(info_.regprof_format != 0 ? latest_time_ : 0),
                time.has_value());
    ++queued_count_;
    if (!time && record.type == PERF_RECORD_SAMPLE && !deliverable_until_) deliverable_until_ = 0;
  }

  /// A recorder marks the end of each pass over its rings. Nothing older than the latest record of one pass can come
  /// after the end of the next.
  void end_round(std::uint64_t offset) {
    if (!container_.has_rounds() || (input_->stream() == nullptr && bytes_in_round_ < kShortestRoundBytes)) return;
    bytes_in_round_ = 0;
    deliverable_until_ = std::exchange(latest_time_of_last_round_, latest_time_);
    if (input_->stream() != nullptr) return;
    round_ends_.push_back({offset, queued_count_});
    // Records are delivered up to a round after their own.
    for (; round_ends_.size() > 2 && round_ends_[0].records + records_in_use_ <= popped_count_; round_ends_.pop_front())
      input_->release_before(round_ends_.front().offset);
  }

  /// Decodes the oldest queued record into `record_`. False if the caller should not see it.
  bool decode_oldest() {
    const std::uint64_t time = queue_.oldest_time();
    const Bytes bytes = queue_.pop();
    ++popped_count_;
    const Event* const event = events_.owner_of(bytes);
    if (event == nullptr) return false;
    decode_record(bytes, *event, order_, record_);
    if (time != 0 && time < delivered_time_) ++facts_.late_records;
    delivered_time_ = std::max(delivered_time_, time);

    if (auto* sample = std::get_if<RawSample>(&record_.body)) {
      if (sample->malformed) warn_of_malformed(*sample, bytes);
      if (const auto cookie = DeferredCallchains::cookie_of(*sample)) join_callchain(*sample, *cookie);
    } else if (auto* lost = std::get_if<LostRecord>(&record_.body)) {
      return subtract_repeated_losses(*lost);
    } else if (std::holds_alternative<BuildIdRecord>(record_.body)) {
      // A file can be rebuilt during a recording.
      if (const auto file = host_build_id(record_)) info_.build_ids[std::string(file->path)] = file->build_id;
    } else if (record_header(bytes, order_).type == record_type::kDeferredCallchain) {
      deferred_.forget(bytes, order_);
      return false;
    }
    return true;
  }

  void join_callchain(RawSample& sample, std::uint64_t cookie) {
    while (!deferred_.knows(cookie) && queue_.waiting_bytes() < limits::kDeferredLookaheadBytes && can_scan()) scan();
    deferred_.complete(sample, cookie);
  }

  /// From version 6.1, perf ends a file with each event's total of lost samples, which repeats its LOST records.
  bool subtract_repeated_losses(LostRecord& lost) {
    if (!lost.samples_only || record_.origin.time_ns.value_or(0) != 0 || info_.regprof_format != 0) return true;
    const std::uint64_t repeated = std::min(lost.count, lost_in_rings_);
    lost_in_rings_ -= repeated;
    lost.count -= repeated;
    return lost.count != 0;
  }

  void warn_of_malformed(const RawSample& sample, Bytes bytes) {
    ++facts_.malformed_samples;
    // The kernel itself writes an extra word after an empty stack dump. That is not damage to the file, so the sample's
    // `malformed` note is enough.
    const bool has_empty_dump = sample.has(PERF_SAMPLE_STACK_USER) && sample.user_stack_capacity == 0;
    if (has_empty_dump || std::exchange(has_warned_of_malformed_, true)) return;
    const std::uint64_t unknown_abi = (sample.user_regs.abi | sample.intr_regs.abi) & ~kKnownRegisterAbis;
    const std::string cause =
        unknown_abi != 0
            ? fmt::format("has bit {} in its registers' ABI word, which is not known", std::countr_zero(unknown_abi))
            : "has a size or a count that does not fit it";
    const Bytes file = input_->bytes();
    const bool is_in_file =
        std::less_equal{}(file.data(), bytes.data()) && std::less{}(bytes.data(), file.data() + file.size());
    const std::string place =
        is_in_file ? fmt::format("at offset {}", bytes.data() - file.data())
                   : fmt::format("of time {}, at or before offset {},", sample.time_ns, last_sample_offset_);
    diagnostics_.warn(
        fmt::format("{}: the SAMPLE record {} {}; such samples keep the fields before the fault and are "
                    "noted as malformed",
                    input_->name(), place, cause));
  }

  /// In pipe mode the stored names are in feature pieces at the end. If the input is a file, read them first: the
  /// pieces are not compressed, so this pass is quick.
  void read_names_at_end_of_pipe() {
    if (!facts_.is_pipe_mode || input_->stream() != nullptr || info_.regprof_format == 0 || has_scanned_all_) return;
    RecordFramer framer(input_->bytes().subspan(FileHeader::kPipeBytes), FileHeader::kPipeBytes, order_);
    MetadataReader metadata(input_->name(), info_, events_, facts_, diagnostics_);
    try {
      while (const std::optional<StoredRecord> record = framer.next()) {
        if (record->type == record_type::kFinishedRound) metadata.read_record(*record);
        input_->release_before(record->offset);
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the main scan reports it when it gets there.
    }
  }

  const Record* end() {
    if (sample_count_ != 0) facts_.record_counts[PERF_RECORD_SAMPLE] = sample_count_;
    const auto warn = [&](std::uint64_t count, std::string_view noun, std::string_view what) {
      if (count != 0) diagnostics_.warn(fmt::format("{}: {} {}", input_->name(), format_count(count, noun), what));
    };
    warn(facts_.orphan_samples, "sample", "left out, for an id that belongs to none of its events");
    warn(facts_.late_records, "record", "stored too late to be put in time order");
    std::uint64_t unknown = 0;
    for (const auto& [type, count] : facts_.record_counts)
      unknown += record_type_name(type).starts_with("type") ? count : 0;
    warn(unknown, "record", "of unknown type skipped; `regprof info` lists the types");
    if (failure_) throw Error(*failure_);
    return nullptr;
  }

  std::unique_ptr<RecordingInput> input_;
  Diagnostics& diagnostics_;
  std::endian order_;
  RecordingInfo info_;
  ContainerFacts facts_;
  EventTable events_{info_};
  BlockPool pool_;
  MetadataReader metadata_;
  Container container_;
  TimeOrder queue_{events_, order_};
  DeferredCallchains deferred_;
  Record record_;

  bool has_scanned_all_ = false;
  bool has_warned_of_malformed_ = false;
  std::optional<Error> failure_;
  std::uint64_t sample_count_ = 0;
  std::uint64_t last_sample_offset_ = 0;
  std::uint64_t lost_in_rings_ = 0;

  /// Queued records up to this time can be delivered, since nothing that is still to be scanned is older.
  std::optional<std::uint64_t> deliverable_until_;
  std::uint64_t latest_time_ = 0;
  std::uint64_t latest_time_of_last_round_ = 0;
  std::uint64_t delivered_time_ = 0;
  std::uint64_t bytes_in_round_ = 0;

  struct RoundEnd {
    std::uint64_t offset;
    /// How many had been queued by then.
    std::uint64_t records;
  };
  /// Of the rounds whose pages have not been released.
  std::deque<RoundEnd> round_ends_;
  std::uint64_t queued_count_ = 0;
  std::uint64_t popped_count_ = 0;
  std::size_t records_in_use_ = 0;
};

}  // namespace

std::unique_ptr<RecordingReader> open_recording(const std::string& path, Diagnostics& diagnostics) {
  try {
    return std::make_unique<PerfDataReader>(std::make_unique<RecordingInput>(path, diagnostics), diagnostics);
  } catch (const Error& error) {
    throw with_file_name(path == "-" ? "standard input" : printable(path), error);
  }
}

std::unique_ptr<RecordingReader> open_recording(Bytes bytes, const std::string& name, Diagnostics& diagnostics) {
  try {
    return std::make_unique<PerfDataReader>(std::make_unique<RecordingInput>(bytes, name, diagnostics), diagnostics);
  } catch (const Error& error) {
    throw with_file_name(name, error);
  }
}

}  // namespace regprof
