#include "runtimes/v8/code_cache.h"

#include <algorithm>

#include "base/text/quantity.h"

namespace regprof::v8 {
namespace {

constexpr std::uint64_t kMillisecond = 1'000'000;

bool holds(const CompiledFunction& compiled, const TargetMemory& memory) {
  return std::ranges::all_of(compiled.witnesses, [&](const Witness& witness) { return witness.holds(memory); });
}

/// A module is loaded once. But `eval` and `vm` can be given one text after another, whose functions then take the same
/// addresses in turn, for their closures as for their code.
bool may_be_one_of_a_series(const CompiledFunction& compiled) {
  if (compiled.functions.empty()) return false;
  const std::string& file = compiled.functions.front().script->file;
  return !file.starts_with('/') && !file.starts_with("node:") && file != "[eval]" && file != "[stdin]";
}

}  // namespace

void CodeCache::begin_sample(std::uint64_t time_ns) {
  constexpr std::size_t kMostBytes = std::size_t{64} << 20;
  constexpr std::size_t kMostPages = 4096;
  sample_ns_ = time_ns;
  if (time_ns > reading_ns_) {
    reading_ns_ = std::max(time_ns, monotonic_ns());
    checked_scripts_.clear();
  }
  if (foreign_pages_.size() > kMostPages) foreign_pages_.clear();
  if (bytes_held_ <= kMostBytes) return;
  calls_.clear();
  entries_.clear();
  bytes_held_ = 0;
}

CodeCache::Entry* CodeCache::entry_at(Address address) {
  const auto after = entries_.upper_bound(address);
  if (after == entries_.begin()) return nullptr;
  Entry& entry = *std::prev(after)->second;
  return address - entry.start < entry.compiled.size ? &entry : nullptr;
}

bool CodeCache::script_holds(const Entry& entry) {
  const std::pair key(entry.script.bits, entry.script_id);
  if (!entry.script.is_object() || checked_scripts_.contains(key)) return true;
  return has_script_id(heap_, entry.script, entry.script_id) && checked_scripts_.insert(key).second;
}

bool CodeCache::still_holds(Entry& entry, Tagged closure) {
  if (entry.checked_ns >= sample_ns_) return true;
  if (!script_holds(entry)) return false;
  // Each read is a system call. So of code that has long stayed in place, only the header is read, and not even that
  // while its frames have the same closure. To mislead, the code would have to be freed within that short time, and
  // another function of its script would have to get both its address and its closure's.
  constexpr std::uint64_t kLongestTrustNs = 500 * kMillisecond;
  const std::uint64_t age_ns = entry.fully_checked_ns - std::min(entry.since_ns, entry.fully_checked_ns);
  const bool is_trusted = sample_ns_ - entry.fully_checked_ns < std::min(age_ns / 8, kLongestTrustNs);
  if (is_trusted && closure.is_object() && closure == entry.closure) return true;
  if (!(is_trusted ? entry.compiled.witnesses.front().holds(heap_.memory()) : holds(entry.compiled, heap_.memory())))
    return false;
  entry.checked_ns = reading_ns_;
  if (!is_trusted) entry.fully_checked_ns = reading_ns_;
  return true;
}

bool CodeCache::agrees_with_frame(const Entry& entry, const FrameClues& clues) const {
  const CompiledFunction& compiled = entry.compiled;
  if (compiled.functions.empty()) return true;
  // Time for the collector to free one function of a series, and for the next to be compiled.
  constexpr std::uint64_t kReuseNs = 40 * kMillisecond;
  if (entry.is_contested || (entry.since_ns > sample_ns_ + kReuseNs && may_be_one_of_a_series(compiled))) return false;
  // Its function was found through a frame, by this bytecode.
  if (compiled.bytecode.is_object() && compiled.bytecode == clues.bytecode) return true;
  return heap_.field(clues.closure, heap_.layout().function_shared) == compiled.functions.front().shared;
}

CodeCache::Found CodeCache::prove(Entry& entry, const FrameClues& clues) {
  if (entry.since_ns > sample_ns_ && agrees_with_frame(entry, clues)) entry.since_ns = sample_ns_;
  const bool is_proven = entry.since_ns <= sample_ns_;
  if (is_proven && clues.closure.is_object()) entry.closure = clues.closure;
  return {&entry.compiled, entry.start, is_proven};
}

/// For an object that was there before the sample, is gone now, and has no successor that fits the frame.
CodeCache::Found CodeCache::fall_back_on(Entry* old, Tagged closure) {
  if (old == nullptr || old->since_ns > sample_ns_) return {};
  // A successor can have come and gone.
  if (has_seen_series_ || may_be_one_of_a_series(old->compiled)) return {};
  constexpr std::uint64_t kSameClosureNs = 1000 * kMillisecond;
  constexpr std::uint64_t kUnmappedNs = 50 * kMillisecond;
  const std::uint64_t unseen_ns = sample_ns_ - old->checked_ns;
  const bool has_same_closure = closure.is_object() && closure == old->closure && unseen_ns < kSameClosureNs;
  // An isolate's whole heap is unmapped when its thread ends, and nothing can have taken the object's place.
  const bool was_last_there =
      has_same_closure || (unseen_ns < kUnmappedNs && !heap_.memory().get<std::byte>(old->start));
  return was_last_there ? Found{&old->compiled, old->start, true} : Found{};
}

CodeCache::Entry* CodeCache::insert(CompiledFunction compiled, Address start, const Entry* old, Tagged closure) {
  // The parts were read one after another, so the collector can have come between them.
  if (compiled.size == 0 || !holds(compiled, heap_.memory())) return nullptr;
  auto entry = std::make_unique<Entry>(Entry{.start = start,
                                             .since_ns = monotonic_ns(),
                                             .checked_ns = reading_ns_,
                                             .fully_checked_ns = reading_ns_,
                                             .compiled = std::move(compiled)});
  const std::vector<Function>& functions = entry->compiled.functions;
  if (!functions.empty()) {
    entry->script = functions.front().script_object;
    entry->script_id = functions.front().script->id;
  }
  entry->is_contested = old != nullptr && closure.is_object() && old->closure == closure && !functions.empty() &&
                        !old->compiled.functions.empty() &&
                        !functions.front().is_same_as(old->compiled.functions.front());
  has_seen_series_ |= entry->is_contested && entry->script_id != old->script_id;

  const Entry* first = entry_at(start);
  auto overlapped = entries_.lower_bound(first != nullptr ? first->start : start);
  while (overlapped != entries_.end() && overlapped->first < start + entry->compiled.size) {
    bytes_held_ -= overlapped->second->compiled.bytes_held();
    for (const Address call : overlapped->second->calls) calls_.erase(call);
    overlapped = entries_.erase(overlapped);
  }
  bytes_held_ += entry->compiled.bytes_held();
  return (entries_[start] = std::move(entry)).get();
}

CodeCache::Found CodeCache::find_bytecode(const FrameClues& clues) {
  if (!clues.bytecode.is_object()) return {};
  const Address start = clues.bytecode.address() + heap_.layout().bytecode_header_bytes;
  Entry* old = entry_at(start);
  if (old != nullptr && (old->start != start || old->compiled.tier != CompiledFunction::Tier::interpreted))
    old = nullptr;
  if (old != nullptr && still_holds(*old, clues.closure)) return prove(*old, clues);
  std::optional<CompiledFunction> compiled = reader_.read_bytecode(clues.bytecode, clues);
  Entry* fresh = compiled ? insert(std::move(*compiled), start, old, clues.closure) : nullptr;
  return fresh != nullptr ? prove(*fresh, clues) : fall_back_on(old, clues.closure);
}

CodeCache::Found CodeCache::find_call(Address call, const FrameClues& clues) {
  auto known = calls_.find(call);
  if (known == calls_.end() || !still_holds(*known->second.entry, clues.closure)) {
    const Found found = find_code(call, [&](const CompiledFunction*, Address) { return clues; });
    Entry* entry = entry_at(call);
    if (!found.is_proven || entry == nullptr) return found;
    bool is_new = false;
    std::tie(known, is_new) = calls_.try_emplace(call, Call{entry});
    if (is_new) entry->calls.push_back(call);
  }
  Found found = prove(*known->second.entry, clues);
  found.places = &known->second.places;
  return found;
}

CodeCache::Found CodeCache::find_code(Address pc, ClueSource clues_for) {
  Entry* old = entry_at(pc);
  if (old != nullptr && old->compiled.tier == CompiledFunction::Tier::interpreted) old = nullptr;
  const FrameClues clues = old != nullptr ? clues_for(&old->compiled, old->start) : clues_for(nullptr, {});
  if (old != nullptr && still_holds(*old, clues.closure)) return prove(*old, clues);

  constexpr std::uint64_t kSearchPauseNs = 100 * kMillisecond;
  const std::uint64_t page = pc.value >> 12;
  const auto foreign = foreign_pages_.find(page);
  if (foreign != foreign_pages_.end() && sample_ns_ < foreign->second + kSearchPauseNs)
    return fall_back_on(old, clues.closure);
  const std::optional<Object> stream = reader_.find_stream(pc);
  if (!stream) foreign_pages_[page] = sample_ns_;
  std::optional<CompiledFunction> compiled = stream ? reader_.read_code(*stream, clues) : std::nullopt;
  if (!compiled) return fall_back_on(old, clues.closure);
  const Address start = stream->self.address() + heap_.layout().stream_header_bytes;
  Entry* fresh = pc - start < compiled->size ? insert(std::move(*compiled), start, old, clues.closure) : nullptr;
  return fresh != nullptr ? prove(*fresh, clues_for(&fresh->compiled, start)) : fall_back_on(old, clues.closure);
}

}  // namespace regprof::v8
