#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "model/event.h"

namespace regprof {

/// What follows --call for a USDT probe, and so the name of its event: usdt:[MODULE:]PROVIDER:NAME.
struct UsdtName {
  /// Empty if none was typed.
  std::string module;
  std::string provider;
  /// As the binary has it. DTrace's manuals write "query-start" for "query__start", and either can be typed.
  std::string name;

  /// None if `typed` has another form, and so names a function.
  [[nodiscard]] static std::optional<UsdtName> parse(std::string_view typed);
};

/// Whether its samples are taken at a USDT probe, where no calling convention holds.
[[nodiscard]] bool is_usdt_event(const Event& event);

/// An argument of the USDT probe at which a sample was taken.
struct ProbeArgument {
  /// Recordings store these numbers.
  enum class State : std::uint8_t { known, memory_not_copied, floating_point, unreadable };

  State state = State::unreadable;
  /// A signed one is extended to 64 bits.
  std::uint64_t value = 0;
  /// Unless it is known: where the binary says that it is, such as "-4@16(%rbx)".
  std::string description{};
};

}  // namespace regprof
