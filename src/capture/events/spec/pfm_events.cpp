#include "capture/events/spec/pfm_events.h"

#include <perfmon/pfmlib.h>

#include <mutex>

namespace regprof {
namespace {

/// `pfm_perf_encode_arg_t`, whose header cannot be used beside the kernel's: it declares its own `perf_event_attr`.
struct PfmRequest {
  perf_event_attr* attr = nullptr;
  char** full_name = nullptr;
  std::size_t size = sizeof(PfmRequest);
  int index = 0;
  int cpu = 0;
  int flags = 0;
  int padding = 0;
};

}  // namespace

std::optional<perf_event_attr> find_pfm_event(const std::string& name) {
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  static const bool is_ready = pfm_initialize() == PFM_SUCCESS;
  perf_event_attr encoded{};
  encoded.size = sizeof encoded;
  PfmRequest request{.attr = &encoded};
  if (!is_ready ||
      pfm_get_os_event_encoding(name.c_str(), PFM_PLM0 | PFM_PLM3, PFM_OS_PERF_EVENT, &request) != PFM_SUCCESS) {
    return std::nullopt;
  }
  // It knows tracepoints too, but only under debugfs and without wildcards.
  if (encoded.type == PERF_TYPE_TRACEPOINT) return std::nullopt;
  perf_event_attr attr{};
  attr.type = encoded.type;
  attr.config = encoded.config;
  attr.config1 = encoded.config1;
  attr.config2 = encoded.config2;
  return attr;
}

}  // namespace regprof
