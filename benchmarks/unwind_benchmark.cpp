// Unwinds a copy of this program's own stack. glibc's backtrace(), which is libgcc's unwinder, walks the same frames.

#include <benchmark/benchmark.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <ucontext.h>

#include <functional>

#include "binary/lazy_module.h"
#include "elf/elf_file.h"
#include "unwind/unwinder.h"

namespace regprof {
namespace {

constexpr int kNestedCalls = 20;

[[gnu::noinline]] int nest(int depth, const std::function<void()>& innermost) {
  if (depth == 0) innermost();
  int result = depth == 0 ? 0 : nest(depth - 1, innermost);
  benchmark::DoNotOptimize(result);
  return result;
}

struct OwnProcess {
  OwnProcess() { dl_iterate_phdr(add_object, this); }

  static int add_object(dl_phdr_info* object, std::size_t, void* self) {
    auto& process = *static_cast<OwnProcess*>(self);
    std::unique_ptr<ElfFile> elf = ElfFile::open(*object->dlpi_name != 0 ? object->dlpi_name : "/proc/self/exe");
    process.modules.push_back(make_module(std::move(elf), static_cast<std::uint32_t>(process.modules.size())));
    for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
      if (segment.p_type != PT_LOAD || (segment.p_flags & PF_X) == 0) continue;
      const Address start{object->dlpi_addr + segment.p_vaddr};
      process.space.map({{start, start + segment.p_memsz}, {segment.p_offset}, process.modules.back().get()});
    }
    return 0;
  }

  std::vector<std::unique_ptr<Module>> modules;
  AddressSpace space;
};

struct OwnStack {
  [[gnu::noinline]] void capture() {
    ucontext_t context{};
    getcontext(&context);
    const AbiInfo& abi = registers.info();
#ifdef __x86_64__
    const auto& saved = context.uc_mcontext.gregs;
    registers.set(abi.pc, static_cast<std::uint64_t>(saved[REG_RIP]));
    registers.set(abi.sp, static_cast<std::uint64_t>(saved[REG_RSP]));
    registers.set(abi.frame_pointer, static_cast<std::uint64_t>(saved[REG_RBP]));
#else
    registers.set(abi.pc, context.uc_mcontext.pc);
    registers.set(abi.sp, context.uc_mcontext.sp);
    registers.set(abi.frame_pointer, context.uc_mcontext.regs[abi.frame_pointer]);
#endif
    pthread_attr_t attributes;
    pthread_getattr_np(pthread_self(), &attributes);
    void* lowest = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    bytes.assign(reinterpret_cast<std::byte*>(*registers.sp()), static_cast<std::byte*>(lowest) + size);
  }

  RegisterSet registers{*running_kernel_abi()};
  ByteBuffer bytes;
};

void report_time_per_step(benchmark::State& state, std::size_t frames) {
  state.counters["step"] = {static_cast<double>(frames),
                            benchmark::Counter::kIsIterationInvariantRate | benchmark::Counter::kInvert};
}

void unwind_step(benchmark::State& state) {
  const OwnProcess process;
  OwnStack stack;
  nest(kNestedCalls, [&] { stack.capture(); });
  const UnwindContext context{stack.registers, {{{*stack.registers.sp()}, stack.bytes}}, process.space};
  Unwinder unwinder;
  std::vector<Frame> frames;
  for ([[maybe_unused]] auto iteration : state) {
    frames.clear();
    if (unwinder.unwind(context, frames) != StackEnd::root) return state.SkipWithError("the stack is not whole");
  }
  report_time_per_step(state, frames.size());
}
BENCHMARK(unwind_step);

void unwind_step_by_libgcc(benchmark::State& state) {
  nest(kNestedCalls, [&] {
    std::array<void*, 256> frames{};
    int count = 0;
    for ([[maybe_unused]] auto iteration : state) count = backtrace(frames.data(), static_cast<int>(frames.size()));
    report_time_per_step(state, static_cast<std::size_t>(count));
  });
}
BENCHMARK(unwind_step_by_libgcc);

}  // namespace
}  // namespace regprof
