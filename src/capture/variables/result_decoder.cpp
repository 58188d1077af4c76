#include "capture/variables/result_decoder.h"

#include "base/byte_reader.h"

namespace regprof {

void decode_results(Bytes record, std::span<const PlannedOutput> outputs, const PlacedModules& modules,
                    DecodedResults& decoded) {
  CapturedValue moment;
  std::string go_key;
  for (ByteReader in(record); !in.at_end();) {
    const read_result result{in.u16(), in.u16(), in.u32(), in.u64()};
    const bool has_bytes = result.kind == RESULT_TEXT || result.kind == RESULT_MEMORY;
    const Bytes padded = in.bytes(has_bytes ? (std::size_t{result.size} + 7) / 8 * 8 : 0);
    if (!in.ok()) return;
    std::optional<Bytes> bytes = padded.first(has_bytes ? result.size : 0);
    if (result.kind == RESULT_MEMORY) decoded.memory.push_back({{result.number}, *bytes});
    if (result.kind == RESULT_PLAN) decoded.plan_number = result.number;
    if (result.kind == RESULT_CALL) moment.entry_sp = {result.number};
    if (result.kind == RESULT_ENTRY) moment.entry = {result.number};
    if (result.kind >= RESULT_MEMORY || result.output >= outputs.size()) continue;

    if (result.kind == RESULT_ABSENT_BYTES || result.kind == RESULT_ABSENT_STRING)
      bytes = text_in(constants_at(modules, {result.number}), result.size, result.kind == RESULT_ABSENT_STRING);
    const std::string key_before = std::exchange(go_key, {});
    if (!bytes) continue;
    const PlannedOutput& output = outputs[result.output];
    switch (output.kind) {
      case PlannedOutput::Kind::variable:
        decoded.values.push_back(
            {output.key, result.kind == RESULT_NUMBER ? output.format.spell(result.number) : spell_text(*bytes),
             moment.entry, moment.entry_sp});
        break;
      case PlannedOutput::Kind::go_key: go_key = spell_text(*bytes); break;
      case PlannedOutput::Kind::go_value:
        if (!key_before.empty()) decoded.values.push_back({key_before, spell_text(*bytes)});
        break;
      case PlannedOutput::Kind::otel_record: decoded.otel_record = *bytes; break;
    }
  }
}

}  // namespace regprof
