// The format is defined by src/types/profile.ts in https://github.com/firefox-devtools/profiler.

#include "export/firefox.h"

#include <algorithm>

#include "base/text/json_writer.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/numbering.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

/// Threads share one table of strings, and each has its own frames and stacks.
constexpr int kFirefoxProcessedVersion = 56;
constexpr int kFirefoxGeckoVersion = 31;

struct FirefoxCategory {
  std::string_view name;
  std::string_view color;
};

/// The first grey one is the default. The last is only in profiles that have scripts.
constexpr auto kFirefoxCategories = std::to_array<FirefoxCategory>({
    {"Other", "grey"},
    {"User", "yellow"},
    {"Kernel", "blue"},
    {"Guest", "purple"},
    {"Waiting", "lightblue"},
    {"Broken stack", "red"},
    {"Script", "green"},
});

std::ptrdiff_t firefox_category(const Entry& entry) {
  std::string_view name = entry.mode == Mode::user ? "User" : "Other";
  if (entry.mode == Mode::kernel || entry.mode == Mode::hypervisor) name = "Kernel";
  if (is_guest(entry.mode)) name = "Guest";
  if (entry.is_script) name = "Script";
  if (entry.kind == EntryKind::waiting) name = "Waiting";
  if (entry.kind == EntryKind::gap) name = "Broken stack";
  return std::ranges::find(kFirefoxCategories, name, &FirefoxCategory::name) - kFirefoxCategories.begin();
}

double in_milliseconds(std::uint64_t nanoseconds) { return static_cast<double>(nanoseconds) / 1e6; }

/// The first 16 bytes as a little-endian GUID, and an age of zero.
std::string breakpad_id(const BuildId& id) {
  std::array<std::byte, 16> guid{};
  std::copy_n(id.bytes().begin(), std::min(id.bytes().size(), guid.size()), guid.begin());
  std::reverse(guid.begin(), guid.begin() + 4);
  std::swap(guid[4], guid[5]);
  std::swap(guid[6], guid[7]);
  std::string text;
  for (const std::byte byte : guid) text += fmt::format("{:02X}", std::to_integer<unsigned>(byte));
  return text + '0';
}

/// One track as a thread, with the tables that it alone uses.
class FirefoxThread {
 public:
  FirefoxThread(const Profile& profile, const CallTree& tree, const Track& track, Numbering<std::string>& strings,
                JsonWriter& json)
      : profile_(profile), tree_(tree), track_(track), strings_(strings), json_(json) {}

  /// A tid must be unique in the profile, so it is numbered if `earlier_tracks` have had the same one.
  void write(const std::string& process_name, unsigned earlier_tracks) {
    const ProfileThread& thread = profile_.threads[track_.thread];
    json_.begin_object()
        .member("name", track_.name)
        .member("processName", process_name)
        .member("processType", "default")
        .member("isMainThread", thread.tid == thread.pid && earlier_tracks == 0)
        .member("pid", process_id(thread));
    if (earlier_tracks == 0) {
      json_.member("tid", thread.tid.value_or(0));
    } else {
      json_.member("tid", fmt::format("{}.{}", thread.tid.value_or(0), earlier_tracks));
    }
    json_.member("processStartupTime", 0)
        .member("processShutdownTime", nullptr)
        .member("registerTime", in_milliseconds(track_.samples.front().elapsed_ns))
        .member("unregisterTime", nullptr);
    json_.key("pausedRanges").begin_array().end_array();
    write_markers();
    // Each table numbers the entries of those after it.
    write_samples();
    write_stack_table();
    write_frame_table();
    write_func_table();
    write_resource_table();
    write_native_symbols();
    json_.end_object();
  }

  static std::string process_id(const ProfileThread& thread) {
    const std::string pid = thread.pid ? std::to_string(*thread.pid) : "unknown";
    return thread.recording == 0 ? pid : fmt::format("{}.{}", pid, thread.recording);
  }

 private:
  void write_markers() {
    json_.key("markers").begin_object();
    for (const std::string_view column : {"data", "name", "startTime", "endTime", "phase", "category"}) {
      json_.key(column).begin_array().end_array();
    }
    json_.member("length", 0).end_object();
  }

  /// The stack table holds the part of the tree that this track uses, with each stack after its prefix.
  std::uint32_t stack_id(NodeId leaf) {
    std::vector<NodeId> missing;
    for (NodeId node = leaf; node != CallTree::kRoot && !stacks_.contains(node); node = tree_.nodes[node].parent) {
      missing.push_back(node);
    }
    for (; !missing.empty(); missing.pop_back()) stacks_(missing.back());
    return stacks_(leaf);
  }

  void write_samples() {
    const bool is_time = track_.unit == Unit::nanoseconds;
    const auto stack = [&](const TrackSample& sample) { return stack_id(tree_.leaves[sample.row]); };
    const auto time = [](const TrackSample& sample) { return in_milliseconds(sample.elapsed_ns); };
    const auto weight = [&](const TrackSample& sample, JsonWriter& json) {
      is_time ? json.value(in_milliseconds(sample.weight)) : json.value(sample.weight);
    };
    json_.key("samples").begin_object();
    json_.key("stack").array(track_.samples, stack);
    json_.key("time").array(track_.samples, time);
    json_.key("weight").array(track_.samples, weight);
    json_.member("weightType", is_time ? "tracing-ms" : track_.unit == Unit::bytes ? "bytes" : "samples");
    json_.member("length", track_.samples.size()).end_object();
  }

  void write_stack_table() {
    const auto prefix = [&](NodeId node) {
      const NodeId parent = tree_.nodes[node].parent;
      return parent == CallTree::kRoot ? std::nullopt : std::optional(stacks_(parent));
    };
    const auto frame = [&](NodeId node) { return frames_(&tree_.entry_of(node)); };
    json_.key("stackTable").begin_object();
    json_.key("prefix").array(stacks_.keys(), prefix);
    json_.key("frame").array(stacks_.keys(), frame);
    json_.member("length", stacks_.keys().size()).end_object();
  }

  void write_frame_table() {
    const std::vector<const Entry*>& frames = frames_.keys();
    const auto func = [&](const Entry* frame) { return functions_(&tree_.entries[frame->first_in_function]); };
    const auto symbol = [&](const Entry* frame) {
      return frame->module == kNoModule || frame->is_script ? std::nullopt : std::optional(symbols_(frame->holder));
    };
    // A function has one file here, and a line of another would point at the wrong text.
    const auto line = [&](const Entry* frame) {
      const SourceLine& source = frame->source;
      return value_if(source.line != 0 && source.file == profile_.functions[source.function].file, source.line);
    };
    json_.key("frameTable").begin_object();
    json_.key("func").array(frames, func);
    json_.key("nativeSymbol").array(frames, symbol);
    json_.key("inlineDepth").array(frames, &Entry::inline_depth);
    json_.key("category").array(frames, [](const Entry* frame) { return firefox_category(*frame); });
    json_.key("subcategory").array(frames, [](const Entry* frame) { return frame->is_guessed ? 1 : 0; });
    json_.key("line").array(frames, line);
    json_.key("column").repeated(nullptr, frames.size());
    json_.key("address").repeated(-1, frames.size());
    json_.key("innerWindowID").repeated(0, frames.size());
    json_.member("length", frames.size()).end_object();
  }

  void write_func_table() {
    const std::vector<const Entry*>& functions = functions_.keys();
    const auto name = [&](const Entry* function) { return strings_(function->name); };
    const auto resource = [&](const Entry* function) {
      return function->module == kNoModule ? -1 : std::int64_t{resources_(function->module)};
    };
    const auto file = [&](const Entry* function) {
      const FileId id = profile_.functions[function->source.function].file;
      return id == kNoFile ? std::nullopt : std::optional(strings_(profile_.files[id]));
    };
    json_.key("funcTable").begin_object();
    json_.key("name").array(functions, name);
    json_.key("resource").array(functions, resource);
    json_.key("fileName").array(functions, file);
    json_.key("lineNumber").repeated(nullptr, functions.size());
    json_.key("columnNumber").repeated(nullptr, functions.size());
    // With this, the profiler's choice between "JavaScript" and "Native" stacks works for any script.
    json_.key("isJS").array(functions, &Entry::is_script);
    json_.key("relevantForJS").repeated(false, functions.size());
    json_.member("length", functions.size()).end_object();
  }

  /// The libraries are the profile's modules but for the first, which stands for none.
  static std::uint32_t lib_of(ModuleId module) { return module - 1; }

  void write_resource_table() {
    constexpr int kLibraryResource = 1;
    const std::vector<ModuleId>& modules = resources_.keys();
    const auto name = [&](ModuleId module) { return strings_(module_label(profile_, module)); };
    json_.key("resourceTable").begin_object();
    json_.key("lib").array(modules, lib_of);
    json_.key("name").array(modules, name);
    json_.key("host").repeated(nullptr, modules.size());
    json_.key("type").repeated(kLibraryResource, modules.size());
    json_.member("length", modules.size()).end_object();
  }

  /// These say what a call was inlined into. Frames have no addresses, so a symbol's only has to be unique.
  void write_native_symbols() {
    const std::vector<FunctionId>& holders = symbols_.keys();
    const auto lib = [&](FunctionId holder) { return lib_of(profile_.functions[holder].module); };
    const auto name = [&](FunctionId holder) { return strings_(profile_.functions[holder].name); };
    json_.key("nativeSymbols").begin_object();
    json_.key("libIndex").array(holders, lib);
    json_.key("name").array(holders, name);
    json_.key("address").array(holders);
    json_.key("functionSize").repeated(nullptr, holders.size());
    json_.member("length", holders.size()).end_object();
  }

  const Profile& profile_;
  const CallTree& tree_;
  const Track& track_;
  Numbering<std::string>& strings_;
  JsonWriter& json_;
  Numbering<NodeId> stacks_;
  Numbering<const Entry*> frames_;
  Numbering<const Entry*> functions_;
  Numbering<ModuleId> resources_;
  Numbering<FunctionId> symbols_;
};

void write_firefox_libs(const Profile& profile, JsonWriter& json) {
  json.begin_array();
  for (ModuleId id = 1; id < profile.modules.size(); ++id) {
    const ProfileModule& module = profile.modules[id];
    const std::string name = module_label(profile, id);
    json.begin_object()
        .member("name", name)
        .member("debugName", name)
        .member("path", module.path)
        .member("debugPath", module.path)
        .member("arch", profile.recordings.front().machine)
        .member("breakpadId", breakpad_id(module.build_id))
        .member("codeId", text_or_null(module.build_id.hex()))
        .end_object();
  }
  json.end_array();
}

/// The time between one thread's samples: a clock's mean period, or else the frequency's.
double interval_in_milliseconds(const Profile& profile) {
  for (const ProfileEvent& event : profile.events) {
    if (!event.measure.traits.is_statistical || event.total.samples == 0 || event.total.weight == 0) continue;
    if (event.measure.unit == Unit::nanoseconds)
      return in_milliseconds(event.total.weight - event.unsampled_weight) / static_cast<double>(event.total.samples);
    if (event.frequency != 0) return 1000 / static_cast<double>(event.frequency);
  }
  return 1;
}

void write_firefox_category(const FirefoxCategory& category, JsonWriter& json) {
  json.begin_object().member("name", category.name).member("color", category.color);
  json.key("subcategories").array(std::array{"Other", "Guessed"}).end_object();
}

void write_firefox_meta(const Profile& profile, JsonWriter& json) {
  json.begin_object()
      .member("version", kFirefoxGeckoVersion)
      .member("preprocessedProfileVersion", kFirefoxProcessedVersion)
      .member("product", profile_title(profile))
      .member("importedFrom", fmt::format("regprof {}", version()))
      .member("interval", interval_in_milliseconds(profile))
      .member("startTime", 0)
      .member("processType", 0)
      .member("stackwalk", 1);
  const bool has_scripts = std::ranges::any_of(profile.modules, &ProfileModule::is_script);
  json.key("categories")
      .array(std::span(kFirefoxCategories).first(kFirefoxCategories.size() - (has_scripts ? 0 : 1)),
             write_firefox_category);
  json.key("markerSchema").begin_array().end_array();
  json.member("symbolicated", true)
      .member("symbolicationNotSupported", true)
      .member("usesOnlyOneStackType", !has_scripts)
      .member("sourceCodeIsNotOnSearchfox", true)
      .end_object();
}

}  // namespace

void write_firefox(const Profile& profile, Sink& out, const std::string& label_key) {
  absl::flat_hash_map<std::string, std::string> process_names;
  for (const ProfileThread& thread : profile.threads) {
    std::string& name = process_names[FirefoxThread::process_id(thread)];
    if (name.empty() || thread.tid == thread.pid) name = thread_name(thread);
  }

  JsonWriter json(out);
  json.begin_object();
  write_firefox_meta(profile, json.key("meta"));
  write_firefox_libs(profile, json.key("libs"));
  json.key("threads").begin_array();
  const CallTree tree = build_frame_tree(profile, label_key);
  Numbering<std::string> strings;
  absl::flat_hash_map<std::uint32_t, unsigned> tracks_by_tid;
  for (const Track& track : split_into_tracks(profile)) {
    const ProfileThread& thread = profile.threads[track.thread];
    FirefoxThread(profile, tree, track, strings, json)
        .write(process_names[FirefoxThread::process_id(thread)], tracks_by_tid[thread.tid.value_or(0)]++);
  }
  json.end_array().key("shared").begin_object().key("stringArray").array(strings.keys()).end_object();
  json.end_object().end_line();
}

}  // namespace regprof
