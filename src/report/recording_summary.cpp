#include "report/recording_summary.h"

#include <array>

#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/json_writer.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "model/sample_span.h"
#include "perfdata/records/perf_abi.h"

namespace regprof {
namespace {

std::string_view role_name_of(const Event& event) { return role_info(event.role).name; }

std::vector<std::string> sampled_field_names(const Event& event) {
  std::vector<std::string> names;
  for (std::uint64_t rest = event.attr.sample_type; rest != 0; rest &= rest - 1) {
    names.push_back(sample_field_name(static_cast<std::uint32_t>(std::countr_zero(rest))));
  }
  return names;
}

std::vector<std::string> excluded_mode_names(const perf_event_attr& attr) {
  std::vector<std::string> names;
  if (attr.exclude_user != 0) names.emplace_back("user");
  if (attr.exclude_kernel != 0) names.emplace_back("kernel");
  if (attr.exclude_hv != 0) names.emplace_back("hypervisor");
  if (attr.exclude_host != 0) names.emplace_back("host");
  if (attr.exclude_guest != 0) names.emplace_back("guest");
  if (attr.exclude_idle != 0) names.emplace_back("idle");
  return names;
}

void write_summary_row(std::string_view label, std::string_view value, Sink& out) {
  if (!value.empty()) out.print("{:<14}{}\n", label, printable(value));
}

void write_event_details(const Event& event, Sink& out) {
  const perf_event_attr& attr = event.attr;
  std::string code = fmt::format("type {}, config {:#x}", attr.type, attr.config);
  if (attr.precise_ip != 0) code += fmt::format(", precision {}", static_cast<unsigned>(attr.precise_ip));
  write_summary_row("  event", code, out);
  if (event.role != EventRole::counter) write_summary_row("  role", role_name_of(event), out);
  const std::string rate = format_count(attr.sample_period);
  write_summary_row("  rate", attr.freq != 0 ? rate + " Hz" : "every " + rate, out);
  write_summary_row("  excludes", join(excluded_mode_names(attr), " "), out);
  write_summary_row("  fields", join(sampled_field_names(event), " "), out);
  if (event.samples(PERF_SAMPLE_REGS_USER))
    write_summary_row("  user regs", fmt::format("{:#x}", attr.sample_regs_user), out);
  if (event.samples(PERF_SAMPLE_REGS_INTR))
    write_summary_row("  intr regs", fmt::format("{:#x}", attr.sample_regs_intr), out);
  if (event.samples(PERF_SAMPLE_STACK_USER))
    write_summary_row("  stack dump", format_size(attr.sample_stack_user), out);
}

void write_event_json(const Event& event, std::uint64_t samples, JsonWriter& json) {
  const perf_event_attr& attr = event.attr;
  json.begin_object()
      .member("name", event.name)
      .member("role", role_name_of(event))
      .member("samples", samples)
      .member("type", attr.type)
      .member("config", JsonHex{attr.config})
      .member("frequency", value_if(attr.freq != 0, attr.sample_freq))
      .member("period", value_if(attr.freq == 0, attr.sample_period))
      .member("precision", static_cast<unsigned>(attr.precise_ip));
  json.key("excludes").array(excluded_mode_names(attr));
  json.key("fields").array(sampled_field_names(event));
  json.member("user_regs_mask", value_if(event.samples(PERF_SAMPLE_REGS_USER), JsonHex{attr.sample_regs_user}))
      .member("intr_regs_mask", value_if(event.samples(PERF_SAMPLE_REGS_INTR), JsonHex{attr.sample_regs_intr}))
      .member("stack_bytes", value_if(event.samples(PERF_SAMPLE_STACK_USER), attr.sample_stack_user))
      .end_object();
}

}  // namespace

void RecordingSummary::add(const Record& record) {
  if (const auto* lost = std::get_if<LostRecord>(&record.body)) lost_ += lost->count;
  const auto* sample = std::get_if<RawSample>(&record.body);
  if (sample == nullptr) return;
  if (record.event->index >= samples_.size()) samples_.resize(record.event->index + 1);
  ++samples_[record.event->index];
  if (!record.origin.time_ns) return;
  first_time_ns_ = std::min(first_time_ns_.value_or(UINT64_MAX), *record.origin.time_ns);
  last_time_ns_ = std::max(last_time_ns_.value_or(0), *record.origin.time_ns);
  start_ns_ = std::min(start_ns_, span_start_ns(*record.origin.time_ns, sample->period, record.event->traits()));
}

std::uint64_t RecordingSummary::samples_of(const Event& event) const {
  return event.index < samples_.size() ? samples_[event.index] : 0;
}

std::uint64_t RecordingSummary::sample_count() const {
  std::uint64_t count = 0;
  for (const Event& event : info_.events) count += event.role != EventRole::wakeup ? samples_of(event) : 0;
  return count;
}

std::string RecordingSummary::describe_container() const {
  std::string text = facts_.is_pipe_mode ? "perf.data, pipe mode" : "perf.data";
  if (info_.byte_order == std::endian::big) text += ", big-endian";
  if (facts_.is_compressed) text += ", zstd records";
  if (info_.regprof_format != 0) text += fmt::format(", regprof format {}", info_.regprof_format);
  return facts_.is_complete ? text : text + ", incomplete";
}

void RecordingSummary::write_text(Sink& out, bool with_build_ids) const {
  write_summary_row("Format", describe_container(), out);
  write_summary_row("Recorder", info_.recorder_version, out);
  write_summary_row("Command", join(info_.command_line, " "), out);
  write_summary_row("Host", info_.hostname, out);
  write_summary_row("Kernel", info_.kernel_release, out);
  write_summary_row("Machine", info_.machine, out);
  write_summary_row("CPU", info_.cpu_description, out);
  write_summary_row("CPUs", info_.cpu_count != 0 ? format_count(info_.cpu_count) : "", out);
  for (const auto& [key, value] : info_.labels) write_summary_row("Label", fmt::format("{}={}", key, value), out);
  std::string samples = fmt::format("{}, {} lost", format_count(sample_count()), format_count(lost_));
  if (facts_.malformed_samples != 0) samples += fmt::format(", {} malformed", format_count(facts_.malformed_samples));
  write_summary_row("Samples", samples, out);
  if (last_time_ns_) write_summary_row("Duration", format_duration(*last_time_ns_ - start_ns_), out);
  if (last_time_ns_ && info_.clock)
    write_summary_row("Date", format_date_range(info_.clock->date_of(start_ns_), info_.clock->date_of(*last_time_ns_)),
                      out);
  write_summary_row("Build ids", format_count(info_.build_ids.size()), out);
  if (with_build_ids) {
    for (const auto& [path, id] : info_.build_ids) out.print("  {:<40} {}\n", id.hex(), printable(path));
  }

  for (const Event& event : info_.events) {
    out.print("\n{}: {}\n", printable(event.name), format_count(samples_of(event), "sample"));
    write_event_details(event, out);
  }
  out.write("\nRecords\n");
  for (const auto& [type, count] : facts_.record_counts)
    out.print("  {:<28}{:>14}\n", record_type_name(type), format_count(count));
  if (!facts_.feature_sizes.empty()) out.write("\nFeature sections\n");
  for (const auto& [bit, size] : facts_.feature_sizes)
    out.print("  {:<28}{:>14}\n", feature_name(bit), format_size(size));
}

void RecordingSummary::write_json(Sink& out) const {
  const auto date_of = [this](std::optional<std::uint64_t> time_ns) {
    return time_ns && info_.clock ? std::optional(info_.clock->date_of(*time_ns)) : std::nullopt;
  };
  JsonWriter json(out);
  json.begin_object()
      .member("mode", facts_.is_pipe_mode ? "pipe" : "file")
      .member("byte_order", info_.byte_order == std::endian::big ? "big" : "little")
      .member("compressed", facts_.is_compressed)
      .member("complete", facts_.is_complete)
      .member("regprof_format", value_if(info_.regprof_format != 0, info_.regprof_format))
      .member("recorder", text_or_null(info_.recorder_version));
  json.key("command_line").array(info_.command_line);
  json.member("hostname", text_or_null(info_.hostname))
      .member("kernel", text_or_null(info_.kernel_release))
      .member("machine", text_or_null(info_.machine))
      .member("cpu", text_or_null(info_.cpu_description))
      .member("cpus", value_if(info_.cpu_count != 0, info_.cpu_count))
      .member("samples", sample_count())
      .member("lost", lost_)
      .member("malformed", facts_.malformed_samples)
      .member("first_time_ns", first_time_ns_)
      .member("last_time_ns", last_time_ns_)
      .member("first_date_ns", date_of(first_time_ns_))
      .member("last_date_ns", date_of(last_time_ns_));
  json.key("events").begin_array();
  for (const Event& event : info_.events) write_event_json(event, samples_of(event), json);
  json.end_array().key("labels").begin_object();
  for (const auto& [key, value] : info_.labels) json.member(key, value);
  json.end_object().key("build_ids").begin_object();
  for (const auto& [path, id] : info_.build_ids) json.member(path, id.hex());
  json.end_object().key("records").begin_object();
  for (const auto& [type, count] : facts_.record_counts) json.member(record_type_name(type), count);
  json.end_object().key("features").begin_object();
  for (const auto& [bit, size] : facts_.feature_sizes) json.member(feature_name(bit), size);
  json.end_object().end_object().end_line();
}

}  // namespace regprof
