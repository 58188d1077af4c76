#include "cli/commands/commands.h"

namespace regprof {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(make_record_command());
  commands.push_back(make_report_command());
  commands.push_back(make_script_command());
  commands.push_back(make_export_command());
  commands.push_back(make_view_command());
  commands.push_back(make_top_command());
  commands.push_back(make_diff_command());
  commands.push_back(make_audit_command());
  commands.push_back(make_values_command());
  commands.push_back(make_annotate_command());
  commands.push_back(make_info_command());
  commands.push_back(make_push_command());
  commands.push_back(make_doctor_command());
  commands.push_back(make_manual_command());
  return commands;
}

}  // namespace regprof
