#pragma once

#include "profile/tree/breakdown.h"
#include "terminal/text_page.h"

namespace regprof {

/// Takes the next key off what a terminal sent: a character, or a name such as "up", "enter" or "escape".
[[nodiscard]] std::string take_key(std::string_view& input);

/// What `top` shows, and what its keys do. It knows nothing of terminals or of sampling.
class TopScreen {
 public:
  /// `profile` may grow, and outlives the screen. With a `label_key`, the first table is of that label's values.
  explicit TopScreen(const Profile& profile, std::string label_key = {})
      : profile_(profile), label_key_(std::move(label_key)) {}

  /// Takes new numbers, unless it is paused. `recent` has the rows of the time that `recent_label` names.
  void update(std::span<const ProfileRow> recent, std::string_view recent_label);
  /// Returns whether the key asks for other numbers, and so for an update.
  bool press(std::string_view key);
  [[nodiscard]] bool wants_to_quit() const { return wants_to_quit_; }

  /// Exactly `height` lines, none wider than `width`.
  [[nodiscard]] std::vector<TextLine> draw(std::span<const TextLine> header, std::size_t width, std::size_t height);

 private:
  /// What a row stands for, from one update to the next: a function, or a label's value or its absence.
  struct RowIdentity {
    EntryKind kind = EntryKind::code;
    FunctionId function = kNoFunction;
    std::string value;

    explicit RowIdentity(const Entry& entry)
        : kind(entry.kind), function(entry.source.function), value(entry.is_label_row() ? entry.name : "") {}
    [[nodiscard]] bool is(const Entry& entry) const {
      return entry.kind == kind && (entry.is_label_row() ? entry.name == value : entry.source.function == function);
    }
  };

  [[nodiscard]] bool lists_labels() const { return !label_key_.empty() && !opened_value_; }
  /// Those that have the opened value.
  [[nodiscard]] std::vector<ProfileRow> rows_of_opened_value(std::span<const ProfileRow> rows) const;
  void choose_next_label_key();
  /// For a table with other rows, which the next update brings.
  void start_over();
  [[nodiscard]] std::vector<EntryId> visible_entries() const;
  [[nodiscard]] std::optional<EntryId> entry_of(const std::optional<RowIdentity>& row) const;
  void edit_filter(std::string_view key);
  /// Returns whether it has opened a label's value.
  bool move_selection(std::string_view key);
  [[nodiscard]] TextLine status_line() const;
  [[nodiscard]] std::string help_line() const;
  [[nodiscard]] std::vector<TextLine> draw_table(std::size_t width, std::size_t height);
  [[nodiscard]] std::vector<TextLine> draw_calls(std::size_t width, std::size_t height) const;

  const Profile& profile_;
  ProfileMeasure measure_;
  std::optional<Breakdown> breakdown_;
  std::string span_label_;
  std::size_t event_turn_ = 0;
  SortKey sort_ = SortKey::self;
  std::string filter_;
  /// The selection follows its row as the order changes. Until it is moved, it stays on the first row.
  std::optional<RowIdentity> selected_;
  std::optional<RowIdentity> opened_;
  /// The label whose values are the rows. Empty if functions are.
  std::string label_key_;
  /// The table is of the functions in the samples with this value.
  std::optional<RowIdentity> opened_value_;
  std::size_t first_row_ = 0;
  std::size_t page_rows_ = 1;
  bool is_typing_ = false;
  bool is_paused_ = false;
  bool shows_all_time_ = false;
  bool wants_to_quit_ = false;
};

}  // namespace regprof
