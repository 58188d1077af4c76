#include <algorithm>

#include "cli/commands/commands.h"
#include "cli/help/completions.h"
#include "cli/help/help.h"
#include "cli/help/man_page.h"

namespace regprof {
namespace {

/// The reference page of the manual, which CI compares with the one in the tree.
void write_markdown_reference(std::span<const CommandSpec> commands, Sink& out) {
  const auto cell = [](std::string_view text) {
    std::string escaped;
    for (const char character : text) escaped += character == '|' ? std::string("\\|") : std::string(1, character);
    return escaped;
  };
  out.write("# Commands\n\nWritten by `regprof manual markdown` from the definitions that `--help` shows.\n");
  for (const CommandSpec& command : commands) {
    out.print("\n## {}\n\n    {}\n\n{}\n\n| Option | Meaning |\n|---|---|\n", command.name, synopsis(command),
              command.description);
    for (const Option& option : command.options) {
      out.print("| `{}` | {} |\n", cell(option_heading(option)), cell(option_explanation(option)));
    }
  }
}

class ManualCommand final : public Command {
 public:
  CommandSpec describe() override {
    Option format = text_option("FORMAT", "", "What to write.", format_);
    format.choices = {"bash", "zsh", "fish", "man", "markdown", "names"};
    format.required = true;
    return {.name = "manual",
            .summary = "Write shell completions or man pages",
            .description = "Writes shell completions, a man page, the command reference or the commands' names.",
            .options = {format, text_option("NAME", "", "With man: the command whose page to write.", page_)},
            .examples = {{"source <(regprof manual bash)", "Complete commands and options in this shell."},
                         {"regprof manual man record | man -l -", "Read a man page without installing it."}}};
  }

  int run(Console& console) override {
    const auto commands = all_commands();
    std::vector<CommandSpec> specs;
    specs.reserve(commands.size());
    for (const auto& command : commands) specs.push_back(command->describe());

    if (format_ == "bash") write_bash_completions(specs, console.out);
    if (format_ == "zsh") write_zsh_completions(specs, console.out);
    if (format_ == "fish") write_fish_completions(specs, console.out);
    if (format_ == "markdown") write_markdown_reference(specs, console.out);
    if (format_ == "man") write_page(specs, console.out);
    if (format_ == "names") {
      for (const CommandSpec& spec : specs) console.out.print("{}\n", spec.name);
    }
    return 0;
  }

 private:
  void write_page(std::span<const CommandSpec> specs, Sink& out) const {
    if (page_.empty()) return write_overview_man_page(specs, out);
    const auto spec = std::ranges::find(specs, page_, &CommandSpec::name);
    if (spec == specs.end()) throw UsageError(fmt::format("there is no command '{}'", page_), "See 'regprof --help'.");
    write_man_page(*spec, out);
  }

  std::string format_;
  std::string page_;
};

}  // namespace

std::unique_ptr<Command> make_manual_command() { return std::make_unique<ManualCommand>(); }

}  // namespace regprof
