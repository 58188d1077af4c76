#include "cli/help/man_page.h"

#include "base/version.h"
#include "cli/help/help.h"
#include "cli/help/option_groups.h"

namespace regprof {
namespace {

/// One line of text, in which nothing is taken for a request.
std::string roff(std::string_view text) {
  std::string line = "\\&";
  for (const char character : text) {
    switch (character) {
      case '\\': line += "\\e"; break;
      case '-': line += "\\-"; break;
      case '\'': line += "\\(aq"; break;
      case '\n': line += ' '; break;
      default: line += character;
    }
  }
  return line;
}

void write_man_header(std::string_view page, std::string_view summary, std::string_view usage, Sink& out) {
  out.print(".TH {} 1 \"\" \"regprof {}\" \"regprof manual\"\n", page, version());
  out.print(".SH NAME\n{} \\- {}\n.SH SYNOPSIS\n{}\n", page, roff(summary), roff(usage));
}

void write_man_entry(std::string_view term, std::string_view text, Sink& out) {
  out.print(".TP\n\\fB{}\\fR\n{}\n", roff(term), roff(text));
}

}  // namespace

void write_overview_man_page(std::span<const CommandSpec> commands, Sink& out) {
  write_man_header("regprof", kTagline, "regprof COMMAND [OPTION]...", out);
  out.write(".SH COMMANDS\n");
  for (const CommandSpec& command : commands) {
    write_man_entry(fmt::format("regprof-{}(1)", command.name), command.summary, out);
  }
  out.write(".SH ENVIRONMENT\n");
  write_man_entry("DEBUGINFOD_URLS", "Servers from which readers fetch missing debug files. record never does.", out);
  write_man_entry("NO_COLOR", "Turns colour off.", out);
  out.write(
      ".SH EXIT STATUS\n0 for success, warnings included; 1 for a failure; 2 for a wrong command line.\n"
      "record exits with the status of its command.\n");
}

void write_man_page(const CommandSpec& spec, Sink& out) {
  write_man_header("regprof-" + spec.name, spec.summary, synopsis(spec), out);
  out.print(".SH DESCRIPTION\n{}\n.SH OPTIONS\n", roff(spec.description.empty() ? spec.summary : spec.description));
  const std::vector<OptionGroup> groups = option_groups(spec);
  for (const OptionGroup& group : groups) {
    if (groups.size() > 1) out.print(".SS {}\n", roff(group.title));
    for (const Option* option : group.options)
      write_man_entry(option_heading(*option), option_explanation(*option), out);
  }
  out.write(".SH EXAMPLES\n");
  for (const Example& example : spec.examples) write_man_entry(example.command_line, example.purpose, out);
  out.write(".SH SEE ALSO\n.BR regprof (1)\n");
}

}  // namespace regprof
