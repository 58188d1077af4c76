// What people type for -e, -j and --user-regs.

#include <tuple>

#include "capture/events/spec/event_spec.h"
#include "regprof/error.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  const std::string_view text = text_of(std::as_bytes(std::span(data, size)));
  const auto attempt = [](auto parse) {
    try {
      std::ignore = parse();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer.
    }
  };
  attempt([&] { return parse_events(text); });
  attempt([&] { return parse_branch_filter(text); });
  attempt([&] { return parse_register_list(text, Abi::arm64); });
  return 0;
}
