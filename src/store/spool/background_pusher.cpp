#include "store/spool/background_pusher.h"

#include <fmt/format.h>
#include <malloc.h>
#include <pthread.h>

#include "base/text/quantity.h"
#include "store/spool/backoff.h"

namespace regprof::store {
namespace {

using Clock = std::chrono::steady_clock;

/// Another recorder that holds the lock may have listed the spool before our file was finished.
constexpr std::chrono::milliseconds kLockPause{100};

}  // namespace

BackgroundPusher::BackgroundPusher(const ServerAddress& address, Credentials credentials,
                                   const std::string& output_path, std::uint64_t spool_bytes, Diagnostics& diagnostics)
    : client_(address, std::move(credentials)),
      destination_(make_destination(client_)),
      spool_(Spool::beside(output_path, address.text)),
      spool_bytes_(spool_bytes),
      diagnostics_(diagnostics) {
  std::ignore = spool_.try_lock();
}

BackgroundPusher::~BackgroundPusher() {
  client_.cancel();
  stop(Order::quit);
}

void BackgroundPusher::file_begun(const std::string& path) {
  try {
    spool_.add(path);
  } catch (const Error& error) {
    ++unspooled_;
    diagnostics_.warn(fmt::format("a recording will not be pushed: {}", error.what()));
  }
  const std::lock_guard lock(mutex_);
  has_news_ = true;
  changed_.notify_one();
  if (!thread_.joinable()) thread_ = std::thread([this] { run(); });
}

void BackgroundPusher::stop(Order order) {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    order_ = order;
  }
  changed_.notify_one();
  thread_.join();
}

void BackgroundPusher::run() {
  pthread_setname_np(pthread_self(), "regprof-push");
  Backoff backoff;
  Clock::time_point next_try;
  while (true) {
    std::unique_lock lock(mutex_);
    const auto is_called = [this] { return has_news_ || order_ != Order::go_on; };
    if (failure_) {
      changed_.wait_until(lock, next_try, is_called);
    } else {
      changed_.wait(lock, is_called);
    }
    has_news_ = false;
    const Order order = order_;
    lock.unlock();
    if (order == Order::quit) return;

    // A new file does not cut a pause short, but can overfill the spool.
    const bool may_send = order == Order::finish || Clock::now() >= next_try;
    std::optional<StoreError> failure = send_and_trim(may_send);
    if (!may_send) continue;
    if (failure && order != Order::finish) {
      next_try = Clock::now() + backoff.next(failure->retry_after());
      diagnostics_.warn(fmt::format("{}\n{} Meanwhile the recordings wait in {}.", failure->what(), failure->remedy(),
                                    spool_.folder()));
    } else if (!failure && failure_) {
      backoff.reset();
      diagnostics_.notice(fmt::format("{} takes recordings again", client_.address().text));
    }
    failure_ = std::move(failure);
    if (order == Order::finish) return;
#ifdef __GLIBC__
    malloc_trim(0);
#endif
  }
}

std::optional<StoreError> BackgroundPusher::send_and_trim(bool may_send) try {
  while (true) {
    if (const std::optional<Spool::Lock> lock = spool_.try_lock()) {
      spool_.replace_notes();
      std::optional<StoreError> failure;
      try {
        if (may_send) sender_.send_all({}, spool_bytes_);
      } catch (const StoreError& error) {
        failure = error;
      }
      sender_.trim(spool_bytes_);
      return failure;
    }
    std::unique_lock lock(mutex_);
    if (changed_.wait_for(lock, kLockPause, [this] { return order_ == Order::quit; })) return std::nullopt;
  }
} catch (const Error& error) {
  return StoreError(Failure::setup, error.what(), error.remedy());
} catch (const std::exception& error) {
  // Nothing here is worth ending the recording for.
  return StoreError(Failure::transient, fmt::format("cannot push: {}", error.what()), "Try again.");
}

std::optional<Error> BackgroundPusher::finish() {
  const std::string& server = client_.address().text;
  diagnostics_.progress(fmt::format("pushing to {}; Ctrl-C leaves the rest in the spool", server));
  stop(Order::finish);
  diagnostics_.progress("");
  spool_.remove_if_empty();
  if (counts_.stored.recordings != 0)
    diagnostics_.notice(fmt::format("pushed {} to {}", counts_.stored.text(), server));
  if (counts_.dropped.recordings != 0) diagnostics_.warn(fmt::format("dropped {} in all", counts_.dropped.text()));

  if (failure_) {
    return Error(
        failure_->what(),
        fmt::format("{}\nThe spool keeps {} for the next recorder, or for `regprof push {} {}`.", failure_->remedy(),
                    format_count(spool_.finished_entries().size(), "recording"), server, spool_.folder()));
  }
  if (const std::uint64_t missing = counts_.dropped.recordings + unspooled_) {
    return Error(fmt::format("{} lacks {}", server, format_count(missing, "recording")),
                 "Mend what the warnings name. `regprof push` sends the files that were kept.");
  }
  return std::nullopt;
}

}  // namespace regprof::store
