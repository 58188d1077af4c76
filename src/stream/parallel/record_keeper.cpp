#include "stream/parallel/record_keeper.h"

#include <cstring>
#include <functional>

namespace regprof {

void RecordKeeper::keep(Record& record) {
  if (auto* sample = std::get_if<RawSample>(&record.body)) return keep(*sample);
  if (auto* mapping = std::get_if<MmapRecord>(&record.body)) keep(mapping->path);
  if (auto* comm = std::get_if<CommRecord>(&record.body)) {
    keep(comm->name);
    keep(comm->process_labels);
  }
  if (auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) keep(symbol->name);
  if (auto* file = std::get_if<BuildIdRecord>(&record.body)) keep(file->path);
  if (auto* other = std::get_if<OtherRecord>(&record.body)) keep(other->body);
}

void RecordKeeper::keep(RawSample& sample) {
  for (Words* words : {&sample.counter_reads, &sample.callchain, &sample.branches.entries, &sample.branches.counters,
                       &sample.user_regs.values, &sample.intr_regs.values, &sample.frame_pointer_chain}) {
    keep(*words);
  }
  for (Bytes* bytes : {&sample.raw_data, &sample.user_stack, &sample.aux, &sample.tail}) keep(*bytes);
  if (!sample.values.empty()) sample.values = values_.emplace_back(sample.values.begin(), sample.values.end());
  if (sample.memory.empty()) return;
  const std::span regions(std::pmr::polymorphic_allocator<MemoryRegion>(&memory_).allocate(sample.memory.size()),
                          sample.memory.size());
  std::ranges::uninitialized_copy(sample.memory, regions);
  for (MemoryRegion& region : regions) keep(region.bytes);
  sample.memory = regions;
}

void RecordKeeper::keep(Bytes& bytes) {
  const bool lasts =
      std::less_equal{}(lasting_.data(), bytes.data()) && std::less{}(bytes.data(), lasting_.data() + lasting_.size());
  if (bytes.empty() || lasts) return;
  // Runtimes read their records as structs of words.
  void* const copy = memory_.allocate(bytes.size(), alignof(std::uint64_t));
  bytes = {static_cast<const std::byte*>(std::memcpy(copy, bytes.data(), bytes.size())), bytes.size()};
}

void RecordKeeper::keep(Words& words) {
  Bytes bytes = words.bytes();
  keep(bytes);
  words = {bytes, words.order()};
}

void RecordKeeper::keep(std::string_view& text) {
  Bytes bytes = bytes_of(text);
  keep(bytes);
  text = text_of(bytes);
}

void RecordKeeper::clear() {
  memory_.release();
  values_.clear();
}

}  // namespace regprof
