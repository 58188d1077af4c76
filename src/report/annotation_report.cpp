#include "report/annotation_report.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "analysis/annotation/source_file.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "query/names.h"
#include "query/names/file_labels.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

constexpr std::size_t kLongFunctionInstructions = 500;
constexpr std::size_t kContextInstructions = 6;
constexpr std::size_t kContextScriptLines = 3;
constexpr std::size_t kHotLines = 8;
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
    write_title(function);
    if (function.script) return write_script(*function.script);
    label_files(function);
    if (options_.source) write_hot_lines(function);
    write_instructions(function);
  }

 private:
  void write_title(const AnnotatedFunction& function) {
    const std::string holder =
        function.inlined.empty() ? "" : ", inlined into " + fit_name(bare_name(function.name), 40);
    const std::string place = holder + (function.module.empty() ? "" : " in " + function.module);
    page_.line(
        page_.name(function.inlined.empty() ? function.name : function.inlined, display_width(printable(place))) +
            place,
        Ink::strong);
    std::string amounts = fmt::format("{}, {} of {}", format_count(function.samples, "sample"),
                                      format_share(function.weight, function.event_weight), function.event);
    if (function.total.samples != function.samples) {
      amounts += fmt::format("; with its calls {}, {}", format_count(function.total.samples, "sample"),
                             format_share(function.total.weight, function.event_weight));
    }
    page_.line(amounts);
  }

  void label_files(const AnnotatedFunction& function) {
    std::set<std::string_view> files;
    for (const AnnotatedInstruction& instruction : function.instructions) {
      for (const SourceFrame& frame : instruction.location->chain) files.insert(frame.file);
    }
    for (const auto& [place, line] : function.lines) files.insert(place.first);
    auto file = files.begin();
    for (std::string& label : file_labels(std::vector<std::string>(files.begin(), files.end())))
      labels_[*file++] = std::move(label);
  }

  void write_hot_lines(const AnnotatedFunction& function) {
    std::vector<const AnnotatedLines::value_type*> lines;
    for (const auto& line : function.lines) {
      if (line.first.second != 0 && reaches_percent(line.second.weight, function.total.weight, kHotPercent))
        lines.push_back(&line);
    }
    if (std::ranges::all_of(function.lines, [](const auto& line) { return line.first.second == 0; })) {
      return diagnostics_.notice(fmt::format("{} has no source lines; a build with -g, or its debug file, has them",
                                             fit_name(function.name, 60)));
    }
    if (lines.empty()) return;
    std::ranges::stable_sort(lines, std::greater{}, [](const auto* line) { return line->second.weight; });
    lines.resize(std::min(lines.size(), kHotLines));

    TextTable table{{{"Line", TextTable::Kind::text}, {"Self"}, {"Total"}, {"Source", TextTable::Kind::verbatim}}};
    for (const auto* line : lines) {
      const auto& [file, number] = line->first;
      const auto share = [&](std::uint64_t part) {
        return part == 0 ? "-" : format_share(part, function.total.weight);
      };
      table.rows.push_back({.cells = {fmt::format("{}:{}", labels_.at(file), number), share(line->second.self_weight),
                                      share(line->second.weight), source_text(file, number).value_or("(no source)")},
                            .ink = ink_for_share(line->second.weight, function.total.weight)});
      if (!sources_.at(file)) warn_of_missing_source(file);
    }
    page_.heading("Hot lines");
    page_.table(table);
  }

  void write_instructions(const AnnotatedFunction& function) {
    const std::span<const AnnotatedInstruction> all = function.instructions;
    has_calls_ = std::ranges::any_of(all, [](const AnnotatedInstruction& one) { return one.calls.samples != 0; });
    page_.heading(fmt::format("{:>7}  {}{:>8}  {}", "Share", has_calls_ ? " Calls  " : "", "Address",
                              "Instruction, and the values that it reads"));
    const auto own =
        static_cast<std::size_t>(std::ranges::count_if(all, [](const auto& one) { return one.own_line != nullptr; }));
    const bool shows_all = options_.all_instructions || own <= kLongFunctionInstructions;
    shown_line_ = shown_own_line_ = nullptr;
    std::size_t skipped = 0;
    const AnnotatedInstruction* previous = nullptr;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].own_line == nullptr) continue;
      if (!shows_all && !is_near_samples(all, i)) {
        ++skipped;
        continue;
      }
      // The code of the function that holds an inlined one lies between its ranges.
      if (skipped == 0 && previous != nullptr && previous != &all[i - 1])
        page_.line(fmt::format("{:{}}…", "", margin()), Ink::faint);
      write_gap(std::exchange(skipped, 0));
      write_source(all[i]);
      write_instruction(all[i], function);
      previous = &all[i];
    }
    write_gap(skipped);
  }

  /// The columns before an instruction's text.
  [[nodiscard]] std::size_t margin() const { return has_calls_ ? 27 : 19; }

  [[nodiscard]] static bool is_near_samples(std::span<const AnnotatedInstruction> all, std::size_t index) {
    const std::size_t first = index - std::min(index, kContextInstructions);
    const auto around = all.subspan(first, std::min(all.size(), index + kContextInstructions + 1) - first);
    return std::ranges::any_of(around,
                               [](const AnnotatedInstruction& near) { return near.samples + near.calls.samples != 0; });
  }

  void write_gap(std::size_t instructions) {
    if (instructions == 0) return;
    page_.line(fmt::format("{:{}}({} without samples; --all shows them)", "", margin(),
                           format_count(instructions, "instruction")),
               Ink::faint);
    shown_line_ = shown_own_line_ = nullptr;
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
    warn_of_missing_source(script.file);
    return {};
  }

  void warn_of_missing_source(std::string_view path) {
    if (path.starts_with('<') || !missing_.insert(path).second) return;
    diagnostics_.warn(fmt::format(
        "{} is not at hand, so only its line numbers are shown; --source-map can say where it is", printable(path)));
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

  /// Without its indentation.
  std::optional<std::string> source_text(std::string_view file, std::uint32_t line) {
    const auto [entry, is_new] = sources_.try_emplace(file);
    if (is_new) entry->second = read_source(file);
    if (!entry->second || line > entry->second->lines.size()) return std::nullopt;
    std::string text(trim(entry->second->lines[line - 1]));
    std::ranges::replace(text, '\t', ' ');
    return clip_end(printable(text), page_.line_width());
  }

  /// The function's own line, and below it the line of what is inlined there. Each is written where it changes.
  void write_source(const AnnotatedInstruction& instruction) {
    if (!options_.source) return;
    const auto is_shown = [](const SourceFrame* shown, const SourceFrame& frame) {
      return frame.line == 0 || (shown != nullptr && shown->line == frame.line && shown->file == frame.file);
    };
    const auto write = [&](const SourceFrame& frame, std::string_view indent, std::string_view function) {
      const std::string text = fmt::format("{}:{}{}  {}", labels_.at(frame.file), frame.line, function,
                                           source_text(frame.file, frame.line).value_or(""));
      page_.line(std::string(indent).append(trim(text)), Ink::faint);
      shown_line_ = &frame;
    };
    const SourceFrame& own = *instruction.own_line;
    const SourceFrame& innermost = instruction.location->chain.front();
    if (!is_shown(&own == &innermost ? shown_line_ : shown_own_line_, own)) write(*(shown_own_line_ = &own), "", "");
    if (&own != &innermost && !is_shown(shown_line_, innermost))
      write(innermost, "  ", fmt::format(" ({})", fit_name(bare_name(innermost.function), 60)));
  }

  /// With the name of a call's target shortened.
  [[nodiscard]] std::string instruction_text(const std::string& text) const {
    const std::size_t mark = text.find(" <");
    if (mark == std::string::npos || !text.ends_with('>')) return text;
    const std::size_t start = mark + 2;
    return text.substr(0, start) + page_.name(text.substr(start, text.size() - start - 1), margin() + start + 1) + '>';
  }

  void write_instruction(const AnnotatedInstruction& instruction, const AnnotatedFunction& function) {
    std::string values;
    const auto add = [&](std::string_view text) { values += fmt::format("  {} {}", values.empty() ? ";" : "|", text); };
    const auto with_variable = [](const VariableInRegister& held) {
      return fmt::format("{} in {}", held.variable, held.reg);
    };
    if (!instruction.field.empty()) add(instruction.field);
    std::vector<VariableInRegister> without_values = instruction.variables;
    for (const RegisterValues& reg : instruction.registers) {
      if (!reaches_percent(reg.weight, function.weight, kHotPercent)) continue;
      const auto held = std::ranges::find(without_values, reg.name, &VariableInRegister::reg);
      add(describe_register(reg, held != without_values.end() ? with_variable(*held) : reg.name));
      if (held != without_values.end()) without_values.erase(held);
    }
    for (const VariableInRegister& held : without_values) add(with_variable(held));
    const auto share = [&](Amount amount) {
      return amount.samples == 0 ? "" : format_share(amount.weight, function.total.weight);
    };
    const std::string calls = has_calls_ ? fmt::format("{:>6}  ", share(instruction.calls)) : "";
    page_.line(fmt::format("{:>7}  {}{:>8x}  {:<{}}{}", share({instruction.samples, instruction.weight}), calls,
                           instruction.address, instruction_text(instruction.text), values.empty() ? 0 : 36, values),
               ink_for_share(instruction.weight + instruction.calls.weight, function.total.weight));
  }

  const AnnotationOptions& options_;
  TextPage& page_;
  Diagnostics& diagnostics_;
  std::map<std::string_view, std::optional<SourceFile>> sources_;
  std::set<std::string_view> missing_;
  /// By path.
  std::map<std::string_view, std::string> labels_;
  const SourceFrame* shown_line_ = nullptr;
  const SourceFrame* shown_own_line_ = nullptr;
  bool has_calls_ = false;
};

}  // namespace

void write_annotation_text(std::span<const AnnotatedFunction> functions, const AnnotationOptions& options,
                           TextPage& page, Diagnostics& diagnostics) {
  ListingWriter writer(options, page, diagnostics);
  for (const AnnotatedFunction& function : functions) {
    if (&function != functions.data()) page.line("");
    writer.write(function);
  }
}

}  // namespace regprof
