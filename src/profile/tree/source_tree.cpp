#include "profile/tree/source_tree.h"

#include <fmt/format.h>

namespace regprof {

std::string SourceStep::name(const Profile& profile) const {
  if (kind == Kind::gap) return fmt::format("[{}]", regprof::name(end));
  return kind == Kind::waiting ? "[waiting]" : profile.functions[function].name;
}

std::uint32_t SourceTree::add(const ProfileRow& row) {
  const std::uint32_t base = is_broken(row.end) ? child(kNoParent, {SourceStep::Kind::gap, row.end}) : kNoParent;
  const std::uint32_t leaf = row.stack == kEmptyStack ? child(base, {}) : add_stack(base, row.stack);
  return profile_.events[row.event].role == EventRole::off_cpu ? child(leaf, {SourceStep::Kind::waiting}) : leaf;
}

std::uint32_t SourceTree::add_stack(std::uint32_t base, StackId stack) {
  std::vector<StackId> missing;
  std::uint32_t node = base;
  for (; stack != kEmptyStack; stack = profile_.stacks[stack].caller) {
    if (const auto known = leaves_.find({base, stack}); known != leaves_.end()) {
      node = known->second;
      break;
    }
    missing.push_back(stack);
  }
  for (; !missing.empty(); missing.pop_back()) {
    node = add_frame(node, profile_.stacks[missing.back()].frame);
    leaves_[{base, missing.back()}] = node;
  }
  return node;
}

std::uint32_t SourceTree::add_frame(std::uint32_t parent, FrameId frame) {
  const std::span<const SourceLine> chain = profile_.chain(frame);
  SourceStep step{.mode = profile_.frames[frame].mode,
                  .is_guessed = is_guess(profile_.frames[frame].via),
                  .holder = chain.back().function};
  for (; step.inline_depth < chain.size(); ++step.inline_depth) {
    const SourceLine& source = chain[chain.size() - 1 - step.inline_depth];
    step.function = source.function;
    step.file = source.file;
    step.line = source.line;
    parent = child(parent, step);
  }
  return parent;
}

}  // namespace regprof
