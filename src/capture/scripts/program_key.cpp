#include "capture/scripts/program_key.h"

#include "base/os/file.h"
#include "base/text/text.h"
#include "binary/find/live_files.h"

namespace regprof {

std::optional<program_key> program_of(std::uint32_t pid) {
  const std::string stat = read_file(live_task_folder(pid) + "/stat").value_or("");
  // The name can hold anything. After it comes field 3, and those wanted are 26 to 28.
  const std::vector<std::string_view> fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  if (fields.size() < 26) return std::nullopt;
  const auto field = [&](std::size_t number) { return parse_unsigned(fields[number - 3]).value_or(0); };
  const program_key program{field(26), field(27), field(28)};
  return program.start_code > 1 && program.start_stack != 0 ? std::optional(program) : std::nullopt;
}

}  // namespace regprof
