#include "capture/target/snapshot.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "base/os/file.h"
#include "base/text/text.h"
#include "binary/find/proc_maps.h"
#include "binary/find/running_kernel.h"
#include "capture/target/procfs.h"
#include "elf/elf_notes.h"

namespace regprof {
namespace {

RecordOrigin made_up_origin(std::uint32_t pid, std::uint32_t tid, std::uint64_t time_ns) {
  return {.pid = pid, .tid = tid, .cpu = 0, .time_ns = time_ns};
}

void add_thread(std::uint32_t pid, std::uint32_t tid, std::uint64_t time_ns, Outbox& out) {
  std::string name = read_file(fmt::format("/proc/{}/task/{}/comm", pid, tid)).value_or("");
  if (name.empty()) return;
  name.pop_back();
  const RecordOrigin origin = made_up_origin(pid, tid, time_ns);
  if (tid != pid) {
    const TaskRecord fork{.pid = pid, .parent_pid = pid, .tid = tid, .parent_tid = pid, .is_synthesized = true};
    out.emplace_back(Record{.origin = origin, .body = fork});
  }
  out.emplace_back(Record{.origin = origin, .body = CommRecord{.pid = pid, .tid = tid, .name = name}});
}

BuildId build_id_in(const std::string& notes_path) {
  return BuildId(find_build_id_note(bytes_of(read_file(notes_path).value_or("")), std::endian::native));
}

}  // namespace

Record fresh_process_record(std::uint32_t pid, std::uint64_t time_ns) {
  return {.origin = made_up_origin(pid, pid, time_ns),
          .body = TaskRecord{.pid = pid, .tid = pid, .is_synthesized = true}};
}

void snapshot_process(std::uint32_t pid, bool with_data, std::uint64_t time_ns, Outbox& out) {
  const std::vector<std::uint32_t> tids = threads_of(pid);
  if (tids.empty()) return;
  out.emplace_back(fresh_process_record(pid, time_ns));
  std::string maps;
  for (const std::uint32_t tid : tids) {
    add_thread(pid, tid, time_ns, out);
    // A first thread that has exited shows no mappings, though the others live.
    if (maps.empty()) maps = read_file(fmt::format("/proc/{}/task/{}/maps", pid, tid)).value_or("");
  }
  for (const std::string_view line : split(maps, '\n')) {
    std::optional<MmapRecord> mapping = parse_maps_line(line);
    if (!mapping || !(mapping->executable || with_data)) continue;
    mapping->pid = mapping->tid = pid;
    out.emplace_back(Record{.origin = made_up_origin(pid, pid, time_ns), .body = *mapping});
  }
}

bool snapshot_kernel(std::uint64_t time_ns, Outbox& out, const std::string& root) {
  const auto text = kernel_text_symbol(root);
  if (!text || text->second == 0) return false;
  const auto add = [&](const std::string& path, Range<Address> range, std::uint64_t offset, const std::string& notes) {
    out.emplace_back(Record{.origin = made_up_origin(kKernelPid, 0, time_ns),
                            .body = MmapRecord{.pid = kKernelPid,
                                               .range = range,
                                               .offset = {offset},
                                               .path = path,
                                               .mode = Mode::kernel,
                                               .build_id = build_id_in(root + notes)}});
    return out.size() - 1;
  };
  // perf takes the name and the offset as a symbol and its address, by which it undoes the kernel's relocation.
  const Address start{text->second};
  const std::size_t kernel =
      add("[kernel.kallsyms]" + text->first, {start, {UINT64_MAX}}, start.value, "/sys/kernel/notes");

  const std::string modules = read_file(root + "/proc/modules").value_or("");
  for (const std::string_view line : lines_of(modules)) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const Address base{fields.size() >= 6 ? parse_hex(fields[5]).value_or(0) : 0};
    if (base.value == 0) continue;
    add(fmt::format("[{}]", fields[0]), {base, base + parse_unsigned(fields[1]).value_or(1)}, 0,
        fmt::format("/sys/module/{}/notes/.note.gnu.build-id", fields[0]));
    Address& kernel_end = std::get<MmapRecord>(out[kernel].record.body).range.end;
    if (base > start) kernel_end = std::min(kernel_end, base);
  }
  // From Linux 6.4 a module's size includes its data, which lies elsewhere. In this order, each overlaps the last.
  const auto first_module = out.begin() + static_cast<std::ptrdiff_t>(kernel) + 1;
  std::sort(first_module, out.end(), [](const OwnedRecord& left, const OwnedRecord& right) {
    return std::get<MmapRecord>(left.record.body).range.start < std::get<MmapRecord>(right.record.body).range.start;
  });
  return true;
}

}  // namespace regprof
