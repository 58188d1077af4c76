#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "capture/events/probe_tag.h"
#include "model/event.h"
#include "regprof/error.h"

namespace regprof {

/// perf_event_open failed.
class OpenRefused : public Error {
 public:
  OpenRefused(const Error& explanation, int error) : Error(explanation), error_(error) {}

  /// The errno value.
  [[nodiscard]] int error() const { return error_; }

 private:
  int error_;
};

/// The descriptors that one `EventOpener::open` made. Destroying it closes them.
class OpenEvent {
 public:
  virtual ~OpenEvent() = default;
};

/// Where to open an event, if not on the session's own target.
struct EventScope {
  /// These threads, and what they start if the attr has `inherit`.
  std::vector<std::uint32_t> tids;
  /// Or the cgroup whose folder this descriptor names.
  int cgroup_fd = -1;
};

/// Adds events to a session. Their samples join its stream, with the same registers and stacks as the others.
class EventOpener {
 public:
  virtual ~EventOpener() = default;

  /// Adds an event to the recording, which is only possible while the session is being constructed. `attr` says what
  /// is counted, the period and any further sample fields; the session adds its own fields and the clock.
  virtual const Event& declare(std::string name, EventRole role, const perf_event_attr& attr) = 0;

  /// Opens one more source of `event`'s samples on every CPU. Of `source`, only what is counted is used: type,
  /// config, config1, config2, bp_type, inherit and the exclude bits. It samples whenever the session does. Any thread
  /// may call it at any time. If `probe` is an exit's, the samples are small and not `event`'s. Throws OpenRefused.
  [[nodiscard]] virtual std::unique_ptr<OpenEvent> open(const Event& event, const perf_event_attr& source,
                                                        const std::optional<EventScope>& scope, ProbeTag probe) = 0;
};

}  // namespace regprof
