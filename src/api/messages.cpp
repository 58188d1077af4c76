#include "api/messages.h"

#include <absl/strings/str_replace.h>

#include <algorithm>

#include "base/text/text.h"

namespace regprof {
namespace {

/// Whether a clause tells the user to give regprof a flag. Text in backticks is a command of its own, such as
/// `ulimit -n`, and so is what follows a colon.
bool asks_for_flag(std::string_view clause, Messenger messenger) {
  bool is_quoted = false;
  for (std::string_view word : split(clause.substr(0, clause.find(": ")), ' ')) {
    if (word.ends_with('.')) word.remove_suffix(1);
    const bool is_flag = !is_quoted && word.size() > 1 && word.front() == '-';
    if (is_flag && (messenger == Messenger::session || word == "-i" || word == "-o")) return true;
    is_quoted ^= std::ranges::count(word, '`') % 2 != 0;
  }
  return false;
}

}  // namespace

std::string with_library_names(std::string_view message) {
  return absl::StrReplaceAll({message.data(), message.size()},
                             {{"--sysroot", "LookupOptions::sysroot"},
                              {"--vdso", "LookupOptions::vdso"},
                              {"--kallsyms", "LookupOptions::kallsyms"},
                              {"--vmlinux", "LookupOptions::vmlinux"},
                              {"--event", "its name to ProfileLoader::event"},
                              {"--where", "ProfileLoader::where"},
                              {"--pid", "ProfileLoader::pid"},
                              {"--cpu", "ProfileLoader::cpu"},
                              {"--from or --to", "ProfileLoader::between"},
                              {"--weight", "ProfileLoader::weigh_by"},
                              {"-p leaves out", "SessionOptions::pids leaves out"},
                              {"Add --subprocesses", "Add their ids"},
                              {" as root with `--capture bpf`", " as root"},
                              {", with no --call, -b, -d or -I", ""},
                              {", or make room with a smaller -m", ""},
                              {"unless -F says otherwise", "unless SessionOptions::frequency_hz says otherwise"},
                              {"--comm", "ProfileLoader::comm"},
                              {"--no-source", "include_source_lines(false)"},
                              {"`-e cpu-clock`", "\"cpu-clock\" in SessionOptions::events"},
                              {"Give -e several times", "Give each event its own entry in SessionOptions::events"},
                              {" with -e", " in SessionOptions::events"},
                              {"for all events, with --call-graph", "the event without that term"}});
}

std::string library_remedy(std::string_view remedy, Messenger messenger) {
  std::string text = with_library_names(remedy);
  for (std::size_t start = 0; start < text.size();) {
    const std::size_t end = std::min(text.find(", ", start + 1), text.size());
    if (asks_for_flag(std::string_view(text).substr(start, end - start), messenger)) {
      return start == 0 ? "" : text.substr(0, start) + ".";
    }
    start = end;
  }
  return text;
}

}  // namespace regprof
