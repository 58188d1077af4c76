#include "runtimes/v8/code_reader.h"

#include <algorithm>

#include "runtimes/v8/deopt_exits.h"
#include "runtimes/v8/translation.h"

namespace regprof::v8 {
namespace {

using Tier = CompiledFunction::Tier;

constexpr std::size_t kStreamCode = 8;

constexpr std::uint32_t kMostCodeBytes = 4 << 20;
constexpr std::size_t kMostFunctions = 512;
constexpr std::size_t kMostInlinings = 4096;
constexpr std::size_t kMostLiterals = 65536;
constexpr std::size_t kMostExits = 65536;

/// DeoptimizationData ends with an entry for each exit: a bytecode offset, where its translation starts, and a pc.
constexpr std::size_t kExitEntryWords = 3;
std::size_t first_exit_entry(const Layout& layout) { return layout.deopt_inlining_positions + 4; }

/// Whether each position lies in a known inlining, and each inlining in an earlier one, so that every chain ends.
bool has_sound_inlinings(const CompiledFunction& compiled) {
  const auto is_below = [](SourcePosition position, std::size_t limit) {
    const std::optional<std::uint32_t> id = position.inlining_id();
    return !id || *id < limit;
  };
  for (std::size_t id = 0; id < compiled.inlinings.size(); ++id) {
    if (!is_below(compiled.inlinings[id].call, id)) return false;
  }
  return std::ranges::all_of(compiled.positions,
                             [&](const PositionRow& row) { return is_below(row.position, compiled.inlinings.size()); });
}

}  // namespace

std::optional<Object> CodeReader::find_stream(Address pc) {
  constexpr std::uint64_t kPageBytes = 4096;
  constexpr std::uint64_t kCodeAlignment = 32;
  const std::uint64_t header_bytes = heap_.layout().stream_header_bytes;
  const ObjectKind kind = heap_.layout().has_instruction_streams() ? ObjectKind::instruction_stream : ObjectKind::code;
  std::array<std::byte, kPageBytes> page;
  // Instructions start at an aligned address, so their header can be at only a few places.
  std::uint64_t header = (pc.value & ~(kCodeAlignment - 1)) - header_bytes;
  while (pc.value - header < kMostCodeBytes) {
    const std::uint64_t start = header & ~(kPageBytes - 1);
    const std::size_t size = std::min(header - start + 16, kPageBytes);
    if (!heap_.memory().read({start}, std::span(page).first(size))) return std::nullopt;
    for (; header - start <= size - 16; header -= kCodeAlignment) {
      const Tagged map{load<std::uint64_t>(&page[header - start])};
      const Tagged code{load<std::uint64_t>(&page[header - start + kStreamCode])};
      if (code.is_object() && heap_.kind_by_map(map) == kind) return heap_.object({header + 1}, kind);
    }
  }
  return std::nullopt;
}

std::optional<CompiledFunction> CodeReader::read_code(const Object& stream, const FrameClues& clues) {
  const Layout& layout = heap_.layout();
  const std::optional<Object> code =
      layout.has_instruction_streams() ? heap_.object(stream.field(kStreamCode), ObjectKind::code) : stream;
  if (!code || (layout.has_instruction_streams() && code->field(layout.code_instruction_stream) != stream.self))
    return std::nullopt;
  const auto size = code->get<std::uint32_t>(layout.code_instruction_size);
  const auto metadata_size = code->get<std::uint32_t>(layout.code_instruction_size + 4);
  if (size > kMostCodeBytes || metadata_size > kMostCodeBytes) return std::nullopt;

  constexpr std::uint32_t kKindMask = 15;
  const std::uint32_t kind = code->get<std::uint32_t>(layout.code_flags) & kKindMask;
  std::optional<CompiledFunction> compiled =
      kind == layout.baseline_kind ? read_baseline(*code, clues) : CompiledFunction();
  if (!compiled) return std::nullopt;
  compiled->size = size;
  compiled->instructions =
      heap_.memory().copy(stream.self.address() + layout.stream_header_bytes, size + metadata_size);
  if (compiled->instructions.empty()) return std::nullopt;
  if (kind > layout.baseline_kind) {
    compiled->tier = kind == layout.baseline_kind + 1 ? Tier::maglev : Tier::turbofan;
    if (!read_optimized(*code, *compiled) || !has_sound_inlinings(*compiled)) return std::nullopt;
  }
  compiled->witnesses.insert(compiled->witnesses.begin(), Witness::of(stream, 0, layout.stream_header_bytes / 8));
  return compiled;
}

std::optional<Object> CodeReader::find_owner(Tagged bytecode, const FrameClues& clues) {
  constexpr std::size_t kFeedbackVectorShared = 24;
  // A closure that has moved keeps its fields until its place is used again, so its type is not checked.
  const std::size_t function_shared = heap_.layout().function_shared;
  for (const auto& [holder, offset] :
       {std::pair(clues.closure, function_shared), std::pair(clues.feedback_vector, kFeedbackVectorShared),
        std::pair(clues.passed_closure, function_shared)}) {
    const std::optional<Object> shared = heap_.object(heap_.field(holder, offset), ObjectKind::shared_function_info);
    if (shared && functions_.bytecode_of(*shared) == bytecode) return shared;
  }
  return std::nullopt;
}

bool CodeReader::add_function(const Object& shared, CompiledFunction& compiled) {
  std::optional<Function> function = functions_.read(shared);
  if (function) compiled.functions.push_back(std::move(*function));
  return function.has_value();
}

/// Empty if V8 has made no table.
std::optional<PositionTable> CodeReader::read_positions(Tagged table) {
  const std::optional<ByteBuffer> bytes = heap_.byte_array(table);
  if (bytes) return decode_position_table(*bytes, heap_.layout().positions_have_breakable_flag);
  const bool has_moved = table.is_object() && !heap_.field(table, 0).is_object();
  return has_moved ? std::nullopt : std::optional(PositionTable());
}

std::optional<CompiledFunction> CodeReader::read_bytecode(Tagged bytecode, const FrameClues& clues) {
  const Layout& layout = heap_.layout();
  const std::optional<Object> array = heap_.object(bytecode, ObjectKind::bytecode_array);
  const std::optional<Object> shared = array ? find_owner(bytecode, clues) : std::nullopt;
  CompiledFunction compiled;
  if (!shared || !add_function(*shared, compiled)) return std::nullopt;
  std::optional<PositionTable> positions = read_positions(array->field(layout.bytecode_position_table));
  if (!positions) return std::nullopt;
  compiled.tier = Tier::interpreted;
  compiled.bytecode = bytecode;
  compiled.size = static_cast<std::uint32_t>(array->field(Heap::kArrayLength).smi());
  compiled.positions = std::move(*positions);
  if (!has_sound_inlinings(compiled)) return std::nullopt;

  compiled.witnesses = {Witness::of(*array, 0, 5), Witness::of(*shared, layout.shared_name_or_scope_info, 3)};
  return compiled;
}

std::optional<CompiledFunction> CodeReader::read_baseline(const Object& code, const FrameClues& clues) {
  const Layout& layout = heap_.layout();
  std::optional<CompiledFunction> compiled = read_bytecode(functions_.bytecode_in(code), clues);
  const std::optional<ByteBuffer> offsets = heap_.byte_array(code.field(layout.code_position_table));
  if (!compiled || !offsets || compiled->size > kMostCodeBytes) return std::nullopt;
  const ByteBuffer bytecode =
      heap_.memory().copy(compiled->bytecode.address() + layout.bytecode_header_bytes, compiled->size);
  compiled->tier = Tier::baseline;
  compiled->positions =
      baseline_position_table(*offsets, bytecode, sizes_, compiled->positions).value_or(PositionTable());
  return compiled;
}

std::optional<Object> CodeReader::unwrap_shared(Tagged value) {
  constexpr std::size_t kWrappedShared = 8;
  const Object found = heap_.object(value.strong());
  if (found.kind == ObjectKind::shared_function_info_wrapper)
    return heap_.object(found.field(kWrappedShared), ObjectKind::shared_function_info);
  return found.kind == ObjectKind::shared_function_info ? std::optional(found) : std::nullopt;
}

bool CodeReader::read_optimized(const Object& code, CompiledFunction& compiled) {
  const Layout& layout = heap_.layout();
  const Tagged data = code.field(layout.code_deoptimization_data);
  // Maglev's own table is empty before V8 14, and puts all of a loop's body on the loop's line.
  const bool goes_by_exits = compiled.tier == Tier::maglev && !layout.translation_operand_counts.empty();
  const std::optional<TaggedArray> deopt =
      heap_.array(data, first_exit_entry(layout) + (goes_by_exits ? kMostExits * kExitEntryWords : 0));
  const std::size_t id_index = layout.deopt_optimization_id;
  const std::optional<Object> shared = deopt ? unwrap_shared((*deopt)[id_index + 1]) : std::nullopt;
  if (!shared || !add_function(*shared, compiled)) return false;
  compiled.first_deopt_exit = static_cast<std::uint32_t>((*deopt)[layout.deopt_inlining_positions + 1].smi());
  const Witness optimization_id{
      data.address() + Heap::kArrayData + 8 * id_index, 2, {(*deopt)[id_index].bits, (*deopt)[id_index + 1].bits}};
  compiled.witnesses = {Witness::of(code, 0, 5), optimization_id};
  if (goes_by_exits) return read_exits(*deopt, *shared, compiled);

  std::optional<PositionTable> positions = read_positions(code.field(layout.code_position_table));
  if (positions) compiled.positions = std::move(*positions);
  return positions && read_inlinings(*deopt, compiled);
}

std::optional<PositionTable> CodeReader::read_bytecode_positions(const Object& shared) {
  const std::optional<Object> bytecode = heap_.object(functions_.bytecode_of(shared), ObjectKind::bytecode_array);
  return bytecode ? read_positions(bytecode->field(heap_.layout().bytecode_position_table)) : std::nullopt;
}

bool CodeReader::read_exits(const TaggedArray& deopt, const Object& outermost, CompiledFunction& compiled) {
  const Layout& layout = heap_.layout();
  const std::optional<ByteBuffer> translations = heap_.byte_array(deopt[0]);
  const std::optional<TaggedArray> literals = heap_.array(deopt[layout.deopt_literals], kMostLiterals);
  std::optional<PositionTable> outermost_positions = read_bytecode_positions(outermost);
  if (!translations || !literals || !outermost_positions) return false;

  // By the function's index.
  std::vector<PositionTable> tables{std::move(*outermost_positions)};
  const auto function_of = [&](std::int32_t literal) -> std::optional<std::uint32_t> {
    const Tagged value = (*literals)[static_cast<std::size_t>(literal)].strong();
    const auto known = std::ranges::find(compiled.functions, value, &Function::shared);
    if (known != compiled.functions.end()) return known - compiled.functions.begin();
    const std::optional<Object> shared = heap_.object(value, ObjectKind::shared_function_info);
    std::optional<PositionTable> positions = shared ? read_bytecode_positions(*shared) : std::nullopt;
    if (!positions || tables.size() == kMostFunctions || !add_function(*shared, compiled)) return std::nullopt;
    tables.push_back(std::move(*positions));
    return tables.size() - 1;
  };

  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, std::uint32_t> inlining_ids;
  std::vector<SourcePosition> exit_positions;
  for (std::size_t entry = first_exit_entry(layout); entry + kExitEntryWords <= deopt.elements.size();
       entry += kExitEntryWords) {
    const std::optional<std::vector<TranslatedFrame>> frames = read_translation(
        *translations, static_cast<std::uint32_t>(deopt[entry + 1].smi()), layout.translation_operand_counts);
    if (!frames || frames->empty() || function_of(frames->front().literal) != 0U) return false;
    SourcePosition position;
    for (const TranslatedFrame& frame : *frames) {
      const std::optional<std::uint32_t> function = function_of(frame.literal);
      if (!function || compiled.inlinings.size() == kMostInlinings) return false;
      const PositionRow* row = find_row(tables[*function], frame.bytecode_offset);
      const SourcePosition call = std::exchange(position, row != nullptr ? row->position : SourcePosition{});
      if (&frame == &frames->front()) continue;
      const auto [id, is_new] =
          inlining_ids.try_emplace({call.bits, *function}, static_cast<std::uint32_t>(compiled.inlinings.size()));
      if (is_new) compiled.inlinings.push_back({call, *function});
      position = position.inlined_as(id->second);
    }
    exit_positions.push_back(position);
  }
  compiled.positions = positions_by_exits(compiled, exit_positions, layout);
  return true;
}

bool CodeReader::read_inlinings(const TaggedArray& deopt, CompiledFunction& compiled) {
  // An InliningPosition is the call's SourcePosition, and the index of its callee among the literals.
  constexpr std::size_t kEntryBytes = 16;

  const Layout& layout = heap_.layout();
  const std::optional<ByteBuffer> entries = heap_.byte_array(deopt[layout.deopt_inlining_positions]);
  if (!entries || entries->size() > kMostInlinings * kEntryBytes) return false;
  if (entries->empty()) return true;
  const std::optional<TaggedArray> literals = heap_.array(deopt[layout.deopt_literals], kMostLiterals);
  if (!literals) return false;

  // A function that is inlined into itself has no literal.
  absl::flat_hash_map<std::int32_t, std::uint32_t> function_of_literal{{-1, 0}};
  for (std::size_t at = 0; at + kEntryBytes <= entries->size(); at += kEntryBytes) {
    const auto literal = load<std::int32_t>(&(*entries)[at + 8]);
    const auto [known, is_new] =
        function_of_literal.try_emplace(literal, static_cast<std::uint32_t>(compiled.functions.size()));
    if (is_new) {
      const std::optional<Object> shared = unwrap_shared((*literals)[static_cast<std::size_t>(literal)]);
      if (!shared || compiled.functions.size() == kMostFunctions || !add_function(*shared, compiled)) return false;
    }
    compiled.inlinings.push_back({{load<std::uint64_t>(&(*entries)[at])}, known->second});
  }
  return true;
}

}  // namespace regprof::v8
