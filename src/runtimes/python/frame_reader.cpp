#include "runtimes/python/frame_reader.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <deque>

#include "base/byte_reader.h"
#include "runtimes/interpreters/frame_record.h"
#include "runtimes/interpreters/loop_frames.h"
#include "runtimes/python/bpf_layout.h"
#include "runtimes/python/evaluation_loop.h"
#include "runtimes/python/gil.h"
#include "runtimes/python/line_table.h"
#include "runtimes/python/source_scopes.h"

namespace regprof::python {
namespace {

constexpr std::string_view kRuntimeName = "python";

void append_utf8(std::uint32_t code_point, std::string& text) {
  const auto append = [&](std::uint32_t byte) { text.push_back(static_cast<char>(byte)); };
  // Python keeps each byte of a file's name that is not UTF-8 as one of these surrogates.
  if (code_point < 0x80 || (code_point >= 0xdc80 && code_point <= 0xdcff)) return append(code_point);
  const unsigned more = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
  append((0xff80U >> more) | (code_point >> 6 * more & 0x1f));
  for (unsigned index = more; index-- > 0;) append(0x80 | (code_point >> 6 * index & 0x3f));
}

std::string read_source(std::uint32_t pid, const std::string& path) {
  constexpr off_t kMostSourceBytes = 8 << 20;
  const std::string process = fmt::format("/proc/{}", pid);
  FileDescriptor file =
      path.starts_with('/') ? open_regular_file(path, process + "/root") : open_regular_file(process + "/cwd/" + path);
  // The process may have ended. Another file is no danger, since a name counts only if it is on its line.
  if (!file) file = open_regular_file(path);
  struct stat status{};
  if (!file || fstat(file.get(), &status) != 0 || status.st_size > kMostSourceBytes) return {};
  return read_to_end(file.get()).value_or("");
}

std::span<const WalkedFrame> frames_that_count(const FrameRecord& record) {
  const auto takes_back = [](const WalkedFrame& frame) {
    return frame.words[PYTHON_NAME] == 0 && frame.stack_address.value == 0;
  };
  const auto mark = std::ranges::find_if(record.frames(), takes_back);
  return mark != record.frames().end() ? std::span(mark + 1, record.frames().end()) : record.frames();
}

class FrameReader final : public ScriptReader {
 public:
  bool read(const ScriptContext& context, std::vector<ScriptFrame>& frames) override {
    const FrameRecord& record = *context.record;
    if (record.is_torn()) return false;
    layout_ = layout_of<python_layout>(record.description());
    texts_.clear();
    if (const std::optional<Address> waiter = gil_waiter(context, layout_); waiter && !record.frames().empty()) {
      frames.push_back({{kRuntimeName, "[waiting for the GIL]"}, *waiter});
    }
    const std::size_t first = frames.size();
    const bool is_named = add_frames(context, frames);
    const std::span<ScriptFrame> own = std::span(frames).subspan(first);
    if (layout_.minor < 11) {
      const std::vector<Address> loops = loop_frames(context, own.size());
      for (std::size_t index = 0; index < own.size(); ++index) own[index].stack_address = loops[index];
    }
    if (!own.empty()) return record.is_whole() && is_named;
    // Without a whole record, only the native stack can show that no script was running.
    const auto is_loop = [&](const Frame& native) {
      return is_in_loop(native, record.description()) || (!record.is_whole() && may_be_evaluation_loop(native));
    };
    // The innermost loop may be starting or ending, and so have no frame yet.
    return is_named && std::ranges::none_of(context.natives.subspan(record.is_whole() ? 1 : 0), is_loop);
  }

 private:
  bool add_frames(const ScriptContext& context, std::vector<ScriptFrame>& frames) {
    std::size_t unplaced = frames.size();
    std::size_t task_start = 0;
    std::uint64_t awaiter = 0;
    const WalkedFrame* last = nullptr;
    std::optional<ScriptPlace> place;
    for (const WalkedFrame& walked : frames_that_count(*context.record)) {
      if (walked.words[PYTHON_NAME] == 0) {
        for (; unplaced < frames.size(); ++unplaced) frames[unplaced].stack_address = walked.stack_address;
        continue;
      }
      // A recursion repeats its frame.
      if (last == nullptr || walked.words != last->words) place = place_of(walked, context);
      last = &walked;
      if (!place) return false;
      // From 3.13 on, a frame with this name and file checks what a class's own __init__ returns. No traceback has it.
      if (place->function == "__init__" && place->file == "__init__") continue;
      // An awaiting task's frames come outermost first, so each goes before the last.
      if (walked.words[PYTHON_AWAITER] != awaiter || awaiter == 0) task_start = frames.size();
      awaiter = walked.words[PYTHON_AWAITER];
      frames.insert(frames.begin() + static_cast<std::ptrdiff_t>(std::max(task_start, unplaced)),
                    {*place, walked.stack_address});
    }
    return true;
  }

  std::optional<ScriptPlace> place_of(const WalkedFrame& frame, const ScriptContext& context) {
    const FrameRecord& record = *context.record;
    std::optional<std::string_view> name = text_of_str(record.constant_object(frame.words[PYTHON_NAME]));
    const std::optional<std::string_view> file = text_of_str(record.constant_object(frame.words[PYTHON_FILE]));
    if (!name || !file) return std::nullopt;
    const auto first_line = static_cast<std::int64_t>(frame.words[PYTHON_FIRST_LINE]);
    if (layout_.minor < 11) {
      name = texts_.emplace_back(scopes_of(*file, context).qualify(*name, static_cast<std::uint32_t>(first_line)));
    }
    ByteReader table(record.constant_object(frame.words[PYTHON_LINE_TABLE]));
    table.seek(layout_.at.bytes_size);
    const std::uint64_t size = table.u64();
    table.seek(layout_.at.bytes_data);
    const bool is_complete = table.ok() && size <= table.remaining();
    const LineTable lines{layout_.minor, static_cast<std::int32_t>(first_line),
                          is_complete ? table.bytes(size) : table.rest(), is_complete};
    return ScriptPlace{kRuntimeName, *name, *file,
                       cached_line_at(lines, static_cast<std::int64_t>(frame.words[PYTHON_INSTRUCTION]))};
  }

  /// Hashing a table is several times quicker than decoding it.
  std::uint32_t cached_line_at(const LineTable& table, std::int64_t instruction) {
    constexpr std::size_t kMostLines = 1 << 16;
    if (lines_.size() == kMostLines) lines_.clear();
    const std::size_t hash = std::hash<std::string_view>{}(text_of(table.bytes));
    const auto [entry, is_new] = lines_.try_emplace({hash, table.minor, table.first_line, instruction});
    if (is_new) entry->second = line_at(table, instruction);
    return entry->second;
  }

  /// As UTF-8. None if the object is not a plain str.
  std::optional<std::string_view> text_of_str(Bytes object) {
    const python_offsets& at = layout_.at;
    ByteReader in(object);
    in.seek(at.str_length);
    const std::uint64_t length = in.u64();
    in.seek(at.str_state);
    const std::uint32_t state = in.u32() >> at.str_kind_shift;
    const std::uint32_t kind = state & PYTHON_STR_KIND;
    const bool is_ascii = (state & PYTHON_STR_ASCII) != 0;
    in.seek(is_ascii ? at.str_ascii_data : at.str_compact_data);
    const bool is_plain = (state & PYTHON_STR_COMPACT) != 0 && std::has_single_bit(kind);
    if (!in.ok() || !is_plain || length > in.remaining() / kind) return std::nullopt;
    if (is_ascii) return text_of(in.bytes(length));
    std::string& text = texts_.emplace_back();
    for (std::uint64_t index = 0; index < length; ++index) {
      append_utf8(kind == 1 ? in.u8() : kind == 2 ? in.u16() : in.u32(), text);
    }
    return text;
  }

  const SourceScopes& scopes_of(std::string_view file, const ScriptContext& context) {
    constexpr std::size_t kMostSources = 4096;
    // Two containers can have different files at one path, and then mostly different interpreters too.
    std::pair key{context.record->description().file_number, std::string(file)};
    if (const auto known = scopes_.find(key); known != scopes_.end()) return known->second;
    if (scopes_.size() == kMostSources) scopes_.clear();
    const std::string source = context.owner.pid != 0 ? read_source(context.owner.pid, key.second) : "";
    return scopes_.try_emplace(std::move(key), source).first->second;
  }

  python_layout layout_{};
  /// The texts of one sample that are not views into its record.
  std::deque<std::string> texts_;
  absl::flat_hash_map<std::tuple<std::size_t, std::uint32_t, std::int64_t, std::int64_t>, std::uint32_t> lines_;
  absl::node_hash_map<std::pair<std::uint32_t, std::string>, SourceScopes> scopes_;
};

}  // namespace

std::unique_ptr<ScriptReader> make_frame_reader() { return std::make_unique<FrameReader>(); }

}  // namespace regprof::python
