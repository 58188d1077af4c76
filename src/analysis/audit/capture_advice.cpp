#include "analysis/audit/capture_advice.h"

#include <algorithm>

namespace regprof {

const CaptureFacts& capture_of(const Profile& profile) {
  static const CaptureFacts unknown;
  if (profile.recordings.empty()) return unknown;
  const auto equipment = [](const ProfileRecording& recording) {
    return std::pair(recording.capture.bpf == BpfUse::used, recording.capture.is_root);
  };
  return std::ranges::min_element(profile.recordings, {}, equipment)->capture;
}

std::optional<std::string> how_to_get_bpf(const Profile& profile) {
  switch (capture_of(profile).bpf) {
    case BpfUse::used: return std::nullopt;
    case BpfUse::not_permitted: return "Record as root, for the BPF capture.";
    case BpfUse::declined: return "Record with `--capture bpf`.";
    case BpfUse::unavailable:
      return "Record on a kernel that can run the BPF capture: `regprof doctor` says what this one lacks.";
    case BpfUse::unknown: break;
  }
  return "Record with `regprof record --capture bpf`, which needs privilege.";
}

std::string remedy_for_losses(const Profile& profile) {
  if (!profile.events.empty() && profile.events.front().measure.unit == Unit::bytes)
    return "Keep regprof from being stopped or blocked, or give `--heap` a larger size.";
  // No rate applies to timed calls or to waits.
  if (std::ranges::any_of(profile.recordings, [](const ProfileRecording& each) { return each.capture.times_calls; }))
    return "Record with less stack, such as `--call-graph dwarf,256`, or as root with larger rings (`-m`).";
  const bool counts_every_hit = std::ranges::any_of(profile.events, [](const ProfileEvent& event) {
    return event.measure.traits.is_waiting && event.total.samples != 0;
  });
  if (counts_every_hit)
    return "Record with larger rings, such as `-m 128M`, or with less stack, such as `--call-graph dwarf,4096`.";
  const bool has_frequency =
      std::ranges::any_of(profile.events, [](const ProfileEvent& event) { return event.frequency != 0; });
  return has_frequency ? "Record at a lower rate, with a smaller `-F`." : "Record at a lower rate, with a larger `-c`.";
}

}  // namespace regprof
