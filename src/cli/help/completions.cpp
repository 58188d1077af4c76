#include "cli/help/completions.h"

#include "base/text/text.h"
#include "cli/arguments.h"

namespace regprof {
namespace {

bool takes_next_word(const Option& option) {
  return !is_positional(option) && (option.arity == Arity::one || option.arity == Arity::many);
}

std::string choice_words(const Option& option) {
  return join(std::vector<std::string_view>(option.choices.begin(), option.choices.end()), " ");
}

/// The first sentence, without the characters that one of the shells would read as syntax.
std::string menu_text(std::string_view help) {
  std::string text(help.substr(0, help.find(". ")));
  std::erase_if(text,
                [](char character) { return std::string_view("'\"\\[]:`$\n").find(character) != std::string::npos; });
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string bash_value_generator(const Option& option) {
  if (!option.choices.empty()) return fmt::format("_regprof_offer -W '{}'", choice_words(option));
  if (option.value_name == "FILE") return "_regprof_offer -f";
  return option.value_name == "DIR" ? "_regprof_offer -d" : ":";
}

void write_bash_command(const CommandSpec& command, Sink& out) {
  std::vector<std::string_view> names{"--help"};
  std::string_view other_words = "-f";
  out.print("    {})\n      case $3 in\n", command.name);
  for (const Option& option : command.options) {
    if (is_command_line(option)) other_words = "-c";
    if (is_positional(option)) continue;
    const std::vector<std::string_view> spellings = split(option.names, ',');
    names.insert(names.end(), spellings.begin(), spellings.end());
    if (takes_next_word(option))
      out.print("        {}) {}; return ;;\n", join(spellings, "|"), bash_value_generator(option));
  }
  out.print("      esac\n      if [[ $2 == -* ]]; then _regprof_offer -W '{}'; else _regprof_offer {}; fi ;;\n",
            join(names, " "), other_words);
}

std::string zsh_value_action(const Option& option) {
  if (!option.choices.empty()) return "(" + choice_words(option) + ")";
  if (option.value_name == "DIR") return "_files -/";
  return option.value_name == "FILE" || is_positional(option) ? "_files" : " ";
}

void write_zsh_option(const Option& option, Sink& out) {
  if (is_command_line(option)) return out.write(" \\\n    '*::command:_normal'");
  if (is_positional(option)) return out.print(" \\\n    ':{}:{}'", option.names, zsh_value_action(option));
  for (const std::string_view name : split(option.names, ',')) {
    out.print(" \\\n    '{}{}[{}]", option.arity == Arity::many ? "*" : "", name, menu_text(option.help));
    if (takes_next_word(option)) out.print(":{}:{}", menu_text(option.value_name), zsh_value_action(option));
    out.write('\'');
  }
}

void write_fish_option(const CommandSpec& command, const Option& option, Sink& out) {
  out.print("complete -c regprof -n '__fish_seen_subcommand_from {}'", command.name);
  for (const std::string_view name : split(option.names, ',')) {
    const bool is_long = name.starts_with("--");
    out.print(" -{} {}", is_long ? 'l' : 's', name.substr(is_long ? 2 : 1));
  }
  if (takes_next_word(option)) out.write(option.value_name == "FILE" || option.value_name == "DIR" ? " -r" : " -x");
  if (!option.choices.empty()) out.print(" -a '{}'", choice_words(option));
  out.print(" -d '{}'\n", menu_text(option.help));
}

}  // namespace

void write_bash_completions(std::span<const CommandSpec> commands, Sink& out) {
  std::vector<std::string_view> names;
  for (const CommandSpec& command : commands) names.push_back(command.name);
  out.write("_regprof_offer() { mapfile -t COMPREPLY < <(compgen \"$@\" -- \"${COMP_WORDS[COMP_CWORD]}\"); }\n\n");
  out.print("_regprof() {{\n  if ((COMP_CWORD == 1)); then _regprof_offer -W '{}'; return; fi\n", join(names, " "));
  out.write("  case ${COMP_WORDS[1]} in\n");
  for (const CommandSpec& command : commands) write_bash_command(command, out);
  out.write("  esac\n}\n\ncomplete -o filenames -F _regprof regprof\n");
}

void write_zsh_completions(std::span<const CommandSpec> commands, Sink& out) {
  out.write("#compdef regprof\n\nif ((CURRENT == 2)); then\n  local -a regprof_commands=(\n");
  for (const CommandSpec& command : commands) out.print("    '{}:{}'\n", command.name, menu_text(command.summary));
  out.write(
      "  )\n  _describe command regprof_commands\n  return\nfi\n\nshift words\n((CURRENT--))\ncase $words[1] in\n");
  for (const CommandSpec& command : commands) {
    out.print("  {}) _arguments -S '--help[Show the help]'", command.name);
    for (const Option& option : command.options) write_zsh_option(option, out);
    out.write(" ;;\n");
  }
  out.write("esac\n");
}

void write_fish_completions(std::span<const CommandSpec> commands, Sink& out) {
  for (const CommandSpec& command : commands) {
    out.print("complete -c regprof -f -n __fish_use_subcommand -a {} -d '{}'\n", command.name,
              menu_text(command.summary));
    for (const Option& option : command.options) {
      if (!is_positional(option)) write_fish_option(command, option, out);
    }
  }
}

}  // namespace regprof
