#include "capture/events/spec/tracepoint_events.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <deque>
#include <set>

#include "base/os/file.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "capture/events/spec/pmu_folder.h"
#include "capture/target/mount_table.h"
#include "perfdata/header/tracing_data.h"
#include "regprof/error.h"

namespace regprof {
namespace {

std::string tracefs_events_folder(const EventSources& sources) {
  const std::string tracefs = sources.tracefs.empty() ? find_tracefs() : sources.tracefs;
  return tracefs.empty() ? tracefs : tracefs + "/events";
}

std::optional<std::uint64_t> tracepoint_id(const std::string& folder) {
  return parse_unsigned(trim(read_file(folder + "/id").value_or("")));
}

[[noreturn]] void refuse_tracepoint(const std::string& events, const std::string& typed) {
  std::vector<std::string> names;
  for (const std::string& system : sorted_entries(events)) {
    for (const std::string& name : sorted_entries(fmt::format("{}/{}", events, system)))
      names.push_back(fmt::format("{}:{}", system, name));
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  const std::vector<std::string_view> near = nearest_names(typed, candidates);
  throw UsageError(fmt::format("there is no tracepoint {}", printable(typed)),
                   near.empty() ? fmt::format("The folders under {} are the tracepoints.", events)
                                : fmt::format("Did you mean {}?", join(near, " or ")));
}

}  // namespace

std::vector<Event> find_tracepoints(std::string_view system, std::string_view name, const EventSources& sources) {
  const std::string typed = fmt::format("{}:{}", system, name);
  const std::string events = tracefs_events_folder(sources);
  if (events.empty()) {
    throw Error(fmt::format("{} would be a tracepoint, and tracefs is not mounted", printable(typed)),
                "Mount it with: sudo mount -t tracefs nodev /sys/kernel/tracing");
  }
  const auto refuse_unreadable = [&](const std::string& path) {
    throw Error(fmt::format("cannot read {}: {}", path, errno_text(errno)), "Tracepoints need root: run it with sudo.");
  };
  if (access(events.c_str(), R_OK | X_OK) != 0) refuse_unreadable(events);

  std::vector<Event> found;
  for (const std::string& each_system : sorted_entries(events)) {
    if (fnmatch(std::string(system).c_str(), each_system.c_str(), 0) != 0) continue;
    for (const std::string& each_name : sorted_entries(fmt::format("{}/{}", events, each_system))) {
      if (fnmatch(std::string(name).c_str(), each_name.c_str(), 0) != 0) continue;
      const std::string folder = fmt::format("{}/{}/{}", events, each_system, each_name);
      if (access((folder + "/id").c_str(), R_OK) != 0 && errno == EACCES) refuse_unreadable(folder);
      const std::optional<std::uint64_t> id = tracepoint_id(folder);
      if (!id) continue;
      Event& event = found.emplace_back(Event{.name = fmt::format("{}:{}", each_system, each_name)});
      event.attr.type = PERF_TYPE_TRACEPOINT;
      event.attr.config = *id;
    }
  }
  if (found.empty()) refuse_tracepoint(events, typed);
  return found;
}

ByteBuffer tracing_data_for(const std::deque<Event>& events, const EventSources& sources) {
  std::set<std::uint64_t> missing;
  for (const Event& event : events) {
    if (event.attr.type == PERF_TYPE_TRACEPOINT) missing.insert(event.attr.config);
  }
  const std::string folder = missing.empty() ? "" : tracefs_events_folder(sources);
  if (folder.empty()) return {};

  std::deque<std::string> texts;
  const auto keep = [&](std::string text) -> std::string_view { return texts.emplace_back(std::move(text)); };
  TracingData data{.page_bytes = static_cast<std::uint32_t>(sysconf(_SC_PAGESIZE)),
                   .header_page = keep(read_file(folder + "/header_page").value_or("")),
                   .header_event = keep(read_file(folder + "/header_event").value_or(""))};
  const auto add_if_missing = [&](std::string_view system, std::string_view name) {
    const std::string tracepoint = fmt::format("{}/{}/{}", folder, system, name);
    const std::optional<std::uint64_t> id = tracepoint_id(tracepoint);
    if (!id || missing.erase(*id) == 0) return;
    data.formats.push_back({keep(std::string(system)), keep(read_file(tracepoint + "/format").value_or(""))});
  };
  // An event's name mostly says where its tracepoint is. The search for the rest opens thousands of files.
  for (const Event& event : events) {
    const std::vector<std::string_view> parts = split(event.name, ':');
    if (event.attr.type == PERF_TYPE_TRACEPOINT && parts.size() >= 2) add_if_missing(parts[0], parts[1]);
  }
  for (const std::string& system : missing.empty() ? std::vector<std::string>() : sorted_entries(folder)) {
    for (const std::string& name : sorted_entries(fmt::format("{}/{}", folder, system))) {
      if (!missing.empty()) add_if_missing(system, name);
    }
  }
  return encode_tracing_data(data);
}

}  // namespace regprof
