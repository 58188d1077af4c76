#include "import/pprof_message.h"

#include <fmt/format.h>
#include <protozero/pbf_reader.hpp>

#include "import/profile_file.h"
#include "regprof/error.h"

namespace regprof::pprof {
namespace {

using protozero::pbf_reader;
using protozero::pbf_wire_type;

// protozero only asserts that a field has the type that is asked for.

std::uint64_t number_of(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::varint) refuse_as_damaged("a field is not a number");
  return field.get_uint64();
}

std::string_view contents_of(pbf_reader& field) {
  if (field.wire_type() != pbf_wire_type::length_delimited) refuse_as_damaged("a field is not a message or a text");
  const protozero::data_view view = field.get_view();
  return {view.data(), view.size()};
}

/// A repeated number may be packed or not. Go packs only three or more.
void append_numbers(pbf_reader& field, std::vector<std::uint64_t>& numbers) {
  if (field.wire_type() != pbf_wire_type::length_delimited) return numbers.push_back(number_of(field));
  for (const std::uint64_t number : field.get_packed_uint64()) numbers.push_back(number);
}

/// `take` reads a field, or returns false to have it skipped.
template <class Take>
void for_each_field(std::string_view bytes, Take take) {
  try {
    for (pbf_reader field(bytes.data(), bytes.size()); field.next();) {
      if (!take(field)) field.skip();
    }
  } catch (const protozero::end_of_buffer_exception&) {
    refuse_as_damaged("it is cut off");
  } catch (const protozero::exception&) {
    refuse_as_damaged("a field cannot be decoded");
  }
}

/// Reads the current field into the entry of `targets` at its tag less one, if there is one.
bool take_number(pbf_reader& field, std::initializer_list<std::uint64_t*> targets) {
  std::uint64_t* const target = field.tag() <= targets.size() ? std::data(targets)[field.tag() - 1] : nullptr;
  if (target != nullptr) *target = number_of(field);
  return target != nullptr;
}

void decode_numbers(std::string_view bytes, std::initializer_list<std::uint64_t*> targets) {
  for_each_field(bytes, [&](pbf_reader& field) { return take_number(field, targets); });
}

void add_mapping(std::string_view bytes, Message& message) {
  std::uint64_t id = 0;
  Mapping mapping;
  decode_numbers(bytes, {&id, &mapping.start, nullptr, &mapping.file_offset, &mapping.path, &mapping.build_id});
  message.mappings[id] = mapping;
}

void add_location(std::string_view bytes, Message& message) {
  constexpr protozero::pbf_tag_type kLine = 4;
  std::uint64_t id = 0;
  Location location;
  for_each_field(bytes, [&](pbf_reader& field) {
    if (field.tag() != kLine) return take_number(field, {&id, &location.mapping, &location.address});
    Line& line = location.lines.emplace_back();
    decode_numbers(contents_of(field), {&line.function, &line.number});
    return true;
  });
  message.locations[id] = std::move(location);
}

void add_function(std::string_view bytes, Message& message) {
  std::uint64_t id = 0;
  Function function;
  decode_numbers(bytes, {&id, &function.name, &function.system_name, &function.file});
  message.functions[id] = function;
}

Label decode_label(std::string_view bytes) {
  Label label;
  decode_numbers(bytes, {&label.key, &label.text, &label.number});
  return label;
}

ValueType decode_value_type(std::string_view bytes) {
  ValueType value_type;
  decode_numbers(bytes, {&value_type.type, &value_type.unit});
  return value_type;
}

}  // namespace

void refuse_as_damaged(std::string_view flaw) {
  throw Error(fmt::format("it seems to be a damaged pprof file, or another protobuf message: {}", flaw),
              "Copy it again from where it was made, as binary data, and after its program has ended.");
}

std::string_view Message::text(std::uint64_t index) const {
  if (index >= strings.size()) refuse_as_damaged("a text is missing");
  return strings[index];
}

Message decode_message(std::string_view bytes) {
  Message message;
  std::size_t entries = 0;
  for_each_field(bytes, [&](pbf_reader& field) {
    check_entry_count(++entries);
    switch (field.tag()) {
      case 1: message.sample_types.push_back(decode_value_type(contents_of(field))); break;
      case 2: message.samples.push_back(contents_of(field)); break;
      case 3: add_mapping(contents_of(field), message); break;
      case 4: add_location(contents_of(field), message); break;
      case 5: add_function(contents_of(field), message); break;
      case 6: message.strings.push_back(contents_of(field)); break;
      case 11: message.period_type = decode_value_type(contents_of(field)); break;
      case 12: message.period = number_of(field); break;
      case 14: message.default_sample_type = number_of(field); break;
      default: return false;
    }
    return true;
  });
  if (message.strings.empty() || !message.strings.front().empty()) refuse_as_damaged("it lacks its table of texts");
  return message;
}

Sample decode_sample(std::string_view bytes) {
  Sample sample;
  for_each_field(bytes, [&](pbf_reader& field) {
    switch (field.tag()) {
      case 1: append_numbers(field, sample.locations); break;
      case 2: append_numbers(field, sample.values); break;
      case 3: sample.labels.push_back(decode_label(contents_of(field))); break;
      default: return false;
    }
    return true;
  });
  return sample;
}

bool starts_like_message(std::string_view start) {
  constexpr protozero::pbf_tag_type kLastTag = 15;
  std::size_t fields = 0;
  try {
    for (protozero::pbf_reader field(start.data(), start.size()); field.next(); field.skip(), ++fields) {
      const protozero::pbf_tag_type tag = field.tag();
      const bool is_number = field.wire_type() == protozero::pbf_wire_type::varint;
      const bool is_nested = field.wire_type() == protozero::pbf_wire_type::length_delimited;
      const bool fits = tag == 13 ? is_number || is_nested : tag <= 6 || tag == 11 ? is_nested : is_number;
      if (tag > kLastTag || !fits) return fields >= 4;
    }
  } catch (const protozero::exception&) {  // NOLINT(bugprone-empty-catch)
    // The start ends within a field, or the damage is for the reader to describe.
  }
  return fields >= 2;
}

}  // namespace regprof::pprof
