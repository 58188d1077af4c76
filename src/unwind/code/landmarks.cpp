#include "unwind/code/landmarks.h"

#include <algorithm>

#include "unwind/arch/architecture.h"

namespace regprof::unwind {
namespace {

const Landmarks& landmarks_of(const Code& code) { return architecture(code.abi->abi).landmarks; }

bool loads_clone_number_before(const Code& code, std::uint64_t system_call) {
  constexpr std::uint64_t kArgumentSetupBytes = 40;
  return std::ranges::any_of(landmarks_of(code).clone_numbers, [&](const CodePattern& load) {
    return load.find_before(code.image, system_call, kArgumentSetupBytes).has_value();
  });
}

}  // namespace

bool follows_call(const Code& code, CodePosition position) { return landmarks_of(code).follows_call(code, position); }

std::optional<std::uint64_t> direct_call_target(const Code& code, std::uint64_t offset) {
  const auto decode = landmarks_of(code).direct_call_target;
  return decode != nullptr ? decode(code, offset) : std::nullopt;
}

bool is_stack_bottom(const Code& code, std::uint64_t offset) {
  return std::ranges::any_of(landmarks_of(code).stack_bottoms, [&](const StackBottom& bottom) {
    return code.has(offset - bottom.bytes_before, bottom.pattern);
  });
}

bool is_in_pc_thunk(const Code& code, std::uint64_t offset) {
  return code.abi->abi == Abi::x86_32 && (code.has(offset, "8b ?? 24 c3") || code.has(offset - 3, "8b ?? 24 c3"));
}

bool follows_clone(const Code& code, std::uint64_t offset) {
  constexpr std::uint64_t kBytesUntilTheChildBranches = 12;
  return std::ranges::any_of(landmarks_of(code).system_calls, [&](const CodePattern& call) {
    const std::optional<std::uint64_t> start = call.find_before(code.image, offset, kBytesUntilTheChildBranches);
    return start && loads_clone_number_before(code, *start);
  });
}

}  // namespace regprof::unwind
