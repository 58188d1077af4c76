#include "doctor/doctor.h"

#include <algorithm>
#include <array>

#include "base/text/escape.h"
#include "base/text/json_writer.h"
#include "capture/session/session_checks.h"
#include "cli/commands/commands.h"
#include "cli/options/page_options.h"
#include "terminal/text_page.h"
#include "terminal/text_width.h"

namespace regprof {
namespace {

struct StatusLook {
  std::string_view name;
  std::string_view mark;
  Ink ink;
};

const StatusLook& look_of(doctor::Status status) {
  static constexpr auto kLooks = std::to_array<StatusLook>({{"ok", "ok", Ink::plain},
                                                            {"unavailable", "no", Ink::warning},
                                                            {"failed", "FAILED", Ink::bad},
                                                            {"untestable", "-", Ink::faint}});
  return kLooks.at(static_cast<std::size_t>(status));
}

void write_checks_as_text(const RecordingInfo& machine, const std::vector<doctor::Check>& checks, TextPage page) {
  constexpr std::size_t kIndent = 28;
  const std::size_t columns = std::max(page.prose_width(), 2 * kIndent) - kIndent;
  page.line(fmt::format("Linux {} on {}{}{}", machine.kernel_release, machine.machine,
                        machine.cpu_description.empty() ? "" : ", ", machine.cpu_description));
  std::string_view last_group;
  std::string_view last_remedy;
  for (const auto& [group, name, finding] : checks) {
    if (std::exchange(last_group, group) != group) page.heading(group);
    const StatusLook& look = look_of(finding.status);
    std::string label = fmt::format("  {:6} {}", look.mark, name);
    const auto write = [&](std::string_view text, Ink ink) {
      for (const std::string& part : wrap_words(printable(text), columns)) {
        page.lines({{fmt::format("{:{}}{}", std::exchange(label, {}), kIndent, part), ink}});
      }
    };
    write((finding.status == doctor::Status::untestable ? "not testable here: " : "") + finding.result, look.ink);
    const bool is_repeated = std::exchange(last_remedy, finding.remedy) == finding.remedy;
    if (!finding.remedy.empty()) write(is_repeated ? "The remedy is the same." : finding.remedy, Ink::plain);
  }
}

void write_facts_as_json(const std::vector<doctor::Fact>& facts, JsonWriter& json) {
  json.begin_object();
  for (const doctor::Fact& fact : facts) {
    if (const auto* number = std::get_if<std::int64_t>(&fact.value)) {
      json.member(fact.key, *number);
    } else {
      json.key(fact.key).array(std::get<std::vector<std::string>>(fact.value));
    }
  }
  json.end_object();
}

void write_checks_as_json(const RecordingInfo& machine, const std::vector<doctor::Check>& checks, Sink& out) {
  JsonWriter json(out);
  json.begin_object()
      .member("kernel", machine.kernel_release)
      .member("machine", machine.machine)
      .member("cpu", text_or_null(machine.cpu_description));
  json.key("checks").begin_array();
  for (const auto& [group, name, finding] : checks) {
    json.break_line()
        .begin_object()
        .member("group", group)
        .member("name", name)
        .member("status", look_of(finding.status).name)
        .member("result", finding.result)
        .member("remedy", text_or_null(finding.remedy));
    write_facts_as_json(finding.facts, json.key("facts"));
    json.end_object();
  }
  json.break_line().end_array().end_object().end_line();
}

class DoctorCommand : public Command {
 public:
  CommandSpec describe() override {
    return {"doctor",
            "Find out what this kernel and CPU do, by experiment",
            "Samples small child processes of its own to see what is permitted, which events and registers are "
            "granted, whether planted values come back in the right slots, how often samples skid, and whether BPF and "
            "uprobes work. Each line is a result, or the reason why it cannot be tested, and what does not work has "
            "its remedy. The exit status is 1 if nothing can be recorded or an experiment gives a wrong answer.",
            {flag_option("--json", "Print JSON", json_), page_.option()},
            {{"regprof doctor", "See what you can record"}, {"sudo regprof doctor", "See what root can"}}};
  }

  int run(Console& console) override {
    const std::vector<doctor::Check> checks = doctor::examine_machine();
    if (json_) {
      write_checks_as_json(describe_machine(), checks, console.out);
    } else {
      write_checks_as_text(describe_machine(), checks, page_.page(console));
    }
    const auto has_failed = [](const doctor::Check& check) { return check.finding.status == doctor::Status::failed; };
    return std::ranges::any_of(checks, has_failed) ? 1 : 0;
  }

 private:
  bool json_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_doctor_command() { return std::make_unique<DoctorCommand>(); }

}  // namespace regprof
