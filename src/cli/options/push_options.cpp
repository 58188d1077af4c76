#include "cli/options/push_options.h"

#include <filesystem>

#include "base/text/quantity.h"

namespace regprof {

std::vector<Option> PushOptions::options() {
  const auto set_address = [this](const std::string& text) {
    if (address_)
      throw UsageError("a recorder pushes to one server", "For another, run `regprof push` by --on-rotate.");
    address_ = store::parse_server_address(text);
  };
  return {{"--push", "URL",
           "Send each finished file to clickhouse://HOST:PORT/DATABASE, otlp://HOST:PORT or pyroscope://HOST:PORT, "
           "as `regprof push` does. During an outage they wait in a spool beside the output.",
           set_address},
          {"--spool-size", "SIZE", "With --push, drop the oldest waiting files beyond this. The default is 1G.",
           [this](const std::string& text) { spool_bytes_ = parse_size(text); }}};
}

void PushOptions::attach(RecorderOptions& recorder, Diagnostics& diagnostics) {
  if (!address_ && spool_bytes_) throw UsageError("--spool-size needs --push", "Add --push URL.");
  if (!address_) return;
  std::error_code ignored;
  const std::string& path = recorder.path;
  if (path == "-" || path == "/dev/stdout" || path.starts_with("/dev/fd/") || std::filesystem::is_other(path, ignored))
    throw UsageError("--push needs a file, and not a stream", "Give -o a file's name.");

  store::Credentials credentials = store::read_credentials();
  store::erase_secrets_from_environment();
  pusher_ = std::make_unique<store::BackgroundPusher>(
      *address_, std::move(credentials), path, spool_bytes_.value_or(store::BackgroundPusher::kDefaultSpoolBytes),
      diagnostics);
  recorder.on_new_file = [this](const std::string& file) { pusher_->file_begun(file); };
}

}  // namespace regprof
