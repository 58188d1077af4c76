#include "analysis/audit/time_findings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text/quantity.h"
#include "profile/time_balance.h"

namespace regprof {
namespace {

constexpr Tolerance kMissingTime{0.05, 0.25};

struct Cause {
  /// Follows "N ms of CPU time ".
  std::string_view summary;
  std::string_view remedy;
  /// The user asked for just this.
  bool is_chosen = false;

  bool operator==(const Cause&) const = default;
};

Cause left_out_code(const CaptureFacts& capture) {
  const LeftOutCode left_out = capture.left_out;
  if (left_out == LeftOutCode::kernel_by_force) {
    return {
        "was in the kernel, which the recorder was not allowed to sample. Functions that make system calls count for "
        "too little.",
        "Record as root, or after `sudo sysctl kernel.perf_event_paranoid=1`."};
  }
  if (left_out == LeftOutCode::kernel) {
    return {"was in the kernel, which the event leaves out.",
            capture.is_root ? "To see it, record without the modifier :u."
                            : "To see it, record as root and without the modifier :u.",
            true};
  }
  return {"was in user code, which the event leaves out.", "To see it, record without the modifier :k.", true};
}

Cause short_tasks(const CaptureFacts& capture) {
  constexpr std::string_view kSummary =
      "is missing, mostly from threads and processes that ended soon after their start. Each had a timer of its own, "
      "which started from zero.";
  switch (capture.timers) {
    case TimerSharing::attached:
      return {kSummary,
              capture.is_root
                  ? "Start the program with `regprof record -- COMMAND`, or record its cgroup with -G."
                  : "As root, start the program with `regprof record -- COMMAND`, or record its cgroup with -G."};
    case TimerSharing::not_permitted:
      return {kSummary, "Record as root, who can give the command a cgroup with one timer for all its tasks."};
    case TimerSharing::declined: return {kSummary, "Record without --no-cgroup."};
    case TimerSharing::reads_counters: return {kSummary, "Record without the modifier :S."};
    case TimerSharing::limits:
      return {kSummary,
              "The command got no cgroup, since that would have changed its limits. Record the one that it runs in "
              "with -G."};
    case TimerSharing::left_cgroup:
      return {kSummary, "A process left the command's cgroup. Record the one that it went to with -G."};
    default:
      return {kSummary,
              "No cgroup could be made for the command. Make the cgroup file system writable, or record all processes "
              "with -a."};
  }
}

bool calls_bpf(const Profile& profile) {
  return std::ranges::any_of(profile.functions, [&](const ProfileFunction& function) {
    return profile.modules[function.module].kind == ModuleKind::kernel && function.name.ends_with("_sys_bpf");
  });
}

/// The likeliest cause of `missing_ns` in code that the event does sample.
Cause missed_samples(const Profile& profile, const ProfileRecording& recording, std::uint64_t missing_ns) {
  const CaptureFacts& capture = recording.capture;
  const auto explains = [&](std::uint64_t time_ns) { return time_ns >= missing_ns / 2; };
  if (explains(recording.time->hidden_ns)) {
    return {"was in setuid programs, which the kernel hides from a recorder of their parents.",
            "Run those programs as their owner, or record all processes with -a."};
  }
  if (explains(profile.totals.lost * capture.period_ns)) {
    return {"is in samples that were lost.", "Record at a lower rate, with a smaller `-F` or a larger `-c`."};
  }
  if (profile.totals.throttles != 0) {
    return {"went by while the kernel had paused the sampling.",
            "Record with `-F` well below /proc/sys/kernel/perf_event_max_sample_rate."};
  }
  const bool has_own_timers = capture.timers != TimerSharing::shared;
  // Besides half a period, a process loses its exit, which can take a millisecond.
  if (has_own_timers && explains(recording.time->exits * (capture.period_ns + 1'000'000))) return short_tasks(capture);
  if (capture.timers == TimerSharing::left_cgroup) {
    return {"was used just after a process had left the command's cgroup.", "Record with --no-cgroup."};
  }
  if (capture.bpf == BpfUse::used && calls_bpf(profile)) {
    return {"is missing, and the target calls bpf(). During such a call the kernel drops the samples of a BPF capture.",
            "Record with `--capture perf`."};
  }
  constexpr std::uint64_t kShortPeriodNs = 500'000;
  if (capture.period_ns < kShortPeriodNs) {
    return {"is missing, as when the timer cannot keep up with the rate.", "Record at a lower rate, such as `-F 999`."};
  }
  return {
      "is missing. The kernel takes no samples while it switches tasks or has interrupts off, nor in a setuid program.",
      "Take the totals of functions that often wait, or that start such programs, as too low."};
}

/// The part of a shortfall that is in code which the event leaves out.
std::uint64_t left_out_ns(const TimeAccount& time, LeftOutCode left_out) {
  if (left_out == LeftOutCode::none) return 0;
  const std::uint64_t accounted_ns = left_out == LeftOutCode::user ? time.user_ns : time.system_ns;
  // The kernel tells user from system time by sampling, at 100 Hz or more. This is three standard deviations.
  const auto doubt_ns = static_cast<std::uint64_t>(1.5 * std::sqrt(1e7 * static_cast<double>(time.used_ns())));
  const bool explains_all = time.unsampled_ns() <= accounted_ns + std::min(doubt_ns, accounted_ns);
  return explains_all ? time.unsampled_ns() : accounted_ns;
}

bool has_measure(const Profile& profile, bool MeasureTraits::* trait) {
  return std::ranges::any_of(profile.events, [&](const ProfileEvent& event) { return event.measure.traits.*trait; });
}

std::optional<Finding> find_slowdown(const Profile& profile, const TimeAccount& time) {
  // The cost is in no function's CPU time. But those who wait for a thread that is held up wait longer.
  const bool has_waits = has_measure(profile, &MeasureTraits::is_waiting);
  const std::uint64_t delay_ns = time.delay_ns + (has_waits ? time.crowding_ns : 0);
  const Share share{"the run", delay_ns, std::max({time.wall_ns, time.used_ns(), delay_ns})};
  const Verdict verdict = kMissingTime.judge(share.fraction());
  if (verdict == Verdict::good) return std::nullopt;
  Finding finding{.kind = "slowdown",
                  .verdict = has_waits ? verdict : Verdict::good,
                  .summary = fmt::format("Recording held the target up by at least {}.", format_duration(delay_ns)),
                  .remedy = "Record with a smaller `-F` or a larger `-c`.",
                  .needs_new_recording = true,
                  .share = share};
  if (!has_waits) return finding;
  finding.summary += " Code that switches threads often is slowed most, so it has too much of the wall time.";
  finding.remedy = "For that code's true cost, record without `--off-cpu`.";
  if (time.crowding_ns > time.delay_ns)
    finding.remedy = "Leave a CPU free for the recorder, or record without `--off-cpu`.";
  return finding;
}

Finding describe_thinning(const Profile& profile, const TimeAccount& time) {
  const bool by_hardware = std::ranges::any_of(
      profile.recordings, [](const ProfileRecording& recording) { return recording.capture.uses_hardware_counter; });
  return {.kind = "thinned",
          .summary = fmt::format("Deep stacks are slow to copy, so {} skipped, and others have their weight.",
                                 time.thinned == 1 ? "1 sample was" : format_count(time.thinned, "sample") + " were"),
          .remedy = by_hardware ? "For more samples of them, record `-e cpu-clock`, whose interrupts may take longer."
                                : "For more samples of them, record for longer, or with a larger `-F`.",
          .needs_new_recording = true};
}

}  // namespace

std::vector<Finding> find_unsampled_time(const Profile& profile) {
  std::vector<std::pair<Cause, std::uint64_t>> causes;
  const auto add = [&](const Cause& cause, std::uint64_t time_ns) {
    const auto known = std::ranges::find(causes, cause, &std::pair<Cause, std::uint64_t>::first);
    (known != causes.end() ? *known : causes.emplace_back(cause, 0)).second += time_ns;
  };
  for (const ProfileRecording& recording : profile.recordings) {
    if (!recording.time || !has_shortfall(*recording.time, recording.capture)) continue;
    const std::uint64_t left_out = left_out_ns(*recording.time, recording.capture.left_out);
    const std::uint64_t rest = recording.time->unsampled_ns() - left_out;
    if (left_out != 0) add(left_out_code(recording.capture), left_out);
    if (rest != 0) add(missed_samples(profile, recording, rest), rest);
  }

  const std::uint64_t used_ns = time_balance(profile).value_or(TimeBalance{}).used_ns();
  std::uint64_t unchosen_ns = 0;
  for (const auto& [cause, time_ns] : causes) unchosen_ns += cause.is_chosen ? 0 : time_ns;
  std::vector<Finding> findings;
  findings.reserve(causes.size());
  for (const auto& [cause, time_ns] : causes) {
    // A cause that matters is judged together with the others.
    const bool matters = !cause.is_chosen && time_ns >= unchosen_ns / 4;
    findings.push_back(
        {.kind = "unsampled",
         .verdict = matters ? kMissingTime.judge(Share{{}, unchosen_ns, used_ns}.fraction()) : Verdict::good,
         .summary = fmt::format("{} of CPU time {}", format_duration(time_ns), cause.summary),
         .remedy = std::string(cause.remedy),
         .needs_new_recording = true,
         .share = {"the CPU time", time_ns, used_ns}});
  }
  const auto lacks_unknown_part = [](const ProfileRecording& recording) {
    return !recording.time && recording.capture.left_out == LeftOutCode::kernel_by_force;
  };
  if (const auto blind = std::ranges::find_if(profile.recordings, lacks_unknown_part);
      blind != profile.recordings.end()) {
    const Cause cause = left_out_code(blind->capture);
    findings.push_back({.kind = "unsampled",
                        .verdict = Verdict::fair,
                        .summary = fmt::format("An unknown part of the CPU time {}", cause.summary),
                        .remedy = std::string(cause.remedy),
                        .needs_new_recording = true});
  }
  return findings;
}

std::vector<Finding> find_sampling_effects(const Profile& profile) {
  std::vector<Finding> findings;
  if (const std::optional<TimeBalance> time = time_balance(profile)) {
    if (std::optional<Finding> slowdown = find_slowdown(profile, *time)) findings.push_back(std::move(*slowdown));
    if (time->thinned * 100 > profile.counts.samples) findings.push_back(describe_thinning(profile, *time));
  }
  for (const ProfileRecording& recording : profile.recordings) {
    const CaptureFacts& capture = recording.capture;
    if (capture.last_rate_limit >= capture.first_rate_limit) continue;
    findings.push_back(
        {.kind = "rate-limit-lowered",
         .summary =
             fmt::format("The kernel found the samples slow, and lowered its rate limit for the whole machine to {}.",
                         format_count(capture.last_rate_limit)),
         .remedy =
             fmt::format("On that machine, run `sudo sysctl kernel.perf_event_max_sample_rate={}`. `-e cpu-clock` "
                         "never lowers it.",
                         capture.first_rate_limit)});
    break;
  }
  return findings;
}

}  // namespace regprof
