#include <glob.h>

#include <algorithm>
#include <cstdlib>

#include "base/byte_reader.h"
#include "runtimes/interpreters/thread_walker.h"
#include "runtimes/script_frames.h"

namespace regprof {
namespace {

/// The layouts are those of Debian's interpreters, or of the files that the pattern REGPROF_FUZZ_INTERPRETERS matches.
std::vector<interpreter> find_interpreters() {
  const char* pattern = std::getenv("REGPROF_FUZZ_INTERPRETERS");
  glob_t paths{};
  glob(pattern != nullptr ? pattern : "/usr/{bin/python3,bin/php,lib/*/libruby-*.so.?.?}", GLOB_BRACE, nullptr, &paths);
  std::vector<interpreter> found;
  for (const char* path : std::span(paths.gl_pathv, paths.gl_pathc)) {
    const std::unique_ptr<ElfFile> elf = ElfFile::open(path);
    for (const Runtime* runtime : all_runtimes()) {
      const std::optional<Interpreter> each = elf ? runtime->find_interpreter(*elf) : std::nullopt;
      if (each && each->obstacle.empty()) found.push_back(each->description);
    }
  }
  globfree(&paths);
  if (found.empty()) std::abort();
  return found;
}

/// Random bytes are hardly ever a pointer that leads anywhere. So each word of memory comes from three bytes of the
/// input, which can also make it a pointer, a small number, or one of the addresses that a walker compares with.
class MadeMemory {
 public:
  static constexpr std::uint64_t kHeap = 0x7f0000000000;
  static constexpr std::uint64_t kStack = kHeap + 0x1000;
  static constexpr std::uint64_t kThreadPointer = kHeap + 0x2000;

  MadeMemory(Bytes input, const interpreter& description) {
    for (ByteReader in(input); in.remaining() >= 3;) {
      const std::uint8_t kind = in.u8();
      const std::uint64_t value = in.u16();
      const auto choices = std::to_array<std::uint64_t>(
          {0, kHeap + value * 8, kHeap + value * 8, kHeap + value % 512 * 8, value % 64, value, kThreadPointer,
           description.layout[value % 8] + description.load_bias, value << 32 | value % 8, value << 48, -value});
      words_.push_back(choices.at(kind % choices.size()));
    }
  }

  /// The input repeats through all of memory, but for some pages that cannot be read.
  bool read(Address address, ThreadWalker::Page& page) const {
    if (words_.empty() || address.value / page.size() % 16 == 15) return false;
    for (std::size_t offset = 0; offset < page.size(); offset += 8) {
      std::memcpy(&page.at(offset), &words_[(address.value + offset) / 8 % words_.size()], 8);
    }
    return true;
  }

 private:
  std::vector<std::uint64_t> words_;
};

void merge_record(const interpreter& description, Bytes record, Bytes stack) {
  static ScriptPlaces places;
  static ScriptFrameMerger merger(all_runtimes(), places);
  places = {};
  const std::array<MemoryRegion, 2> regions{
      {{{}, std::as_bytes(std::span(&description, 1)), INTERPRETER_TAG}, {{}, record, FRAMES_TAG}}};
  Attribution sample{.stack_end = stack.size() % 2 == 0 ? StackEnd::root : StackEnd::truncated};
  for (std::uint64_t depth = 0; depth < 6; ++depth) {
    sample.frames.push_back(
        {.address = {description.load_bias + description.loop_start + 8}, .sp = {MadeMemory::kStack + 0x400 * depth}});
  }
  const RegisterSet registers(Abi::x86_64);
  merger.merge({registers, {{{MadeMemory::kStack}, stack}, regions}, *no_mappings()}, {}, sample);
  if (sample.frames.empty() || sample.frames.back().script != nullptr) std::abort();
}

}  // namespace
}  // namespace regprof

// The first byte chooses the interpreter. The rest is its memory, and then also a record as the reader gets it.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace regprof;
  static const std::vector<interpreter> interpreters = find_interpreters();
  static ThreadWalker walker;
  if (size == 0) return 0;
  interpreter description = interpreters[data[0] % interpreters.size()];
  description.load_bias = 0x550000000000;
  const Bytes input = std::as_bytes(std::span(data, size)).subspan(1);
  const MadeMemory memory(input, description);
  ThreadRegisters registers{.thread_pointer = MadeMemory::kThreadPointer};
  for (std::size_t slot = 0; slot < registers.slots.size(); ++slot)
    registers.slots.at(slot) = MadeMemory::kHeap + 64 * slot;
  const auto read = [&](Address address, ThreadWalker::Page& page) { return memory.read(address, page); };
  merge_record(description, walker.walk(description, read, registers, {MadeMemory::kStack}), input);
  merge_record(description, input, input);
  return 0;
}
