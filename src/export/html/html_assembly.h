#pragma once

#include <span>

#include "analysis/annotation/hot_code.h"

namespace regprof {

/// The listings that a profile's stacks end in, with their instructions numbered from 1.
class PageAssembly {
 public:
  PageAssembly(const Profile& profile, std::span<const CodeListing> listings);

  /// The instruction at which a stack ends, or 0 if no listing has it.
  [[nodiscard]] std::uint32_t instruction_of(StackId stack) const;
  [[nodiscard]] bool empty() const { return listings_.empty(); }

  /// The `Listing`s of viewer/src/data/schema.js, as JSON.
  [[nodiscard]] std::string text() const;

 private:
  struct Listing {
    ModuleId module;
    std::span<const ListedInstruction> instructions;
  };

  const Profile& profile_;
  std::vector<Listing> listings_;
  /// By FrameId.
  std::vector<std::uint32_t> instructions_;
};

}  // namespace regprof
