// Commands share their lists of options, and those follow the code that they serve. The help is ordered by what a
// reader looks for, so its groups are listed here. An option that no group names stands under "More options".

#include "cli/help/option_groups.h"

#include <algorithm>
#include <array>

#include "base/text/text.h"
#include "cli/arguments.h"

namespace regprof {
namespace {

struct GroupRule {
  std::string_view title;
  /// One name of each option, with spaces between them. Null takes every option that no other group does.
  const char* names;
};

constexpr auto kRecordingGroups = std::to_array<GroupRule>({
    {"Common options",
     "--output --pid --all-cpus --duration --freq --event --off-cpu --heap --call --returns --refresh --by"},
    {"Which tasks to record", "--subprocesses --tid --cgroup --cpu --user --no-cgroup --delay"},
    {"What a sample holds",
     "--count --all-user --all-kernel --no-wakers --branch-any --branch-filter --data --user-regs "
     "--intr-regs"},
    {"Labels", "--label --var --program-labels --cmdlines --no-cmdlines --host-labels --no-host-labels"},
    {"Recording without end", "--rotate --keep --keep-for --keep-size --on-rotate --push --spool-size"},
    {"How stacks are taken", "--capture --call-graph --keep-stacks --mmap-pages"},
    {"More options", nullptr},
    {"Accepted for perf's sake", "-g --clockid --compression-level"},
});

constexpr auto kReadingGroups = std::to_array<GroupRule>({
    {"Common options",
     "--input --output --format --by --function --value --tree --limit --wall --fail-above --normalize --no-open "
     "--json"},
    {"More options", nullptr},
    {"Choosing samples",
     "--pid --tid --comm --cpu --event --module --label --where --on-cpu --off-cpu --no-idle --exclude-comm "
     "--exclude-function --exclude-label --exclude-module"},
    {"Choosing times", "--from --to --time --since --until --during --slowest"},
    {"Shaping stacks and weights",
     "--native --no-inline --inline --hide --hide-module --root --mine --not-mine --weight --latency --unsampled "
     "--wakers"},
    {"Finding the recorded files", "--sysroot --source-map --vdso --kallsyms --vmlinux"},
    {"Guests and other tools' samples", "--guest --guest-kallsyms --guest-vmlinux --raw"},
    {"Accepted for perf's sake", "--force --stdio --children"},
});

bool is_among(const Option& option, const char* names) {
  const std::vector<std::string_view> own = split(option.names, ',');
  const std::vector<std::string_view> listed = split(names != nullptr ? names : "", ' ');
  return std::ranges::find_first_of(own, listed) != own.end();
}

}  // namespace

std::vector<OptionGroup> option_groups(const CommandSpec& spec) {
  constexpr std::size_t kMostUngrouped = 10;
  if (spec.options.size() <= kMostUngrouped) {
    OptionGroup all{"Options"};
    for (const Option& option : spec.options) all.options.push_back(&option);
    return {all};
  }
  const bool records =
      std::ranges::any_of(spec.options, [](const Option& option) { return is_among(option, "--freq"); });
  const std::span<const GroupRule> rules = records ? std::span<const GroupRule>(kRecordingGroups) : kReadingGroups;
  std::vector<OptionGroup> groups;
  for (const GroupRule& rule : rules) groups.push_back({rule.title});
  for (const Option& option : spec.options) {
    auto rule = std::ranges::find_if(
        rules, [&](GroupRule each) { return is_positional(option) || is_among(option, each.names); });
    if (rule == rules.end()) rule = std::ranges::find(rules, nullptr, &GroupRule::names);
    groups[static_cast<std::size_t>(rule - rules.begin())].options.push_back(&option);
  }
  std::erase_if(groups, [](const OptionGroup& group) { return group.options.empty(); });
  return groups;
}

}  // namespace regprof
