#include "capture/session/owned_record.h"

namespace regprof {

OwnedRecord::OwnedRecord(const Record& original) : record(original) {
  const auto reserve = [this](std::size_t size) {
    bytes_ = std::make_shared<ByteBuffer>();
    bytes_->reserve(size);
  };
  const auto keep = [this](Bytes view) {
    bytes_->insert(bytes_->end(), view.begin(), view.end());
    return Bytes(*bytes_).last(view.size());
  };
  const auto keep_text = [&](std::string_view& text) {
    reserve(text.size());
    text = text_of(keep(bytes_of(text)));
  };

  if (auto* mapping = std::get_if<MmapRecord>(&record.body)) keep_text(mapping->path);
  if (auto* comm = std::get_if<CommRecord>(&record.body)) keep_text(comm->name);
  if (auto* sample = std::get_if<RawSample>(&record.body)) {
    Words& registers = sample->user_regs.values;
    reserve(8 * (sample->callchain.size() + registers.size()) + sample->user_stack.size() + sample->red_zone.size() +
            sample->code_at_pc.size() + sample->second_stack.size());
    sample->callchain = Words(keep(sample->callchain.bytes()), std::endian::native);
    registers = Words(keep(registers.bytes()), std::endian::native);
    sample->user_stack = keep(sample->user_stack);
    sample->red_zone = keep(sample->red_zone);
    sample->code_at_pc = keep(sample->code_at_pc);
    sample->second_stack = keep(sample->second_stack);
    sample->tail = {};
  }
}

}  // namespace regprof
