// The format is defined by profiles/v1development/profiles.proto in
// https://github.com/open-telemetry/opentelemetry-proto, as of its release 1.10, which renumbered a Sample's fields.
// Its dictionary wants each item once, no item unused, and the empty item first. So an item is encoded when it is first
// needed, and numbered by its bytes.

#include "export/otlp.h"

#include <protozero/pbf_builder.hpp>

#include <algorithm>

#include "base/text/escape.h"
#include "base/text/hex.h"
#include "base/version.h"
#include "profile/labels.h"
#include "profile/numbering.h"
#include "profile/script_names.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

// NOLINTBEGIN(performance-enum-size): protozero wants its own type for tags.
namespace otlp {
using Tag = protozero::pbf_tag_type;
enum class ProfilesData : Tag { resource_profiles = 1, dictionary };
enum class ResourceProfiles : Tag { resource = 1, scope_profiles };
enum class Resource : Tag { attributes = 1 };
enum class ScopeProfiles : Tag { scope = 1, profiles };
enum class Scope : Tag { name = 1, version };
enum class Profile : Tag { sample_type = 1, samples, time_unix_nano, duration_nano, period_type, period };
enum class ValueType : Tag { type = 1, unit };
enum class Sample : Tag { stack_index = 1, attribute_indices, link_index, values };
enum class Dictionary : Tag { mappings = 1, locations, functions, links, strings, attributes, stacks };
enum class Mapping : Tag { memory_start = 1, memory_limit, file_offset, filename, attribute_indices };
enum class Location : Tag { mapping_index = 1, address, lines, attribute_indices };
enum class Line : Tag { function_index = 1, line };
enum class Function : Tag { name = 1, filename = 3 };
enum class Link : Tag { trace_id = 1, span_id };
enum class Stack : Tag { location_indices = 1 };
/// A KeyValue has its key as a text, and a KeyValueAndUnit as an index.
enum class KeyValue : Tag { key = 1, value };
enum class AnyValue : Tag { string_value = 1, int_value = 3 };
}  // namespace otlp
// NOLINTEND(performance-enum-size)

constexpr std::size_t kTraceIdBytes = 16;
constexpr std::size_t kSpanIdBytes = 8;

/// The bytes of a message, whose fields `fill` adds.
template <class Message, class Fill>
std::string encoded(Fill fill) {
  std::string bytes;
  {
    protozero::pbf_builder<Message> message(bytes);
    fill(message);
  }
  return bytes;
}

std::string text_value(std::string_view text) {
  return encoded<otlp::AnyValue>(
      [&](auto& value) { value.add_string(otlp::AnyValue::string_value, valid_utf8(text)); });
}

std::string number_value(std::uint32_t number) {
  return encoded<otlp::AnyValue>([&](auto& value) { value.add_int64(otlp::AnyValue::int_value, number); });
}

std::string encoded_link(const std::string& trace_id, const std::string& span_id) {
  return encoded<otlp::Link>([&](auto& link) {
    link.add_bytes(otlp::Link::trace_id, trace_id);
    link.add_bytes(otlp::Link::span_id, span_id);
  });
}

/// Empty unless it is `size` bytes in hex.
std::string id_from_hex(std::optional<std::string_view> hex, std::size_t size) {
  return hex && hex->size() == 2 * size ? bytes_from_hex(*hex) : "";
}

/// In the words of OpenTelemetry's `profile.frame.type`.
std::string_view frame_type(const ProfileFrame& frame, const ProfileFunction& function) {
  if (function.runtime == "python") return "cpython";
  if (function.runtime == "v8") return "v8js";
  if (function.is_script()) return function.runtime;
  return frame.mode == Mode::kernel || frame.mode == Mode::guest_kernel ? "kernel" : "native";
}

/// The name of the main thread with the most samples, which is its program's.
std::string_view busiest_program(const Profile& profile) {
  std::map<std::string_view, std::uint64_t> samples;
  for (const ProfileRow& row : profile.rows) {
    const ProfileThread& thread = profile.threads[row.thread];
    samples[thread.comm] += thread.pid == thread.tid ? row.amount.samples + 1 : 0;
  }
  return samples.empty() ? ""
                         : std::ranges::max_element(samples, {}, [](const auto& each) { return each.second; })->first;
}

std::map<std::string, std::string> resource_attributes(const Profile& profile, const OtlpOptions& options) {
  std::map<std::string, std::string> attributes = options.resource;
  attributes.merge(joined_recording_labels(profile));
  const std::string host = profile.recordings.empty() ? "" : profile.recordings.front().hostname;
  const auto is_of_host = [&](const ProfileRecording& recording) { return recording.hostname == host; };
  if (!host.empty() && std::ranges::all_of(profile.recordings, is_of_host)) attributes.try_emplace("host.name", host);
  if (const auto service = attributes.find("service"); service != attributes.end())
    attributes.try_emplace("service.name", service->second);
  const std::string program(busiest_program(profile));
  attributes.try_emplace("service.name", program.empty() ? "unknown_service" : "unknown_service:" + program);
  return attributes;
}

class OtlpEncoder {
 public:
  OtlpEncoder(const Profile& profile, const OtlpOptions& options)
      : profile_(profile), options_(options), span_(complete_span(options.span, profile)) {
    for (Table* table : {&mappings_, &locations_, &functions_, &strings_, &attributes_, &stacks_}) (*table)("");
    links_(encoded_link(std::string(kTraceIdBytes, '\0'), std::string(kSpanIdBytes, '\0')));
  }

  std::string encode() {
    return encoded<otlp::ProfilesData>([&](auto& data) {
      data.add_message(otlp::ProfilesData::resource_profiles, encoded<otlp::ResourceProfiles>([&](auto& group) {
                         group.add_message(otlp::ResourceProfiles::resource, encode_resource());
                         group.add_message(otlp::ResourceProfiles::scope_profiles, encode_scope_profiles());
                       }));
      data.add_message(otlp::ProfilesData::dictionary, encode_dictionary());
    });
  }

 private:
  using Table = Numbering<std::string>;
  using Indices = std::vector<std::uint32_t>;

  [[nodiscard]] std::string encode_resource() const {
    return encoded<otlp::Resource>([&](auto& resource) {
      for (const auto& attribute : resource_attributes(profile_, options_)) {
        protozero::pbf_builder<otlp::KeyValue> pair(resource, otlp::Resource::attributes);
        pair.add_string(otlp::KeyValue::key, valid_utf8(attribute.first));
        pair.add_message(otlp::KeyValue::value, text_value(attribute.second));
      }
    });
  }

  std::string encode_scope_profiles() {
    return encoded<otlp::ScopeProfiles>([&](auto& group) {
      group.add_message(otlp::ScopeProfiles::scope, encoded<otlp::Scope>([](auto& scope) {
                          scope.add_string(otlp::Scope::name, "regprof");
                          scope.add_string(otlp::Scope::version, std::string(version()));
                        }));
      for (const PprofColumn& column : pprof_columns(profile_)) {
        // A server would add it to its parts.
        if (!column.measure.is_wall_time) group.add_message(otlp::ScopeProfiles::profiles, encode_profile(column));
      }
    });
  }

  std::string encode_profile(const PprofColumn& column) {
    const std::string type = encoded<otlp::ValueType>([&](auto& value_type) {
      const bool is_count = column.measure.unit == Unit::samples;
      value_type.add_uint32(otlp::ValueType::type, text(is_count                   ? "samples"
                                                        : column.type == "off-cpu" ? "off_cpu"
                                                                                   : column.type));
      value_type.add_uint32(otlp::ValueType::unit, text(pprof_unit(column.measure.unit)));
    });
    // Rows can differ in what OTLP has no room for, and a sample's identity is to occur once.
    Table identities;
    std::vector<std::uint64_t> weights;
    for (const ProfileRow& row : profile_.rows) {
      if (!column.measure.includes(row.event)) continue;
      const std::uint32_t sample = identities(encode_identity(row));
      weights.resize(identities.keys().size());
      weights[sample] = saturating_sum(weights[sample], row.amount.weight);
    }
    return encoded<otlp::Profile>([&](auto& message) {
      message.add_message(otlp::Profile::sample_type, type);
      for (std::size_t index = 0; index < weights.size(); ++index) {
        const std::array values{as_pprof_value(weights[index])};
        message.add_message(otlp::Profile::samples, identities.keys()[index] + encoded<otlp::Sample>([&](auto& sample) {
                                                      sample.add_packed_int64(otlp::Sample::values, values.begin(),
                                                                              values.end());
                                                    }));
      }
      message.add_fixed64(otlp::Profile::time_unix_nano, span_.start_unix_ns);
      message.add_uint64(otlp::Profile::duration_nano, span_.duration_ns);
      message.add_message(otlp::Profile::period_type, type);
      message.add_int64(otlp::Profile::period, mean_period(column.measure));
    });
  }

  /// The fields of a Sample but its values.
  std::string encode_identity(const ProfileRow& row) {
    const Indices attributes = attributes_of(row);
    const std::string trace = id_from_hex(label_value(profile_, row.labels, "trace_id"), kTraceIdBytes);
    const std::string span = id_from_hex(label_value(profile_, row.labels, "span_id"), kSpanIdBytes);
    return encoded<otlp::Sample>([&](auto& sample) {
      sample.add_uint32(otlp::Sample::stack_index, stack_index(row));
      sample.add_packed_uint32(otlp::Sample::attribute_indices, attributes.begin(), attributes.end());
      if (!trace.empty() && !span.empty())
        sample.add_uint32(otlp::Sample::link_index, links_(encoded_link(trace, span)));
    });
  }

  Indices attributes_of(const ProfileRow& row) {
    Indices indices;
    for (const LabelId id : profile_.label_sets[row.labels])
      indices.push_back(attribute(profile_.labels[id].key, text_value(profile_.labels[id].value)));
    // A key must not occur twice, and the user's label is the one to keep.
    const auto add = [&](std::string_view key, const std::string& value) {
      if (!label_value(profile_, row.labels, key)) indices.push_back(attribute(key, value));
    };
    const ProfileThread& thread = profile_.threads[row.thread];
    if (!thread.comm.empty()) add("thread.name", text_value(thread.comm));
    if (thread.tid) add("thread.id", number_value(*thread.tid));
    if (thread.pid) add("process.pid", number_value(*thread.pid));
    return indices;
  }

  std::uint32_t stack_index(const ProfileRow& row) {
    Indices locations;
    profile_.for_each_frame(row.stack, [&](FrameId frame) { locations.push_back(location_index(frame)); });
    if (locations.empty()) locations.push_back(remark_index(profile_.functions[kNoFunction].name));
    if (is_broken(row.end)) locations.push_back(remark_index(gap_name(row.end)));
    return stacks_(encoded<otlp::Stack>([&](auto& stack) {
      stack.add_packed_uint32(otlp::Stack::location_indices, locations.begin(), locations.end());
    }));
  }

  std::uint32_t location_index(FrameId id) {
    std::uint32_t& index = frame_locations_[id];
    if (index != 0) return index;
    const ProfileFrame& frame = profile_.frames[id];
    const std::span<const SourceLine> chain = profile_.chain(id);
    const std::array type{
        attribute("profile.frame.type", text_value(frame_type(frame, profile_.functions[chain.back().function])))};
    return index = locations_(encoded<otlp::Location>([&](auto& location) {
             location.add_uint32(otlp::Location::mapping_index, mapping_index(frame.module));
             location.add_uint64(otlp::Location::address, address_in_call(frame, ranges_));
             for (const SourceLine& source : chain) {
               const std::string name = script_names_.name_of(profile_, profile_.functions[source.function]);
               location.add_message(otlp::Location::lines, encode_line(name, source));
             }
             location.add_packed_uint32(otlp::Location::attribute_indices, type.begin(), type.end());
           }));
  }

  std::uint32_t remark_index(std::string_view remark) {
    return locations_(encoded<otlp::Location>(
        [&](auto& location) { location.add_message(otlp::Location::lines, encode_line(remark, {})); }));
  }

  std::string encode_line(std::string_view name, SourceLine source) {
    const std::uint32_t index = functions_(encoded<otlp::Function>([&](auto& function) {
      function.add_uint32(otlp::Function::name, text(name));
      function.add_uint32(otlp::Function::filename, text(profile_.files[source.file]));
    }));
    return encoded<otlp::Line>([&](auto& line) {
      line.add_uint32(otlp::Line::function_index, index);
      line.add_int64(otlp::Line::line, source.line);
    });
  }

  std::uint32_t mapping_index(ModuleId id) {
    if (id == kNoModule) return 0;
    const ProfileModule& module = profile_.modules[id];
    Indices attributes;
    if (!module.build_id.empty())
      attributes.push_back(attribute("process.executable.build_id.gnu", text_value(module.build_id.hex())));
    return mappings_(encoded<otlp::Mapping>([&](auto& mapping) {
      mapping.add_uint64(otlp::Mapping::memory_start, ranges_[id].start());
      mapping.add_uint64(otlp::Mapping::memory_limit, ranges_[id].limit());
      mapping.add_uint64(otlp::Mapping::file_offset, ranges_[id].file_offset());
      mapping.add_uint32(otlp::Mapping::filename, text(module.path));
      mapping.add_packed_uint32(otlp::Mapping::attribute_indices, attributes.begin(), attributes.end());
    }));
  }

  std::uint32_t attribute(std::string_view key, const std::string& value) {
    return attributes_(encoded<otlp::KeyValue>([&](auto& pair) {
      pair.add_uint32(otlp::KeyValue::key, text(key));
      pair.add_message(otlp::KeyValue::value, value);
    }));
  }

  std::uint32_t text(std::string_view string) { return strings_(valid_utf8(string)); }

  [[nodiscard]] std::string encode_dictionary() const {
    using Field = otlp::Dictionary;
    return encoded<Field>([&](auto& dictionary) {
      const auto add = [&](Field field, const Table& table) {
        for (const std::string& item : table.keys()) dictionary.add_bytes(field, item);
      };
      add(Field::mappings, mappings_);
      add(Field::locations, locations_);
      add(Field::functions, functions_);
      add(Field::links, links_);
      add(Field::strings, strings_);
      add(Field::attributes, attributes_);
      add(Field::stacks, stacks_);
    });
  }

  const Profile& profile_;
  const OtlpOptions& options_;
  ProfileSpan span_;
  ScriptNames script_names_{profile_};
  std::vector<SampledRange> ranges_ = sampled_ranges(profile_);
  /// By FrameId. Zero until the frame is needed.
  Indices frame_locations_ = Indices(profile_.frames.size());
  Table mappings_;
  Table locations_;
  Table functions_;
  Table links_;
  Table strings_;
  Table attributes_;
  Table stacks_;
};

}  // namespace

void write_otlp(const Profile& profile, Sink& out, const OtlpOptions& options) {
  out.write(OtlpEncoder(profile, options).encode());
}

}  // namespace regprof
