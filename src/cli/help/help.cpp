#include "cli/help/help.h"

#include <algorithm>

#include "base/text/text.h"
#include "cli/arguments.h"
#include "cli/help/option_groups.h"

namespace regprof {
namespace {

constexpr std::size_t kExplanationColumn = 30;

/// Continues a line that already reaches `indent`.
void print_wrapped(std::string_view text, std::size_t indent, Console& console) {
  const std::size_t width = std::clamp<std::size_t>(console.width == 0 ? 100 : console.width, 60, 110);
  std::size_t column = indent;
  while (!text.empty()) {
    const std::string_view word = take_word(text);
    if (column > indent && column + 1 + word.size() > width) {
      console.out.print("\n{:{}}", "", indent);
      column = indent;
    }
    if (column > indent) console.out.write(' ');
    console.out.write(word);
    column += word.size() + (column > indent ? 1 : 0);
  }
  console.out.write('\n');
}

void print_help_row(std::string_view heading, std::string_view explanation, std::size_t column, Console& console) {
  console.out.print("  {:{}}", heading, column - 2);
  if (heading.size() + 4 > column) console.out.print("\n{:{}}", "", column);
  print_wrapped(explanation, column, console);
}

}  // namespace

std::string synopsis(const CommandSpec& spec) {
  std::string line = fmt::format("regprof {} [OPTION]...", spec.name);
  for (const Option& option : spec.options) {
    if (!is_positional(option) && !option.required) continue;
    std::string word =
        is_positional(option) ? option.names : fmt::format("{} {}", split(option.names, ',').back(), option.value_name);
    if (option.arity == Arity::many) word += "...";
    if (is_command_line(option)) word.insert(0, "[--] ");
    line += option.required ? " " + word : " [" + word + "]";
  }
  return line;
}

std::string option_heading(const Option& option) {
  std::string heading = join(split(option.names, ','), ", ");
  if (is_positional(option) || option.arity == Arity::flag) return heading;
  return heading + (option.arity == Arity::optional ? "[=" + option.value_name + "]" : " " + option.value_name);
}

std::string option_explanation(const Option& option) {
  std::string text = option.help;
  if (!text.ends_with('.')) text += '.';
  const std::vector<std::string_view> choices(option.choices.begin(), option.choices.end());
  const auto is_named = [&](std::string_view choice) {
    return (text + option.value_name).find(choice) != std::string::npos;
  };
  if (!std::ranges::all_of(choices, is_named)) text += " One of: " + join(choices, ", ") + ".";
  return text;
}

void print_overview(std::span<const CommandSpec> commands, Console& console) {
  console.out.print("regprof: {}\n\nUsage: regprof COMMAND [OPTION]...\n\nCommands:\n", kTagline);
  for (const CommandSpec& command : commands) print_help_row(command.name, command.summary, 13, console);
  console.out.write(
      "\nStart with:\n"
      "  regprof record -- ./app\n"
      "  regprof report\n"
      "\n'regprof COMMAND --help' has each command's options and examples, and 'regprof --version' the version.\n");
}

void print_help(const CommandSpec& spec, Console& console) {
  console.out.print("Usage: {}\n\n", synopsis(spec));
  print_wrapped(spec.description.empty() ? spec.summary : spec.description, 0, console);
  const std::vector<OptionGroup> groups = option_groups(spec);
  for (const OptionGroup& group : groups) {
    console.out.print("\n{}:\n", group.title);
    for (const Option* option : group.options)
      print_help_row(option_heading(*option), option_explanation(*option), kExplanationColumn, console);
    if (&group == &groups.front()) print_help_row("-h, --help", "Show this help.", kExplanationColumn, console);
  }
  if (!spec.examples.empty()) console.out.write("\nExamples:\n");
  for (const Example& example : spec.examples) {
    console.out.print("  {}\n      ", example.command_line);
    print_wrapped(example.purpose, 6, console);
  }
}

}  // namespace regprof
