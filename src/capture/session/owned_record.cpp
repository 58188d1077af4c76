#include "capture/session/owned_record.h"

namespace regprof {

OwnedRecord::OwnedRecord(const Record& original) : record(original) {
  const auto reserve = [this](std::size_t size) {
    storage_ = std::make_shared<Storage>();
    storage_->bytes.reserve(size);
  };
  const auto keep = [this](Bytes view) {
    storage_->bytes.insert(storage_->bytes.end(), view.begin(), view.end());
    return Bytes(storage_->bytes).last(view.size());
  };
  const auto keep_text = [&](std::string_view& text) {
    reserve(text.size());
    text = text_of(keep(bytes_of(text)));
  };

  if (auto* mapping = std::get_if<MmapRecord>(&record.body)) keep_text(mapping->path);
  if (auto* comm = std::get_if<CommRecord>(&record.body)) keep_text(comm->name);
  if (auto* sample = std::get_if<RawSample>(&record.body)) {
    Words& registers = sample->user_regs.values;
    Words& intr_registers = sample->intr_regs.values;
    std::size_t size =
        8 * (sample->callchain.size() + sample->frame_pointer_chain.size() + registers.size() + intr_registers.size()) +
        sample->user_stack.size();
    for (const MemoryRegion& region : sample->memory) size += region.bytes.size();
    reserve(size);
    sample->callchain = Words(keep(sample->callchain.bytes()), std::endian::native);
    sample->frame_pointer_chain = Words(keep(sample->frame_pointer_chain.bytes()), std::endian::native);
    registers = Words(keep(registers.bytes()), std::endian::native);
    intr_registers = Words(keep(intr_registers.bytes()), std::endian::native);
    sample->user_stack = keep(sample->user_stack);
    for (const MemoryRegion& region : sample->memory)
      storage_->regions.push_back({region.start, keep(region.bytes), region.record_tag});
    sample->memory = storage_->regions;
    sample->tail = {};
  }
}

}  // namespace regprof
