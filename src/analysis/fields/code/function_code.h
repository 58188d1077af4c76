#pragma once

#include <functional>
#include <span>
#include <vector>

#include "analysis/fields/code/image.h"
#include "analysis/fields/code/operation.h"

namespace regprof::fields {

/// A position in FunctionCode::operations.
using OperationId = std::uint32_t;

/// A function's operations, and the ways in which control can pass between them.
struct FunctionCode {
  /// In address order.
  std::vector<Operation> operations;
  /// By OperationId: whether control can come from elsewhere than the operation before it.
  std::vector<bool> is_target;
  /// Where the function's jump tables lead. Any indirect jump may go to any of them.
  std::vector<OperationId> table_targets;
  /// It has an indirect jump that may lead anywhere in it.
  bool has_unknown_jumps = false;

  /// None unless an operation starts there.
  [[nodiscard]] std::optional<OperationId> find(ElfAddress address) const;
  /// Whether control can go from `id` to the next operation without a jump.
  [[nodiscard]] bool runs_into_next(OperationId id) const;
  /// The operation that was completing when an interrupt stopped the thread before `id`. None unless that is certain.
  [[nodiscard]] std::optional<OperationId> completed_before(OperationId id) const;
};

/// `parts` are the function's pieces, as when a compiler has moved its cold code away. `has_frame` says whether the
/// function still has a stack frame at an address, so that a jump from there is no tail call.
[[nodiscard]] FunctionCode read_function_code(const Image& image, std::span<const Range<ElfAddress>> parts,
                                              const std::function<bool(ElfAddress)>& has_frame);

}  // namespace regprof::fields
