#include "cli/arguments.h"

#include <getopt.h>

#include <algorithm>
#include <deque>
#include <map>
#include <set>

#include "base/text/text.h"

namespace regprof {
namespace {

/// Drives getopt_long, which reads `-F999`, `-gI` and `--user-regs=ax` the way perf does.
class ArgumentParser {
 public:
  explicit ArgumentParser(const CommandSpec& spec) : spec_(spec) {
    declare("-h", nullptr);
    declare("--help", nullptr);
    for (const Option& option : spec.options) {
      if (is_positional(option)) {
        positionals_.push_back(&option);
      } else {
        for (const std::string_view name : split(option.names, ',')) declare(name, &option);
      }
    }
    long_options_.emplace_back();
  }

  Request parse(std::vector<std::string> words) {
    std::vector<char*> argv;
    argv.reserve(words.size());
    for (std::string& word : words) argv.push_back(word.data());
    const auto argc = static_cast<int>(argv.size());

    optind = 0;
    while (true) {
      const std::string_view word =
          std::max(optind, 1) < argc ? argv[static_cast<std::size_t>(std::max(optind, 1))] : "";
      const int code = getopt_long(argc, argv.data(), short_options_.c_str(), long_options_.data(), nullptr);
      if (code == -1) break;
      if (code == kPositional) {
        if (is_command_line(take_positional(optarg))) break;
        continue;
      }
      const Spelling& spelling = check(code, word);
      if (spelling.option == nullptr) return Request::help;
      apply(*spelling.option, spelling.name, optarg != nullptr ? optarg : "");
    }
    for (int index = optind; index < argc; ++index) take_positional(argv[static_cast<std::size_t>(index)]);
    check_required();
    return Request::run;
  }

 private:
  static constexpr int kPositional = 1;
  static constexpr int kFirstLongCode = 256;

  struct Spelling {
    std::string name;
    /// Null for the help.
    const Option* option;
  };

  void declare(std::string_view name, const Option* option) {
    const Arity arity = option != nullptr ? option->arity : Arity::flag;
    int argument = required_argument;
    if (arity == Arity::flag) argument = no_argument;
    if (arity == Arity::optional) argument = optional_argument;

    const bool is_long = name.starts_with("--");
    const int code = is_long ? kFirstLongCode + static_cast<int>(long_options_.size()) : name[1];
    const Spelling& spelling = spellings_[code] = {std::string(name), option};
    if (is_long) {
      long_options_.push_back({spelling.name.c_str() + 2, argument, nullptr, code});
    } else {
      short_options_ += name[1] + std::string(static_cast<std::size_t>(argument), ':');
    }
  }

  [[nodiscard]] std::string see_help() const { return fmt::format("See 'regprof {} --help'.", spec_.name); }

  /// Abbreviations are refused: a later option would make one ambiguous, and break the script that used it.
  [[nodiscard]] const Spelling& check(int code, std::string_view word) const {
    const bool is_refused = code == '?' || code == ':';
    const std::string typed = word.starts_with("--") ? std::string(word.substr(0, word.find('=')))
                                                     : std::string{'-', static_cast<char>(is_refused ? optopt : code)};
    const auto found = spellings_.find(is_refused ? optopt : code);
    if (found == spellings_.end() || found->second.name != typed) {
      std::vector<std::string_view> long_names;
      for (const auto& [known_code, spelling] : spellings_) {
        if (known_code >= kFirstLongCode && typed.starts_with("--")) long_names.push_back(spelling.name);
      }
      throw UsageError(fmt::format("{} has no option {}", spec_.name, typed),
                       suggestion(typed, long_names, see_help()));
    }
    if (is_refused) throw UsageError(typed + (code == ':' ? " needs a value" : " takes no value"), see_help());
    return found->second;
  }

  const Option& take_positional(const std::string& word) {
    if (positionals_.empty()) throw UsageError(fmt::format("unexpected argument '{}'", word), see_help());
    const Option& option = *positionals_.front();
    if (option.arity != Arity::many) positionals_.pop_front();
    apply(option, option.names, word);
    return option;
  }

  void apply(const Option& option, std::string_view name, const std::string& value) {
    const std::vector<std::string_view> choices(option.choices.begin(), option.choices.end());
    const bool is_left_out = option.arity == Arity::optional && value.empty();
    const auto allows_value = [&](std::string_view choice) {
      const std::string_view prefix = choice.substr(0, choice.find(':') + 1);
      return prefix.empty() ? value == choice : value.starts_with(prefix);
    };
    if (!choices.empty() && !is_left_out && std::ranges::none_of(choices, allows_value)) {
      throw UsageError(fmt::format("{} cannot be '{}'", name, value), "Choose one of: " + join(choices, ", ") + ".");
    }
    given_.insert(&option);
    try {
      option.apply(value);
    } catch (const UsageError& error) {
      const std::string_view cause = error.what();
      if (cause.find(name) != std::string_view::npos || cause.find('\n') != std::string_view::npos) throw;
      throw UsageError(fmt::format("{}: {}", name, cause), error.remedy());
    }
  }

  void check_required() const {
    for (const Option& option : spec_.options) {
      if (option.required && !given_.contains(&option)) {
        throw UsageError(fmt::format("{} needs {}", spec_.name, split(option.names, ',').back()), see_help());
      }
    }
  }

  const CommandSpec& spec_;
  /// '-' keeps positional words in order, and ':' silences getopt's own messages.
  std::string short_options_ = "-:";
  std::vector<::option> long_options_;
  std::map<int, Spelling> spellings_;
  std::deque<const Option*> positionals_;
  std::set<const Option*> given_;
};

}  // namespace

Request parse_arguments(const CommandSpec& spec, std::span<const std::string> words) {
  return ArgumentParser(spec).parse({words.begin(), words.end()});
}

std::string suggestion(std::string_view typed, std::span<const std::string_view> names, std::string otherwise) {
  const std::vector<std::string_view> nearest = nearest_names(typed, names, 1);
  return nearest.empty() ? std::move(otherwise) : fmt::format("Did you mean '{}'?", nearest.front());
}

}  // namespace regprof
