#include "store/clickhouse/dictionary.h"

namespace regprof::store {
namespace {

template <class Column, class Field>
std::vector<Column> column_of(const std::vector<StoredLine>& chain, Field StoredLine::* field) {
  std::vector<Column> column;
  column.reserve(chain.size());
  for (const StoredLine& line : chain) column.push_back(line.*field);
  return column;
}

/// The first column gives the chain its length, and the others must have the same.
template <class Column, class Field>
void read_column(RowReader& in, std::vector<StoredLine>& chain, Field StoredLine::* field) {
  const auto column = in.next<std::vector<Column>>();
  if (chain.empty()) chain.resize(column.size());
  if (column.empty() || column.size() != chain.size()) return in.fail();
  for (std::size_t index = 0; index < column.size(); ++index) chain[index].*field = static_cast<Field>(column[index]);
}

}  // namespace

RowWriter StoredFrame::encode() const {
  RowWriter out;
  out.add(address, module_offset, mode, via, is_return_address, module, build_id, module_kind, runtime,
          column_of<ContentId>(chain, &StoredLine::function), column_of<ContentId>(chain, &StoredLine::scope),
          column_of<std::uint8_t>(chain, &StoredLine::has_symbol), column_of<ContentId>(chain, &StoredLine::file),
          column_of<std::uint32_t>(chain, &StoredLine::line));
  return out;
}

StoredFrame StoredFrame::decode(RowReader& in) {
  StoredFrame frame;
  in.read(frame.address, frame.module_offset);
  frame.mode = in.next_enum(kModeNames.size(), Mode::unknown);
  frame.via = in.next_enum(kViaNames.size(), Via::recorded);
  in.read(frame.is_return_address, frame.module, frame.build_id);
  frame.module_kind = in.next_enum(ModuleKind::kernel, ModuleKind::anonymous);
  in.read(frame.runtime);
  read_column<ContentId>(in, frame.chain, &StoredLine::function);
  read_column<ContentId>(in, frame.chain, &StoredLine::scope);
  read_column<std::uint8_t>(in, frame.chain, &StoredLine::has_symbol);
  read_column<ContentId>(in, frame.chain, &StoredLine::file);
  read_column<std::uint32_t>(in, frame.chain, &StoredLine::line);
  return frame;
}

RowWriter StoredStack::encode() const {
  RowWriter out;
  out.add(frames, end, notes.bits, mode);
  return out;
}

StoredStack StoredStack::decode(RowReader& in) {
  StoredStack stack;
  in.read(stack.frames);
  stack.end = in.next_enum(kStackEndNames.size(), StackEnd::unknown);
  in.read(stack.notes.bits);
  stack.mode = in.next_enum(kModeNames.size(), Mode::unknown);
  return stack;
}

}  // namespace regprof::store
