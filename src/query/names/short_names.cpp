// A name is cut into pieces in one pass, and each shorter form leaves some kinds of piece out. No language is detected.
// What a pair of brackets means follows from what stands before it:
//
//   after a word         its arguments      f(int), vector<int>, Go's Map[int], Rust's f::<T>
//   anywhere else        part of the name   (anonymous namespace), Go's pkg.(*T).f, Java's C.<init>, Python's <module>
//   a Rust type or impl  a scope            <T as Trait>::f, m::<impl T>::f
//
// A name whose brackets do not pair stays as it is.

#include "query/names/short_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "model/location.h"

namespace regprof {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

bool is_word_character(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return absl::ascii_isalnum(byte) || c == '_' || c == '$' || byte >= 0x80;
}

bool is_opening_bracket(char c) { return c == '(' || c == '<' || c == '[' || c == '{'; }

/// The length of "operator<<", "operator()" or the like at `at`, whose brackets do not open anything. Else zero.
std::size_t operator_length(std::string_view name, std::size_t at) {
  constexpr std::string_view kKeyword = "operator";
  constexpr auto kSymbols = std::to_array<std::string_view>(
      {"()", "[]", "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "<", ">", " new[]", " delete[]", "/"});
  if (name[at] != 'o' || !name.substr(at).starts_with(kKeyword) || (at > 0 && is_word_character(name[at - 1])))
    return 0;
  const std::string_view rest = name.substr(at + kKeyword.size());
  const auto symbol = std::ranges::find_if(kSymbols, [&](std::string_view one) { return rest.starts_with(one); });
  if (symbol != kSymbols.end()) return kKeyword.size() + symbol->size();
  return rest.empty() || is_word_character(rest[0])
             ? 0
             : kKeyword.size() + std::min(rest.size(), rest.find_first_not_of("+-*%^&|~!=,"));
}

/// The length of a comparison or a shift in a template argument, as in "(N)<(3)". Else zero.
std::size_t comparison_length(std::string_view name, std::size_t at) {
  if (name[at - 1] != ')' || name.substr(0, at).ends_with("operator()")) return 0;
  for (const std::string_view symbol : {"<(", "<<(", "<=(", ">=("}) {
    if (name.substr(at).starts_with(symbol)) return symbol.size() - 1;
  }
  return 0;
}

/// One past the bracket that closes the one at `start`, or kNowhere.
std::size_t group_end(std::string_view name, std::size_t start) {
  const char open = name[start];
  const char close = std::string_view(")>]}")[std::string_view("(<[{").find(open)];
  std::size_t depth = 1;
  for (std::size_t at = start + 1; at < name.size();) {
    const char c = name[at];
    // Angle brackets are operators too, so they do not count inside other brackets.
    if (open == '<') {
      std::size_t skipped_to = at + std::max(operator_length(name, at), comparison_length(name, at));
      if (name.substr(at).starts_with("->")) skipped_to = at + 2;
      if (c != '<' && is_opening_bracket(c)) skipped_to = group_end(name, at);
      if (std::exchange(at, skipped_to) != skipped_to) continue;
    }
    ++at;
    if (c == open) ++depth;
    if (c == close && --depth == 0) return at;
  }
  return kNowhere;
}

struct NamePiece {
  enum class Kind : std::uint8_t {
    text,
    blank,       ///< One that can end a return type.
    parameters,  ///< With their parentheses.
    arguments,   ///< Of a template or a generic, with their brackets.
    remark,      ///< " const", "[abi:cxx11]", the "::" of "f::<T>".
    rust_scope,  ///< "<T as Trait>", "<T>" or "<impl Trait for T>".
  };
  Kind kind;
  std::string_view text;
};

class NameCutter {
 public:
  explicit NameCutter(std::string_view name) : name_(name) {}

  /// None if the brackets do not pair.
  std::optional<std::vector<NamePiece>> cut() {
    while (at_ < name_.size()) {
      if (const std::size_t length = operator_length(name_, at_)) {
        take(Kind::text, length);
        is_in_operator_ = true;
        // The blank in "operator< <char>" only keeps the brackets apart.
        if (rest().starts_with(" <")) take(Kind::remark, 1);
        follows_word_ = true;
      } else if (!is_opening_bracket(name_[at_])) {
        take_text();
      } else if (!take_group()) {
        return std::nullopt;
      }
    }
    return std::move(pieces_);
  }

 private:
  using Kind = NamePiece::Kind;

  [[nodiscard]] std::string_view rest() const { return name_.substr(at_); }

  void take(Kind kind, std::size_t length) {
    pieces_.push_back({kind, name_.substr(at_, length)});
    at_ += length;
  }

  void take_text() {
    const auto word = static_cast<std::size_t>(std::ranges::find_if_not(rest(), is_word_character) - rest().begin());
    follows_word_ = word != 0 && rest().substr(0, word) != "decltype";
    if (word != 0) return take(Kind::text, word);
    // "operator new" and "operator unsigned long" have blanks in their own names.
    if (rest().front() == ' ') return take(is_in_operator_ ? Kind::text : Kind::blank, 1);
    take(Kind::text, rest().starts_with("::") ? 2 : 1);
  }

  bool take_group() {
    if (rest().starts_with("{lambda(") || rest().starts_with("<lambda(")) return take_lambda();
    const std::size_t end = group_end(name_, at_);
    if (end == kNowhere) return false;
    const std::string_view group = name_.substr(at_, end - at_);
    const bool follows_scope = !pieces_.empty() && pieces_.back().text == "::";
    if (group.starts_with("[abi:") || group.starts_with("[clone ")) {
      if (!pieces_.empty() && pieces_.back().kind == Kind::blank) pieces_.back().kind = Kind::remark;
      take(Kind::remark, group.size());
    } else if (group.starts_with("<impl ") || (at_ == 0 && group[0] == '<' && name_.substr(end).starts_with("::"))) {
      take(Kind::rust_scope, group.size());
    } else if (follows_scope && group[0] == '<' && !group.starts_with("<unnamed")) {
      pieces_.back().kind = Kind::remark;
      take(Kind::arguments, group.size());
    } else if (follows_word_ && group[0] == '(') {
      take_parameters(group.size());
    } else if (follows_word_ && group[0] != '{' && group != "[]") {
      take(Kind::arguments, group.size());
    } else if (const std::size_t generic = group.find('[');
               group.starts_with("(*") && group.ends_with("])") && generic != kNowhere) {
      // A method of a generic type in Go: "(*List[int])".
      take(Kind::text, generic);
      take(Kind::arguments, group.size() - generic - 1);
      take(Kind::text, 1);
    } else {
      take(Kind::text, group.size());
    }
    return true;
  }

  /// "{lambda(int)#1}" from a demangler, or "<lambda(int)>" from GCC's debug info.
  bool take_lambda() {
    take(Kind::text, std::string_view("{lambda").size());
    const std::size_t end = group_end(name_, at_);
    if (end == kNowhere) return false;
    take(Kind::parameters, end - at_);
    const std::size_t close = rest().find_first_of("}>");
    if (close == kNowhere) return false;
    take(Kind::text, close + 1);
    return true;
  }

  void take_parameters(std::size_t length) {
    take(Kind::parameters, length);
    is_in_operator_ = false;
    for (const std::string_view qualifier : {" const", " volatile", " &&", " &"}) {
      if (rest().starts_with(qualifier)) take(Kind::remark, qualifier.size());
    }
  }

  std::string_view name_;
  std::size_t at_ = 0;
  std::vector<NamePiece> pieces_;
  bool follows_word_ = false;
  bool is_in_operator_ = false;
};

/// How many pieces a return type takes, with its blank. Only a name that ends in parameters has one.
std::size_t return_type_pieces(const std::vector<NamePiece>& pieces) {
  using Kind = NamePiece::Kind;
  auto last = std::ranges::find(pieces.rbegin(), pieces.rend(), Kind::parameters, &NamePiece::kind);
  const auto ends_name = [](const NamePiece& piece) {
    return piece.kind == Kind::remark || piece.kind == Kind::arguments || piece.text == "@" || piece.text == "plt";
  };
  if (!std::all_of(pieces.rbegin(), last, ends_name)) return 0;
  const auto blank = std::ranges::find(last, pieces.rend(), Kind::blank, &NamePiece::kind);
  if (pieces.rend() - blank < 2) return 0;
  // As in "non-virtual thunk to f()", "TLS wrapper function for f()::x" and "RegExp: a(b)".
  const std::string_view before = std::next(blank)->text;
  return before == "to" || before == "for" || before == ":" ? 0 : static_cast<std::size_t>(pieces.rend() - blank);
}

/// A function that returns a pointer to a function or an array stands inside that type: "void (*f<int>(int))(char)".
std::string_view name_inside_return_type(const std::vector<NamePiece>& pieces) {
  for (std::size_t index = 1; index < pieces.size(); ++index) {
    const std::string_view text = pieces[index].text;
    if (pieces[index - 1].kind != NamePiece::Kind::blank || !(text.starts_with("(*") || text.starts_with("(&")))
      continue;
    if (text.ends_with("))") || text.ends_with(") const)")) return text.substr(2, text.size() - 3);
  }
  return {};
}

/// What becomes of the pieces that are not plain text.
enum class NameForm : std::uint8_t { elided_parameters, elided_arguments, bare_with_trait, bare };

std::string shortened(std::string_view name, NameForm form, int nesting);

/// Where `word` stands outside all angle brackets.
std::size_t find_outside_brackets(std::string_view text, std::string_view word) {
  for (std::size_t at = 0; at < text.size(); at = text[at] == '<' ? group_end(text, at) : at + 1) {
    if (text.substr(at).starts_with(word)) return at;
  }
  return kNowhere;
}

/// The type, or the trait if the type has no path and so says little, as in "<A as core::cmp::Ord>". An impl follows
/// the path of its module, so it adds only the type's last part, if that has a path.
std::string bare_rust_scope(std::string_view inside, int nesting) {
  const auto path_of = [&](std::string_view type) {
    for (const std::string_view prefix : {"&", "*const ", "*", "mut ", "dyn "}) {
      if (type.starts_with(prefix)) type.remove_prefix(prefix.size());
    }
    return shortened(type, NameForm::bare, nesting);
  };
  const auto has_path = [](const std::string& type) {
    return type.find("::") != kNowhere && is_word_character(type[0]);
  };
  if (inside.starts_with("impl ")) {
    const std::size_t word = find_outside_brackets(inside, " for ");
    const std::string type = path_of(inside.substr(word == kNowhere ? 5 : word + 5));
    return has_path(type) ? type.substr(type.rfind("::") + 2) : "";
  }
  const std::size_t word = find_outside_brackets(inside, " as ");
  const std::string type = path_of(inside.substr(0, word));
  return word == kNowhere || has_path(type) ? type : path_of(inside.substr(word + 4));
}

void append_piece(const NamePiece& piece, NameForm form, int nesting, std::string& result) {
  const bool is_bare = form >= NameForm::bare_with_trait;
  const std::string_view text = piece.text;
  const auto elided = [&] {
    return text.size() <= 3 ? std::string(text) : text.front() + std::string("…") + text.back();
  };
  switch (piece.kind) {
    case NamePiece::Kind::text:
    case NamePiece::Kind::blank: result += text; break;
    case NamePiece::Kind::remark: result += is_bare ? "" : text; break;
    case NamePiece::Kind::parameters: result += is_bare ? "" : elided(); break;
    case NamePiece::Kind::arguments:
      if (!is_bare) result += form == NameForm::elided_arguments ? elided() : text;
      break;
    case NamePiece::Kind::rust_scope: {
      const std::string_view inside = text.substr(1, text.size() - 2);
      const std::string scope =
          form == NameForm::bare ? bare_rust_scope(inside, nesting) : '<' + shortened(inside, form, nesting) + '>';
      if (scope.empty() && result.ends_with("::")) result.resize(result.size() - 2);
      result += scope;
    }
  }
}

/// `nesting` bounds the work on a name that is made of nothing but brackets.
std::string shortened(std::string_view name, NameForm form, int nesting) {
  constexpr int kDeepestNesting = 4;
  const auto pieces = nesting < kDeepestNesting ? NameCutter(name).cut() : std::nullopt;
  if (!pieces) return std::string(name);
  std::size_t first = 0;
  if (form >= NameForm::bare_with_trait) {
    const std::string_view inner = name_inside_return_type(*pieces);
    if (!inner.empty()) return shortened(inner, form, nesting + 1);
    first = return_type_pieces(*pieces);
  }
  std::string result;
  for (; first < pieces->size(); ++first) append_piece((*pieces)[first], form, nesting + 1, result);
  return result.empty() ? std::string(name) : result;
}

std::string_view without_folded_mark(std::string_view name) { return name.substr(0, name.find(kFoldedMark)); }

/// Whether the last parts of a name say nothing of which function it is.
bool is_anonymous_part(std::string_view part) {
  const auto is_numbered = [&](std::string_view stem) {
    return part.starts_with(stem) && part.size() > stem.size() &&
           absl::ascii_isdigit(static_cast<unsigned char>(part[stem.size()]));
  };
  return part.starts_with("operator()") || part.starts_with('{') || part.starts_with('<') ||
         part.starts_with("'lambda") || part.starts_with("$_") || part.starts_with("_FUN") || is_numbered("func") ||
         is_numbered("gowrap") || is_numbered("deferwrap") || is_numbered("") || part == "cold" || part == "abi0" ||
         std::ranges::any_of(std::array{"part.", "isra.", "constprop.", "cold.", "llvm."}, is_numbered);
}

}  // namespace

std::string bare_name(std::string_view name) { return shortened(without_folded_mark(name), NameForm::bare, 0); }

std::string bare_name_with_trait(std::string_view name) {
  return shortened(without_folded_mark(name), NameForm::bare_with_trait, 0);
}

std::vector<std::size_t> part_starts(std::string_view bare) {
  std::vector<std::size_t> starts{0};
  // "libz.so.1+0x4970" names a file.
  if (bare.find("+0x") != kNowhere) return starts;
  // What follows a blank is no scope: "operator std::string", "block in Cart#add", "main [in app.py]".
  for (std::size_t at = 0; at < bare.size() && bare[at] != ' ' && operator_length(bare, at) == 0;) {
    const char c = bare[at];
    const bool is_scope = bare.substr(at).starts_with("::");
    at = is_opening_bracket(c) ? group_end(bare, at) : at + (is_scope ? 2 : 1);
    if ((is_scope || c == '.' || c == '/' || c == '#' || c == '\\') && at < bare.size()) starts.push_back(at);
  }
  return starts;
}

std::string own_name(std::string_view name) {
  const std::string bare = bare_name(name);
  std::vector<std::size_t> starts = part_starts(bare);
  while (starts.size() > 1 && is_anonymous_part(std::string_view(bare).substr(starts.back()))) starts.pop_back();
  return bare.substr(starts.back());
}

std::string abridged_name(std::string_view name, int level) {
  switch (level) {
    case 0: return std::string(name);
    case 1: return shortened(name, NameForm::elided_parameters, 0);
    case 2: return shortened(name, NameForm::elided_arguments, 0);
    default: return bare_name(name);
  }
}

}  // namespace regprof
