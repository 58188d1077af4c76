#pragma once

// What this kernel and CPU do, found out by experiment on child processes. No event watches any other task.

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace regprof::doctor {

enum class Status : std::uint8_t {
  ok,
  unavailable,  ///< The machine lacks it or forbids it, and `record` can do without.
  failed,       ///< An experiment gave a wrong answer, or nothing can be recorded at all.
  untestable,   ///< The experiment cannot be made here.
};

/// A number or a list of names from a result, for programs.
struct Fact {
  std::string_view key;
  std::variant<std::int64_t, std::vector<std::string>> value;
};

struct Finding {
  Status status = Status::ok;
  /// What was seen, or why nothing could be.
  std::string result;
  /// Set whenever the status is `unavailable` or `failed`.
  std::string remedy;
  std::vector<Fact> facts;
};

struct Check {
  std::string_view group;
  std::string_view name;
  Finding finding;
};

/// The same checks in the same order on every machine. The experiments give up after four seconds in all.
[[nodiscard]] std::vector<Check> examine_machine();

}  // namespace regprof::doctor
