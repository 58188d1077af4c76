#pragma once

// Advice that depends on how a profile's recordings were made.

#include <optional>
#include <string>

#include "profile/profile.h"

namespace regprof {

/// The facts of the recording that was least well equipped.
[[nodiscard]] const CaptureFacts& capture_of(const Profile& profile);

/// What the user must do for a recording with the BPF capture, as a sentence. None if they have one already.
[[nodiscard]] std::optional<std::string> how_to_get_bpf(const Profile& profile);

[[nodiscard]] std::string remedy_for_losses(const Profile& profile);

}  // namespace regprof
