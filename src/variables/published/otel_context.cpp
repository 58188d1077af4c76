#include "variables/published/otel_context.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <protozero/pbf_reader.hpp>

#include <algorithm>

#include "base/byte_reader.h"
#include "variables/compile/global_place.h"

namespace regprof {
namespace {

constexpr std::uint64_t kValidOffset = 24;
constexpr std::uint64_t kAttributeBytesOffset = 26;
constexpr std::uint64_t kAttributesOffset = 28;

struct ProcessContextHeader {
  std::array<char, 8> signature;
  std::uint32_t version;
  std::uint32_t payload_bytes;
  /// Zero during an update.
  std::uint64_t published_ns;
  std::uint64_t payload;

  bool operator==(const ProcessContextHeader&) const = default;
};

/// The embedded messages in field `tag` of each of `messages`.
std::vector<std::string_view> fields_of(std::span<const std::string_view> messages, protozero::pbf_tag_type tag) {
  std::vector<std::string_view> fields;
  for (const std::string_view message : messages) {
    protozero::pbf_reader reader(message.data(), message.size());
    while (reader.next(tag, protozero::pbf_wire_type::length_delimited)) {
      const protozero::data_view field = reader.get_view();
      fields.emplace_back(field.data(), field.size());
    }
  }
  return fields;
}

std::vector<std::string> keys_in(std::string_view context) {
  // ProcessContext has a resource (1), which has attributes (1), and has extra attributes (2).
  std::vector<std::string_view> attributes = fields_of(fields_of({&context, 1}, 1), 1);
  std::ranges::copy(fields_of({&context, 1}, 2), std::back_inserter(attributes));
  std::erase_if(attributes, [](std::string_view attribute) {
    return std::ranges::count(fields_of({&attribute, 1}, 1), "threadlocal.attribute_key_map") == 0;
  });
  // KeyValue.value (2), AnyValue.array_value (5), ArrayValue.values (1), AnyValue.string_value (1).
  std::vector<std::string> keys;
  for (const std::string_view value : fields_of(fields_of(fields_of(attributes, 2), 5), 1)) {
    const std::vector<std::string_view> text = fields_of({&value, 1}, 1);
    keys.push_back(text.empty() ? "" : spell_text(bytes_of(text.front())));
  }
  return keys;
}

}  // namespace

std::optional<TextPlace> otel_record_place(const PlacedModules& modules, ReadProgram& program) {
  for (const PlacedModule& module : modules) {
    // Asking a program for a name that it lacks would read all of its debug info.
    constexpr std::string_view kName = "otel_thread_ctx_v1";
    if (std::ranges::count(module.data->symbols().all(), kName, &DataSymbol::name) == 0) continue;
    for (const Global& variable : module.data->globals_named(std::string(kName))) {
      const StepId record = program.load_pointer(address_of_global(variable, module, program));
      const StepId is_valid = program.with(READ_EQUAL, program.load(record, kValidOffset, 1), 1);
      return TextPlace{program.combine(READ_IF, is_valid, record),
                       program.with(READ_ADD, program.load(record, kAttributeBytesOffset, 2), kAttributesOffset)};
    }
  }
  return std::nullopt;
}

bool decode_otel_record(Bytes record, std::span<const std::string> keys, std::vector<CapturedValue>& values) {
  ByteReader in(record);
  for (const auto& [key, size] : {std::pair("trace_id", 16U), std::pair("span_id", 8U)}) {
    const std::string_view id = text_of(in.bytes(size));
    // All zeros means that no trace is active.
    if (id.find_first_not_of('\0') == std::string_view::npos) continue;
    const std::vector<unsigned char> bytes(id.begin(), id.end());
    values.push_back({key, fmt::format("{:02x}", fmt::join(bytes, ""))});
  }
  bool knows_all = true;
  for (in.seek(kAttributesOffset); !in.at_end();) {
    const std::uint8_t key = in.u8();
    const Bytes value = in.bytes(in.u8());
    knows_all = knows_all && key < keys.size();
    if (in.ok() && key < keys.size() && !keys[key].empty()) values.push_back({keys[key], spell_text(value)});
  }
  return knows_all;
}

std::vector<std::string> read_otel_keys(const TargetMemory& memory, Address header) {
  constexpr std::uint32_t kMostPayloadBytes = 1 << 20;
  const auto context = memory.get<ProcessContextHeader>(header);
  if (!context || std::string_view(context->signature.data(), 8) != "OTEL_CTX" || context->version != 2 ||
      context->published_ns == 0 || context->payload_bytes > kMostPayloadBytes) {
    return {};
  }
  const ByteBuffer payload = memory.copy({context->payload}, context->payload_bytes);
  if (memory.get<ProcessContextHeader>(header) != context) return {};
  try {
    return keys_in(text_of(payload));
  } catch (const protozero::exception&) {
    return {};
  }
}

}  // namespace regprof
