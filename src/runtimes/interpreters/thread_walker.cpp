#include "runtimes/interpreters/thread_walker.h"

#include <algorithm>

#include "base/os/target_memory.h"
#include "runtimes/interpreters/host_walk.h"

namespace regprof {

std::vector<std::uint64_t> ThreadRegisters::dump(std::uint64_t mask) const {
  std::vector<std::uint64_t> values;
  for (std::size_t slot = 0; slot < slots.size(); ++slot) {
    if ((mask >> slot & 1) != 0) values.push_back(slots.at(slot));
  }
  return values;
}

Bytes ThreadWalker::walk(const interpreter& description, std::uint32_t tid, const ThreadRegisters& registers,
                         Address sp) {
  const auto read_page = [tid](Address address, Page& page) { return ProcessMemory(tid).read(address, page); };
  return walk(description, read_page, registers, sp);
}

Bytes ThreadWalker::walk(const interpreter& description, PageReader reader, const ThreadRegisters& registers,
                         Address sp) {
  reader_ = std::move(reader);
  page_indices_.clear();
  record_.clear();
  host_thread thread{.thread_pointer = registers.thread_pointer,
                     .sp = sp.value,
                     .registers = reinterpret_cast<const __u64*>(registers.slots.data()),
                     .register_count = registers.slots.size(),
                     .context = this,
                     .read = [](void* self, void* to, std::size_t size, __u64 address) -> int {
                       return static_cast<ThreadWalker*>(self)->read({static_cast<std::byte*>(to), size}, address) ? 1
                                                                                                                   : 0;
                     },
                     .append =
                         [](void* self, const void* bytes, std::size_t size) {
                           ByteBuffer& record = static_cast<ThreadWalker*>(self)->record_;
                           const auto* first = static_cast<const std::byte*>(bytes);
                           record.insert(record.end(), first, first + size);
                         }};
  regprof_walk_frames(&description, &thread);
  return record_;
}

bool ThreadWalker::read(std::span<std::byte> to, std::uint64_t address) {
  for (std::span<std::byte> rest = to; !rest.empty();) {
    const std::size_t offset = address % kPageBytes;
    const Page* page = page_at(address - offset);
    if (page == nullptr) {
      // As BPF's read does.
      std::ranges::fill(to, std::byte{});
      return false;
    }
    const std::size_t size = std::min(rest.size(), kPageBytes - offset);
    std::memcpy(rest.data(), page->data() + offset, size);
    rest = rest.subspan(size);
    address += size;
  }
  return true;
}

const ThreadWalker::Page* ThreadWalker::page_at(std::uint64_t address) {
  constexpr std::size_t kMostPages = 1024;
  if (page_indices_.size() == kMostPages) page_indices_.clear();
  const std::size_t next = page_indices_.size();
  const auto [entry, is_new] = page_indices_.try_emplace(address);
  if (is_new) {
    if (next >= pages_.size()) pages_.resize(next + 1);
    if (reader_({address}, pages_[next])) entry->second = next;
  }
  return entry->second ? &pages_[*entry->second] : nullptr;
}

}  // namespace regprof
