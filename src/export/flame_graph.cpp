#include "export/flame_graph.h"

#include <algorithm>
#include <cmath>

#include "base/text/quantity.h"
#include "base/text/text.h"
#include "export/flame_svg.h"
#include "export/tracks.h"
#include "report/diff_report.h"
#include "report/report_parts.h"

namespace regprof {
namespace {

// Hues lie along blue and orange and differ in lightness too, which every kind of colour blindness leaves apart.
constexpr Hsl kUserColor{31, 96, 69};
constexpr Hsl kInlinedColor{44, 90, 83};
constexpr Hsl kScriptColor{165, 42, 56};
constexpr Hsl kKernelColor{205, 78, 73};
constexpr Hsl kGuestColor{268, 52, 46};
constexpr Hsl kBrokenColor{10, 45, 24};
constexpr Hsl kWaitingColor{213, 18, 58};
constexpr Hsl kNeutralColor{220, 10, 88};
constexpr Hsl kSlowerColor{24, 95, 58};
constexpr Hsl kFasterColor{205, 80, 58};

/// A function has the same shade in every picture, and its neighbours mostly have another.
Hsl shaded(Hsl color, std::string_view name) {
  std::uint32_t hash = 0;
  for (const char c : name) hash = hash * 31 + static_cast<unsigned char>(c);
  const int shade = static_cast<int>(hash % 7) - 3;
  return {color.hue + shade, color.saturation, color.lightness + shade};
}

Hsl color_of(const Entry& entry, bool is_inlined) {
  switch (entry.kind) {
    case EntryKind::task:
    case EntryKind::label:
    case EntryKind::no_label: return kNeutralColor;
    case EntryKind::gap: return kBrokenColor;
    case EntryKind::waiting: return kWaitingColor;
    case EntryKind::code: break;
  }
  if (entry.is_script) return shaded(kScriptColor, entry.name);
  if (is_guest(entry.mode)) return shaded(kGuestColor, entry.name);
  if (entry.mode == Mode::kernel || entry.mode == Mode::hypervisor) return shaded(kKernelColor, entry.name);
  return shaded(is_inlined ? kInlinedColor : kUserColor, entry.name);
}

Hsl color_of(const Change& change) {
  if (!change.is_real) return kNeutralColor;
  Hsl color = change.delta > 0 ? kSlowerColor : kFasterColor;
  const double size = std::abs(change.delta) / std::max(1.0, static_cast<double>(change.before.weight));
  color.lightness += static_cast<int>(22 * (1 - std::min(2 * size, 1.0)));
  return color;
}

std::string amount_text(const ProfileMeasure& measure, Amount amount) {
  const std::string samples = format_count(amount.samples, "sample");
  return fmt::format("{}{}, {}", measure.unit == Unit::samples ? "" : measure.format(amount.weight) + ", ", samples,
                     format_share(amount.weight, measure.total.weight));
}

}  // namespace

void write_flame_graph(const Profile& profile, const ProfileMeasure& measure, Sink& out, const std::string& label_key) {
  const CallTree tree = build_call_tree(
      profile, measure, {.label_key = label_key, .shows_threads = knows_threads(profile), .marks_waits = true});
  std::vector<std::string> modules(profile.modules.size());
  for (ModuleId id = 0; id < modules.size(); ++id) modules[id] = module_label(profile, id);
  const auto look_of = [&](NodeId id) {
    const Tally tally = tree.tally_of(id);
    const Entry& entry = tree.entry_of(id);
    const bool is_inlined = 2 * tally.inlined > tally.total.samples;
    FlameLook look{color_of(entry, is_inlined), amount_text(measure, tally.total),
                   2 * tally.guessed > tally.total.samples};
    if (entry.module != kNoModule) look.details += ", in " + modules[entry.module];
    if (is_inlined) look.details += ", inlined";
    if (look.is_dashed) look.details += ", guessed";
    if (entry.kind == EntryKind::gap) look.details += "; these stacks lack their outer callers";
    return look;
  };

  FlamePicture picture{
      measure.name.empty() ? "No samples" : fmt::format("{}: {}", measure.name, measure.format(measure.total.weight)),
      sample_summary(profile),
      {{kUserColor, "user"},
       {kInlinedColor, "inlined"},
       {kKernelColor, "kernel"},
       {kBrokenColor, "broken stack"},
       {kUserColor, "guessed", true}},
      look_of};
  if (!label_key.empty()) picture.title += ", by " + label_key;
  if (std::ranges::any_of(tree.entries, &Entry::is_script)) picture.legend.push_back({kScriptColor, "script"});
  if (profile.counts.of(Note::guest) != 0) picture.legend.push_back({kGuestColor, "guest"});
  if (measure.is_wall_time) picture.legend.push_back({kWaitingColor, "waiting"});
  write_flame_svg(tree, picture, out);
}

void write_diff_flame_graph(const ProfileDiff& diff, std::string_view title, Sink& out) {
  const auto look_of = [&](NodeId id) {
    const Change& change = diff.node_changes[id];
    return FlameLook{color_of(change), fmt::format("{}, was {}, {}{}", amount_text(diff.after, change.after),
                                                   format_old_amount(diff, change), format_growth(change),
                                                   change.is_real ? "" : ", within noise")};
  };
  write_flame_svg(
      diff.tree,
      {std::string(title),
       fmt::format("{}: {}, was {}. Widths are the new recording's.", diff.after.name,
                   diff.after.format(diff.after.total.weight), diff.before.format(diff.before.total.weight)),
       {{kSlowerColor, "slower"}, {kFasterColor, "faster"}, {kNeutralColor, "within noise"}},
       look_of},
      out);
}

}  // namespace regprof
