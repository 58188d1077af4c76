#include "profile/time_balance.h"

namespace regprof {

std::optional<TimeBalance> time_balance(const Profile& profile) {
  std::optional<TimeBalance> balance;
  for (const ProfileRecording& recording : profile.recordings) {
    if (!recording.time) continue;
    if (!balance) balance = TimeBalance{};
    *balance += *recording.time;
    balance->unsampled_sum_ns += recording.time->unsampled_ns();
    balance->falls_short |= has_shortfall(*recording.time, recording.capture);
    balance->has_sampled_time &= recording.capture.period_ns != 0;
  }
  return balance;
}

}  // namespace regprof
