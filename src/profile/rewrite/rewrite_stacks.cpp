// A caller comes before its callees in a profile's trie of stacks, so one pass gives each stack its new form from that
// of its caller. A frame with inlined calls can lose some of them, and then becomes a new frame at the same address.
// Rows whose stacks have become the same are merged.

#include "profile/rewrite/rewrite_stacks.h"

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/text/escape.h"
#include "profile/next_id.h"
#include "profile/trie_edges.h"
#include "query/names.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// Calls `mark` with each function that the pattern names. Returns whether there was one.
template <class Mark>
bool for_each_function_named(const Profile& profile, std::string_view pattern, Mark mark) {
  bool has_matched = false;
  for (FunctionId id = 1; id < profile.functions.size(); ++id) {
    const ProfileFunction& function = profile.functions[id];
    if (function.is_script() ? !script_function_matches(pattern, function.name, function.local_to)
                             : !function_matches(pattern, function.name)) {
      continue;
    }
    mark(id);
    has_matched = true;
  }
  return has_matched;
}

/// By FunctionId.
std::vector<bool> functions_outside_my_code(const Profile& profile, const StackRewrite& rewrite) {
  std::vector<bool> is_outside(profile.functions.size());
  if (!rewrite.my_code) return is_outside;
  const MyCode my_code(profile, *rewrite.my_code);
  for (FunctionId id = 0; id < is_outside.size(); ++id) is_outside[id] = !my_code.has(id);
  if (!profile.frames.empty() && std::ranges::count(is_outside, false) == 0) {
    throw Error(rewrite.my_code->mine.empty() || rewrite.my_code->mine.back().empty()
                    ? "all of the sampled code looks like that of libraries, so --mine leaves nothing"
                    : fmt::format("no sampled code matches --mine={}", printable(rewrite.my_code->mine.back())),
                "Name your folder, program, package or namespace, as in --mine=shop. `regprof report --by module` "
                "lists the programs and scripts.");
  }
  for (const std::string& pattern : rewrite.kept_functions)
    for_each_function_named(profile, pattern, [&](FunctionId id) { is_outside[id] = false; });
  return is_outside;
}

void hide_named(const Profile& profile, const StackRewrite& rewrite, std::vector<bool>& is_hidden,
                Diagnostics& diagnostics) {
  const auto warn = [&](std::string_view flag, const std::string& pattern) {
    if (!profile.frames.empty()) diagnostics.warn(fmt::format("{} '{}' matches no frame", flag, printable(pattern)));
  };
  for (const std::string& pattern : rewrite.hidden_functions) {
    if (!for_each_function_named(profile, pattern, [&](FunctionId id) { is_hidden[id] = true; }))
      warn("--hide", pattern);
  }
  for (const std::string& pattern : rewrite.hidden_modules) {
    std::vector<bool> is_named;
    is_named.reserve(profile.modules.size());
    for (const ProfileModule& module : profile.modules)
      is_named.push_back(module_matches(pattern, module.path, module.kind));
    if (std::ranges::count(is_named, true) == 0) warn("--hide-module", pattern);
    for (FunctionId id = 0; id < is_hidden.size(); ++id) {
      if (is_named[profile.functions[id].module]) is_hidden[id] = true;
    }
  }
}

class StackRewriter {
 public:
  StackRewriter(Profile& profile, std::vector<bool> is_hidden, std::vector<bool> is_root, std::string_view stand_in)
      : profile_(profile),
        is_hidden_(std::move(is_hidden)),
        is_root_(std::move(is_root)),
        stand_in_name_(stand_in),
        old_stacks_(std::exchange(profile.stacks, {StackNode{}})),
        shown_frames_(profile.frames.size()) {}

  void run() {
    stacks_.resize(old_stacks_.size());
    for (StackId id = 1; id < old_stacks_.size(); ++id) stacks_[id] = rewritten(old_stacks_[id]);
    absl::flat_hash_map<RowKey, std::uint32_t> ids;
    std::vector<std::uint32_t> new_rows;
    for (ProfileRow& row : std::exchange(profile_.rows, {})) {
      rewrite_row(row);
      const auto [found, is_new] = ids.try_emplace(row, next_id(profile_.rows));
      if (is_new) profile_.rows.push_back({static_cast<const RowKey&>(row), {}});
      profile_.rows[found->second].amount += row.amount;
      new_rows.push_back(found->second);
    }
    for (TimedSample& sample : profile_.timeline) sample.row = new_rows[sample.row];
    for (MemberCount& count : profile_.member_counts) count.row = new_rows[count.row];
  }

 private:
  static constexpr FrameId kHiddenFrame = UINT32_MAX;

  struct NewStack {
    StackId id = kEmptyStack;
    bool has_root = false;
    bool has_guess = false;
  };

  StackId child(StackId caller, FrameId frame) {
    if (frame == kHiddenFrame) return caller;
    const auto [id, is_new] = callees_.child(caller, frame);
    if (is_new) profile_.stacks.push_back({caller, frame});
    return id;
  }

  NewStack rewritten(StackNode node) {
    NewStack stack = stacks_[node.caller];
    stack.has_guess |= is_guess(profile_.frames[node.frame].via);
    const std::span<const SourceLine> chain = profile_.chain(node.frame);
    // The number of its lines from the innermost up to the outermost root.
    std::size_t rooted = stack.has_root ? 0 : chain.size();
    while (rooted != 0 && !is_root_[chain[rooted - 1].function]) --rooted;
    if (rooted != 0) {
      const auto [found, is_new] = root_frames_.try_emplace(node.frame);
      if (is_new) found->second = without_hidden_lines(node.frame, rooted);
      return {child(kEmptyStack, found->second), true, stack.has_guess};
    }
    std::optional<FrameId>& shown = shown_frames_[node.frame];
    if (!shown) shown = without_hidden_lines(node.frame, chain.size());
    stack.id = child(stack.id, *shown);
    return stack;
  }

  /// Of the frame's innermost `lines`.
  FrameId without_hidden_lines(FrameId id, std::size_t lines) {
    std::vector<SourceLine> chain;
    std::ranges::copy_if(profile_.chain(id).first(lines), std::back_inserter(chain),
                         [&](const SourceLine& line) { return !is_hidden_[line.function]; });
    if (chain.empty()) return kHiddenFrame;
    return chain.size() == profile_.frames[id].line_count ? id : add_frame(profile_.frames[id], chain);
  }

  FrameId add_frame(ProfileFrame frame, std::span<const SourceLine> chain) {
    frame.first_line = next_id(profile_.lines);
    frame.line_count = static_cast<std::uint32_t>(chain.size());
    profile_.lines.insert(profile_.lines.end(), chain.begin(), chain.end());
    profile_.frames.push_back(frame);
    return next_id(profile_.frames) - 1;
  }

  StackId stand_in() {
    if (stand_in_ == kEmptyStack) {
      const SourceLine line{next_id(profile_.functions)};
      profile_.functions.push_back({.name = std::string(stand_in_name_)});
      stand_in_ = child(kEmptyStack, add_frame({}, {&line, 1}));
    }
    return stand_in_;
  }

  StackId unchanged(StackId old) {
    std::vector<FrameId> frames;
    for (; old != kEmptyStack; old = old_stacks_[old].caller) frames.push_back(old_stacks_[old].frame);
    StackId stack = kEmptyStack;
    for (; !frames.empty(); frames.pop_back()) stack = child(stack, frames.back());
    return stack;
  }

  [[nodiscard]] bool is_nameless(FrameId frame) const {
    return !profile_.functions[profile_.chain(frame).front().function].has_symbol;
  }

  void rewrite_row(ProfileRow& row) {
    // Unsampled time has no frame to hide, and no caller to go to.
    if (row.stack == kEmptyStack || row.amount.samples == 0) {
      row.stack = unchanged(row.stack);
      row.doubted_natives = unchanged(row.doubted_natives);
      return;
    }
    const NewStack stack = stacks_[row.stack];
    // From its root on, a stack lacks nothing.
    if (stack.has_root && is_broken(row.end)) {
      profile_.counts.stack_ends.at(static_cast<std::size_t>(row.end)) -= row.amount.samples;
      row.end = StackEnd::root;
      profile_.counts.stack_ends.at(static_cast<std::size_t>(row.end)) += row.amount.samples;
    }
    // The audit must still see the frames at which a stack broke or was guessed.
    if (row.doubted_natives == kEmptyStack && (is_broken(row.end) || stack.has_guess)) row.doubted_natives = row.stack;
    row.doubted_natives = unchanged(row.doubted_natives);
    const bool was_nameless = is_nameless(old_stacks_[row.stack].frame);
    row.stack = stack.id != kEmptyStack ? stack.id : stand_in();
    row.is_nameless_by_folding |=
        is_nameless(profile_.stacks[row.stack].frame) && (!was_nameless || stack.id == kEmptyStack);
  }

  Profile& profile_;
  /// By FunctionId.
  std::vector<bool> is_hidden_;
  std::vector<bool> is_root_;
  std::string_view stand_in_name_;
  std::vector<StackNode> old_stacks_;
  /// By old StackId.
  std::vector<NewStack> stacks_;
  /// By FrameId: what is left of a frame, and of one with which a stack now starts.
  std::vector<std::optional<FrameId>> shown_frames_;
  absl::flat_hash_map<FrameId, FrameId> root_frames_;
  TrieEdges callees_;
  StackId stand_in_ = kEmptyStack;
};

}  // namespace

void rewrite_stacks(Profile& profile, const StackRewrite& rewrite, Diagnostics& diagnostics) {
  if (rewrite.empty()) return;
  std::vector<bool> is_hidden = functions_outside_my_code(profile, rewrite);
  hide_named(profile, rewrite, is_hidden, diagnostics);
  std::vector<bool> is_root(profile.functions.size());
  for (const std::string& pattern : rewrite.roots) {
    for_each_function_named(profile, pattern, [&](FunctionId id) {
      is_root[id] = true;
      is_hidden[id] = false;
    });
  }
  StackRewriter(profile, std::move(is_hidden), std::move(is_root), rewrite.my_code ? kOutsideMyCodeName : kHiddenName)
      .run();
}

}  // namespace regprof
