#include "store/spool/spool_sender.h"

#include <fmt/format.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <filesystem>
#include <thread>

#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"

namespace regprof::store {
namespace {

/// An entry's name starts with the date at which it was added.
RecordingOutline outline_of_unreadable(const Spool::Entry& entry) {
  const std::string_view name = base_name(entry.path);
  const std::uint64_t date_ns = parse_unsigned(name.substr(0, name.find('-'))).value_or(date_now_ns());
  utsname machine{};
  uname(&machine);
  return {.id = content_id(bytes_of(name)), .host = machine.nodename, .start_ns = date_ns, .end_ns = date_ns};
}

/// What reading has to say of one file, such as that its recorder was killed, would be said again each minute.
SummedRecording sum_quietly(const Spool::Entry& entry, const SumOptions& options) {
  Diagnostics unheard;
  return sum_recording(entry.path, options, unheard);
}

/// A lack of memory or descriptors passes, so one failure drops nothing.
SummedRecording sum_patiently(const Spool::Entry& entry, const SumOptions& options) {
  constexpr unsigned kMostReads = 3;
  for (unsigned reads = 1;; ++reads) {
    try {
      return sum_quietly(entry, options);
    } catch (const Error&) {
      if (reads == kMostReads) throw;
      std::this_thread::sleep_for(std::chrono::milliseconds(200));
    }
  }
}

RecordingOutline outline_of(const Spool::Entry& entry) try {
  return sum_quietly({entry.note ? entry.note->find().value_or(entry.path) : entry.path}, {}).outline;
} catch (const Error&) {
  return outline_of_unreadable(entry);
}

}  // namespace

std::string PushCounts::Count::text() const {
  return fmt::format("{} ({})", format_count(recordings, "recording"), format_count(samples, "sample"));
}

void SpoolSender::send_all(const SumOptions& options, std::uint64_t most_bytes) {
  constexpr std::chrono::seconds kTrimInterval{10};
  auto next_trim = std::chrono::steady_clock::now() + kTrimInterval;
  std::vector<Spool::Entry> entries = spool_.finished_entries();
  std::ranges::rotate(entries, std::ranges::upper_bound(entries, last_failed_, {}, &Spool::Entry::path));
  for (const Spool::Entry& entry : entries) {
    // A slow server can take longer over these than the recorder takes to fill the spool again.
    if (std::chrono::steady_clock::now() >= next_trim) {
      trim(most_bytes);
      next_trim = std::chrono::steady_clock::now() + kTrimInterval;
    }
    if (std::error_code ignored;
        std::filesystem::symlink_status(entry.path, ignored).type() == std::filesystem::file_type::not_found)
      continue;
    last_failed_ = entry.path;
    send(entry, options);
  }
  last_failed_.clear();
  if (const std::vector<RecordingOutline> drops = spool_.drops(); !drops.empty()) destination_.push_drops(drops);
  spool_.forget_drops();
}

void SpoolSender::send(const Spool::Entry& entry, const SumOptions& options) {
  if (entry.note && !spool_.replace_note(entry)) {
    return drop(
        entry, outline_of_unreadable(entry),
        fmt::format("{} was removed or replaced before it could be copied, and its file system has no hard links",
                    printable(entry.note->path)));
  }
  SummedRecording recording;
  try {
    recording = sum_patiently(entry, destination_.with_needs(options));
  } catch (const Error& error) {
    return drop(entry, outline_of_unreadable(entry), error.what());
  }
  try {
    counts_.add(destination_.push(recording, diagnostics_), recording.outline);
    unlink(entry.path.c_str());
  } catch (const StoreError& error) {
    if (error.failure() != Failure::rejected) throw;
    drop(entry, recording.outline, error.what());
  }
}

void SpoolSender::trim(std::uint64_t most_bytes) {
  const std::vector<Spool::Entry> entries = spool_.finished_entries();
  std::uint64_t bytes = 0;
  for (const Spool::Entry& entry : entries) bytes += entry.bytes;
  for (std::size_t oldest = 0; bytes > most_bytes && oldest + 1 < entries.size(); ++oldest) {
    bytes -= entries[oldest].bytes;
    drop(entries[oldest], outline_of(entries[oldest]),
         fmt::format("the spool is full at {}, which --spool-size raises", format_size(most_bytes)));
  }
}

void SpoolSender::drop(const Spool::Entry& entry, const RecordingOutline& outline, std::string_view why) {
  spool_.drop(entry, outline);
  counts_.dropped.add(outline);
  // Only so many warnings are shown in all, and an outage can last for weeks.
  if (std::has_single_bit(counts_.dropped.recordings))
    diagnostics_.warn(fmt::format("dropped {} so far: {}", counts_.dropped.text(), why));
}

}  // namespace regprof::store
