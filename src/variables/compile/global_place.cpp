#include "variables/compile/global_place.h"

#include "elf/tls_block.h"

namespace regprof {
namespace {

/// A thread's vector of blocks is too short, or has zero or -1, until the thread first uses a library that was loaded
/// late.
StepId block_by_index(StepId index, StepId thread, const TlsBlock& block, ReadProgram& program) {
  const StepId vector = program.load_pointer(thread, static_cast<std::uint64_t>(block.dtv_offset));
  // glibc keeps the length in the entry before the first, and musl in the first.
  const std::uint64_t length_offset = block.dtv_entry_bytes == 16 ? -std::uint64_t{16} : 0;
  const StepId is_listed =
      program.combine(READ_LESS, program.with(READ_SUBTRACT, index, 1), program.load_pointer(vector, length_offset));
  const StepId entry = program.combine(READ_ADD, vector, program.with(READ_MULTIPLY, index, block.dtv_entry_bytes));
  const StepId start = program.load_pointer(program.combine(READ_IF, is_listed, entry));
  return program.combine(READ_IF, program.with(READ_GREATER, program.with(READ_ADD, start, 1), 1), start);
}

StepId block_start(const TlsBlock& block, std::uint64_t bias, ReadProgram& program) {
  const StepId thread = program.add({READ_THREAD_POINTER});
  if (block.model == TlsBlock::Model::fixed) return program.with(READ_ADD, thread, block.place);
  const StepId word = program.load_pointer(program.constant(bias + block.place));
  if (block.model == TlsBlock::Model::module) return block_by_index(word, thread, block, program);

  // The word is zero until the library has been relocated.
  const StepId distance = program.with(READ_SUBTRACT, program.combine(READ_IF, word, word), block.slot_offset);
  const StepId beside_thread = program.combine(READ_ADD, thread, distance);
  if (block.model == TlsBlock::Model::distance) return beside_thread;
  // A distance is negative on x86-64. On arm64 it is below any program's heap.
  constexpr std::uint64_t kLowestHeapAddress = 4 << 20;
  const StepId is_distance = program.combine(READ_LESS, word, program.constant(kLowestHeapAddress), true);
  return program.choose(is_distance, beside_thread, block_by_index(program.load_pointer(word), thread, block, program));
}

}  // namespace

StepId address_of_global(const Global& global, const PlacedModule& module, ReadProgram& program) {
  if (!global.is_thread_local) return program.constant(module.bias + global.address.value);
  const std::optional<TlsBlock> block = find_tls_block(module.data->elf());
  if (!block) return program.unknown();
  return program.with(READ_ADD, block_start(*block, module.bias, program), global.address.value);
}

}  // namespace regprof
