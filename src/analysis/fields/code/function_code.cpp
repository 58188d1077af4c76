#include "analysis/fields/code/function_code.h"

#include <algorithm>

#include "analysis/fields/code/decoders.h"
#include "analysis/fields/code/jump_tables.h"

namespace regprof::fields {

std::optional<OperationId> FunctionCode::find(ElfAddress address) const {
  const auto found = std::ranges::lower_bound(operations, address, {}, &Operation::address);
  if (found == operations.end() || found->address != address) return std::nullopt;
  return static_cast<OperationId>(found - operations.begin());
}

bool FunctionCode::runs_into_next(OperationId id) const {
  return id + 1 < operations.size() && operations[id].falls_through() &&
         operations[id].end() == operations[id + 1].address;
}

std::optional<OperationId> FunctionCode::completed_before(OperationId id) const {
  if (has_unknown_jumps || is_target[id] || operations[id].is_interruptible) return std::nullopt;
  const Operation& previous = operations[id - 1];
  if (previous.flow == Flow::call) return std::nullopt;
  const bool is_fused = previous.flow == Flow::branch && !is_target[id - 1] && operations[id - 2].fuses_with_branch;
  return is_fused ? id - 2 : id - 1;
}

FunctionCode read_function_code(const Image& image, std::span<const Range<ElfAddress>> parts,
                                const std::function<bool(ElfAddress)>& has_frame) {
  constexpr std::uint64_t kMostBytes = 1 << 20;
  std::vector<Range<ElfAddress>> sorted(parts.begin(), parts.end());
  std::ranges::sort(sorted, {}, &Range<ElfAddress>::start);
  FunctionCode code;
  std::uint64_t size = 0;
  for (const Range<ElfAddress> part : sorted) {
    const Bytes bytes = image.elf().bytes_at(part.start);
    size += part.size();
    if (part.size() > bytes.size() || size > kMostBytes) return {};
    if (!code.operations.empty() && part.start < code.operations.back().end()) continue;
    (image.elf().abi() == Abi::arm64 ? decode_arm64 : decode_x86_64)(bytes.first(part.size()), part.start,
                                                                     code.operations);
  }

  code.is_target.resize(code.operations.size());
  const auto mark = [&](std::optional<ElfAddress> address) {
    if (const auto id = address ? code.find(*address) : std::nullopt) code.is_target[*id] = true;
  };
  for (const Range<ElfAddress> part : sorted) mark(part.start);
  std::vector<OperationId> indirect_jumps;
  for (OperationId id = 0; id < code.operations.size(); ++id) {
    const Operation& operation = code.operations[id];
    if (id == 0 || !code.runs_into_next(id - 1)) code.is_target[id] = true;
    mark(operation.target);
    if (operation.flow == Flow::jump && !operation.target) indirect_jumps.push_back(id);
  }
  if (indirect_jumps.empty()) return code;

  code.table_targets = jump_table_targets(image, code);
  for (const OperationId id : code.table_targets) code.is_target[id] = true;
  code.has_unknown_jumps = code.table_targets.empty() && std::ranges::any_of(indirect_jumps, [&](OperationId id) {
                             return has_frame(code.operations[id].address);
                           });
  return code;
}

}  // namespace regprof::fields
