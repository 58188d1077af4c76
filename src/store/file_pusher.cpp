#include "store/file_pusher.h"

#include <fmt/format.h>

#include <filesystem>
#include <thread>

#include "store/spool/backoff.h"

namespace regprof::store {
namespace {

/// Someone waits for the command, so it gives up within seconds.
template <class Attempt>
void with_retries(Attempt attempt) {
  constexpr int kMostAttempts = 3;
  constexpr std::chrono::seconds kLongestPause{30};
  Backoff backoff;
  for (int attempts = 1;; ++attempts) {
    try {
      return attempt();
    } catch (const StoreError& error) {
      if (error.failure() != Failure::transient || attempts == kMostAttempts || error.retry_after() > kLongestPause)
        throw;
      std::this_thread::sleep_for(backoff.next(error.retry_after()));
    }
  }
}

}  // namespace

void FilePusher::push_file(const std::string& path) {
  if (is_being_recorded(path))
    return diagnostics_.notice(fmt::format("{} is still being recorded, so it is left out", path));
  const auto fail = [&](const Error& error) {
    ++failed_files_;
    diagnostics_.warn(fmt::format("{} is not pushed: {}\n{}", path, error.what(), error.remedy()));
  };
  try {
    const SummedRecording recording = sum_recording(path, destination_->with_needs(options_), diagnostics_);
    if (recording.is_date_guessed && recording.outline.samples != 0)
      diagnostics_.notice("a recording that does not say when it was made is taken to end when its file was written");
    if (recording.profile.recordings.front().capture.is_filtered)
      diagnostics_.warn(fmt::format("{} is a filtered copy. Pushing its original too can count samples twice.", path));
    with_retries([&] { counts_.add(destination_->push(recording, diagnostics_), recording.outline); });
  } catch (const StoreError& error) {
    if (error.failure() != Failure::rejected) throw;
    fail(error);
  } catch (const Error& error) {
    fail(error);
  }
}

void FilePusher::push_spool(const std::string& folder) {
  const Spool spool(std::filesystem::canonical(folder));
  const std::optional<Spool::Lock> lock = spool.try_lock();
  if (!lock) throw Error(fmt::format("a recorder is pushing from {} right now", folder), "Try again later.");
  SpoolSender sender(spool, *destination_, counts_, diagnostics_);
  with_retries([&] { sender.send_all(options_); });
  spool.remove_if_empty();
}

}  // namespace regprof::store
