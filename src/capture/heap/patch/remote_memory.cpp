#include "capture/heap/patch/remote_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <cstring>

#include "base/text/text.h"
#include "binary/find/proc_maps.h"
#include "capture/heap/library_file.h"
#include "regprof/error.h"

namespace regprof {
namespace {

constexpr std::uint64_t kRemotePageBytes = 4096;
constexpr std::uint64_t kNoDescriptor = UINT64_MAX;

std::uint64_t page_start(std::uint64_t address) { return address / kRemotePageBytes * kRemotePageBytes; }
std::uint64_t page_end(std::uint64_t address) { return page_start(address + kRemotePageBytes - 1); }

std::uint64_t remote_call(HeldProcess& process, std::string_view aim, std::int64_t number,
                          const std::array<std::uint64_t, 6>& arguments) {
  const std::int64_t result = process.call(number, arguments);
  if (result >= 0) return static_cast<std::uint64_t>(result);
  throw Error(fmt::format("it cannot {}: {}", aim, errno_text(static_cast<int>(-result))),
              "Run regprof as its user and with its view of the files, or start it under regprof.");
}

std::vector<Elf64_Phdr> heap_library_segments() {
  const Bytes image = heap_library_image();
  Elf64_Ehdr header{};
  std::memcpy(&header, image.data(), sizeof header);
  std::vector<Elf64_Phdr> segments(header.e_phnum);
  std::memcpy(segments.data(), image.data() + header.e_phoff, segments.size() * sizeof(Elf64_Phdr));
  std::erase_if(segments, [](const Elf64_Phdr& segment) { return segment.p_type != PT_LOAD; });
  return segments;
}

}  // namespace

Address load_heap_library(HeldProcess& process, const std::string& path) {
  const std::vector<Elf64_Phdr> segments = heap_library_segments();
  const std::uint64_t size = page_end(segments.back().p_vaddr + segments.back().p_memsz);
  const Address start{remote_call(process, "map memory", SYS_mmap,
                                  {0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, kNoDescriptor, 0})};
  // The first segment is mapped over the path.
  process.write(start, bytes_of(path));
  const std::uint64_t file = remote_call(process, "open " + path, SYS_openat,
                                         {static_cast<std::uint64_t>(AT_FDCWD), start.value, O_RDONLY | O_CLOEXEC});
  try {
    for (const Elf64_Phdr& segment : segments) {
      const std::uint64_t protection = PROT_READ | ((segment.p_flags & PF_W) != 0 ? PROT_WRITE : 0U) |
                                       ((segment.p_flags & PF_X) != 0 ? PROT_EXEC : 0U);
      const std::uint64_t first = page_start(segment.p_vaddr);
      const std::uint64_t end = segment.p_vaddr + segment.p_filesz;
      remote_call(process, "map " + path, SYS_mmap,
                  {start.value + first, page_end(end) - first, protection, MAP_PRIVATE | MAP_FIXED, file,
                   page_start(segment.p_offset)});
      if (segment.p_memsz > segment.p_filesz) process.write(start + end, ByteBuffer(page_end(end) - end));
    }
  } catch (const Error&) {
    process.call(SYS_close, {file});
    throw;
  }
  process.call(SYS_close, {file});
  return start;
}

Address attach_segment(HeldProcess& process, int id) {
  return {remote_call(process, "attach regprof's shared memory", SYS_shmat, {static_cast<std::uint64_t>(id)})};
}

Address map_code_near(HeldProcess& process, Address code, std::size_t size) {
  constexpr std::uint64_t kLowestAddress = 1 << 20;
  size = page_end(size);
  const auto distance = [&](std::uint64_t address) {
    return std::max(address, code.value) - std::min(address, code.value);
  };
  const std::string maps = read_file(fmt::format("/proc/{}/maps", process.task())).value_or("");
  std::uint64_t best = 0;
  std::uint64_t gap_start = kLowestAddress;
  for (const std::string_view line : lines_of(maps)) {
    const std::optional<MmapRecord> mapping = parse_maps_line(line);
    if (!mapping) continue;
    // The heap grows up into the gap above it, and the stack down into the one below.
    const std::uint64_t place = line.ends_with("[stack]") ? gap_start : mapping->range.start.value - size;
    const bool fits = mapping->range.start.value >= gap_start + size;
    if (fits && (best == 0 || distance(place) < distance(best))) best = place;
    gap_start = std::max(gap_start, mapping->range.end.value);
  }
  // Without MAP_FIXED it can replace nothing. If it lands too far away, the detour says so.
  return {remote_call(process, "map executable memory", SYS_mmap,
                      {best, size, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, kNoDescriptor, 0})};
}

}  // namespace regprof
