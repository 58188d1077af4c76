#pragma once

#include "profile/tree/breakdown.h"
#include "terminal/text_page.h"

namespace regprof {

/// Takes the next key off what a terminal sent: a character, or a name such as "up", "enter" or "escape".
[[nodiscard]] std::string take_key(std::string_view& input);

/// What `top` shows, and what its keys do. It knows nothing of terminals or of sampling.
class TopScreen {
 public:
  /// `profile` may grow, and outlives the screen.
  explicit TopScreen(const Profile& profile) : profile_(profile) {}

  /// Takes new numbers, unless it is paused. `recent` has the rows of the time that `recent_label` names.
  void update(std::span<const ProfileRow> recent, std::string_view recent_label);
  /// Returns whether the key asks for other numbers, and so for an update.
  bool press(std::string_view key);
  [[nodiscard]] bool wants_to_quit() const { return wants_to_quit_; }

  /// Exactly `height` lines, none wider than `width`.
  [[nodiscard]] std::vector<TextLine> draw(std::span<const TextLine> header, std::size_t width, std::size_t height);

 private:
  [[nodiscard]] std::vector<EntryId> visible_entries() const;
  [[nodiscard]] std::optional<EntryId> entry_of(std::optional<FunctionId> function) const;
  void edit_filter(std::string_view key);
  void move_selection(std::string_view key);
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
  /// The selection follows its function as the order changes. Until it is moved, it stays on the first row.
  std::optional<FunctionId> selected_;
  std::optional<FunctionId> opened_;
  std::size_t first_row_ = 0;
  std::size_t page_rows_ = 1;
  bool is_typing_ = false;
  bool is_paused_ = false;
  bool shows_all_time_ = false;
  bool wants_to_quit_ = false;
};

}  // namespace regprof
