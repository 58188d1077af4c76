// The format is defined by proto/profile.proto in https://github.com/google/pprof.

#include "export/pprof.h"

#include <protozero/pbf_builder.hpp>

#include <algorithm>
#include <array>
#include <numeric>

#include "base/text/escape.h"
#include "export/encoding.h"
#include "export/pprof_layout.h"
#include "export/tracks.h"
#include "profile/labels.h"
#include "profile/numbering.h"
#include "profile/script_names.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

// NOLINTBEGIN(performance-enum-size): protozero wants its own type for tags.
namespace proto {
using Tag = protozero::pbf_tag_type;
enum class Profile : Tag {
  sample_type = 1,
  sample = 2,
  mapping = 3,
  location = 4,
  function = 5,
  string_table = 6,
  time_nanos = 9,
  duration_nanos = 10,
  period_type = 11,
  period = 12,
  comment = 13,
  default_sample_type = 14,
};
enum class ValueType : Tag { type = 1, unit };
enum class Sample : Tag { location_id = 1, value, label };
enum class Label : Tag { key = 1, str, num };
enum class Mapping : Tag {
  id = 1,
  memory_start,
  memory_limit,
  file_offset,
  filename,
  build_id,
  has_functions,
  has_filenames,
  has_line_numbers,
  has_inline_frames,
};
enum class Location : Tag { id = 1, mapping_id, address, line };
enum class Line : Tag { function_id = 1, line };
enum class Function : Tag { id = 1, name = 2, filename = 4, start_line = 5 };
}  // namespace proto
// NOLINTEND(performance-enum-size)

using protozero::pbf_builder;

/// pprof takes the first mapping for the main program, which here is the one with the most frames.
std::vector<ModuleId> mapping_order(const Profile& profile) {
  std::vector<std::size_t> frames(profile.modules.size());
  for (const ProfileFrame& frame : profile.frames) ++frames[frame.module];
  std::vector<ModuleId> order(profile.modules.size() - 1);
  std::iota(order.begin(), order.end(), 1);
  std::ranges::stable_sort(order, std::greater{}, [&](ModuleId id) {
    return std::pair(profile.modules[id].kind == ModuleKind::file && !is_library(profile.modules[id]), frames[id]);
  });
  return order;
}

/// A module's id is its mapping's, and a frame's id plus one is its location's. Locations after those are remarks.
class PprofEncoder {
 public:
  PprofEncoder(const Profile& profile, const PprofOptions& options)
      : profile_(profile),
        options_(options),
        columns_(pprof_columns(profile)),
        ranges_(sampled_ranges(profile)),
        label_keys_(label_keys(profile)) {
    text("");
    // pprof drops a label whose text is empty.
    for (const ProfileLabel& label : profile.labels) {
      label_values_.push_back(text(label.value.empty() ? label_caption(label.value) : label.value));
    }
  }

  std::string encode() {
    add_header();
    for (const ProfileRow& row : profile_.rows) add_sample(row);
    for (const ModuleId module : mapping_order(profile_)) add_mapping(module);
    for (FrameId frame = 0; frame < profile_.frames.size(); ++frame) add_location(frame);
    for (std::uint32_t remark = 0; remark < remarks_.keys().size(); ++remark) add_remark(remark);
    for (std::uint32_t function = 0; function < functions_.keys().size(); ++function) add_function(function);
    for (const std::string& string : strings_.keys())
      message_.add_string(proto::Profile::string_table, valid_utf8(string));
    return std::move(bytes_);
  }

 private:
  std::uint32_t text(std::string_view string) { return strings_(std::string(string)); }

  void add_value_type(proto::Profile field, std::string_view type, Unit unit) {
    pbf_builder<proto::ValueType> value_type(message_, field);
    value_type.add_int64(proto::ValueType::type, text(type));
    value_type.add_int64(proto::ValueType::unit, text(pprof_unit(unit)));
  }

  void add_header() {
    add_value_type(proto::Profile::sample_type, "samples", Unit::samples);
    for (const auto& [type, measure] : columns_) add_value_type(proto::Profile::sample_type, type, measure.unit);
    if (!columns_.empty()) {
      const auto& [type, measure] = columns_.front();
      add_value_type(proto::Profile::period_type, type, measure.unit);
      message_.add_int64(proto::Profile::period, mean_period(measure));
      message_.add_int64(proto::Profile::default_sample_type, text(columns_.back().type == "wall" ? "wall" : type));
    }
    if (options_.span.start_unix_ns != 0)
      message_.add_int64(proto::Profile::time_nanos, as_pprof_value(options_.span.start_unix_ns));
    message_.add_int64(proto::Profile::duration_nanos, as_pprof_value(options_.span.duration_ns));
    message_.add_int64(proto::Profile::comment, text(profile_title(profile_)));
  }

  std::uint64_t remark_location(const std::string& remark) { return profile_.frames.size() + 1 + remarks_(remark); }

  void add_sample(const ProfileRow& row) {
    std::vector<std::uint64_t> locations;
    profile_.for_each_frame(row.stack, [&](FrameId frame) { locations.push_back(std::uint64_t{frame} + 1); });
    if (locations.empty()) locations.push_back(remark_location(profile_.functions[kNoFunction].name));
    if (is_broken(row.end)) locations.push_back(remark_location(gap_name(row.end)));
    std::vector<std::int64_t> values{as_pprof_value(row.amount.samples)};
    for (const PprofColumn& column : columns_) values.push_back(as_pprof_value(column.measure.amount_of(row).weight));

    pbf_builder<proto::Sample> sample(message_, proto::Profile::sample);
    sample.add_packed_uint64(proto::Sample::location_id, locations.begin(), locations.end());
    sample.add_packed_int64(proto::Sample::value, values.begin(), values.end());
    add_labels(sample, row);
  }

  /// pprof counts a sample once for each value of a key, so a user's key must not be one of ours.
  [[nodiscard]] std::string user_label_key(std::string key) const {
    static constexpr std::array<std::string_view, 6> kOwnKeys{"thread", "pid", "tid", "event", "stack_end", "note"};
    if (std::ranges::find(kOwnKeys, key) == kOwnKeys.end()) return key;
    key.insert(0, "label_");
    while (std::ranges::binary_search(label_keys_, key)) key.insert(0, "label_");
    return key;
  }

  void add_labels(pbf_builder<proto::Sample>& sample, const ProfileRow& row) {
    const auto add = [&](std::string_view key, proto::Label field, std::int64_t value) {
      pbf_builder<proto::Label> label(sample, proto::Sample::label);
      label.add_int64(proto::Label::key, text(key));
      label.add_int64(field, value);
    };
    const ProfileThread& thread = profile_.threads[row.thread];
    add("thread", proto::Label::str, text(thread_name(thread)));
    if (thread.pid) add("pid", proto::Label::num, *thread.pid);
    if (thread.tid) add("tid", proto::Label::num, *thread.tid);
    if (columns_.size() > 1) add("event", proto::Label::str, text(profile_.events[row.event].measure.name));
    add("stack_end", proto::Label::str, text(name(row.end)));
    for (std::size_t note = 0; note < kNoteNames.size(); ++note) {
      if (row.notes.has(static_cast<Note>(note))) add("note", proto::Label::str, text(kNoteNames[note]));
    }
    for (const LabelId id : profile_.label_sets[row.labels]) {
      add(user_label_key(profile_.labels[id].key), proto::Label::str, label_values_[id]);
    }
  }

  void add_mapping(ModuleId id) {
    const SampledRange& range = ranges_[id];
    if (range.first_offset > range.last_offset) return;
    pbf_builder<proto::Mapping> mapping(message_, proto::Profile::mapping);
    mapping.add_uint64(proto::Mapping::id, id);
    mapping.add_uint64(proto::Mapping::memory_start, range.start());
    mapping.add_uint64(proto::Mapping::memory_limit, range.limit());
    mapping.add_uint64(proto::Mapping::file_offset, range.file_offset());
    mapping.add_int64(proto::Mapping::filename, text(profile_.modules[id].path));
    mapping.add_int64(proto::Mapping::build_id, text(profile_.modules[id].build_id.hex()));
    mapping.add_bool(proto::Mapping::has_functions, true);
    mapping.add_bool(proto::Mapping::has_filenames, range.has_lines);
    mapping.add_bool(proto::Mapping::has_line_numbers, range.has_lines);
    mapping.add_bool(proto::Mapping::has_inline_frames, range.has_lines);
  }

  void add_line(pbf_builder<proto::Location>& location, std::string_view function, SourceLine source) {
    const std::vector<std::uint32_t>& starts = options_.start_lines;
    const std::uint32_t start = source.function < starts.size() ? starts[source.function] : 0;
    pbf_builder<proto::Line> line(location, proto::Location::line);
    line.add_uint64(proto::Line::function_id,
                    functions_({text(function), text(profile_.files[source.file]), start}) + 1);
    line.add_int64(proto::Line::line, source.line);
  }

  void add_location(FrameId id) {
    const ProfileFrame& frame = profile_.frames[id];
    pbf_builder<proto::Location> location(message_, proto::Profile::location);
    location.add_uint64(proto::Location::id, std::uint64_t{id} + 1);
    location.add_uint64(proto::Location::mapping_id, frame.module);
    location.add_uint64(proto::Location::address, address_in_call(frame, ranges_));
    for (const SourceLine& source : profile_.chain(id)) {
      // pprof adds up the functions that have one name.
      add_line(location, script_names_.name_of(profile_, profile_.functions[source.function]), source);
    }
  }

  void add_remark(std::uint32_t remark) {
    pbf_builder<proto::Location> location(message_, proto::Profile::location);
    location.add_uint64(proto::Location::id, profile_.frames.size() + 1 + remark);
    add_line(location, remarks_.keys()[remark], {});
  }

  /// Without a system name, pprof leaves the name as it is.
  void add_function(std::uint32_t index) {
    pbf_builder<proto::Function> function(message_, proto::Profile::function);
    function.add_uint64(proto::Function::id, index + 1);
    const auto [name, file, start_line] = functions_.keys()[index];
    function.add_int64(proto::Function::name, name);
    function.add_int64(proto::Function::filename, file);
    if (start_line != 0) function.add_int64(proto::Function::start_line, start_line);
  }

  const Profile& profile_;
  const PprofOptions& options_;
  ScriptNames script_names_{profile_};
  std::vector<PprofColumn> columns_;
  std::vector<SampledRange> ranges_;
  std::vector<std::string_view> label_keys_;
  /// By LabelId: the string of its value.
  std::vector<std::uint32_t> label_values_;
  std::string bytes_;
  pbf_builder<proto::Profile> message_{bytes_};
  Numbering<std::string> strings_;
  Numbering<std::string> remarks_;
  /// The strings of a name and a file, and the first line.
  Numbering<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>> functions_;
};

}  // namespace

void write_pprof(const Profile& profile, Sink& out, PprofOptions options) {
  options.span = complete_span(options.span, profile);
  out.write(gzip(PprofEncoder(profile, options).encode()));
}

}  // namespace regprof
