#include "runtimes/python/gil.h"

#include <linux/futex.h>

#include <algorithm>

#include "runtimes/interpreters/frame_record.h"
#include "runtimes/interpreters/loop_frames.h"

namespace regprof::python {
namespace {

bool follows_system_call(const Frame& leaf, Abi abi) {
  using namespace std::string_view_literals;
  const std::string_view call = abi == Abi::x86_64 ? "\x0f\x05"sv : "\x01\x00\x00\xd4"sv;
  const ElfFile* elf = leaf.module != nullptr ? leaf.module->elf() : nullptr;
  const std::string_view code = elf != nullptr ? text_of(elf->bytes()) : "";
  return call.size() <= leaf.offset.value && leaf.offset.value <= code.size() &&
         code.substr(0, leaf.offset.value).ends_with(call);
}

}  // namespace

std::optional<Address> gil_waiter(const ScriptContext& context, const python_layout& layout) {
  const RegisterSet& registers = context.task.registers;
  const auto arguments = registers.info().argument_registers;
  if (arguments.size() < 2) return std::nullopt;
  const std::uint64_t runtime = context.record->description().load_bias + layout.runtime;
  if (registers.get(arguments[0]).value_or(0) - runtime >= layout.runtime_bytes) return std::nullopt;
  const std::uint64_t operation = registers.get(arguments[1]).value_or(FUTEX_WAKE) % FUTEX_PRIVATE_FLAG;
  if (operation != FUTEX_WAIT && operation != FUTEX_WAIT_BITSET) return std::nullopt;
  if (!follows_system_call(context.natives.front(), registers.abi())) return std::nullopt;
  const auto caller = std::ranges::find(context.natives, interpreter_module(context), &Frame::module);
  return caller != context.natives.end() ? std::optional(caller->sp) : std::nullopt;
}

}  // namespace regprof::python
