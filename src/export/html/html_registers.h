#pragma once

#include <memory>

#include "base/text/json_writer.h"
#include "profile/profile.h"

namespace regprof {

namespace limits {
/// Every distinct value takes memory, so counting stops after this many sets of registers. The page then says so.
inline constexpr std::uint64_t kPageRegisterSets = 500'000;
/// The functions with the most samples keep their tables.
inline constexpr std::size_t kPageRegisterTables = 1000;
/// Of those, the ones with the most samples also keep a table for each thread, up to this many in all.
inline constexpr std::size_t kPageThreadTables = 2000;
}  // namespace limits

/// Counts the values of registers and arguments by function, for the viewer.
class RegisterTables {
 public:
  RegisterTables();
  ~RegisterTables();

  /// `row` is where `profile` has just put the sample.
  void add(const Sample& sample, const Profile& profile, std::uint32_t row);

  /// `Registers` of viewer/src/data/schema.js.
  void write(JsonWriter& json) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof
