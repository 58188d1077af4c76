#include "capture/heap/patch/patcher.h"

#include <elf.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <future>

#include "base/text/escape.h"
#include "base/text/text.h"
#include "capture/calls/functions/process_image.h"
#include "capture/heap/library_file.h"
#include "capture/heap/patch/allocator_functions.h"
#include "capture/heap/patch/held_process.h"
#include "capture/heap/patch/remote_memory.h"
#include "capture/heap/patch/x86_detour.h"
#include "capture/scripts/program_key.h"
#include "capture/target/procfs.h"
#include "elf/elf_symbols.h"

namespace regprof {
namespace {

/// See HeldProcess for why.
template <class Work>
auto on_passing_thread(Work work) {
  return std::async(std::launch::async, std::move(work)).get();
}

std::uint64_t heap_library_symbol(std::string_view name) {
  static const std::unique_ptr<ElfFile> library =
      ElfFile::from_image({heap_library_image().begin(), heap_library_image().end()}, "the heap library");
  const ElfSymbols symbols(*library, SHT_SYMTAB);
  for (std::size_t index = 0; index < symbols.size(); ++index) {
    if (symbols.name_of(symbols[index]) == name) return symbols[index].value;
  }
  throw Error(fmt::format("the heap library has no symbol {}", name), "Build regprof again.");
}

std::optional<Address> find_system_call(const ProcessImage& image) {
  for (const LoadedModule& loaded : image.modules()) {
    const ElfFile& elf = *loaded.module->elf();
    for (const ElfSegment& segment : elf.loadable_segments()) {
      const std::size_t offset = segment.is_code ? text_of(elf.bytes_at(segment.address)).find("\x0f\x05") : SIZE_MAX;
      if (offset != SIZE_MAX) return loaded.address_of(segment.address + offset);
    }
  }
  return std::nullopt;
}

bool shares_namespace(std::uint32_t pid, std::string_view kind) {
  struct stat ours{};
  struct stat theirs{};
  const bool is_known = stat(fmt::format("/proc/self/ns/{}", kind).c_str(), &ours) == 0 &&
                        stat(fmt::format("/proc/{}/ns/{}", pid, kind).c_str(), &theirs) == 0;
  return !is_known || ours.st_ino == theirs.st_ino;
}

void check_surroundings(std::uint32_t pid) {
  if (!shares_namespace(pid, "pid") || !shares_namespace(pid, "ipc")) {
    throw Error("it is in another pid or IPC namespace", "Run regprof inside its container.");
  }
  for (const char* field : {"Seccomp", "Seccomp_filters"}) {
    if (parse_unsigned(status_field(std::to_string(pid), field)) <= parse_unsigned(status_field("self", field)))
      continue;
    throw Error("its seccomp filter might kill it for the system calls that this needs",
                "Start it under regprof instead.");
  }
}

/// It differs from one program to the next. Zero if the process has ended.
std::uint64_t start_stack_of(std::uint32_t pid) { return program_of(pid).value_or(program_key{}).start_stack; }

uid_t effective_user(std::uint32_t pid) {
  const std::string line = status_field(std::to_string(pid), "Uid");
  std::string_view ids = line;
  std::ignore = take_word(ids);
  return static_cast<uid_t>(parse_unsigned(take_word(ids)).value_or(0));
}

/// The hooks read the word at the thread pointer, which a static program sets only after its first calls.
void adjust_threads(HeldProcess& process, const std::vector<Detour>& detours, Address readable) {
#if defined(__x86_64__)
  process.edit_registers([&](user_regs_struct& registers) {
    if (registers.fs_base == 0) registers.fs_base = readable.value;
    for (const Detour& detour : detours) {
      for (const auto& [from, to] : detour.moved) {
        if (registers.rip == from.value) registers.rip = to.value;
      }
    }
  });
#else
  std::ignore = std::tie(process, detours, readable);
#endif
}

}  // namespace

struct Patcher::Allocator {
  LoadedModule file;
  std::vector<AllocatorFunction> functions;
  Address system_call;
};

Patcher::Patcher(const SharedRing& ring, const std::string& library_path, Diagnostics& diagnostics)
    : ring_(ring), library_path_(library_path), diagnostics_(diagnostics) {
#if !defined(__x86_64__)
  forbid(Error("regprof patches x86-64 code only", "Start a dynamic build that uses the C library's malloc."));
#endif
}

std::optional<Error> Patcher::launch(std::uint32_t pid, const std::function<void()>& release) {
  return on_passing_thread([&]() -> std::optional<Error> {
    HeldProcess process(pid);
    std::optional<Error> failure = obstacle_;
    try {
      if (!failure) process.await_exec();
    } catch (const Error& error) {
      failure = error;
    }
    release();
    if (failure) return failure;
    try {
      process.stop_after_exec();
      patch(process, find_allocators(pid, false), std::nullopt);
    } catch (const Error& error) {
      return error;
    }
    return std::nullopt;
  });
}

void Patcher::attach(std::uint32_t pid) {
  ring_.share_with(effective_user(pid));
  attached_.push_back({pid, start_stack_of(pid), patch_running(pid)});
}

Patcher::Patches Patcher::patch_running(std::uint32_t pid) {
  if (obstacle_) throw Error(*obstacle_);
  check_surroundings(pid);
  // Reading the symbols takes longer than all that is done while the process stands still.
  std::ignore = find_allocators(pid, false);
  return on_passing_thread([&] {
    HeldProcess process(pid);
    process.stop();
    return patch(process, find_allocators(process.task(), false), std::nullopt);
  });
}

void Patcher::catch_up(std::uint32_t pid) {
  // It may have gone on to a program that has the library preloaded.
  const std::unique_ptr<ElfFile> program = ElfFile::open(fmt::format("/proc/{}/exe", pid));
  if (!program || !is_static_program(*program)) throw Error("it has ended");
  patch_running(pid);
}

void Patcher::extend(std::uint32_t pid, Address library) {
  if (obstacle_) throw Error(*obstacle_);
  check_surroundings(pid);
  on_passing_thread([&] {
    HeldProcess process(pid);
    process.stop();
    // The pid and the address are the target's word, and it may have called exec since.
    constexpr std::size_t kComparedBytes = 1024;
    if (!std::ranges::equal(process.read(library, kComparedBytes), heap_library_image().first(kComparedBytes)))
      throw Error("it no longer has the heap library");
    return patch(process, find_allocators(process.task(), true), library);
  });
}

std::vector<Patcher::Allocator> Patcher::find_allocators(std::uint32_t pid, bool is_preloaded) {
  const ProcessImage image(pid, modules_);
  std::vector<Allocator> allocators;
  for (const LoadedModule& loaded : image.modules()) {
    const Module& module = *loaded.module;
    if (module.elf()->abi() != Abi::x86_64) throw Error("it is not an x86-64 program", "Record a 64-bit build.");
    const std::string_view name = base_name(module.path());
    const bool is_c_library = name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("ld-musl");
    // glibc's dynamic linker has a malloc of its own for its first moments.
    const bool is_linker = name.starts_with("ld-") && !is_c_library;
    if (is_linker || name == base_name(library_path_) || (is_preloaded && is_c_library)) continue;
    std::vector<AllocatorFunction> functions = find_allocator_functions(module.symbols(), !is_preloaded);
    if (!functions.empty()) allocators.push_back({loaded, std::move(functions)});
  }
  const std::optional<Address> system_call = find_system_call(image);
  if (image.modules().empty()) throw Error("its files cannot be read", "Run regprof with sudo.");
  for (const Module* deleted : image.unreadable()) {
    diagnostics_.warn(printable(deleted->path()) +
                      " was deleted, so any allocator in it is not hooked. Run regprof with sudo.");
  }
  if (allocators.empty() || !system_call) {
    throw Error("its symbols name no malloc", "If it has one, record a build that is not stripped.");
  }
  for (Allocator& allocator : allocators) allocator.system_call = *system_call;
  return allocators;
}

Address Patcher::inject_library(HeldProcess& process) {
  constexpr std::uint64_t kEntrySlackBytes = 64;
  const heap_injection injection{.ring = attach_segment(process, ring_.id()).value,
                                 .main_stack_end = start_stack_of(process.task()) + kEntrySlackBytes};
  const Address library = load_heap_library(process, library_path_);
  process.write(library + heap_library_symbol("injection"), std::as_bytes(std::span(&injection, 1)));
  return library;
}

Patcher::Patches Patcher::patch(HeldProcess& process, const std::vector<Allocator>& allocators,
                                std::optional<Address> preloaded) {
  constexpr std::size_t kStartBytes = 32;
  process.use_system_call_at(allocators.front().system_call);
  const Address library = preloaded ? *preloaded : inject_library(process);
  std::vector<Detour> detours;
  Patches patches;
  for (const auto& [file, functions, system_call] : allocators) {
    Address stub =
        map_code_near(process, file.address_of(functions.front().symbol->range.start), functions.size() * kDetourBytes);
    for (const AllocatorFunction& function : functions) {
      const Range<ElfAddress> range = function.symbol->range;
      const Address address = file.address_of(range.start);
      const Bytes code = file.module->elf()->bytes_at(range.start);
      ByteBuffer live = process.read(address, kStartBytes);
      try {
        detours.push_back(
            make_x86_detour({address, code.first(std::min<std::uint64_t>(code.size(), range.size())), live, stub,
                             library + heap_library_symbol("hook_" + std::string(function.kind)), function.may_throw}));
      } catch (const Error& error) {
        const std::string cause = fmt::format("{} in {} cannot be hooked, for {}", function.symbol->name,
                                              printable(base_name(file.module->path())), error.what());
        if (function.releases()) throw Error(cause, error.remedy());
        diagnostics_.warn(cause + ", so what it allocates is missing");
        continue;
      }
      process.write(std::exchange(stub, stub + kDetourBytes), detours.back().stub);
      live.resize(kDetourJumpBytes);
      patches.push_back({address, std::move(live), detours.back().jump});
    }
  }
  adjust_threads(process, detours, library);
  for (const Patch& one : patches) process.write(one.address, one.jump);
  return patches;
}

void Patcher::restore() {
  for (const auto& [pid, start_stack, patches] : std::exchange(attached_, {})) {
    if (start_stack_of(pid) != start_stack) continue;
    try {
      on_passing_thread([process_id = pid, &all = patches] {
        HeldProcess process(process_id);
        process.stop();
        for (const Patch& one : all) {
          // Another recorder may have patched it since.
          if (process.read(one.address, one.jump.size()) == one.jump) process.write(one.address, one.original);
        }
      });
    } catch (const Error& error) {
      if (is_exiting(pid)) continue;
      diagnostics_.notice(fmt::format("process {} keeps its hooks, which now do nothing: {}", pid, error.what()));
    }
  }
}

}  // namespace regprof
