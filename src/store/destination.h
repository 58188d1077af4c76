#pragma once

#include <memory>
#include <span>

#include "store/http/http_client.h"
#include "store/summed_recording.h"

namespace regprof::store {

enum class Delivery : std::uint8_t { stored, already_there };

/// A server that takes recordings. Its functions throw StoreError.
class Destination {
 public:
  virtual ~Destination() = default;

  /// How a recording is to be summed for `push`.
  [[nodiscard]] virtual SumOptions with_needs(SumOptions options) const { return options; }
  virtual Delivery push(const SummedRecording& recording, Diagnostics& diagnostics) = 0;
  /// Tells of recordings that will never come, if the server has a place for that.
  virtual void push_drops(std::span<const RecordingOutline> /*dropped*/) {}
};

/// The one for the client's address. The client must outlive it.
[[nodiscard]] std::unique_ptr<Destination> make_destination(HttpClient& client);

}  // namespace regprof::store
