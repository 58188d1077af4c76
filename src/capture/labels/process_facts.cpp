#include "capture/labels/process_facts.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/os/file.h"
#include "base/text/text.h"
#include "model/process_labels.h"

namespace regprof {
namespace {

constexpr auto kUnitSuffixes = std::to_array<std::string_view>({".service", ".scope", ".socket", ".mount", ".swap"});

/// Docker, containerd, CRI-O and Podman name a cgroup "ID" or "RUNTIME-ID.scope", with 64 hex digits.
std::string_view container_id_in(std::string_view name) {
  constexpr std::size_t kIdLength = 64;
  constexpr std::size_t kShortIdLength = 12;
  // That is the container's monitor, which runs outside it.
  if (name.find("conmon") != std::string_view::npos) return {};
  if (name.ends_with(".scope")) name.remove_suffix(std::string_view(".scope").size());
  const std::string_view id = name.substr(name.find_last_not_of("0123456789abcdef") + 1);
  return id.size() == kIdLength ? id.substr(0, kShortIdLength) : std::string_view();
}

std::string_view between_affixes(std::string_view name, std::string_view prefix, std::string_view suffix) {
  if (!name.starts_with(prefix) || !name.substr(prefix.size()).ends_with(suffix)) return {};
  return name.substr(prefix.size(), name.size() - prefix.size() - suffix.size());
}

bool continues_utf8(char byte) { return (static_cast<unsigned char>(byte) & 0xc0) == 0x80; }

}  // namespace

void ProcessFacts::update(const ProcessFacts& newer) {
  if (!newer.command_line.empty()) command_line = newer.command_line;
  if (!newer.cgroup.empty()) cgroup = newer.cgroup;
}

std::string ProcessFacts::encoded_labels() const {
  std::string text;
  const auto add = [&](std::string_view key, std::string_view value) {
    if (!value.empty()) text += fmt::format("{1}{0}{2}{0}", '\0', key, value);
  };
  add(process_label::kCgroup, cgroup);
  add(process_label::kCommandLine, command_line);
  add(process_label::kContainer, container_of_cgroup(cgroup));
  add(process_label::kUnit, unit_of_cgroup(cgroup));
  return text;
}

ProcessFacts read_process_facts(std::uint32_t pid, FactChoice choice) {
  const auto contents = [&](std::string_view name) { return read_file(fmt::format("/proc/{}/{}", pid, name)); };
  const std::optional<std::string> arguments = choice.command_line ? contents("cmdline") : "";
  const std::optional<std::string> memberships = choice.cgroup ? contents("cgroup") : "";
  return {.command_line = command_line_in(arguments.value_or("")),
          .cgroup = cgroup_in(memberships.value_or("")),
          .has_ended = !arguments || !memberships};
}

std::string command_line_in(std::string_view arguments) {
  std::string spaced(arguments);
  std::ranges::replace(spaced, '\0', ' ');
  // A title is padded to the length of the arguments that it replaced.
  const std::string_view line = trim(spaced);
  if (line.size() <= kMostCommandLineBytes) return std::string(line);
  constexpr std::string_view kCut = " … ";
  std::size_t head = (kMostCommandLineBytes - kCut.size()) / 2;
  std::size_t tail = line.size() - head;
  while (head > 0 && continues_utf8(line[head])) --head;
  while (tail < line.size() && continues_utf8(line[tail])) ++tail;
  return fmt::format("{}{}{}", line.substr(0, head), kCut, line.substr(tail));
}

std::string cgroup_in(std::string_view memberships) {
  // Version 2 has no controllers in its line. Where version 1 is in use too, version 2 may hold everything in its root.
  constexpr auto kBestFirst = std::to_array<std::string_view>({"", "name=systemd", "cpu,cpuacct", "cpu", "perf_event"});
  std::string root;
  for (const std::string_view controllers : kBestFirst) {
    for (std::string_view line : lines_of(memberships)) {
      // "ID:CONTROLLERS:PATH"
      std::string_view path = between_affixes(line.substr(line.find(':') + 1), fmt::format("{}:", controllers), "");
      if (const std::string_view living = between_affixes(path, "", " (deleted)"); !living.empty()) path = living;
      if (path.size() > 1) return std::string(path);
      if (!path.empty()) root = path;
    }
  }
  return root;
}

std::string_view unit_of_cgroup(std::string_view path) {
  std::string_view unit;
  for (const std::string_view name : split(path, '/')) {
    if (std::ranges::any_of(kUnitSuffixes, [&](std::string_view suffix) { return name.ends_with(suffix); }))
      unit = name;
  }
  return unit;
}

std::string_view container_of_cgroup(std::string_view path) {
  std::string_view container;
  std::string_view parent;
  for (const std::string_view name : split(path, '/')) {
    const bool is_old_lxc = parent == "lxc" || parent == "lxc.payload";
    for (const std::string_view found :
         {container_id_in(name), between_affixes(name, "lxc.payload.", ""),
          between_affixes(name, "systemd-nspawn@", ".service"), is_old_lxc ? name : std::string_view()}) {
      if (!found.empty()) container = found;
    }
    parent = name;
  }
  return container;
}

}  // namespace regprof
