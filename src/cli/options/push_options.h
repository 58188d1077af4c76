#pragma once

#include <memory>
#include <optional>

#include "cli/command.h"
#include "record/recorder.h"
#include "store/spool/background_pusher.h"

namespace regprof {

/// `record --push`.
class PushOptions {
 public:
  /// They write into this object.
  [[nodiscard]] std::vector<Option> options();

  /// Has the recorder's files pushed, if that was asked for. Call it before any thread or command starts.
  void attach(RecorderOptions& recorder, Diagnostics& diagnostics);
  /// Returns what is wrong if some file is not on the server.
  [[nodiscard]] std::optional<Error> finish() { return pusher_ ? pusher_->finish() : std::nullopt; }

 private:
  std::optional<store::ServerAddress> address_;
  std::optional<std::uint64_t> spool_bytes_;
  std::unique_ptr<store::BackgroundPusher> pusher_;
};

}  // namespace regprof
