#pragma once

#include <functional>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>

namespace regprof {

/// Where the library tells the user about things that do not stop a command. Any thread may call it.
class Diagnostics {
 public:
  enum class Kind : unsigned char {
    notice,    ///< A choice that was made for the user.
    warning,   ///< The result is poorer than it could be.
    progress,  ///< Replaces the previous progress line; an empty one clears it.
  };
  using Listener = std::function<void(Kind, std::string_view)>;

  Diagnostics() = default;
  explicit Diagnostics(Listener listener) : listener_(std::move(listener)) {}

  /// Notices and warnings reach the listener once each, however often they are raised.
  void notice(std::string message) { report_once(Kind::notice, std::move(message)); }
  void warn(std::string message) { report_once(Kind::warning, std::move(message)); }
  void progress(std::string_view line);

 private:
  void report_once(Kind kind, std::string message);

  std::mutex mutex_;
  Listener listener_;
  std::unordered_set<std::string> reported_;
};

}  // namespace regprof
