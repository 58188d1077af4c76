#pragma once

// Where one build of V8 keeps what is read of it. Node exports most of that as the `v8dbg_*` constants. The rest
// depends on the version, so only versions that have been checked against a running process are accepted.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "elf/elf_file.h"

namespace regprof::v8 {

/// The kinds of heap object that are read. Each stands for one or more of V8's instance types.
enum class ObjectKind : std::uint8_t {
  other,
  string,
  /// ByteArray and TrustedByteArray.
  byte_array,
  /// FixedArray, and its weak, trusted and protected forms.
  array,
  bytecode_array,
  code,
  debug_info,
  instruction_stream,
  interpreter_data,
  scope_info,
  script,
  shared_function_info,
  shared_function_info_wrapper,
};

/// Offsets are in bytes from the start of an object.
struct Layout {
  /// By instance type.
  std::vector<ObjectKind> kinds;

  std::uint32_t function_shared = 0;

  std::uint32_t shared_name_or_scope_info = 0;
  std::uint32_t shared_script = 0;
  std::uint32_t shared_function_literal_id = 0;

  /// The slot of a ScopeInfo at which its parts of variable length start.
  std::uint32_t scope_first_variable_slot = 0;

  std::uint32_t bytecode_position_table = 0;
  std::uint32_t bytecode_header_bytes = 0;

  std::uint32_t stream_header_bytes = 0;

  /// Baseline code has its bytecode in the first, and its bytecode offset table in the second.
  std::uint32_t code_deoptimization_data = 0;
  std::uint32_t code_position_table = 0;
  std::uint32_t code_instruction_stream = 0;
  std::uint32_t code_flags = 0;
  std::uint32_t code_instruction_size = 0;
  /// The CodeKind. Those of Maglev and TurboFan are the next two.
  std::uint32_t baseline_kind = 0;

  /// Indexes into DeoptimizationData.
  std::uint32_t deopt_literals = 0;
  std::uint32_t deopt_optimization_id = 0;
  std::uint32_t deopt_inlining_positions = 0;

  /// A digit for each opcode of a translation. Empty for a version whose node has no Maglev.
  std::string_view translation_operand_counts;

  /// An entry of a source position table has two flags below its code offset, and not one in its sign.
  bool positions_have_breakable_flag = false;

  /// A safepoint table starts with the size of the frame, and then has its length.
  bool safepoints_have_frame_size = false;

  /// From the frame pointer, in a baseline frame. From V8 12 on, an interpreted frame has it there too.
  std::int32_t frame_feedback_vector = 0;
  /// A value of StackFrame::Type.
  std::uint32_t wasm_frame = 0;

  /// Without them, a Code object is itself the header of its instructions.
  [[nodiscard]] bool has_instruction_streams() const { return code_instruction_stream != 0; }
};

/// V8 in a file.
struct Build {
  /// Such as "V8 13.6 (Node 24)".
  std::string name;
  /// Why it cannot be read. Empty if it can, and only then is `layout` filled in.
  std::string obstacle;
  Layout layout;
  /// An address in its code.
  ElfAddress code;
};

/// None for a file that does not export V8's version.
[[nodiscard]] std::optional<Build> find_build(const ElfFile& elf);

}  // namespace regprof::v8
