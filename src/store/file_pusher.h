#pragma once

#include "store/spool/spool_sender.h"

namespace regprof::store {

/// Pushes what the user names, and waits for it. A request that may succeed later is tried a few times.
class FilePusher {
 public:
  FilePusher(HttpClient& client, SumOptions options, Diagnostics& diagnostics)
      : destination_(make_destination(client)), options_(std::move(options)), diagnostics_(diagnostics) {}

  /// A file that is unreadable or rejected gets a warning, and counts as failed. Throws StoreError if the server is at
  /// fault, since the other files would fare no better.
  void push_file(const std::string& path);
  /// Empties a recorder's spool.
  void push_spool(const std::string& folder);

  [[nodiscard]] const PushCounts& counts() const { return counts_; }
  [[nodiscard]] std::uint64_t failed_files() const { return failed_files_; }

 private:
  std::unique_ptr<Destination> destination_;
  SumOptions options_;
  Diagnostics& diagnostics_;
  PushCounts counts_;
  std::uint64_t failed_files_ = 0;
};

}  // namespace regprof::store
