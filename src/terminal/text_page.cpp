#include "terminal/text_page.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text/escape.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::size_t kColumnGap = 2;
constexpr std::size_t kLeastNameColumns = 30;

/// The widths of all columns but the last. Zero for one that is dropped.
std::vector<std::size_t> column_widths(const TextTable& table, std::size_t width) {
  std::vector<std::size_t> widths;
  std::size_t used = 0;
  for (std::size_t column = 0; column + 1 < table.columns.size(); ++column) {
    std::size_t needed = display_width(table.columns[column].title);
    for (const TextTable::Row& row : table.rows) needed = std::max(needed, display_width(printable(row.cells[column])));
    if (width != 0 && table.columns[column].kind == TextTable::Kind::text) {
      needed = std::min(needed, std::max<std::size_t>(width / 5, 16));
    }
    widths.push_back(needed);
    used += needed + kColumnGap;
  }
  for (std::size_t column = 0; width != 0 && column < widths.size() && used + kLeastNameColumns > width; ++column) {
    if (table.columns[column].is_optional) used -= std::exchange(widths[column], 0) + kColumnGap;
  }
  return widths;
}

/// By row: how many bytes at the start of its last cell some other row's has too.
std::vector<std::size_t> shared_prefix_sizes(const TextTable& table) {
  std::vector<std::size_t> sizes(table.rows.size());
  if (table.columns.back().kind != TextTable::Kind::verbatim) return sizes;
  const auto text_of = [&](std::size_t row) { return std::string_view(table.rows[row].cells.back()); };
  std::vector<std::size_t> order(table.rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, text_of);
  for (std::size_t place = 1; place < order.size(); ++place) {
    const std::string_view text = text_of(order[place]);
    const auto size =
        static_cast<std::size_t>(std::ranges::mismatch(text, text_of(order[place - 1])).in1 - text.begin());
    sizes[order[place]] = size;
    sizes[order[place - 1]] = std::max(sizes[order[place - 1]], size);
  }
  return sizes;
}

TextLine lay_out_row(const TextTable& table, const TextTable::Row& row, const std::vector<std::size_t>& widths,
                     std::size_t width, std::size_t shared_prefix_size) {
  std::string text;
  for (std::size_t column = 0; column < widths.size(); ++column) {
    if (widths[column] == 0) continue;
    const std::string cell = clip_middle(printable(row.cells[column]), widths[column]);
    const std::string padding(widths[column] - display_width(cell), ' ');
    text += table.columns[column].kind == TextTable::Kind::number ? padding + cell : cell + padding;
    text.append(kColumnGap, ' ');
  }
  const std::string remark = row.remark.empty() ? "" : " " + printable(row.remark);
  const bool is_verbatim = table.columns.back().kind == TextTable::Kind::verbatim;
  if (width == 0) return {text + printable(row.cells.back()) + remark, row.ink};
  const std::size_t room = width - std::min(width, display_width(text) + display_width(remark));
  text += is_verbatim ? fit_text(row.cells.back(), shared_prefix_size, room)
                      : fit_name(row.cells.back(), std::max<std::size_t>(room, 12));
  return {clip_end(text + remark, width), row.ink};
}

}  // namespace

std::string paint(std::string_view text, Ink ink) {
  constexpr std::array<std::string_view, 7> kCodes{"", "1", "2", "33", "31", "36", "7"};
  if (ink == Ink::plain) return std::string(text);
  return fmt::format("\033[{}m{}\033[0m", kCodes.at(static_cast<std::size_t>(ink)), text);
}

std::vector<TextLine> TextTable::lay_out(std::size_t width) const {
  const std::vector<std::size_t> widths = column_widths(*this, width);
  Row titles{.ink = Ink::faint};
  for (const Column& column : columns) titles.cells.push_back(column.title);
  std::vector<TextLine> lines{lay_out_row(*this, titles, widths, width, 0)};
  const std::vector<std::size_t> shared = shared_prefix_sizes(*this);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    lines.push_back(lay_out_row(*this, rows[row], widths, width, shared[row]));
  }
  return lines;
}

void TextPage::line(std::string_view text, Ink ink) {
  lines({{clip_end(printable(text), width_ != 0 ? width_ : SIZE_MAX), ink}});
}

std::string TextPage::name(std::string_view function, std::size_t beside) const {
  if (width_ == 0) return printable(function);
  return fit_name(function, std::max(width_ - std::min(width_, beside), kLeastNameColumns / 2));
}

void TextPage::heading(std::string_view text) {
  out_.write('\n');
  line(text, Ink::strong);
}

void TextPage::paragraph(std::string_view text, std::size_t indent, Ink ink) {
  const std::size_t columns = prose_width() - std::min(indent, prose_width());
  for (const std::string& part : wrap_words(printable(text), columns)) lines({{std::string(indent, ' ') + part, ink}});
}

void TextPage::lines(const std::vector<TextLine>& fitted) {
  for (const TextLine& line : fitted) out_.print("{}\n", paint(line.text, color_ ? line.ink : Ink::plain));
}

}  // namespace regprof
