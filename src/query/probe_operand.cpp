#include "query/probe_operand.h"

#include <fmt/format.h>

#include "base/text/escape.h"
#include "base/text/quantity.h"

namespace regprof {

std::optional<std::uint64_t> probe_argument(const Sample& sample, unsigned number) {
  if (!sample.probe_arguments || number > sample.probe_arguments->size()) return std::nullopt;
  const ProbeArgument& argument = (*sample.probe_arguments)[number - 1];
  return argument.state == ProbeArgument::State::known ? std::optional(argument.value) : std::nullopt;
}

Error explain_probe_argument(const Sample& sample, unsigned number) {
  const std::string probe = printable(sample.event->name);
  const std::string unknown = fmt::format("arg{} of {} is not known", number, probe);
  if (!sample.probe_arguments) {
    return Error(unknown + ": the recorder could not read the binary's note on it", "Ask for a register.");
  }
  if (number > sample.probe_arguments->size()) {
    return Error(fmt::format("{} has {}, so there is no arg{}", probe,
                             format_count(sample.probe_arguments->size(), "argument"), number),
                 "`readelf -n` on the binary lists each probe's arguments.");
  }
  const ProbeArgument& argument = (*sample.probe_arguments)[number - 1];
  const std::string place = printable(argument.description);
  if (argument.state == ProbeArgument::State::memory_not_copied) {
    return Error(fmt::format("{}: it is in memory that the sample has no copy of, at {}", unknown, place),
                 fmt::format("Record with --var arg{}, which needs root.", number));
  }
  if (argument.state == ProbeArgument::State::floating_point) {
    return Error(fmt::format("{}: it is a floating-point number, at {}", unknown, place), "Expressions take integers.");
  }
  return Error(fmt::format("{}: regprof cannot read it at {}", unknown, place), "Ask for a register.");
}

}  // namespace regprof
