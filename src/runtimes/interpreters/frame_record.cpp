#include "runtimes/interpreters/frame_record.h"

#include "base/byte_reader.h"
#include "base/os/target_memory.h"

namespace regprof {

bool FrameRecord::parse(const SampleMemory& memory, std::uint32_t pid) {
  const Bytes description = memory.record(INTERPRETER_TAG).bytes();
  if (description.size() != sizeof description_) return false;
  std::memcpy(&description_, description.data(), sizeof description_);
  pid_ = pid;
  is_whole_ = is_torn_ = false;
  frames_.clear();
  // `clear` would free a large table, only for the next sample to grow it again.
  objects_.erase(objects_.begin(), objects_.end());
  read_later_.clear();
  parse_entries(memory.record(FRAMES_TAG).bytes());
  return true;
}

void FrameRecord::parse_entries(Bytes entries) {
  std::uint64_t last_object = 0;
  for (ByteReader in(entries); !in.at_end();) {
    const std::uint32_t kind = in.u32();
    const std::uint32_t size = in.u32();
    const std::uint64_t value = in.u64();
    const Bytes bytes = in.bytes(size);
    in.skip(-size % 8);
    if (!in.ok()) return;
    ByteReader words(bytes);
    switch (kind) {
      case WALK_START:
        // The BPF program may still have had the description of an earlier program.
        if (value != description_.load_bias || words.u64() != description_.file_number) return;
        break;
      case WALK_FRAME:
        frames_.push_back({{value}});
        for (std::uint64_t& word : frames_.back().words) word = words.u64();
        break;
      case WALK_OBJECT:
        last_object = value;
        if (Bytes& copy = objects_[value]; bytes.size() > copy.size()) copy = bytes;
        break;
      case WALK_UNREAD: objects_.erase(last_object); break;
      default:
        is_whole_ = kind == WALK_END;
        is_torn_ = !is_whole_;
        return;
    }
  }
}

Bytes FrameRecord::object(std::uint64_t address) const {
  const auto found = objects_.find(address);
  return found != objects_.end() ? found->second : Bytes{};
}

Bytes FrameRecord::constant_object(std::uint64_t address) const {
  constexpr std::size_t kLateBytes = 8192;
  constexpr std::size_t kMostLateObjects = 256;
  if (objects_.contains(address) || pid_ == 0 || address == 0 || read_later_.size() == kMostLateObjects) {
    return object(address);
  }
  ByteBuffer& buffer = read_later_.emplace_back(kLateBytes);
  return objects_[address] = Bytes(buffer).first(ProcessMemory(pid_).read_some({address}, buffer));
}

}  // namespace regprof
