#include "runtimes/jit/announced_tables.h"

#include <algorithm>

namespace regprof::jit {

const unwind::Step* AnnouncedTables::step_at(const std::shared_ptr<const ByteBuffer>& eh_frame, Abi abi,
                                             std::uint64_t offset) {
  // A JIT makes functions without end.
  constexpr std::size_t kMostFunctions = 4096;
  if (!pool_ || compiled_.size() == kMostFunctions) {
    compiled_.clear();
    pool_ = std::make_unique<unwind::StepPool>();
  }
  const auto [entry, is_new] = compiled_.try_emplace(eh_frame);
  Compiled& compiled = entry->second;
  if (is_new) {
    // The FDE's address is relative to where perf would put the table, and runtimes disagree on that. It is ignored.
    const unwind::CfiSection section{
        {{std::uint64_t{1} << 31}, *eh_frame}, unwind::CfiFormat::eh_frame, &abi_info(abi)};
    const std::vector<unwind::FdeLocation> all = unwind::list_fdes(section);
    if (const auto fde = all.size() == 1 ? unwind::parse_fde(section, all.front().offset) : std::nullopt) {
      compiled = {fde->range, unwind::compile_fde(section, *fde, *pool_)};
    }
  }
  if (offset >= compiled.range.size()) return nullptr;
  const unwind::Step* step =
      std::prev(std::ranges::upper_bound(compiled.rows, compiled.range.start + offset, {}, &unwind::Row::start))->step;
  return step != nullptr && step->return_address.kind != unwind::Rule::Kind::undefined ? step : nullptr;
}

}  // namespace regprof::jit
