#include "report/folder_summary.h"

#include <fmt/format.h>

#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

LabelIndex labels_of_folder(std::span<const FolderEntry> entries) {
  LabelIndex all;
  for (const FolderEntry& entry : entries) {
    for (const auto& [key, values] : entry.labels.keys) {
      if (!values.is_listed) all.keys[key] = {.is_listed = false};
      for (const std::string& value : values.list) all.add(key, value);
    }
  }
  return all;
}

std::string some_label_values(const LabelIndex::Values& values) {
  constexpr std::size_t kMostShown = 8;
  constexpr std::size_t kMostColumns = 40;
  if (!values.is_listed) return " with too many values to list";
  std::string text;
  std::size_t count = 0;
  for (const std::string& value : values.list) {
    if (count == kMostShown) return fmt::format("{} and {} more", text, format_count(values.list.size() - count));
    text += (count++ == 0 ? "=" : ", ") + clip_middle(printable(value), kMostColumns);
  }
  return text;
}

}  // namespace

void write_folder_text(std::span<const FolderEntry> entries, Sink& out) {
  std::uint64_t bytes = 0;
  std::optional<Interval> dates;
  for (const FolderEntry& entry : entries) {
    bytes += entry.bytes;
    if (!entry.dates) continue;
    const Interval known = dates.value_or(*entry.dates);
    dates = {std::min(known.first, entry.dates->first), std::max(known.last, entry.dates->last)};
  }
  out.print("{:<14}{}, {}\n", "Folder", format_count(entries.size(), "recording"), format_size(bytes));
  if (dates) out.print("{:<14}{}\n", "Date", format_date_range(dates->first, dates->last));
  for (const auto& [key, values] : labels_of_folder(entries).keys)
    out.print("{:<14}{}{}\n", "Label", printable(key), some_label_values(values));
}

void write_folder_json(std::span<const FolderEntry> entries, Sink& out) {
  JsonWriter json(out);
  json.begin_object().key("recordings").begin_array();
  for (const FolderEntry& entry : entries) {
    const Interval dates = entry.dates.value_or(Interval{});
    json.begin_object()
        .member("path", entry.path)
        .member("bytes", entry.bytes)
        .member("first_date_ns", value_if(entry.dates.has_value(), dates.first))
        .member("last_date_ns", value_if(entry.dates.has_value(), dates.last))
        .end_object();
  }
  json.end_array().key("label_values").begin_object();
  for (const auto& [key, values] : labels_of_folder(entries).keys)
    json.key(key).array(std::vector(values.list.begin(), values.list.end()));
  json.end_object().end_object().end_line();
}

}  // namespace regprof
