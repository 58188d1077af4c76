#include "export/html/html_assembly.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "base/text/escape.h"
#include "base/text/json_writer.h"

namespace regprof {
namespace {

/// Finds a listing's functions and files in the profile.
class SourceIndex {
 public:
  explicit SourceIndex(const Profile& profile) {
    for (FunctionId id = 0; id < profile.functions.size(); ++id)
      functions_.try_emplace({profile.functions[id].module, profile.functions[id].name}, id);
    for (FileId id = 0; id < profile.files.size(); ++id) files_.try_emplace(profile.files[id], id);
  }

  /// Without the functions that no sample has.
  [[nodiscard]] std::vector<SourceLine> find(ModuleId module, std::span<const ListedSource> chain) const {
    std::vector<SourceLine> lines;
    for (const ListedSource& source : chain) {
      const auto function = functions_.find(std::pair<ModuleId, std::string_view>{module, source.function});
      const auto file = files_.find(source.file);
      if (function == functions_.end()) continue;
      lines.push_back({function->second, file != files_.end() ? file->second : kNoFile, source.line});
    }
    return lines;
  }

 private:
  absl::flat_hash_map<std::pair<ModuleId, std::string_view>, FunctionId> functions_;
  absl::flat_hash_map<std::string_view, FileId> files_;
};

void write_page_chain(std::span<const SourceLine> chain, JsonWriter& json) {
  json.array(chain, [](const SourceLine& line, JsonWriter& out) {
    out.array(std::array{line.function, line.file, line.line});
  });
}

}  // namespace

PageAssembly::PageAssembly(const Profile& profile, std::span<const CodeListing> listings)
    : profile_(profile), instructions_(profile.frames.size()) {
  // One instruction has a frame for each way in which it was found.
  absl::flat_hash_map<std::pair<ModuleId, std::uint64_t>, std::vector<FrameId>> unlisted;
  for (FrameId id = 0; id < profile.frames.size(); ++id) {
    const ProfileFrame& frame = profile.frames[id];
    if (!frame.is_return_address) unlisted[{frame.module, frame.module_offset.value}].push_back(id);
  }
  std::uint32_t listed = 0;
  for (const CodeListing& listing : listings) {
    const auto found = std::ranges::find_if(profile.modules, [&](const ProfileModule& module) {
      return module.path == listing.module_path && module.build_id == listing.build_id;
    });
    const auto module = static_cast<ModuleId>(found - profile.modules.begin());
    const auto is_unlisted = [&](const ListedInstruction& each) {
      return unlisted.contains({module, each.offset.value});
    };
    // An interpreter's code, for one, may be folded away.
    if (std::ranges::none_of(listing.instructions, is_unlisted)) continue;
    listings_.push_back({module, listing.instructions});
    for (const ListedInstruction& instruction : listing.instructions) {
      ++listed;
      const auto frames = unlisted.find({module, instruction.offset.value});
      if (frames == unlisted.end()) continue;
      for (const FrameId frame : frames->second) instructions_[frame] = listed;
      unlisted.erase(frames);
    }
  }
}

std::uint32_t PageAssembly::instruction_of(StackId stack) const {
  return stack == kEmptyStack ? 0 : instructions_[profile_.stacks[stack].frame];
}

std::string PageAssembly::text() const {
  const SourceIndex index(profile_);
  // A sampled instruction takes the profile's own chain, which tells static functions of one name apart.
  absl::flat_hash_map<std::uint32_t, FrameId> frames;
  for (FrameId frame = 0; frame < instructions_.size(); ++frame) frames.try_emplace(instructions_[frame], frame);

  Sink out;
  JsonWriter json(out);
  std::uint32_t number = 0;
  json.begin_array();
  for (const Listing& listing : listings_) {
    std::size_t next_index = 0;
    json.begin_object().member("first", number + 1).key("instructions").begin_array();
    for (const ListedInstruction& instruction : listing.instructions) {
      json.begin_array().value(JsonHex{instruction.address.value}).value(printable(instruction.text));
      if (const auto frame = frames.find(++number); frame != frames.end()) {
        write_page_chain(profile_.chain(frame->second), json);
      } else {
        write_page_chain(index.find(listing.module, instruction.chain), json);
      }
      json.value(instruction.index != std::exchange(next_index, instruction.index + 1)).end_array();
    }
    json.end_array().end_object();
  }
  json.end_array();
  return std::move(out).take_text();
}

}  // namespace regprof
