#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <thread>

#include "store/spool/spool_sender.h"

namespace regprof::store {

/// Pushes a recorder's files from a thread of its own. The recorder only makes links and wakes it, so no server can
/// hold up the sampling.
class BackgroundPusher {
 public:
  static constexpr std::uint64_t kDefaultSpoolBytes = std::uint64_t{1} << 30;

  /// Throws Error if libcurl or the spool cannot be used. No thread runs before the first file.
  BackgroundPusher(const ServerAddress& address, Credentials credentials, const std::string& output_path,
                   std::uint64_t spool_bytes, Diagnostics& diagnostics);
  BackgroundPusher(const BackgroundPusher&) = delete;
  BackgroundPusher& operator=(const BackgroundPusher&) = delete;
  /// Gives up at once. The spool keeps what is left.
  ~BackgroundPusher();

  /// A new file has its name, and so the one before it is finished.
  void file_begun(const std::string& path);
  /// After the last file: tries once more, and reports. Returns what is wrong if some recording is not on the server.
  [[nodiscard]] std::optional<Error> finish();

 private:
  enum class Order : std::uint8_t { go_on, finish, quit };

  void run();
  /// None if all went well.
  std::optional<StoreError> send_and_trim(bool may_send);
  void stop(Order order);

  HttpClient client_;
  std::unique_ptr<Destination> destination_;
  Spool spool_;
  std::uint64_t spool_bytes_;
  Diagnostics& diagnostics_;
  /// The recorder's thread has this one.
  std::uint64_t unspooled_ = 0;
  /// The pushing thread has these while it runs.
  PushCounts counts_;
  SpoolSender sender_{spool_, *destination_, counts_, diagnostics_};
  std::optional<StoreError> failure_;

  std::mutex mutex_;
  std::condition_variable changed_;
  bool has_news_ = false;
  Order order_ = Order::go_on;
  std::thread thread_;
};

}  // namespace regprof::store
