#include "store/clickhouse/read/stack_reader.h"

#include <fmt/format.h>

#include "store/clickhouse/sql.h"

namespace regprof::store {
namespace {

template <class Entry, class Decode>
void fetch_rows(Database& database, std::string_view table, std::string_view columns,
                const absl::flat_hash_set<ContentId>& wanted, absl::flat_hash_map<ContentId, Entry>& entries,
                Decode decode) {
  // In order, each statement reads another part of the table.
  std::vector<ContentId> sorted(wanted.begin(), wanted.end());
  std::ranges::sort(sorted);
  for_each_id_chunk(sorted, [&](std::span<const ContentId> ids) {
    database.select(
        fmt::format("SELECT id, {} FROM {} WHERE id IN {}", columns, database.table(table), sql_id_set(ids)),
        [&](RowReader& row) {
          const auto id = row.next<ContentId>();
          entries.try_emplace(id, decode(row));
        });
  });
}

}  // namespace

Dictionaries fetch_dictionaries(Database& database, const absl::flat_hash_set<ContentId>& stacks) {
  Dictionaries found;
  fetch_rows(database, "stacks", StoredStack::kColumns, stacks, found.stacks, StoredStack::decode);

  absl::flat_hash_set<ContentId> frames;
  for (const auto& [id, stack] : found.stacks) frames.insert(stack.frames.begin(), stack.frames.end());
  fetch_rows(database, "frames", StoredFrame::kColumns, frames, found.frames, StoredFrame::decode);

  absl::flat_hash_set<ContentId> names;
  for (const auto& [id, frame] : found.frames) {
    names.insert({frame.module, frame.build_id, frame.runtime});
    for (const StoredLine& line : frame.chain) names.insert({line.function, line.scope, line.file});
  }
  fetch_rows(database, "names", "name", names, found.names, [](RowReader& row) { return row.next<std::string>(); });
  return found;
}

StackReader::Stack StackReader::stack(ContentId id) {
  const auto [entry, is_new] = stacks_.try_emplace(id);
  if (!is_new) return entry->second;
  const auto found = dictionaries_.stacks.find(id);
  if (found == dictionaries_.stacks.end())
    return entry->second = {{.stack = tables_.stack_id(kEmptyStack, missing_frame()), .end = StackEnd::unknown}};
  const StoredStack& stored = found->second;
  return entry->second = {{.stack = stack_of(stored.frames), .notes = stored.notes, .end = stored.end}, stored.mode};
}

StackId StackReader::stack_of(const std::vector<ContentId>& frames) {
  StackId stack = kEmptyStack;
  for (const ContentId id : frames) {
    const auto [entry, is_new] = frames_.try_emplace(id);
    if (is_new) entry->second = frame_of(id);
    stack = tables_.stack_id(stack, entry->second);
  }
  return stack;
}

FrameId StackReader::frame_of(ContentId id) {
  const auto found = dictionaries_.frames.find(id);
  if (found == dictionaries_.frames.end()) return missing_frame();
  const StoredFrame& stored = found->second;
  const std::string runtime = name_of(stored.runtime);
  ModuleId module = kNoModule;
  if (stored.module != kEmptyName) {
    const std::string build_id = name_of(stored.build_id);
    module =
        tables_.module_id({name_of(stored.module), build_id == kMissingName ? BuildId() : BuildId(bytes_of(build_id)),
                           stored.module_kind, runtime});
  }
  std::vector<SourceLine> chain;
  for (const StoredLine& line : stored.chain) {
    const FileId file = tables_.file_id(name_of(line.file));
    const std::string name = line.function == kEmptyName ? "[unknown]" : name_of(line.function);
    chain.push_back(
        {tables_.function_id({name, module, file, line.has_symbol, runtime, name_of(line.scope)}), file, line.line});
  }
  return tables_.frame_id({.address = Address{stored.address},
                           .module_offset = FileOffset{stored.module_offset},
                           .module = runtime.empty() ? module : kNoModule,
                           .mode = stored.mode,
                           .via = stored.via,
                           .is_return_address = stored.is_return_address},
                          chain);
}

FrameId StackReader::missing_frame() {
  has_missed_ = true;
  const SourceLine line{tables_.function_id({.name = std::string(kMissingName)})};
  return tables_.frame_id({.mode = Mode::unknown}, {&line, 1});
}

std::string StackReader::name_of(ContentId id) {
  if (id == kEmptyName) return {};
  const auto found = dictionaries_.names.find(id);
  if (found != dictionaries_.names.end()) return found->second;
  has_missed_ = true;
  return std::string(kMissingName);
}

}  // namespace regprof::store
