#pragma once

#include "stream/waits/lock_history.h"
#include "stream/waits/wait_classifier.h"

namespace regprof {

/// Gives each wait its reason and its waker, and the labels that say the same. It must see a stream's wake-ups and
/// waits in order, once they have their names.
class WaitExplainer {
 public:
  void note_wakeup(const Sample& wakeup);
  /// Its labels are valid until the next call.
  void explain(Sample& wait);
  /// Before a module is evicted, which a waker's frames may be in.
  void forget_wakers();

 private:
  struct Wakeup {
    std::shared_ptr<const Waker> waker;
    /// The futex word on which it woke waiters, if that is what it did.
    std::optional<Address> futex;

    [[nodiscard]] bool releases_lock_of(const Sample& wait) const;
  };

  [[nodiscard]] Wakeup take_wakeup(const Sample& wait);

  WaitClassifier classifier_;
  LockHistory locks_;
  /// By the tid of the thread that was woken.
  absl::flat_hash_map<std::uint32_t, Wakeup> wakeups_;
  WaitCause cause_;
  std::vector<Label> labels_;
};

}  // namespace regprof
