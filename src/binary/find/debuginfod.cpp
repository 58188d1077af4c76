#include "binary/find/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <fmt/format.h>

#include <cerrno>
#include <chrono>
#include <cstdlib>

#include "base/text/escape.h"
#include "base/text/text.h"

namespace regprof {
namespace {

/// The library's own default for a silent server is 90 seconds, and it has none for a whole download.
constexpr std::chrono::seconds kSilenceLimit{10};
constexpr std::chrono::seconds kDownloadLimit{300};

std::chrono::seconds seconds_from_environment(const char* variable, std::chrono::seconds otherwise) {
  constexpr std::uint64_t kYear = std::uint64_t{365} * 24 * 3600;
  const char* text = std::getenv(variable);
  const std::optional<std::uint64_t> seconds = text != nullptr ? parse_unsigned(text) : std::nullopt;
  if (!seconds) return otherwise;
  return std::chrono::seconds(*seconds == 0 ? kYear : std::min(*seconds, kYear));
}

struct Download {
  using Clock = std::chrono::steady_clock;

  Diagnostics& diagnostics;
  std::string what;
  Clock::time_point start = Clock::now();
  Clock::time_point last_growth = start;
  Clock::time_point last_shown{};
  long received = 0;
  bool has_timed_out = false;

  /// Returns whether to go on.
  bool advance(long bytes, long total) {
    const Clock::time_point now = Clock::now();
    if (bytes != std::exchange(received, bytes)) last_growth = now;
    if (now - last_shown > std::chrono::milliseconds(100)) {
      last_shown = now;
      diagnostics.progress(total > 0 ? fmt::format("downloading {}: {} of {} KiB", what, bytes >> 10, total >> 10)
                                     : fmt::format("asking debuginfod for {}", what));
    }
    has_timed_out = now - last_growth > seconds_from_environment("DEBUGINFOD_TIMEOUT", kSilenceLimit) ||
                    now - start > seconds_from_environment("DEBUGINFOD_MAXTIME", kDownloadLimit);
    return !has_timed_out;
  }
};

/// The progress callback runs on the caller's thread.
thread_local Download* current_download = nullptr;

}  // namespace

/// libdebuginfod brings curl and some thirty libraries with it, so it is loaded only when a file is wanted.
struct Debuginfod::Client {
  template <class Function>
  Function* function(const char* name) const {
    return library != nullptr ? reinterpret_cast<Function*>(dlsym(library, name)) : nullptr;
  }

  void* library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
  decltype(debuginfod_begin)* begin = function<decltype(debuginfod_begin)>("debuginfod_begin");
  decltype(debuginfod_end)* end = function<decltype(debuginfod_end)>("debuginfod_end");
  decltype(debuginfod_set_progressfn)* set_progress =
      function<decltype(debuginfod_set_progressfn)>("debuginfod_set_progressfn");
  decltype(debuginfod_find_debuginfo)* find_debug_info =
      function<decltype(debuginfod_find_debuginfo)>("debuginfod_find_debuginfo");
  decltype(debuginfod_find_executable)* find_executable =
      function<decltype(debuginfod_find_executable)>("debuginfod_find_executable");
  std::unique_ptr<debuginfod_client, decltype(end)> handle{begin != nullptr ? begin() : nullptr, end};
};

bool Debuginfod::is_configured() {
  const char* urls = std::getenv("DEBUGINFOD_URLS");
  return urls != nullptr && !trim(urls).empty();
}

Debuginfod::Debuginfod(Diagnostics& diagnostics) : diagnostics_(diagnostics) {}
Debuginfod::~Debuginfod() = default;

std::unique_ptr<ElfFile> Debuginfod::fetch(File file, const BuildId& build_id, std::string_view module_path) {
  const std::lock_guard lock(mutex_);
  if (has_given_up_) return nullptr;
  if (!client_) client_ = std::make_unique<Client>();
  if (!client_->handle) {
    has_given_up_ = true;
    diagnostics_.warn("DEBUGINFOD_URLS is set, but libdebuginfod cannot be loaded. Install libdebuginfod1.");
    return nullptr;
  }

  const std::string name = printable(base_name(module_path));
  Download download{diagnostics_, file == File::debug_info ? "the debug info of " + name : name};
  current_download = &download;
  client_->set_progress(client_->handle.get(), [](debuginfod_client*, long bytes, long total) {
    return current_download->advance(bytes, total) ? 0 : 1;
  });
  const auto find = file == File::debug_info ? client_->find_debug_info : client_->find_executable;
  const int result = find(client_->handle.get(), reinterpret_cast<const unsigned char*>(build_id.bytes().data()),
                          static_cast<int>(build_id.bytes().size()), nullptr);
  current_download = nullptr;
  diagnostics_.progress("");

  if (result >= 0) {
    std::unique_ptr<ElfFile> elf = ElfFile::open(FileDescriptor(result), std::string(module_path));
    return elf && elf->build_id() == build_id ? std::move(elf) : nullptr;
  }
  if (download.has_timed_out || (result != -ENOENT && result != -EFBIG)) {
    has_given_up_ = true;
    diagnostics_.warn(fmt::format(
        "debuginfod gave no answer for {} ({}), so it is not asked again. Check DEBUGINFOD_URLS, or allow more "
        "seconds with DEBUGINFOD_TIMEOUT and DEBUGINFOD_MAXTIME.",
        download.what, download.has_timed_out ? "time limit reached" : errno_text(-result)));
  }
  return nullptr;
}

}  // namespace regprof
