// Captures its own registers and stack, as a crash handler would, and unwinds them afterwards.

#include <pthread.h>
#include <regprof/regprof.h>
#include <ucontext.h>
#include <unistd.h>

#include <iostream>

struct Snapshot {
  regprof::Registers registers;
  std::uint64_t stack_address;
  std::vector<std::byte> stack;
};

regprof::Registers registers_of(const mcontext_t& context) {
#if defined(__x86_64__)
  regprof::Registers registers(regprof::Abi::x86_64);
  for (const auto& [name, index] : {std::pair{"ip", REG_RIP}, {"sp", REG_RSP}, {"bp", REG_RBP}, {"bx", REG_RBX}}) {
    registers.set(name, static_cast<std::uint64_t>(context.gregs[index]));
  }
#elif defined(__aarch64__)
  regprof::Registers registers(regprof::Abi::arm64);
  for (int index = 19; index <= 30; ++index) registers.set("x" + std::to_string(index), context.regs[index]);
  registers.set("sp", context.sp);
  registers.set("pc", context.pc);
#endif
  return registers;
}

const std::byte* top_of_stack() {
  pthread_attr_t attributes;
  void* lowest = nullptr;
  std::size_t size = 0;
  pthread_getattr_np(pthread_self(), &attributes);
  pthread_attr_getstack(&attributes, &lowest, &size);
  pthread_attr_destroy(&attributes);
  return static_cast<const std::byte*>(lowest) + size;
}

[[gnu::noinline]] Snapshot take_snapshot() {
  ucontext_t context{};
  getcontext(&context);
  const regprof::Registers registers = registers_of(context.uc_mcontext);
  const std::uint64_t sp = registers.get("sp").value_or(0);
  return {registers, sp, {reinterpret_cast<const std::byte*>(sp), top_of_stack()}};
}

int main() try {
  const Snapshot snapshot = take_snapshot();

  regprof::StackUnwinder unwinder(regprof::code_mappings(static_cast<std::uint32_t>(getpid())));
  const regprof::UnwoundStack stack = unwinder.unwind(snapshot.registers, {snapshot.stack_address, snapshot.stack});
  for (const regprof::NamedFrame& frame : stack.frames) std::cout << frame.function << " in " << frame.module << '\n';
  std::cout << "ends: " << regprof::name(stack.end) << '\n';
} catch (const regprof::Error& error) {
  std::cerr << error.what() << '\n' << error.remedy() << '\n';
  return 1;
}
