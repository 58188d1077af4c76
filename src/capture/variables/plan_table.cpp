#include "capture/variables/plan_table.h"

#include "base/text/text.h"
#include "capture/target/procfs.h"

namespace regprof {
namespace {

constexpr std::size_t kMostRememberedPlans = 4096;

/// The one that the process itself sees, which BPF can find whatever namespace regprof is in.
std::uint64_t innermost_pid(std::uint32_t pid) {
  const std::string pids = status_field(std::to_string(pid), "NSpid");
  return parse_unsigned(std::string_view(pids).substr(pids.find_last_of(" \t") + 1)).value_or(pid);
}

}  // namespace

bool PlanTable::write(std::uint32_t pid, const program_key& program, const PlacedModules& modules, ProcessPlan plan,
                      bool needs_own) {
  if (shared_.size() > kMostRememberedPlans) shared_.clear();
  Shared& shared =
      shared_.try_emplace({program.start_code, program.end_code, program.start_stack}, Shared{pid, {}}).first->second;
  const bool is_first = shared.first_pid == pid;
  if (is_first) shared.modules = modules;
  const bool has_own = needs_own || shared.modules != modules;
  const std::uint64_t own_pid = has_own ? innermost_pid(pid) : 0;

  recent_.push_front(modules);
  if (recent_.size() > kMostRememberedPlans) recent_.pop_back();
  ++latest_number_;
  for (auto& [address, steps] : plan.plans) {
    steps.number = latest_number_;
    if (has_own) bpf_->set_plan({program, own_pid, address.value}, steps);
    if (!has_own || is_first) bpf_->set_plan({program, 0, address.value}, steps);
  }
  return has_own;
}

const PlacedModules* PlanTable::modules_of(std::uint64_t plan_number) const {
  const std::uint64_t age = latest_number_ - plan_number;
  return age < recent_.size() ? &recent_[age] : nullptr;
}

}  // namespace regprof
