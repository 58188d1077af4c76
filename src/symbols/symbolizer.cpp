#include "symbols/symbolizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <tuple>

#include "base/text/text.h"
#include "binary/find/file_finder.h"
#include "symbols/name_sources.h"

namespace regprof {
namespace {

std::string module_label(const Frame& frame) {
  if (is_guest(frame.mode)) return fmt::format("[{}]", name(frame.mode));
  if (frame.mode == Mode::kernel) {
    const std::string module = kernel_module_name(frame.module);
    return fmt::format("[{}]", module.empty() ? "kernel" : module);
  }
  if (frame.module == nullptr || frame.module->path().empty()) return "[unknown]";
  const std::string_view file = base_name(without_deleted_mark(frame.module->path()));
  return file.starts_with('[') ? std::string(file) : fmt::format("[{}]", file);
}

}  // namespace

/// A place in the code: an offset in a module, so that processes share it, or else an address in some mode.
struct CodeKey {
  /// The module's pointer with the mode in its low bits.
  std::uintptr_t space;
  std::uint64_t position;

  explicit CodeKey(const Frame& frame)
      : space(reinterpret_cast<std::uintptr_t>(frame.module) | static_cast<std::uintptr_t>(frame.mode)),
        position(frame.mode == Mode::user && frame.module != nullptr ? frame.lookup_offset().value
                                                                     : frame.lookup_address().value) {}

  [[nodiscard]] Mode mode() const { return static_cast<Mode>(space % alignof(Module)); }
  bool operator==(const CodeKey&) const = default;
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const CodeKey& key) {
    return Hash::combine(std::move(hash), key.position * 0x9e3779b97f4a7c15 + key.space);
  }
};
static_assert(alignof(Module) >= kModeNames.size());

struct Symbolizer::State {
  State(SymbolOptions symbol_options, const RecordingInfo& recording, Unwinder& unwinder, Diagnostics& messages)
      : options(std::move(symbol_options)),
        info(recording),
        diagnostics(messages),
        sources(options, info, {pool, unwinder, diagnostics, options.inlines || options.lines}) {}

  /// A prefix matches whole folder names only, and the first that matches is taken.
  std::string_view mapped_source(std::string_view file) {
    for (const auto& [from, to] : options.source_map) {
      const std::string_view prefix = std::string_view(from).substr(0, from.find_last_not_of('/') + 1);
      if (file.empty() || !file.starts_with(prefix)) continue;
      std::string_view rest = file.substr(prefix.size());
      if (!rest.empty() && rest.front() != '/') continue;
      if (!rest.empty() && (to.empty() || to.ends_with('/'))) rest.remove_prefix(1);
      return pool.intern(to + std::string(rest));
    }
    return file;
  }

  const Location& location_for(const Frame& frame, Naming naming) {
    if (!options.inlines) naming.chain.erase(naming.chain.begin(), naming.chain.end() - 1);
    for (SourceFrame& source : naming.chain) {
      source = options.lines ? SourceFrame{source.function, mapped_source(source.file), source.line}
                             : SourceFrame{source.function};
    }
    std::optional<FileOffset> function_start;
    if (naming.bytes_into_function) {
      const FileOffset at = frame.module != nullptr ? frame.lookup_offset() : FileOffset{frame.lookup_address().value};
      function_start = at - *naming.bytes_into_function;
    }
    if (!options.shares_locations || options.lines || naming.chain.size() > 1 || !function_start) {
      return add_location(frame, naming.chain, function_start);
    }
    const Location*& shared = by_function[{CodeKey(frame).space, *function_start, naming.chain[0].function.data()}];
    if (shared == nullptr) shared = &add_location(frame, naming.chain, function_start);
    return *shared;
  }

  const Location& add_location(const Frame& frame, const SourceChain& chain, std::optional<FileOffset> function_start) {
    Location& location = locations.emplace_back();
    location.id = static_cast<std::uint32_t>(locations.size() - 1);
    location.module = frame.module;
    location.chain.assign(chain.begin(), chain.end());
    location.function_start = function_start;
    location.label = location.chain.back().function;
    if (location.label.empty() && location.function_start && frame.module != nullptr) {
      const std::string_view file = base_name(without_deleted_mark(frame.module->path()));
      location.label = pool.intern(fmt::format("{}+{:#x}", file, location.function_start->value));
    }
    if (location.label.empty()) location.label = pool.intern(module_label(frame));
    return location;
  }

  const Location& locate_jit(const Frame& frame, FrameOwner owner) {
    const JitTable& table = sources.jit_table(owner.pid);
    const JitFunction* function = table.find(frame.lookup_address(), owner.time_ns);
    if (function == nullptr && !info.embedded_symbols.empty()) {
      const Location*& location = by_embedded_map[{owner.pid, frame.lookup_address()}];
      if (location == nullptr) location = &location_for(frame, sources.embedded().name_jit_code(frame, owner.pid));
      return *location;
    }
    const Location*& location = by_jit_function[{frame.module, function}];
    if (location != nullptr) return *location;
    if (function == nullptr) return *(location = &location_for(frame, {}));

    if (!options.live) warn_if_reused_without_times(table, *function, frame.lookup_address());
    const std::uint64_t bytes_into_function = frame.lookup_address() - function->range.start;
    return *(location = &location_for(frame, Naming::of_symbol(pool.intern(function->name), bytes_into_function)));
  }

  void warn_if_reused_without_times(const JitTable& table, const JitFunction& chosen, Address address) {
    for (const std::uint32_t index : table.history_of(address)) {
      const JitFunction& other = table.functions()[index];
      if (other.from_ns != 0 || chosen.from_ns != 0 || other.name == chosen.name) continue;
      diagnostics.warn(
          "a perf map has several names for one address and no times, so the last is shown. Have the "
          "runtime write a jitdump, or record with regprof from the start.");
    }
  }

  const Location& locate_site(const Frame& frame) {
    if (frame.site >= by_site.size()) by_site.resize(2 * std::size_t{frame.site});
    return *(by_site[frame.site] = &location_for(frame, sources.name(frame)));
  }

  const Location& locate_code(const Frame& frame, FrameOwner owner) {
    if (const auto known = by_code.find(CodeKey(frame)); known != by_code.end()) return *known->second;
    if (origin_of(frame) == CodeOrigin::jit) return locate_jit(frame, owner);
    const Location& location = location_for(frame, sources.name(frame));
    return *(by_code[CodeKey(frame)] = &location);
  }

  const Location& locate(const Frame& frame, FrameOwner owner) {
    if (frame.site < by_site.size() && by_site[frame.site] != nullptr) return *by_site[frame.site];
    return frame.site != 0 ? locate_site(frame) : locate_code(frame, owner);
  }

  /// simpleperf's own names for JIT code are in sections that regprof does not write.
  void store_embedded_jit_names(StoredNames& names) {
    for (const auto& [pid, frame] : std::exchange(remembered_for_embedded, {})) {
      const Address address = frame.lookup_address();
      if (!sources.jit_table(pid).history_of(address).empty()) continue;
      const Naming naming = sources.embedded().name_jit_code(frame, pid);
      if (!naming.bytes_into_function) continue;
      names.jit[pid].add({.range = {address - *naming.bytes_into_function, address + 1},
                          .name = std::string(naming.chain.back().function)});
    }
  }

  void store_jit_names(StoredNames& names) {
    sources.jit().update();
    std::map<std::uint32_t, std::vector<std::uint32_t>> hit_by_pid;
    for (const auto& [pid, address] : std::exchange(remembered_jit, {})) {
      if (options.live && !sources.jit().is_watching(pid)) continue;  // It went without writing any names.
      for (const std::uint32_t index : sources.jit_table(pid).history_of(address)) hit_by_pid[pid].push_back(index);
    }
    for (auto& [pid, indices] : hit_by_pid) {
      std::ranges::sort(indices);
      indices.erase(std::unique(indices.begin(), indices.end()), indices.end());
      for (const std::uint32_t index : indices) names.jit[pid].add(sources.jit_table(pid).functions()[index]);
    }
    store_embedded_jit_names(names);
    sources.jit().forget_finished();
    by_jit_function.clear();
  }

  SymbolOptions options;
  const RecordingInfo& info;
  Diagnostics& diagnostics;
  NamePool pool;
  NameSources sources;

  std::deque<Location> locations;
  const Location* skid = nullptr;
  std::vector<const Location*> by_site;
  /// Frames without a site, but for those in JIT code, whose name depends on the process and the time.
  absl::flat_hash_map<CodeKey, const Location*> by_code;
  /// By CodeKey::space, the start and the name, which is in the pool.
  absl::flat_hash_map<std::tuple<std::uintptr_t, FileOffset, const char*>, const Location*> by_function;
  absl::flat_hash_map<std::pair<const Module*, const JitFunction*>, const Location*> by_jit_function;
  absl::flat_hash_map<std::pair<std::uint32_t, Address>, const Location*> by_embedded_map;

  std::vector<bool> remembered_sites;
  absl::flat_hash_set<CodeKey> remembered_keys;
  std::vector<Frame> remembered;
  absl::flat_hash_set<std::pair<std::uint32_t, Address>> remembered_jit;
  std::vector<std::pair<std::uint32_t, Frame>> remembered_for_embedded;
};

Symbolizer::Symbolizer(SymbolOptions options, const RecordingInfo& info, Unwinder& unwinder, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(options), info, unwinder, diagnostics)) {}

Symbolizer::~Symbolizer() = default;

const Location& Symbolizer::locate(const Frame& frame, FrameOwner owner) { return state_->locate(frame, owner); }

void Symbolizer::locate(std::span<const Frame> stack, FrameOwner owner, std::vector<const Location*>& locations) {
  State& state = *state_;
  // The frames near the root are those of the last stack, but the others are seldom in the CPU's cache.
  constexpr std::size_t kColdFrames = 12;
  for (const Frame& frame : stack.first(std::min(stack.size(), kColdFrames))) {
    if (frame.site != 0) break;
    state.by_code.prefetch(CodeKey(frame));
  }
  locations.resize(stack.size());
  std::ranges::transform(stack, locations.begin(), [&](const Frame& frame) {
    const Location* location = &state.locate(frame, owner);
    __builtin_prefetch(location);
    return location;
  });
}

const Location& Symbolizer::skid_stand_in() {
  if (state_->skid == nullptr) state_->skid = &state_->location_for({}, {.chain = {{.function = "[skid]"}}});
  return *state_->skid;
}

void Symbolizer::observe(const Record& record) {
  state_->sources.observe(record);
  if (const auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) {
    absl::erase_if(state_->by_code, [&](const auto& entry) {
      return entry.first.mode() == Mode::kernel && symbol->range.contains({entry.first.position});
    });
  }
}

void Symbolizer::remember(const Frame& frame, FrameOwner owner) {
  if (frame.site != 0) {
    std::vector<bool>& is_remembered = state_->remembered_sites;
    if (frame.site >= is_remembered.size()) is_remembered.resize(2 * std::size_t{frame.site});
    if (!is_remembered[frame.site]) state_->remembered.push_back(frame);
    is_remembered[frame.site] = true;
    return;
  }
  if (state_->remembered_keys.contains(CodeKey(frame))) return;
  if (origin_of(frame) != CodeOrigin::jit) {
    state_->remembered_keys.emplace(frame);
    state_->remembered.push_back(frame);
  } else if (state_->remembered_jit.emplace(owner.pid, frame.lookup_address()).second) {
    // A forked child has JIT code without ever mapping any, and its files must be found while it runs.
    std::ignore = state_->sources.jit_table(owner.pid);
    if (!state_->info.embedded_symbols.empty()) state_->remembered_for_embedded.emplace_back(owner.pid, frame);
  }
}

ByteBuffer Symbolizer::store_names() {
  StoredNames names;
  // In address order, each search goes through tables that the last one left in the CPU's cache.
  std::vector<Frame> frames = std::exchange(state_->remembered, {});
  std::ranges::stable_sort(frames, {}, [](const Frame& frame) {
    return std::pair(frame.module != nullptr ? frame.module->id() : 0, frame.offset.value);
  });
  for (const Frame& frame : frames) state_->sources.store(frame, names);
  state_->remembered_sites.clear();
  state_->remembered_keys.clear();
  state_->store_jit_names(names);
  return names.encode();
}

}  // namespace regprof
