// The format is defined by src/types/profile.ts in https://github.com/firefox-devtools/profiler.

#include "export/firefox.h"

#include <algorithm>

#include "base/text/json_text.h"
#include "base/version.h"
#include "export/tracks.h"
#include "profile/tree/call_tree.h"
#include "profile/tree/source_tree.h"

namespace regprof {
namespace {

/// Threads share one table of strings, and each has its own frames and stacks.
constexpr int kFirefoxProcessedVersion = 56;
constexpr int kFirefoxGeckoVersion = 31;

struct FirefoxCategory {
  std::string_view name;
  std::string_view color;
};

/// The first grey one is the default.
constexpr auto kFirefoxCategories = std::to_array<FirefoxCategory>({
    {"Other", "grey"},
    {"User", "yellow"},
    {"Kernel", "blue"},
    {"Guest", "purple"},
    {"Waiting", "lightblue"},
    {"Broken stack", "red"},
});

std::ptrdiff_t firefox_category(const SourceStep& step) {
  std::string_view name = step.mode == Mode::user ? "User" : "Other";
  if (step.mode == Mode::kernel || step.mode == Mode::hypervisor) name = "Kernel";
  if (is_guest(step.mode)) name = "Guest";
  if (step.kind == SourceStep::Kind::waiting) name = "Waiting";
  if (step.kind == SourceStep::Kind::gap) name = "Broken stack";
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
  FirefoxThread(const Profile& profile, const Track& track, Numbering<std::string>& strings)
      : profile_(profile), track_(track), strings_(strings), tree_(profile) {}

  /// `tid` must be unique in the profile.
  JsonText describe(const JsonText& tid, const std::string& process_name, bool is_main) {
    const ProfileThread& thread = profile_.threads[track_.thread];
    const double start = in_milliseconds(track_.samples.front().elapsed_ns);
    const JsonText none = JsonText::list({});
    // Each table numbers the entries of those after it.
    return JsonText::object({
        {"name", track_.name},
        {"processName", process_name},
        {"processType", "default"},
        {"isMainThread", is_main},
        {"pid", process_id(thread)},
        {"tid", tid},
        {"processStartupTime", 0},
        {"processShutdownTime", nullptr},
        {"registerTime", start},
        {"unregisterTime", nullptr},
        {"pausedRanges", none},
        {"markers", JsonText::object({{"data", none},
                                      {"name", none},
                                      {"startTime", none},
                                      {"endTime", none},
                                      {"phase", none},
                                      {"category", none},
                                      {"length", 0}})},
        {"samples", samples()},
        {"stackTable", stack_table()},
        {"frameTable", frame_table()},
        {"funcTable", func_table()},
        {"resourceTable", resource_table()},
        {"nativeSymbols", native_symbols()},
    });
  }

  static std::string process_id(const ProfileThread& thread) {
    const std::string pid = thread.pid ? std::to_string(*thread.pid) : "unknown";
    return thread.recording == 0 ? pid : fmt::format("{}.{}", pid, thread.recording);
  }

 private:
  JsonText samples() {
    const bool is_time = track_.unit == Unit::nanoseconds;
    const auto stack = [&](const TrackSample& sample) { return tree_.add(profile_.rows[sample.row]); };
    const auto time = [](const TrackSample& sample) { return in_milliseconds(sample.elapsed_ns); };
    const auto weight = [&](const TrackSample& sample) {
      return is_time ? JsonText(in_milliseconds(sample.weight)) : JsonText(sample.weight);
    };
    return JsonText::object({{"stack", JsonText::array(track_.samples, stack)},
                             {"time", JsonText::array(track_.samples, time)},
                             {"weight", JsonText::array(track_.samples, weight)},
                             {"weightType", is_time ? "tracing-ms" : "samples"},
                             {"length", track_.samples.size()}});
  }

  [[nodiscard]] JsonText stack_table() const {
    const auto prefix = [](const SourceTree::Node& node) {
      return node.first == SourceTree::kNoParent ? JsonText(nullptr) : JsonText(node.first);
    };
    return JsonText::object({{"prefix", JsonText::array(tree_.nodes(), prefix)},
                             {"frame", JsonText::array(tree_.nodes(), &SourceTree::Node::second)},
                             {"length", tree_.nodes().size()}});
  }

  JsonText frame_table() {
    const std::vector<SourceStep>& steps = tree_.steps();
    const auto func = [&](const SourceStep& step) { return functions_(step.whole_function()); };
    const auto symbol = [&](const SourceStep& step) {
      return profile_.functions[step.holder].module == kNoModule ? JsonText(nullptr) : JsonText(symbols_(step.holder));
    };
    // A function has one file here, and a line of another would point at the wrong text.
    const auto line = [&](const SourceStep& step) {
      return step.line != 0 && step.file == profile_.functions[step.function].file ? JsonText(step.line)
                                                                                   : JsonText(nullptr);
    };
    const auto subcategory = [](const SourceStep& step) { return step.is_guessed ? 1 : 0; };
    return JsonText::object({{"func", JsonText::array(steps, func)},
                             {"nativeSymbol", JsonText::array(steps, symbol)},
                             {"inlineDepth", JsonText::array(steps, &SourceStep::inline_depth)},
                             {"category", JsonText::array(steps, firefox_category)},
                             {"subcategory", JsonText::array(steps, subcategory)},
                             {"line", JsonText::array(steps, line)},
                             {"column", JsonText::repeated(nullptr, steps.size())},
                             {"address", JsonText::repeated(-1, steps.size())},
                             {"innerWindowID", JsonText::repeated(0, steps.size())},
                             {"length", steps.size()}});
  }

  JsonText func_table() {
    const std::vector<SourceStep>& functions = functions_.keys();
    const auto name = [&](const SourceStep& step) { return strings_(step.name(profile_)); };
    const auto resource = [&](const SourceStep& step) {
      const ModuleId module = profile_.functions[step.function].module;
      return module == kNoModule ? JsonText(-1) : JsonText(resources_(module));
    };
    const auto file = [&](const SourceStep& step) {
      const FileId id = profile_.functions[step.function].file;
      return id == kNoFile ? JsonText(nullptr) : JsonText(strings_(profile_.files[id]));
    };
    return JsonText::object({{"name", JsonText::array(functions, name)},
                             {"resource", JsonText::array(functions, resource)},
                             {"fileName", JsonText::array(functions, file)},
                             {"lineNumber", JsonText::repeated(nullptr, functions.size())},
                             {"columnNumber", JsonText::repeated(nullptr, functions.size())},
                             {"isJS", JsonText::repeated(false, functions.size())},
                             {"relevantForJS", JsonText::repeated(false, functions.size())},
                             {"length", functions.size()}});
  }

  /// The libraries are the profile's modules but for the first, which stands for none.
  static std::uint32_t lib_of(ModuleId module) { return module - 1; }

  JsonText resource_table() {
    constexpr int kLibraryResource = 1;
    const std::vector<ModuleId>& modules = resources_.keys();
    const auto name = [&](ModuleId module) { return strings_(module_label(profile_, module)); };
    return JsonText::object({{"lib", JsonText::array(modules, lib_of)},
                             {"name", JsonText::array(modules, name)},
                             {"host", JsonText::repeated(nullptr, modules.size())},
                             {"type", JsonText::repeated(kLibraryResource, modules.size())},
                             {"length", modules.size()}});
  }

  /// These say what a call was inlined into. Frames have no addresses, so a symbol's only has to be unique.
  JsonText native_symbols() {
    const std::vector<FunctionId>& holders = symbols_.keys();
    const auto lib = [&](FunctionId holder) { return lib_of(profile_.functions[holder].module); };
    const auto name = [&](FunctionId holder) { return strings_(profile_.functions[holder].name); };
    return JsonText::object({{"libIndex", JsonText::array(holders, lib)},
                             {"name", JsonText::array(holders, name)},
                             {"address", JsonText::array(holders)},
                             {"functionSize", JsonText::repeated(nullptr, holders.size())},
                             {"length", holders.size()}});
  }

  const Profile& profile_;
  const Track& track_;
  Numbering<std::string>& strings_;
  SourceTree tree_;
  Numbering<SourceStep> functions_;
  Numbering<ModuleId> resources_;
  Numbering<FunctionId> symbols_;
};

JsonText firefox_libs(const Profile& profile) {
  return JsonText::array(std::span(profile.modules).subspan(1), [&](const ProfileModule& module) {
    const std::string name = module_label(profile, static_cast<ModuleId>(&module - profile.modules.data()));
    return JsonText::object(
        {{"name", name},
         {"debugName", name},
         {"path", module.path},
         {"debugPath", module.path},
         {"arch", profile.recordings.front().machine},
         {"breakpadId", breakpad_id(module.build_id)},
         {"codeId", module.build_id.empty() ? JsonText(nullptr) : JsonText(module.build_id.hex())}});
  });
}

/// The time between one thread's samples: a clock's mean period, or else the frequency's.
double interval_in_milliseconds(const Profile& profile) {
  for (const ProfileEvent& event : profile.events) {
    if (event.role != EventRole::counter || event.total.weight == 0) continue;
    if (event.unit == Unit::nanoseconds)
      return in_milliseconds(event.total.weight) / static_cast<double>(event.total.samples);
    if (event.frequency != 0) return 1000 / static_cast<double>(event.frequency);
  }
  return 1;
}

JsonText firefox_meta(const Profile& profile) {
  const auto category = [](const FirefoxCategory& known) {
    return JsonText::object(
        {{"name", known.name}, {"color", known.color}, {"subcategories", JsonText::list({"Other", "Guessed"})}});
  };
  return JsonText::object({{"version", kFirefoxGeckoVersion},
                           {"preprocessedProfileVersion", kFirefoxProcessedVersion},
                           {"product", profile_title(profile)},
                           {"importedFrom", fmt::format("regprof {}", version())},
                           {"interval", interval_in_milliseconds(profile)},
                           {"startTime", 0},
                           {"processType", 0},
                           {"stackwalk", 1},
                           {"categories", JsonText::array(kFirefoxCategories, category)},
                           {"markerSchema", JsonText::list({})},
                           {"symbolicated", true},
                           {"symbolicationNotSupported", true},
                           {"usesOnlyOneStackType", true},
                           {"sourceCodeIsNotOnSearchfox", true}});
}

}  // namespace

void write_firefox(const Profile& profile, Sink& out) {
  absl::flat_hash_map<std::string, std::string> process_names;
  for (const ProfileThread& thread : profile.threads) {
    std::string& name = process_names[FirefoxThread::process_id(thread)];
    if (name.empty() || thread.tid == thread.pid) name = thread_name(thread);
  }

  out.print(R"({{"meta":{},"libs":{},"threads":[)", firefox_meta(profile).text(), firefox_libs(profile).text());
  Numbering<std::string> strings;
  absl::flat_hash_map<std::uint32_t, unsigned> tracks_by_tid;
  for (const Track& track : split_into_tracks(profile)) {
    if (!tracks_by_tid.empty()) out.write(',');
    const ProfileThread& thread = profile.threads[track.thread];
    const std::uint32_t tid = thread.tid.value_or(0);
    const unsigned earlier = tracks_by_tid[tid]++;
    const JsonText unique_tid = earlier == 0 ? JsonText(tid) : JsonText(fmt::format("{}.{}", tid, earlier));
    const std::string& process_name = process_names[FirefoxThread::process_id(thread)];
    const bool is_main = thread.tid == thread.pid && earlier == 0;
    out.write(FirefoxThread(profile, track, strings).describe(unique_tid, process_name, is_main).text());
  }
  out.print(R"(],"shared":{{"stringArray":{}}}}})", JsonText::array(strings.keys()).text());
  out.write('\n');
}

}  // namespace regprof
