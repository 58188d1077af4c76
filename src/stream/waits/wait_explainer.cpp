#include "stream/waits/wait_explainer.h"

#include <algorithm>

#include "base/byte_reader.h"
#include "stream/label_set.h"

namespace regprof {

void WaitExplainer::note_wakeup(const Sample& wakeup) {
  const RawSample& raw = *wakeup.raw;
  ByteReader in(raw.raw_data, std::endian::little);
  const std::uint32_t woken_tid = in.u32();
  const std::string_view comm = in.c_string();
  if (!in.ok()) return;
  const Waker waker{raw.pid,       raw.tid,          raw.time_ns,     std::string(comm),
                    wakeup.frames, wakeup.locations, wakeup.stack_end};
  wakeups_[woken_tid] = {std::make_shared<const Waker>(waker),
                         wakeup.futex ? std::optional(wakeup.futex->address) : std::nullopt};
}

/// A signal wakes a waiter too, and so does the exit of its process. Another process has the word at its own address.
bool WaitExplainer::Wakeup::releases_lock_of(const Sample& wait) const {
  return futex && wait.futex && (futex == wait.futex->address || waker->pid != wait.raw->pid);
}

WaitExplainer::Wakeup WaitExplainer::take_wakeup(const Sample& wait) {
  const auto found = wakeups_.extract(wait.raw->tid);
  const bool is_its = found && wait.wait_state && wait.wait_state->woken_ns == found.mapped().waker->time_ns;
  return is_its ? found.mapped() : Wakeup{};
}

void WaitExplainer::explain(Sample& wait) {
  cause_ = classifier_.classify(wait);
  const Wakeup wakeup = take_wakeup(wait);
  Wait& result = wait.wait.emplace(Wait{cause_.reason, wakeup.waker});

  labels_.assign(wait.labels.begin(), wait.labels.end());
  const auto add_label = [this](std::string_view key, std::string_view value) {
    if (!value.empty()) set_label(labels_, {key, value});
  };
  add_label(wait_label::kReason, name(result.reason));
  add_label(wait_label::kLock, cause_.lock);
  if (result.waker) add_label(wait_label::kWaker, result.waker->comm);
  if (result.waker && result.reason == WaitReason::lock && (!cause_.is_futex || wakeup.releases_lock_of(wait))) {
    LockHistory::Release release{lock_user(result.waker->frames, result.waker->locations), result.waker};
    const std::uint64_t since_ns = wait.raw->time_ns - std::min(wait.weight, wait.raw->time_ns);
    if (cause_.is_futex) release = locks_.add({wait.raw->pid, wait.futex->address.value}, since_ns, release);
    result.holder = release.waker;
    add_label(wait_label::kHolder, release.function);
  }
  wait.labels = labels_;
}

void WaitExplainer::forget_wakers() {
  wakeups_.clear();
  locks_.clear();
}

}  // namespace regprof
