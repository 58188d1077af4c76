#pragma once

// A profile owns everything in it. Its parts refer to each other by their positions in its tables.

#include <absl/numeric/int128.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/address.h"
#include "model/capture_facts.h"
#include "model/module.h"
#include "model/sample.h"
#include "model/time_account.h"

namespace regprof {

using EventId = std::uint32_t;
using ThreadId = std::uint32_t;
using ModuleId = std::uint32_t;
using FunctionId = std::uint32_t;
using FileId = std::uint32_t;
using FrameId = std::uint32_t;
using StackId = std::uint32_t;
using LabelId = std::uint32_t;
using LabelSetId = std::uint32_t;

/// These stand first in their tables, so every id can be looked up.
inline constexpr ModuleId kNoModule = 0;
inline constexpr FileId kNoFile = 0;
inline constexpr StackId kEmptyStack = 0;
inline constexpr FunctionId kNoFunction = 0;
inline constexpr LabelSetId kNoLabels = 0;

/// The name of the function and of the thread that stand for CPU time without samples.
inline constexpr std::string_view kUnsampledName = "[unsampled]";

/// A weight can be any 64-bit value from a register, so a sum stops at the largest instead of wrapping.
[[nodiscard]] constexpr std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) {
  return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

/// A number of samples and their summed weight.
struct Amount {
  std::uint64_t samples = 0;
  std::uint64_t weight = 0;

  Amount& operator+=(Amount more) {
    samples += more.samples;
    weight = saturating_sum(weight, more.weight);
    return *this;
  }
  bool operator==(const Amount&) const = default;
};

/// Events of several recordings are one if their name and measure agree.
struct ProfileEvent {
  std::string name;
  Measure measure;
  Amount total;
  /// Samples a second that were asked for. Zero if the period was fixed.
  std::uint64_t frequency = 0;
  /// The fixed period. Zero with a frequency.
  std::uint64_t period = 0;
  /// Sampling at other rates was merged in, so one sample does not stand for as much as another.
  bool mixed_rates = false;
  /// The sum of the squares of its samples' weights, which tells how much they differ.
  absl::uint128 squared_weights = 0;
  /// The part of `total` that is drawn as "[unsampled]".
  std::uint64_t unsampled_weight = 0;

  bool operator==(const ProfileEvent&) const = default;
};

/// A thread under one name. One that execs or renames itself gets another entry.
struct ProfileThread {
  std::optional<std::uint32_t> pid;
  std::optional<std::uint32_t> tid;
  /// Empty if it is not known.
  std::string comm;
  /// The first of `Profile::recordings` from its machine.
  std::uint32_t recording = 0;

  bool operator==(const ProfileThread&) const = default;
};

/// A file of machine code, or a script. The script functions that have no file are in one such as "[python]".
struct ProfileModule {
  std::string path;
  BuildId build_id;
  ModuleKind kind = ModuleKind::anonymous;
  /// A script's. Empty for machine code.
  std::string runtime{};

  [[nodiscard]] bool is_script() const { return !runtime.empty(); }
  bool operator==(const ProfileModule&) const = default;
};

/// All the code with one name in one module, inlined or not.
struct ProfileFunction {
  /// Never empty: without a symbol it is "module+0xstart", "[module]" or "[unknown]".
  std::string name;
  ModuleId module = kNoModule;
  /// Where its first sampled line is.
  FileId file = kNoFile;
  bool has_symbol = false;
  /// The runtime whose language it is written in. Empty for native code.
  std::string runtime;
  /// As in SourceFrame. It tells apart the functions of one module that have one name.
  std::string local_to;

  [[nodiscard]] bool is_script() const { return !runtime.empty(); }
  bool operator==(const ProfileFunction&) const = default;
};

struct SourceLine {
  FunctionId function = kNoFunction;
  FileId file = kNoFile;
  /// Zero if it is not known.
  std::uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

/// One physical frame. Processes that map a module at different addresses share its frames. A script's frame is
/// one whichever native frame held it, so it has no address and no module here: its function has the script.
struct ProfileFrame {
  /// In the first sample that had the frame.
  Address address;
  FileOffset module_offset;
  ModuleId module = kNoModule;
  /// Its part of `Profile::lines`: see `Profile::chain`.
  std::uint32_t first_line = 0;
  std::uint32_t line_count = 0;
  Mode mode = Mode::user;
  Via via = Via::sample;
  bool is_return_address = false;

  bool operator==(const ProfileFrame&) const = default;
};

/// A node of the trie of stacks: `frame` is the leaf, and `caller` the rest. A caller comes before its callees.
struct StackNode {
  StackId caller = kEmptyStack;
  FrameId frame = 0;

  bool operator==(const StackNode&) const = default;
};

struct ProfileLabel {
  std::string key;
  std::string value;

  bool operator==(const ProfileLabel&) const = default;
};

/// What the samples of a row agree in. Anything else that tells samples apart is a label, and needs no field here.
struct RowKey {
  EventId event = 0;
  ThreadId thread = 0;
  /// Empty for samples without an address, such as waiting time that was recorded without stacks.
  StackId stack = kEmptyStack;
  /// For the audit of a stack with script frames, if that is broken or has a guess: its native frames, unfolded.
  StackId doubted_natives = kEmptyStack;
  LabelSetId labels = kNoLabels;
  Notes notes;
  StackEnd end = StackEnd::not_sampled;
  /// For the audit: the leaf has no name, but the code that ran was an interpreter's, which is folded into it.
  bool is_nameless_by_folding = false;

  bool operator==(const RowKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const RowKey& key) {  // NOLINT(readability-identifier-naming)
    return Hash::combine(std::move(hash), key.event, key.thread, key.stack, key.doubted_natives, key.labels,
                         key.notes.bits, key.end, key.is_nameless_by_folding);
  }
};

struct ProfileRow : RowKey {
  Amount amount;

  bool operator==(const ProfileRow&) const = default;
};

/// What a member of a group counted, and what its leader counted in the same samples.
struct MemberAmount {
  std::uint64_t weight = 0;
  std::uint64_t leader_weight = 0;

  MemberAmount& operator+=(MemberAmount more) {
    weight = saturating_sum(weight, more.weight);
    leader_weight = saturating_sum(leader_weight, more.leader_weight);
    return *this;
  }
  bool operator==(const MemberAmount&) const = default;
};

/// Another event that the samples of a row have read, as in `{cycles,instructions}:S`.
struct MemberCount {
  /// In `Profile::rows`.
  std::uint32_t row = 0;
  EventId member = 0;
  MemberAmount amount;

  bool operator==(const MemberCount&) const = default;
};

struct TimedSample {
  /// Zero if the recording has no times.
  std::uint64_t time_ns = 0;
  std::uint64_t weight = 0;
  /// In `Profile::rows`.
  std::uint32_t row = 0;
  std::optional<std::uint32_t> cpu;
  /// As in RawSample.
  std::uint64_t held_until_ns = 0;

  bool operator==(const TimedSample&) const = default;
};

/// One of the inputs.
struct ProfileRecording {
  std::string path;
  std::string hostname;
  std::string machine;
  std::string kernel_release;
  std::vector<std::string> command_line;
  /// From `record --label`.
  std::map<std::string, std::string> labels;
  bool made_by_regprof = false;
  /// The bytes of stack that each sample had room for. Zero if the file holds none.
  std::uint32_t stack_dump_bytes = 0;
  /// Of the samples that are in the profile, with each wait from its start. Empty if none has a time.
  std::optional<std::uint64_t> first_time_ns;
  std::optional<std::uint64_t> last_time_ns;
  /// The same two moments in nanoseconds since 1970. Empty also if the recording does not say when it was made.
  std::optional<std::uint64_t> first_date_ns;
  std::optional<std::uint64_t> last_date_ns;
  /// What `first_time_ns` would be without a filter. Empty if that is not known.
  std::optional<std::uint64_t> origin_ns;
  CaptureFacts capture;
  /// Of the whole recording, whatever the filter.
  std::optional<TimeAccount> time;
  /// For another tool's profile, "pprof" or "folded". Nothing is then known of how its samples were taken.
  std::string imported_format{};

  [[nodiscard]] bool is_imported() const { return !imported_format.empty(); }
  bool operator==(const ProfileRecording&) const = default;
};

/// Counts over all events. The arrays are indexed by Mode, Note and StackEnd.
struct SampleCounts {
  std::uint64_t samples = 0;
  /// Read, but left out by a filter. No other count has them.
  std::uint64_t filtered_out = 0;
  std::array<std::uint64_t, kModeNames.size()> modes{};
  std::array<std::uint64_t, kNoteNames.size()> notes{};
  std::array<std::uint64_t, kStackEndNames.size()> stack_ends{};

  [[nodiscard]] std::uint64_t of(Mode mode) const { return modes.at(static_cast<std::size_t>(mode)); }
  [[nodiscard]] std::uint64_t of(Note note) const { return notes.at(static_cast<std::size_t>(note)); }
  [[nodiscard]] std::uint64_t of(StackEnd end) const { return stack_ends.at(static_cast<std::size_t>(end)); }

  bool operator==(const SampleCounts&) const = default;
};

/// Whether a stack that ends this way is known to lack callers. Another tool's callchain may or may not be whole, and a
/// task without user state has no user stack at all.
constexpr bool is_broken(StackEnd end) {
  return end != StackEnd::root && end != StackEnd::not_sampled && end != StackEnd::unknown &&
         end != StackEnd::no_user_state;
}

/// Samples, summed. Names are as the recording has them: pass them through base/text/escape.h before showing them.
struct Profile {
  /// See BuildOptions.
  bool has_addresses = true;
  bool has_timeline = false;

  std::vector<ProfileRecording> recordings;
  RecordingTotals totals;
  SampleCounts counts;

  /// In the recordings' order. Some may have no samples.
  std::vector<ProfileEvent> events;
  std::vector<ProfileThread> threads;
  std::vector<ProfileModule> modules{ProfileModule{}};
  std::vector<std::string> files{std::string{}};
  std::vector<ProfileFunction> functions{ProfileFunction{.name = "[no stack]"}};
  std::vector<SourceLine> lines;
  std::vector<ProfileFrame> frames;
  std::vector<StackNode> stacks{StackNode{}};
  std::vector<ProfileLabel> labels;
  /// Each is sorted by key.
  std::vector<std::vector<LabelId>> label_sets{std::vector<LabelId>{}};
  std::vector<ProfileRow> rows;
  std::vector<MemberCount> member_counts;
  /// Only on request. Recording by recording, each in time order.
  std::vector<TimedSample> timeline;

  /// Innermost first and never empty. The last holds the code; the others are inlined into it.
  [[nodiscard]] std::span<const SourceLine> chain(FrameId frame) const {
    return std::span(lines).subspan(frames[frame].first_line, frames[frame].line_count);
  }

  /// Whether some of it is another tool's profile.
  [[nodiscard]] bool has_imports() const { return std::ranges::any_of(recordings, &ProfileRecording::is_imported); }

  /// Calls `visit` with each FrameId of a stack, leaf first.
  template <class Visit>
  void for_each_frame(StackId stack, Visit visit) const {
    for (; stack != kEmptyStack; stack = stacks[stack].caller) visit(stacks[stack].frame);
  }

  bool operator==(const Profile&) const = default;
};

}  // namespace regprof
