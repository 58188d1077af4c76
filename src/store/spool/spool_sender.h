#pragma once

#include "store/destination.h"
#include "store/spool/spool.h"

namespace regprof::store {

/// What has become of some recordings.
struct PushCounts {
  struct Count {
    std::uint64_t recordings = 0;
    std::uint64_t samples = 0;

    void add(const RecordingOutline& outline) {
      ++recordings;
      samples += outline.samples;
    }
    /// "2 recordings (1,000 samples)"
    [[nodiscard]] std::string text() const;
  };
  Count stored;
  Count already_there;
  Count dropped;

  void add(Delivery delivery, const RecordingOutline& outline) {
    (delivery == Delivery::stored ? stored : already_there).add(outline);
  }
};

/// Moves recordings from a spool to a server. The caller holds the spool's lock.
class SpoolSender {
 public:
  /// All must outlive this object.
  SpoolSender(const Spool& spool, Destination& destination, PushCounts& counts, Diagnostics& diagnostics)
      : spool_(spool), destination_(destination), counts_(counts), diagnostics_(diagnostics) {}

  /// Sends all finished recordings, and tells of the drops. One that the server rejects, or that stays unreadable, is
  /// dropped. Throws Error at the first that may succeed later. While that takes long, it trims the spool too.
  void send_all(const SumOptions& options = {}, std::uint64_t most_bytes = UINT64_MAX);
  /// Drops the oldest finished recordings until the others take at most `most_bytes`. The newest always stays.
  void trim(std::uint64_t most_bytes);

 private:
  void send(const Spool::Entry& entry, const SumOptions& options);
  void drop(const Spool::Entry& entry, const RecordingOutline& outline, std::string_view why);

  const Spool& spool_;
  Destination& destination_;
  PushCounts& counts_;
  Diagnostics& diagnostics_;
  /// The next round starts after it, so a recording at which the server always fails holds up no other.
  std::string last_failed_;
};

}  // namespace regprof::store
