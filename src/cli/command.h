#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "base/os/sink.h"

namespace regprof {

enum class Arity : std::uint8_t {
  flag,      ///< Takes no value.
  one,       ///< Takes a value; the last one counts.
  optional,  ///< Takes a value only after "=", and otherwise gives an empty one.
  many,      ///< Can be repeated. As a positional, takes all the words that are left.
};

/// One option or positional argument. The parser, the help, the man pages and the completions all come from these.
struct Option {
  /// "-o,--output". A name without dashes, such as "FUNCTION", is a positional argument.
  std::string names;
  /// What the help calls the value. "FILE" and "DIR" complete as paths.
  std::string value_name;
  std::string help;
  /// Called with each value. It may throw UsageError.
  std::function<void(const std::string&)> apply;
  Arity arity = Arity::one;
  /// If there are any, the value must be one of them. One such as "label:KEY" allows any text after its colon.
  std::vector<std::string> choices;
  bool required = false;
};

[[nodiscard]] Option flag_option(std::string names, std::string help, bool& target, bool value = true);
[[nodiscard]] Option text_option(std::string names, std::string value_name, std::string help, std::string& target);
[[nodiscard]] Option list_option(std::string names, std::string value_name, std::string help,
                                 std::vector<std::string>& target);
[[nodiscard]] Option count_option(std::string names, std::string help, std::uint64_t& target);

class Messages;

struct Example {
  std::string command_line;
  std::string purpose;
};

struct CommandSpec {
  std::string name;
  /// One line, for the list of commands.
  std::string summary;
  std::string description;
  std::vector<Option> options;
  std::vector<Example> examples;

  void add(const std::vector<Option>& more) { options.insert(options.end(), more.begin(), more.end()); }
};

/// A command's surroundings.
struct Console {
  /// Standard output. It is flushed after the command.
  Sink& out;
  /// Standard error.
  Diagnostics& diagnostics;
  /// What shows the diagnostics.
  Messages& messages;
  /// The terminal's columns, or zero if standard output is no terminal.
  std::size_t width = 0;
  /// Standard output is a terminal, and NO_COLOR is not set.
  bool color = false;
  /// The whole command line.
  std::vector<std::string> arguments;
};

class Command {
 public:
  virtual ~Command() = default;

  /// The options write into this object, which is then run.
  [[nodiscard]] virtual CommandSpec describe() = 0;
  /// Returns the exit status, or throws Error.
  virtual int run(Console& console) = 0;
};

}  // namespace regprof
