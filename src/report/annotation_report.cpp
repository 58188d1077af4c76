#include "report/annotation_report.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "analysis/annotation/source_file.h"
#include "base/text/escape.h"
#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/names.h"

namespace regprof {
namespace {

constexpr std::size_t kLongFunctionInstructions = 500;
constexpr std::size_t kContextInstructions = 6;
constexpr std::size_t kContextScriptLines = 3;
/// The shares of a function's samples from which an instruction shows its registers, and from which it is highlighted.
constexpr std::uint64_t kHotPercent = 1;
constexpr std::uint64_t kVeryHotPercent = 10;
/// A value that is rarer than this among a register's is not a common one.
constexpr std::uint64_t kCommonValuePercent = 10;

bool reaches_percent(std::uint64_t part, std::uint64_t whole, std::uint64_t percent) {
  return part != 0 && WideInteger{part} * 100 >= WideInteger{whole} * percent;
}

std::string register_value_text(WideInteger value) {
  return value < 65536 ? decimal_text(value) : fmt::format("{:#x}", value);
}

/// "ecx = 1 (97.0%), 7 (3.0%)", or "rdi: 512 values, 0x10 to 0x4000". `name` is what to call the register.
std::string describe_register(const RegisterValues& reg, std::string_view name) {
  const ValueSummary& summary = reg.values;
  if (summary.distinct == 1) return fmt::format("{} = {}", name, register_value_text(summary.minimum));
  std::string common;
  for (const ValueCount& value : summary.values) {
    const bool is_common = value.count > 1 && reaches_percent(value.count, summary.samples, kCommonValuePercent);
    if (!is_common && (common.empty() || summary.distinct > summary.values.size())) break;
    common += fmt::format("{}{} ({})", common.empty() ? "" : ", ", register_value_text(value.value),
                          format_share(value.count, summary.samples));
  }
  if (!common.empty()) return fmt::format("{} = {}", name, common);
  return fmt::format("{}: {}, {} to {}", name, format_count(summary.distinct, "value"),
                     register_value_text(summary.minimum), register_value_text(summary.maximum));
}

Ink ink_for_share(std::uint64_t part, std::uint64_t whole) {
  if (reaches_percent(part, whole, kVeryHotPercent)) return Ink::bad;
  return reaches_percent(part, whole, kHotPercent) ? Ink::warning : Ink::plain;
}

class ListingWriter {
 public:
  ListingWriter(const AnnotationOptions& options, TextPage& page, Diagnostics& diagnostics)
      : options_(options), page_(page), diagnostics_(diagnostics) {}

  void write(const AnnotatedFunction& function) {
    page_.line(function.module.empty() ? function.name : fmt::format("{} in {}", function.name, function.module),
               Ink::strong);
    page_.line(fmt::format("{}, {} of {}", format_count(function.samples, "sample"),
                           format_share(function.weight, function.event_weight), function.event));
    if (function.script) return write_script(*function.script);
    page_.heading(fmt::format("{:>7}  {:>8}  {}", "Share", "Address", "Instruction, and the values that it reads"));
    shown_line_ = nullptr;
    std::size_t skipped = 0;
    for (std::size_t i = 0; i < function.instructions.size(); ++i) {
      if (!is_worth_showing(function.instructions, i)) {
        ++skipped;
        continue;
      }
      write_gap(std::exchange(skipped, 0));
      write_source(*function.instructions[i].location);
      write_instruction(function.instructions[i], function.weight);
    }
    write_gap(skipped);
  }

 private:
  [[nodiscard]] bool is_worth_showing(std::span<const AnnotatedInstruction> all, std::size_t index) const {
    if (options_.all_instructions || all.size() <= kLongFunctionInstructions) return true;
    const std::size_t first = index - std::min(index, kContextInstructions);
    const auto around = all.subspan(first, std::min(all.size(), index + kContextInstructions + 1) - first);
    return std::ranges::any_of(around, [](const AnnotatedInstruction& near) { return near.samples != 0; });
  }

  void write_gap(std::size_t instructions) {
    if (instructions == 0) return;
    page_.line(
        fmt::format("{:19}({} without samples; --all shows them)", "", format_count(instructions, "instruction")),
        Ink::faint);
    shown_line_ = nullptr;
  }

  std::optional<SourceFile> read_source(std::string_view path, std::string_view runtime = {}) {
    std::optional<SourceFile> file = read_source_file(std::string(path), options_.sysroot, runtime);
    if (file && file->modified > options_.recorded) {
      diagnostics_.warn(
          fmt::format("{} is newer than the recording, so its lines may have moved. --source-map can point to the "
                      "recorded version.",
                      printable(path)));
    }
    return file;
  }

  /// Empty if it is not to be had.
  std::span<const std::string> script_text(const ScriptLines& script) {
    if (!options_.source || script.file.empty()) return {};
    const auto [entry, is_new] = sources_.try_emplace(script.file);
    if (is_new) entry->second = read_source(script.file, script.runtime);
    if (entry->second) return entry->second->lines;
    if (is_new && !script.file.starts_with('<')) {
      diagnostics_.warn(
          fmt::format("{} is not at hand, so only its line numbers are shown; --source-map can say where it is",
                      printable(script.file)));
    }
    return {};
  }

  /// A recording does not say where a function starts and ends, so this shows the lines around its samples.
  void write_script(const ScriptLines& script) {
    const std::span<const std::string> text = script_text(script);
    std::map<std::uint32_t, AnnotatedLine> shown = script.lines;
    for (const auto& [number, unused] : script.lines) {
      if (number == 0) continue;
      const std::size_t reach = options_.all_instructions ? script.lines.rbegin()->first - number : 0;
      const std::size_t last = std::min(number + reach + kContextScriptLines, text.size());
      for (std::size_t near = number - std::min<std::size_t>(number - 1, kContextScriptLines); near <= last; ++near) {
        shown.try_emplace(static_cast<std::uint32_t>(near));
      }
    }
    page_.heading(fmt::format("{:>7}  {:>7}  {:>6}  {}", "Self", "Total", "Line", "Source"));
    const auto share = [&](std::uint64_t part) { return part == 0 ? "" : format_share(part, script.all.weight); };
    std::uint32_t previous = 0;
    for (const auto& [number, line] : shown) {
      if (previous != 0 && number != previous + 1 && !text.empty()) page_.line(fmt::format("{:23}…", ""), Ink::faint);
      previous = number;
      std::string row = fmt::format("{:>7}  {:>7}  {:>6}", share(line.self_weight), share(line.weight),
                                    number != 0 ? std::to_string(number) : "?");
      if (number != 0 && number <= text.size() && !text[number - 1].empty())
        row += "  " + absl::StrReplaceAll(text[number - 1], {{"\t", "    "}});
      page_.line(row, line.samples == 0 ? Ink::faint : ink_for_share(line.weight, script.all.weight));
    }
  }

  void write_source(const Location& location) {
    const SourceFrame& frame = location.chain.front();
    if (!options_.source || frame.line == 0) return;
    if (shown_line_ != nullptr && shown_line_->line == frame.line && shown_line_->file == frame.file) return;
    shown_line_ = &frame;
    const auto [entry, is_new] = sources_.try_emplace(frame.file);
    if (is_new) entry->second = read_source(frame.file);
    const bool has_text = entry->second && frame.line <= entry->second->lines.size();
    std::string text(has_text ? trim(entry->second->lines[frame.line - 1]) : "");
    std::ranges::replace(text, '\t', ' ');
    const std::string inlined = location.chain.size() > 1 ? fmt::format(" ({})", bare_name(frame.function)) : "";
    page_.line(trim(fmt::format("{}:{}{}  {}", base_name(frame.file), frame.line, inlined, text)), Ink::faint);
  }

  void write_instruction(const AnnotatedInstruction& instruction, std::uint64_t total) {
    std::string values;
    const auto add = [&](std::string_view text) { values += fmt::format("  {} {}", values.empty() ? ";" : "|", text); };
    const auto with_variable = [](const VariableInRegister& held) {
      return fmt::format("{} in {}", held.variable, held.reg);
    };
    if (!instruction.field.empty()) add(instruction.field);
    std::vector<VariableInRegister> without_values = instruction.variables;
    for (const RegisterValues& reg : instruction.registers) {
      if (!reaches_percent(reg.weight, total, kHotPercent)) continue;
      const auto held = std::ranges::find(without_values, reg.name, &VariableInRegister::reg);
      add(describe_register(reg, held != without_values.end() ? with_variable(*held) : reg.name));
      if (held != without_values.end()) without_values.erase(held);
    }
    for (const VariableInRegister& held : without_values) add(with_variable(held));
    page_.line(
        fmt::format("{:>7}  {:>8x}  {:<{}}{}", instruction.samples == 0 ? "" : format_share(instruction.weight, total),
                    instruction.address, instruction.text, values.empty() ? 0 : 36, values),
        ink_for_share(instruction.weight, total));
  }

  const AnnotationOptions& options_;
  TextPage& page_;
  Diagnostics& diagnostics_;
  std::map<std::string_view, std::optional<SourceFile>> sources_;
  const SourceFrame* shown_line_ = nullptr;
};

void write_register_values_json(const RegisterValues& reg, JsonWriter& json) {
  json.begin_object()
      .member("name", reg.name)
      .member("samples", reg.values.samples)
      .member("distinct", reg.values.distinct);
  json.key("values").begin_array();
  for (const ValueCount& value : reg.values.values) {
    json.begin_object().member("value", JsonHex{value.value}).member("count", value.count).end_object();
  }
  json.end_array().end_object();
}

void write_instruction_json(const AnnotatedInstruction& instruction, JsonWriter& json) {
  const SourceFrame& source = instruction.location->chain.front();
  json.begin_object()
      .member("address", JsonHex{instruction.address})
      .member("text", text_or_null(instruction.text))
      .member("samples", instruction.samples)
      .member("weight", instruction.weight)
      .member("file", text_or_null(source.file))
      .member("line", value_if(source.line != 0, source.line))
      .member("field", text_or_null(instruction.field));
  json.key("variables").begin_array();
  for (const VariableInRegister& held : instruction.variables) {
    json.begin_object().member("register", held.reg).member("name", held.variable).end_object();
  }
  json.end_array().key("registers").array(instruction.registers, write_register_values_json).end_object();
}

void write_script_lines_json(const ScriptLines& script, JsonWriter& json) {
  json.member("runtime", script.runtime).key("lines").begin_array();
  for (const auto& [number, line] : script.lines) {
    json.begin_object()
        .member("file", text_or_null(script.file))
        .member("line", value_if(number != 0, number))
        .member("samples", line.samples)
        .member("weight", line.weight)
        .member("self_samples", line.self_samples)
        .member("self_weight", line.self_weight)
        .end_object();
  }
  json.end_array();
}

void write_annotated_function_json(const AnnotatedFunction& function, JsonWriter& json) {
  json.begin_object()
      .member("function", function.name)
      .member("module", text_or_null(function.module))
      .member("event", function.event)
      .member("samples", function.samples)
      .member("weight", function.weight);
  if (function.script) write_script_lines_json(*function.script, json);
  json.key("instructions").array(function.instructions, write_instruction_json).end_object();
}

}  // namespace

void write_annotation_text(std::span<const AnnotatedFunction> functions, const AnnotationOptions& options,
                           TextPage& page, Diagnostics& diagnostics) {
  ListingWriter writer(options, page, diagnostics);
  for (const AnnotatedFunction& function : functions) {
    if (&function != functions.data()) page.line("");
    writer.write(function);
  }
}

void write_annotation_json(std::span<const AnnotatedFunction> functions, Sink& out) {
  JsonWriter json(out);
  json.begin_object().key("functions").array(functions, write_annotated_function_json).end_object().end_line();
}

}  // namespace regprof
