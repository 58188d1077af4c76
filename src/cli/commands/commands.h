#pragma once

#include "cli/command.h"

namespace regprof {

std::unique_ptr<Command> make_record_command();
std::unique_ptr<Command> make_report_command();
std::unique_ptr<Command> make_script_command();
std::unique_ptr<Command> make_export_command();
std::unique_ptr<Command> make_view_command();
std::unique_ptr<Command> make_top_command();
std::unique_ptr<Command> make_diff_command();
std::unique_ptr<Command> make_audit_command();
std::unique_ptr<Command> make_values_command();
std::unique_ptr<Command> make_annotate_command();
std::unique_ptr<Command> make_info_command();
std::unique_ptr<Command> make_push_command();
std::unique_ptr<Command> make_doctor_command();
std::unique_ptr<Command> make_manual_command();

/// Every command, in the order in which the help lists them.
[[nodiscard]] std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace regprof
