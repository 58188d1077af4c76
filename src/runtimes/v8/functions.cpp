#include "runtimes/v8/functions.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text/text.h"

namespace regprof::v8 {
namespace {

constexpr std::size_t kSharedFunctionData = 8;
constexpr std::size_t kScriptSource = 8;
constexpr std::size_t kScriptName = 16;
constexpr std::size_t kScriptLineOffset = 24;
constexpr std::size_t kScriptId = 64;

/// An ES module is named by its URL.
std::string path_of_url(std::string name) {
  constexpr std::string_view kScheme = "file://";
  if (!name.starts_with(kScheme)) return name;
  std::string_view rest = std::string_view(name).substr(kScheme.size());
  rest = rest.substr(0, rest.find_first_of("?#"));
  std::string path;
  while (!rest.empty()) {
    const std::optional<std::uint64_t> escaped =
        rest.size() >= 3 && rest[0] == '%' ? parse_hex(rest.substr(1, 2)) : std::nullopt;
    path.push_back(escaped ? static_cast<char>(*escaped) : rest[0]);
    rest.remove_prefix(escaped ? 3 : 1);
  }
  return path;
}

/// Finds the starts of lines by ECMAScript's rules, in a text that comes in pieces.
class LineFinder {
 public:
  template <class Character>
  void add(Bytes piece) {
    for (std::size_t at = 0; at < piece.size(); at += sizeof(Character)) {
      const std::uint32_t character = load<Character>(&piece[at]);
      ++position_;
      if (character <= '\r' || (character | 1) == 0x2029) add_control(character);
    }
  }

  [[nodiscard]] std::vector<std::uint32_t> take() { return std::move(starts_); }

 private:
  void add_control(std::uint32_t character) {
    constexpr std::size_t kMostLines = std::size_t{4} << 20;
    if (character == '\n' && position_ - 1 == after_carriage_return_) {
      if (!starts_.empty()) starts_.back() = position_;
    } else if ((character == '\n' || character >= '\r') && !starts_.empty()) {
      starts_.push_back(position_);
      if (starts_.size() > kMostLines) starts_ = {};
    }
    if (character == '\r') after_carriage_return_ = position_;
  }

  std::vector<std::uint32_t> starts_{0};
  std::uint32_t position_ = 0;
  std::optional<std::uint32_t> after_carriage_return_;
};

/// With --interpreted-frames-native-stack, an InterpreterData stands for the bytecode.
Tagged unwrap_bytecode(const Object& data) {
  constexpr std::size_t kInterpreterDataBytecode = 8;
  if (data.kind == ObjectKind::interpreter_data) return data.field(kInterpreterDataBytecode);
  return data.kind == ObjectKind::bytecode_array ? data.self : Tagged{};
}

/// Many functions of one file have no name, and only their lines tell them apart.
std::string anonymous_name(std::uint32_t line) {
  return line != 0 ? fmt::format("(anonymous:{})", line) : "(anonymous)";
}

}  // namespace

std::uint32_t Script::line_at(std::uint32_t position) const {
  if (line_starts.empty()) return 0;
  const std::int64_t line = first_line + (std::ranges::upper_bound(line_starts, position) - line_starts.begin()) - 1;
  return static_cast<std::uint32_t>(std::max<std::int64_t>(line, 0));
}

bool has_script_id(const Heap& heap, Tagged script, std::int32_t id) {
  return heap.field(script, kScriptId).bits == std::uint64_t{static_cast<std::uint32_t>(id)} << 32;
}

Tagged FunctionReader::bytecode_of(const Object& shared) {
  const Object data = heap_.object(shared.field(kSharedFunctionData));
  // Baseline code takes the place of the bytecode that it was made of.
  return data.kind == ObjectKind::code ? bytecode_in(data) : unwrap_bytecode(data);
}

Tagged FunctionReader::bytecode_in(const Object& code) {
  return unwrap_bytecode(heap_.object(code.field(heap_.layout().code_deoptimization_data)));
}

std::optional<Object> FunctionReader::script_of(const Object& shared) {
  constexpr std::size_t kDebugInfoScript = 24;
  const Object found = heap_.object(shared.field(heap_.layout().shared_script));
  // In Node 20, a debugger or a coverage tool puts this in between.
  if (found.kind == ObjectKind::debug_info) return heap_.object(found.field(kDebugInfoScript), ObjectKind::script);
  return found.kind == ObjectKind::script ? std::optional(found) : std::nullopt;
}

std::optional<Function> FunctionReader::read(const Object& shared) {
  constexpr std::size_t kMostKept = 32768;
  const Layout& layout = heap_.layout();
  const auto literal_id = shared.get<std::int32_t>(layout.shared_function_literal_id);
  const Tagged scope_info = shared.field(layout.shared_name_or_scope_info);
  if (const auto known = functions_.find(shared.self.bits); known != functions_.end()) {
    const Function& function = known->second;
    if (function.literal_id == literal_id && function.scope_info == scope_info &&
        function.script_object == shared.field(layout.shared_script) &&
        has_script_id(heap_, function.script_object, function.script->id))
      return function;
  }
  const std::optional<Object> script_object = script_of(shared);
  std::shared_ptr<const Script> script = script_object ? read_script(*script_object) : nullptr;
  std::optional<std::string> name = script ? read_name(shared, *script) : std::nullopt;
  if (!name) return std::nullopt;
  if (functions_.size() == kMostKept) functions_.clear();
  return functions_[shared.self.bits] = {std::move(*name), std::move(script),   literal_id,
                                         shared.self,      script_object->self, scope_info};
}

/// Empty if the field holds no string. A young string can move at any moment, and its field then changes.
std::optional<std::string> FunctionReader::read_name_at(Tagged holder, std::uint64_t offset) {
  const Tagged value = heap_.field(holder, offset);
  std::optional<std::string> name = heap_.name(value);
  if (!name) {
    // While the collector runs, a field can still lead to an object that has moved, and so has no map.
    const bool has_moved = value.is_object() && !heap_.field(value, 0).is_object();
    if (has_moved || heap_.object(value).kind == ObjectKind::string) return std::nullopt;
    name.emplace();
  }
  return heap_.field(holder, offset) == value && heap_.field(holder, 0).is_object() ? name : std::nullopt;
}

std::optional<std::string> FunctionReader::read_name(const Object& shared, const Script& script) {
  const Layout& layout = heap_.layout();
  const bool is_top_level = shared.get<std::int32_t>(layout.shared_function_literal_id) == 0;
  if (is_top_level) return anonymous_name(script.line_at(0));
  const std::optional<Object> scope =
      heap_.object(shared.field(layout.shared_name_or_scope_info), ObjectKind::scope_info);
  if (!scope) return std::nullopt;

  // A function's ScopeInfo has the names of its captured variables, or one table of them if they are many, and a word
  // for each. Then come its own name, a slot index, and the name that the parser inferred from an assignment.
  constexpr std::uint64_t kLocalCountSlot = 2;
  constexpr std::uint64_t kFixedSlots = 3;
  constexpr std::uint64_t kMostInlinedNames = 74;
  const auto offset_of = [](std::uint64_t slot) { return 8 + 8 * slot; };
  const std::uint64_t locals = static_cast<std::uint32_t>(scope->field(offset_of(kLocalCountSlot)).smi());
  const std::uint64_t name_slot =
      layout.scope_first_variable_slot + (locals <= kMostInlinedNames ? locals : 1) + locals;
  for (const std::uint64_t slot : {name_slot, name_slot + 2}) {
    std::optional<std::string> name = read_name_at(scope->self, offset_of(slot));
    if (!name || !name->empty()) return name;
  }
  // Newer versions have the function's start among the fixed slots.
  const std::uint64_t start_slot = layout.scope_first_variable_slot > kFixedSlots ? kFixedSlots : name_slot + 3;
  const Tagged start = heap_.field(scope->self, offset_of(start_slot));
  return anonymous_name(script.line_at(static_cast<std::uint32_t>(start.smi())));
}

std::vector<std::uint32_t> FunctionReader::read_line_starts(Tagged script) {
  constexpr std::uint64_t kMostCharacters = std::uint64_t{128} << 20;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const Tagged source = heap_.field(script, kScriptSource);
    const std::optional<Object> string = heap_.object(source, ObjectKind::string);
    if (!string || string->get<std::uint32_t>(Heap::kStringLength) > kMostCharacters) continue;
    LineFinder finder;
    const bool is_read = heap_.visit_string(source, kMostCharacters, [&](Bytes piece, std::size_t width) {
      width == 1 ? finder.add<std::uint8_t>(piece) : finder.add<std::uint16_t>(piece);
    });
    if (is_read && heap_.field(script, kScriptSource) == source) return finder.take();
  }
  return {};
}

std::shared_ptr<const Script> FunctionReader::read_script(const Object& script) {
  constexpr std::size_t kMostBytes = std::size_t{32} << 20;
  std::optional<std::string> name = read_name_at(script.self, kScriptName);
  const Object source = heap_.object(script.field(kScriptSource));
  if (!name || !source.field(0).is_object()) return nullptr;
  const std::int32_t id = script.field(kScriptId).smi();
  const std::uint32_t length = source.kind == ObjectKind::string ? source.get<std::uint32_t>(Heap::kStringLength) : 0;
  if (script_bytes_ > kMostBytes) {
    scripts_.clear();
    functions_.clear();
    script_bytes_ = 0;
  }
  std::shared_ptr<const Script>& known = scripts_[std::tuple(id, *name, length)];
  if (known == nullptr) {
    known = std::make_shared<Script>(Script{id, path_of_url(std::move(*name)),
                                            std::int64_t{1} + script.field(kScriptLineOffset).smi(),
                                            read_line_starts(script.self)});
    script_bytes_ += 2 * (sizeof(Script) + known->file.size()) + known->line_starts.size() * sizeof(std::uint32_t);
  }
  return known;
}

}  // namespace regprof::v8
