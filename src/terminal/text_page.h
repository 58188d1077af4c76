#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "base/os/sink.h"

namespace regprof {

enum class Ink : std::uint8_t { plain, strong, faint, warning, bad, good, selected };

[[nodiscard]] std::string paint(std::string_view text, Ink ink);

struct TextLine {
  /// Printable.
  std::string text;
  Ink ink = Ink::plain;
};

/// Columns of raw text. The last column holds names, which give way when the table is too wide.
struct TextTable {
  enum class Kind : std::uint8_t {
    number,
    text,     ///< In the last column, it is shortened as a function's name is.
    verbatim  ///< For the last column: any other text. It keeps its start, and what tells it from other rows.
  };
  struct Column {
    std::string title;
    Kind kind = Kind::number;
    /// Dropped if the names would have too little room.
    bool is_optional = false;
  };
  struct Row {
    std::vector<std::string> cells;
    /// Follows the name, and is not shortened with it.
    std::string remark;
    Ink ink = Ink::plain;
  };

  /// The titles, then the rows. A width of zero limits only the names of functions, as in TextPage.
  [[nodiscard]] std::vector<TextLine> lay_out(std::size_t width) const;

  std::vector<Column> columns;
  std::vector<Row> rows;
};

/// Text for a person. Whatever it is given is made printable and fitted to the width.
class TextPage {
 public:
  /// The width at which nothing is shortened.
  static constexpr std::size_t kUnlimited = std::size_t{1} << 30;

  /// A width of zero is a pipe's. Only very long names are shortened there, and prose gets an ordinary width.
  TextPage(Sink& out, std::size_t width, bool color) : out_(out), width_(width), color_(color) {}

  [[nodiscard]] std::size_t prose_width() const { return width_ != 0 && width_ != kUnlimited ? width_ : 120; }
  /// For lines that are shortened even in a pipe, such as outlines.
  [[nodiscard]] std::size_t line_width() const { return width_ != 0 ? width_ : prose_width(); }
  /// A function's name, shortened to fit in a line beside this many other columns.
  [[nodiscard]] std::string name(std::string_view function, std::size_t beside) const;

  void line(std::string_view text, Ink ink = Ink::plain);
  /// After an empty line.
  void heading(std::string_view text);
  void paragraph(std::string_view text, std::size_t indent = 0, Ink ink = Ink::plain);
  void lines(const std::vector<TextLine>& fitted);
  void table(const TextTable& table) { lines(table.lay_out(width_)); }

 private:
  Sink& out_;
  std::size_t width_;
  bool color_;
};

}  // namespace regprof
