#include "symbols/symbolizer.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>
#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <tuple>

#include "base/range_cache.h"
#include "base/text/text.h"
#include "binary/find/file_finder.h"
#include "model/script_place.h"
#include "symbols/code_key.h"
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

FileOffset start_of_function(const Frame& frame, std::uint64_t bytes_into_function) {
  return (frame.module != nullptr ? frame.lookup_offset() : FileOffset{frame.lookup_address().value}) -
         bytes_into_function;
}

}  // namespace

struct Symbolizer::State {
  State(SymbolOptions symbol_options, const RecordingInfo& recording, Diagnostics& messages)
      : options(std::move(symbol_options)),
        info(recording),
        diagnostics(messages),
        sources(options, info, pool, diagnostics) {}

  /// A prefix matches whole folder names only, and the first that matches is taken. "." matches every relative path.
  std::string_view mapped_source(std::string_view file) {
    for (const auto& [from, to] : options.source_map) {
      if (from == "." && !file.empty() && !file.starts_with('/') && !file.starts_with("./") && !file.starts_with('<')) {
        return pool.intern(fmt::format("{}/{}", to, file));
      }
      const std::string_view prefix = std::string_view(from).substr(0, from.find_last_not_of('/') + 1);
      if (file.empty() || !file.starts_with(prefix)) continue;
      std::string_view rest = file.substr(prefix.size());
      if (!rest.empty() && rest.front() != '/') continue;
      if (!rest.empty() && (to.empty() || to.ends_with('/'))) rest.remove_prefix(1);
      return pool.intern(to + std::string(rest));
    }
    return file;
  }

  SourceFrame as_asked_for(SourceFrame source) {
    source.file = options.lines ? mapped_source(source.file) : std::string_view{};
    if (!options.lines) source.line = 0;
    return source;
  }

  const Location& location_for(const Frame& frame, Naming naming) {
    if (!options.inlines) naming.chain.erase(naming.chain.begin(), naming.chain.end() - 1);
    for (SourceFrame& source : naming.chain) source = as_asked_for(source);
    std::optional<FileOffset> function_start;
    if (naming.bytes_into_function) function_start = start_of_function(frame, *naming.bytes_into_function);
    if (!options.shares_locations || options.lines || naming.chain.size() > 1 || !function_start) {
      return add_location(frame, naming.chain, function_start);
    }
    const Location*& shared = by_function[{frame.module, frame.mode, *function_start, naming.chain[0].function.data()}];
    if (shared == nullptr) shared = &add_location(frame, naming.chain, function_start);
    return *shared;
  }

  Location& add_location(const Frame& frame, const SourceChain& chain, std::optional<FileOffset> function_start) {
    Location& location = locations.emplace_back();
    location.id = static_cast<std::uint32_t>(locations.size() - 1);
    location.module = frame.module;
    located_modules.insert(frame.module);
    location.chain.assign(chain.begin(), chain.end());
    location.function_start = function_start;
    location.label = location.chain.back().function;
    location.is_folded = location.label.ends_with(']') && location.label.find(kFoldedMark) != std::string_view::npos;
    has_folded_code |= location.is_folded;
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
    if (function == nullptr && frame.code_name != nullptr) return locate_by_code_name(frame);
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

  const Location& locate_by_code_name(const Frame& frame) {
    const Location*& location = by_code_name[{frame.code_name, frame.module}];
    if (location == nullptr) location = &add_location(frame, {{.function = *frame.code_name}}, std::nullopt);
    return *location;
  }

  void warn_if_reused_without_times(const JitTable& table, const JitFunction& chosen, Address address) {
    if (chosen.from_ns != 0 || has_warned_of_reuse) return;
    for (const std::uint32_t index : table.history_of(address)) {
      const JitFunction& other = table.functions()[index];
      if (other.from_ns != 0 || other.name == chosen.name) continue;
      has_warned_of_reuse = true;
      diagnostics.warn(
          "a perf map has several names for one address and no times, so the last is shown. Have the "
          "runtime write a jitdump, or record with regprof from the start.");
    }
  }

  const Location& locate_script(const Frame& frame) {
    const ScriptPlace& place = *frame.script;
    const Location*& known = by_script_place[{&place, frame.module}];
    if (known != nullptr) return *known;
    const SourceFrame source = as_asked_for({place.function, place.file, place.line, place.file});
    Location& location = add_location(frame, {source}, std::nullopt);
    location.runtime = place.runtime;
    location.is_inlined_script = place.is_inlined;
    return *(known = &location);
  }

  /// Null for a frame whose name does not follow from its CodeKey alone.
  const Location* locate_by_key(const Frame& frame) {
    if (frame.script != nullptr) return nullptr;
    // Most PCs come once or twice, and would only fill the table.
    if (const Location* shared = frame.is_return_address ? nullptr : shared_location(frame)) return shared;
    if (const auto known = by_code.find(CodeKey(frame)); known != by_code.end()) return known->second;
    if (origin_of(frame) == CodeOrigin::jit) return nullptr;
    const Location* location = frame.is_return_address ? shared_location(frame) : nullptr;
    return by_code[CodeKey(frame)] = location != nullptr ? location : &locate_anew(frame);
  }

  const Location& locate_anew(const Frame& frame) {
    Naming naming = sources.name(frame);
    // A program's file can have a virtual machine's code behind its own.
    if (frame.code_name != nullptr && !naming.bytes_into_function && naming.chain.back().function.empty())
      return locate_by_code_name(frame);
    const Location& location = location_for(frame, std::move(naming));
    if (const auto range = options.shares_locations ? sources.range_named_alike(frame) : std::nullopt)
      by_range[frame.module].add(*range, &location);
    return location;
  }

  const Location* shared_location(const Frame& frame) {
    const auto ranges = frame.mode == Mode::user ? by_range.find(frame.module) : by_range.end();
    const Location* const* found = ranges != by_range.end() ? ranges->second.find(frame.lookup_offset()) : nullptr;
    return found != nullptr ? *found : nullptr;
  }

  const Location& locate_without_key(const Frame& frame, FrameOwner owner) {
    return frame.script != nullptr ? locate_script(frame) : locate_jit(frame, owner);
  }

  /// Which of the functions that share `folded`'s code was called, if the caller's debug info says.
  const Location& unfold(const Frame& frame, const Location& folded, const Frame& caller) {
    const auto [entry, is_new] = by_caller.try_emplace({&folded, CodeKey(caller)}, &folded);
    const std::optional<Naming> callee = is_new ? sources.folded_callee(caller) : std::nullopt;
    // After a tail call, the caller's callee is not this function.
    if (!callee || FileOffset{callee->bytes_into_function.value_or(0)} != folded.function_start) return *entry->second;
    const std::string_view name = callee->chain.back().function;
    // The lines and the inlined calls are those of the first function in the folded name.
    const bool has_own_lines = folded.label.substr(0, folded.label.find(kFoldedMark)) == name;
    SourceChain chain = has_own_lines ? SourceChain(folded.chain.begin(), folded.chain.end()) : SourceChain(1);
    chain.back().function = name;
    return *(entry->second = &add_location(frame, chain, folded.function_start));
  }

  struct LocatedFrame {
    CodeKey key{Frame{}};
    const Location* location = nullptr;
  };

  SymbolOptions options;
  const RecordingInfo& info;
  Diagnostics& diagnostics;
  NamePool pool;
  NameSources sources;

  std::deque<Location> locations;
  const Location* skid = nullptr;
  /// By depth, the frames that were there last. Most of a stack is that of the sample before, and needs no search.
  std::vector<LocatedFrame> last_at_depth;
  /// All but JIT code, whose name depends on the process and the time, and script frames.
  absl::flat_hash_map<CodeKey, const Location*> by_code;
  /// The functions that have one Location for all their code.
  absl::flat_hash_map<const Module*, RangeCache<FileOffset, const Location*>> by_range;
  /// The name is a text in a NamePool.
  absl::flat_hash_map<std::tuple<const Module*, Mode, FileOffset, const char*>, const Location*> by_function;
  absl::flat_hash_map<std::pair<const ScriptPlace*, const Module*>, const Location*> by_script_place;
  absl::flat_hash_map<std::pair<const std::string*, const Module*>, const Location*> by_code_name;
  absl::flat_hash_map<std::pair<const Module*, const JitFunction*>, const Location*> by_jit_function;
  absl::flat_hash_map<std::pair<std::uint32_t, Address>, const Location*> by_embedded_map;

  bool has_warned_of_reuse = false;
  bool has_folded_code = false;
  absl::flat_hash_map<std::pair<const Location*, CodeKey>, const Location*> by_caller;
  absl::flat_hash_set<const Module*> located_modules;
  /// What the locations in evicted modules point to.
  std::vector<std::pair<std::shared_ptr<const Module>, std::unique_ptr<NamePool>>> evicted;
};

Symbolizer::Symbolizer(SymbolOptions options, const RecordingInfo& info, Diagnostics& diagnostics)
    : state_(std::make_unique<State>(std::move(options), info, diagnostics)) {}

Symbolizer::~Symbolizer() = default;

const Location& Symbolizer::locate(const Frame& frame, FrameOwner owner) {
  const Location* location = state_->locate_by_key(frame);
  return location != nullptr ? *location : state_->locate_without_key(frame, owner);
}

void Symbolizer::locate(std::span<const Frame> stack, FrameOwner owner, std::vector<const Location*>& locations) {
  State& state = *state_;
  if (state.last_at_depth.size() < stack.size()) state.last_at_depth.resize(stack.size());
  const auto last_for = [&](std::size_t index) -> State::LocatedFrame& {
    return state.last_at_depth[stack.size() - 1 - index];
  };

  // The entries that must be searched for are seldom in the CPU's cache, so a first pass starts to fetch them all.
  locations.resize(stack.size());
  for (std::size_t index = 0; index < stack.size(); ++index) {
    const CodeKey key(stack[index]);
    const bool is_same = last_for(index).key == key && stack[index].script == nullptr;
    locations[index] = is_same ? last_for(index).location : nullptr;
    if (!is_same) state.by_code.prefetch(key);
  }
  for (std::size_t index = 0; index < stack.size(); ++index) {
    if (locations[index] != nullptr) continue;
    const Location* location = state.locate_by_key(stack[index]);
    if (location != nullptr) last_for(index) = {CodeKey(stack[index]), location};
    locations[index] = location != nullptr ? location : &state.locate_without_key(stack[index], owner);
    __builtin_prefetch(locations[index]);
  }
  for (std::size_t index = 0; state.has_folded_code && index + 1 < stack.size(); ++index) {
    if (!locations[index]->is_folded || stack[index + 1].module != stack[index].module) continue;
    locations[index] = &state.unfold(stack[index], *locations[index], stack[index + 1]);
  }
}

bool Symbolizer::are_lasting(std::span<const Frame> stack, FrameOwner owner) {
  return std::ranges::count(stack, CodeOrigin::jit, origin_of) == 0 || state_->sources.jit_table(owner.pid).empty();
}

std::optional<FileOffset> Symbolizer::function_start(const Frame& frame, FrameOwner owner) {
  // A Location lasts for good, and a running JIT makes functions without end.
  if (!state_->options.live || origin_of(frame) != CodeOrigin::jit) return locate(frame, owner).function_start;
  const JitFunction* function = state_->sources.jit_table(owner.pid).find(frame.lookup_address(), owner.time_ns);
  if (function == nullptr) return std::nullopt;
  return start_of_function(frame, frame.lookup_address() - function->range.start);
}

const JitFunction* Symbolizer::dumped_function_at(Address address, FrameOwner owner) {
  return state_->sources.jit().dumped_function_at(address, owner);
}

const Location& Symbolizer::skid_stand_in() {
  if (state_->skid == nullptr) state_->skid = &state_->location_for({}, {.chain = {{.function = "[skid]"}}});
  return *state_->skid;
}

void Symbolizer::observe(const Record& record) {
  state_->sources.observe(record);
  if (const auto* symbol = std::get_if<KernelSymbolRecord>(&record.body)) {
    state_->last_at_depth.clear();
    absl::erase_if(state_->by_code, [&](const auto& entry) {
      return entry.first.mode == Mode::kernel && symbol->range.contains({entry.first.position});
    });
  }
  // Locations have their own copies of the names, so no JIT function is needed for an earlier sample.
  if (std::holds_alternative<Heartbeat>(record.body) && state_->sources.jit().evict({}))
    state_->by_jit_function.clear();
}

void Symbolizer::forget(const std::shared_ptr<const Module>& module) {
  std::unique_ptr<NamePool> names = state_->sources.forget(*module);
  if (state_->located_modules.contains(module.get())) state_->evicted.emplace_back(module, std::move(names));
}

}  // namespace regprof
