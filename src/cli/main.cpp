#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/version.h"
#include "cli/allocator.h"
#include "cli/arguments.h"
#include "cli/commands/commands.h"
#include "cli/help/help.h"
#include "cli/messages.h"

namespace regprof {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongCommandLine = 2;

/// A closed pipe or a file at its size limit then fails the write. Unlike SIG_IGN, a handler does not pass on to a
/// recorded command, and a signal that the caller ignores stays ignored for it.
void survive_signal(int signal) {
  if (std::signal(signal, [](int) {}) == SIG_IGN) std::signal(signal, SIG_IGN);
}

bool wants_color() {
  const char* no_color = std::getenv("NO_COLOR");
  const char* terminal = std::getenv("TERM");
  return (no_color == nullptr || *no_color == '\0') && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

int dispatch(std::vector<std::string> words, Console& console) {
  if (words.size() == 2 && words[0] == "help") words = {words[1], "--help"};
  if (!words.empty() && (words[0] == "--version" || words[0] == "-V" || words[0] == "version")) {
    console.out.print("regprof {}\n", version());
    return 0;
  }

  const auto commands = all_commands();
  std::vector<CommandSpec> specs;
  for (const auto& command : commands) {
    const CommandSpec& spec = specs.emplace_back(command->describe());
    if (words.empty() || spec.name != words[0]) continue;
    if (parse_arguments(spec, words) == Request::run) return command->run(console);
    print_help(spec, console);
    return 0;
  }

  if (words.empty() || words[0] == "--help" || words[0] == "-h" || words[0] == "help") {
    print_overview(specs, console);
    return words.empty() ? kWrongCommandLine : 0;
  }
  std::vector<std::string_view> names;
  names.reserve(specs.size());
  for (const CommandSpec& spec : specs) names.push_back(spec.name);
  throw UsageError(fmt::format("there is no command '{}'", words[0]),
                   suggestion(words[0], names, "See 'regprof --help'."));
}

/// What was printed before a failure is good, such as the samples before a corrupt record.
void flush_quietly(Sink& out) try { out.flush(); } catch (const Error&) {
  return;
}

int run_program(const std::vector<std::string>& arguments) {
  reuse_freed_memory();
  survive_signal(SIGPIPE);
  survive_signal(SIGXFSZ);
  Messages messages;
  Diagnostics diagnostics([&](Diagnostics::Kind kind, std::string_view text) { messages.show(kind, text); });
  Sink out(STDOUT_FILENO, "standard output");
  const std::size_t width = terminal_columns(STDOUT_FILENO);
  Console console{out, diagnostics, messages, width, width != 0 && wants_color(), arguments};
  try {
    const int status = dispatch({arguments.begin() + 1, arguments.end()}, console);
    messages.clear_progress();
    out.flush();
    return status;
  } catch (const OutputClosed&) {
    return 0;
  } catch (const UsageError& error) {
    messages.show(error);
    return kWrongCommandLine;
  } catch (const Error& error) {
    flush_quietly(out);
    messages.show(error);
  } catch (const std::bad_alloc&) {
    messages.show(Error("out of memory", "Narrow the input with --time or --pid, or raise the memory limit."));
  } catch (const std::exception& error) {
    messages.show(Error(error.what()));
  }
  return kFailure;
}

}  // namespace
}  // namespace regprof

int main(int argc, char** argv) {
  return argc < 1 ? regprof::kWrongCommandLine : regprof::run_program({argv, argv + argc});
}
