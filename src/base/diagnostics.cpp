#include "base/diagnostics.h"

namespace regprof {
namespace {

/// Bounds the output and the memory, since a damaged file can raise a new warning for each record.
constexpr std::size_t kMostMessages = 100;

}  // namespace

void Diagnostics::progress(std::string_view line) {
  const std::lock_guard lock(mutex_);
  if (listener_) listener_(Kind::progress, line);
}

void Diagnostics::report_once(Kind kind, std::string message) {
  const std::lock_guard lock(mutex_);
  if (!listener_ || reported_.size() >= kMostMessages) return;
  const auto [text, is_new] = reported_.insert(std::move(message));
  if (is_new) listener_(kind, *text);
  if (reported_.size() == kMostMessages) listener_(Kind::warning, "too many warnings; the rest are not shown");
}

}  // namespace regprof
