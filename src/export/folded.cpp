#include "export/folded.h"

#include <algorithm>

#include "base/text/escape.h"
#include "export/tracks.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

/// The format has no escapes, so a semicolon becomes a colon, as in FlameGraph's own scripts.
std::string folded_name(const Entry& entry) {
  std::string name = printable(entry.name);
  std::ranges::replace(name, ';', ':');
  if (entry.kind == EntryKind::task) std::ranges::replace(name, ' ', '_');
  if (entry.kind == EntryKind::task || entry.is_label_row()) {
    // Readers skip such a line as a comment.
    if (name.starts_with('#')) name.front() = '_';
  } else if (const std::size_t last = name.find_last_not_of("0123456789."); last < name.size() && name[last] == ' ') {
    // They would take a number at the end of a leaf for the first count of a differential line.
    name[last] = '_';
  }
  return name;
}

}  // namespace

FoldedCount natural_count(const ProfileMeasure& measure) {
  const bool is_even = measure.effective_samples() > 0.9999 * static_cast<double>(measure.total.samples) &&
                       measure.unsampled_weight == 0;
  if (is_even && (measure.period != 0 || measure.counts_cycles())) return FoldedCount::samples;
  return measure.period != 0 ? FoldedCount::periods : FoldedCount::weight;
}

void write_folded(const Profile& profile, const ProfileMeasure& measure, FoldedCount count, Sink& out,
                  const std::string& label_key) {
  const CallTree tree = build_bare_call_tree(profile, measure,
                                             {.grouping = Grouping::name,
                                              .label_key = label_key,
                                              .shows_threads = knows_threads(profile),
                                              .marks_waits = true});
  std::vector<std::string> names(tree.entries.size());
  std::ranges::transform(tree.entries, names.begin(), folded_name);
  std::vector<Amount> selves(tree.nodes.size());
  for (std::size_t row = 0; row < profile.rows.size(); ++row) {
    if (tree.leaves[row] != CallTree::kNoNode) selves[tree.leaves[row]] += measure.amount_of(profile.rows[row]);
  }

  std::string line;
  std::vector<std::size_t> length_at_depth{0};
  for (NodeId id = 1; id < tree.nodes.size(); ++id) {
    const CallNode& node = tree.nodes[id];
    length_at_depth.resize(node.depth);
    line.resize(length_at_depth.back());
    if (node.depth > 1) line += ';';
    line += names[node.entry];
    length_at_depth.push_back(line.size());

    std::uint64_t number = count == FoldedCount::samples ? selves[id].samples : selves[id].weight;
    if (count == FoldedCount::weight && measure.unit == Unit::nanoseconds) number = number / 1000 + number % 1000 / 500;
    if (count == FoldedCount::periods)
      number = number / measure.period + (number % measure.period >= (measure.period + 1) / 2 ? 1 : 0);
    if (number == 0) continue;
    out.write(line);
    out.print(" {}\n", number);
  }
}

}  // namespace regprof
