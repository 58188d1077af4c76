#include "report/top_screen.h"

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "profile/labels.h"
#include "report/report_parts.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::array<std::string_view, 3> kSortKeyNames{"self", "total", "name"};

/// By what follows "ESC [" or "ESC O".
constexpr auto kEscapedKeys = std::to_array<std::pair<std::string_view, std::string_view>>({{"A", "up"},
                                                                                            {"B", "down"},
                                                                                            {"C", "right"},
                                                                                            {"D", "left"},
                                                                                            {"H", "home"},
                                                                                            {"1~", "home"},
                                                                                            {"F", "end"},
                                                                                            {"4~", "end"},
                                                                                            {"5~", "page-up"},
                                                                                            {"6~", "page-down"}});

bool is_continuation_byte(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

}  // namespace

std::string take_key(std::string_view& input) {
  if (input.starts_with("\033[") || input.starts_with("\033O")) {
    const std::size_t last = std::min(input.find_first_not_of("0123456789;", 2), input.size() - 1);
    const std::string_view code = input.substr(2, last - 1);
    input.remove_prefix(last + 1);
    const auto known = std::ranges::find(kEscapedKeys, code, [](const auto& key) { return key.first; });
    return std::string(known == kEscapedKeys.end() ? "unknown" : known->second);
  }
  const char c = input.front();
  input.remove_prefix(1);
  switch (c) {
    case '\033': return "escape";
    case '\r':
    case '\n': return "enter";
    case '\b':
    case '\177': return "backspace";
    default: return static_cast<unsigned char>(c) < ' ' ? "unknown" : std::string(1, c);
  }
}

void TopScreen::update(std::span<const ProfileRow> recent, std::string_view recent_label) {
  const std::vector<ProfileMeasure> measures = sampled_measures(profile_);
  if (is_paused_ || measures.empty()) return;
  measure_ = measures[event_turn_ % measures.size()];
  span_label_ = shows_all_time_ ? "since the start" : recent_label;
  const std::span<const ProfileRow> rows = shows_all_time_ ? profile_.rows : recent;
  const TreeOptions options = lists_labels() ? TreeOptions{.grouping = Grouping::label, .label_key = label_key_}
                                             : TreeOptions{.charge_waits_to_user = true};
  breakdown_.emplace(opened_value_ ? build_call_tree(profile_, rows_of_opened_value(rows), measure_, options)
                                   : build_call_tree(profile_, rows, measure_, options));
}

std::vector<ProfileRow> TopScreen::rows_of_opened_value(std::span<const ProfileRow> rows) const {
  const auto wanted = value_if(opened_value_->kind == EntryKind::label, std::string_view(opened_value_->value));
  std::vector<ProfileRow> kept;
  std::ranges::copy_if(rows, std::back_inserter(kept),
                       [&](const ProfileRow& row) { return label_value(profile_, row.labels, label_key_) == wanted; });
  return kept;
}

void TopScreen::choose_next_label_key() {
  const std::vector<std::string_view> keys = label_keys(profile_);
  const auto next = std::ranges::upper_bound(keys, label_key_);
  label_key_ = next != keys.end() ? *next : "";
  opened_value_.reset();
  start_over();
}

void TopScreen::start_over() {
  breakdown_.reset();
  filter_.clear();
  selected_.reset();
  opened_.reset();
  is_paused_ = false;
}

bool TopScreen::press(std::string_view key) {
  if (is_typing_) {
    edit_filter(key);
  } else if (key == "q") {
    wants_to_quit_ = true;
  } else if (key == "p" || key == " ") {
    is_paused_ = !is_paused_;
  } else if (key == "a" || key == "e") {
    if (key == "a") shows_all_time_ = !shows_all_time_;
    if (key == "e") ++event_turn_;
    is_paused_ = false;
    return true;
  } else if (key == "l" && (!label_key_.empty() || !profile_.labels.empty())) {
    choose_next_label_key();
    return true;
  } else if (opened_) {
    if (key == "escape" || key == "left" || key == "backspace" || key == "enter") opened_.reset();
  } else if (opened_value_ && (key == "left" || key == "backspace" || (key == "escape" && filter_.empty()))) {
    start_over();
    selected_ = std::exchange(opened_value_, std::nullopt);
    return true;
  } else if (key == "s") {
    sort_ = static_cast<SortKey>((static_cast<std::size_t>(sort_) + 1) % kSortKeyNames.size());
    selected_.reset();
  } else if (key == "/" || key == "f" || key == "escape") {
    is_typing_ = key != "escape";
    filter_.clear();
    selected_.reset();
  } else {
    return move_selection(key);
  }
  return false;
}

void TopScreen::edit_filter(std::string_view key) {
  if (key.size() == 1) filter_ += key;
  if (key == "escape") filter_.clear();
  if (key == "escape" || key == "enter") is_typing_ = false;
  if (key != "backspace") return;
  while (filter_.size() > 1 && is_continuation_byte(filter_.back())) filter_.pop_back();
  if (!filter_.empty()) filter_.pop_back();
}

bool TopScreen::move_selection(std::string_view key) {
  const std::vector<EntryId> entries = visible_entries();
  if (entries.empty()) return false;
  const auto found = std::ranges::find(entries, entry_of(selected_));
  std::size_t row = found == entries.end() ? 0 : static_cast<std::size_t>(found - entries.begin());
  if (key == "enter" || key == "right" || key == "c") {
    if (lists_labels()) {
      opened_value_.emplace(breakdown_->tree.entries[entries[row]]);
      start_over();
      return true;
    }
    opened_.emplace(breakdown_->tree.entries[entries[row]]);
  }
  if (key == "up" || key == "k") row -= std::min<std::size_t>(row, 1);
  if (key == "page-up") row -= std::min(row, page_rows_);
  if (key == "down" || key == "j") row += 1;
  if (key == "page-down") row += page_rows_;
  if (key == "end") row = entries.size();
  selected_.reset();
  if (row != 0 && key != "home")
    selected_.emplace(breakdown_->tree.entries[entries[std::min(row, entries.size() - 1)]]);
  return false;
}

std::vector<EntryId> TopScreen::visible_entries() const {
  if (!breakdown_) return {};
  std::vector<EntryId> entries = breakdown_->ranked(sort_);
  const std::string wanted = lower_case(filter_);
  std::erase_if(entries, [&](EntryId id) {
    const Entry& entry = breakdown_->tree.entries[id];
    if (wanted.empty()) return false;
    const std::string text =
        entry.is_label_row() ? label_caption(entry.name) : entry.name + " " + module_label(profile_, entry.module);
    return lower_case(text).find(wanted) == std::string::npos;
  });
  return entries;
}

std::optional<EntryId> TopScreen::entry_of(const std::optional<RowIdentity>& row) const {
  for (EntryId id = 0; row && breakdown_ && id < breakdown_->tree.entries.size(); ++id) {
    if (row->is(breakdown_->tree.entries[id])) return id;
  }
  return std::nullopt;
}

TextLine TopScreen::status_line() const {
  if (!breakdown_) return {"Waiting for samples"};
  std::string text =
      fmt::format("{}, {}: {}, sorted by {}", measure_.name, span_label_,
                  measure_.format(breakdown_->tree.total().weight), kSortKeyNames.at(static_cast<std::size_t>(sort_)));
  if (!filter_.empty()) text += ", filter: " + filter_;
  const std::vector<Entry>& entries = breakdown_->tree.entries;
  if (const auto bare = std::ranges::find(entries, EntryKind::no_label, &Entry::kind); bare != entries.end()) {
    const Amount amount = breakdown_->summaries[static_cast<EntryId>(bare - entries.begin())].self;
    text += fmt::format(", {} without the label", format_share(amount.weight, breakdown_->tree.total().weight));
  }
  if (opened_value_) {
    text += opened_value_->kind == EntryKind::label
                ? fmt::format(", only {}={}", label_key_, label_caption(opened_value_->value))
                : ", only without " + label_key_;
  }
  return {printable(is_paused_ ? "PAUSED  " + text : text), Ink::strong};
}

std::string TopScreen::help_line() const {
  if (is_typing_) return "Filter: " + printable(filter_) + "_";
  if (opened_) return "q quit  Esc back  p pause  a all time";
  return fmt::format("q quit  ↑↓ select  Enter {}{}  s sort  / filter  p pause  a all time{}{}",
                     lists_labels() ? "functions" : "callers", opened_value_ ? "  Esc back" : "",
                     all_measures(profile_).size() > 1 ? "  e event" : "", profile_.labels.empty() ? "" : "  l label");
}

std::vector<TextLine> TopScreen::draw_table(std::size_t width, std::size_t height) {
  const std::vector<EntryId> entries = visible_entries();
  if (entries.empty()) return {};
  const auto found = std::ranges::find(entries, entry_of(selected_));
  const std::size_t row = found == entries.end() ? 0 : static_cast<std::size_t>(found - entries.begin());
  page_rows_ = std::max<std::size_t>(height, 2) - 1;
  first_row_ = std::clamp(first_row_, row - std::min(row, page_rows_ - 1), row);
  const auto shown = std::span(entries).subspan(first_row_, std::min(page_rows_, entries.size() - first_row_));
  TextTable table = lists_labels() ? label_table(measure_, *breakdown_, label_key_, shown)
                                   : entry_table(profile_, measure_, *breakdown_, Grouping::function, shown);
  table.rows[row - first_row_].ink = Ink::selected;
  return table.lay_out(width);
}

std::vector<TextLine> TopScreen::draw_calls(std::size_t width, std::size_t height) const {
  const std::string name = fit_name(profile_.functions[opened_->function].name, std::max<std::size_t>(width, 24) - 12);
  const auto entry = entry_of(opened_);
  if (!entry) return {{"No recent samples in " + name}};
  const CallTree& tree = breakdown_->tree;
  const PathLimits limits{breakdown_->summaries[*entry].total.weight / 50 + 1, 8, 3};

  std::vector<TextLine> callees =
      path_outline(profile_, tree, callees_of(tree, *entry, limits), Toward::callees, width);
  if (!callees.empty()) callees.insert(callees.begin(), {{}, {"Callees", Ink::strong}});
  std::vector<TextLine> lines =
      path_outline(profile_, tree, callers_of_total(tree, *entry, limits), Toward::callers, width);
  lines.insert(lines.begin(), {"Callers of " + name, Ink::strong});
  lines.resize(std::min(lines.size(), height - std::min(callees.size(), height / 2)));
  lines.insert(lines.end(), callees.begin(), callees.end());
  return lines;
}

std::vector<TextLine> TopScreen::draw(std::span<const TextLine> header, std::size_t width, std::size_t height) {
  std::vector<TextLine> lines(header.begin(), header.end());
  lines.push_back(status_line());
  const std::size_t room = height - std::min(height, lines.size() + 1);
  const std::vector<TextLine> body = opened_ ? draw_calls(width, room) : draw_table(width, room);
  lines.insert(lines.end(), body.begin(), body.end());
  lines.resize(height);
  if (height > 1) lines.back() = {help_line(), is_typing_ ? Ink::plain : Ink::faint};
  for (TextLine& line : lines) line.text = clip_end(line.text, width);
  return lines;
}

}  // namespace regprof
