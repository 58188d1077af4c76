#include "export/html/html_data.h"

#include <algorithm>
#include <utility>

#include "base/text/escape.h"
#include "export/html/html_audit.h"
#include "export/tracks.h"
#include "profile/labels.h"
#include "profile/next_id.h"
#include "profile/tree/call_tree.h"

namespace regprof {
namespace {

/// A function of the profile, under the same id, or a remark, or the root.
struct PageFunction {
  std::string name;
  ModuleId module = kNoModule;
  std::string_view kind = "program";
};

struct PageFrame {
  std::uint32_t function = 0;
  FileId file = kNoFile;
  std::uint32_t line = 0;
  /// 1 for inlined, 2 for guessed.
  unsigned flags = 0;
};

std::string_view kind_on_page(const Profile& profile, const Entry& entry) {
  if (entry.kind != EntryKind::code) return entry.kind == EntryKind::gap ? "broken" : "waiting";
  if (entry.is_script) return "script";
  if (is_guest(entry.mode)) return "guest";
  if (entry.mode == Mode::kernel || entry.mode == Mode::hypervisor) return "kernel";
  return is_library(profile.modules[entry.module]) ? "library" : "program";
}

/// The tree's entries as the page wants them: one frame for each, with the root's last.
struct PageFrames {
  std::vector<PageFunction> functions;
  std::vector<PageFrame> frames;

  PageFrames(const Profile& profile, const CallTree& tree) {
    for (const ProfileFunction& function : profile.functions) functions.push_back({function.name, function.module});
    for (const Entry& entry : std::span(tree.entries).subspan(1)) {
      const bool is_code = entry.kind == EntryKind::code;
      const std::uint32_t function = is_code ? entry.source.function : next_id(functions);
      if (!is_code) functions.push_back({entry.name});
      if (entry.is_script) functions[function].name = entry.name;
      functions[function].kind = kind_on_page(profile, entry);
      frames.push_back({function, entry.source.file, entry.source.line,
                        (entry.inline_depth > 0 ? 1U : 0U) | (entry.is_guessed ? 2U : 0U)});
    }
    frames.push_back({next_id(functions)});
    functions.push_back({"all", kNoModule, "root"});
  }

  [[nodiscard]] std::uint32_t frame_of(EntryId entry) const { return (entry != 0 ? entry : next_id(frames)) - 1; }
};

/// The main one first.
void write_page_measures(const Profile& profile, JsonWriter& json) {
  std::vector<ProfileMeasure> measures{main_measure(profile)};
  for (ProfileMeasure& measure : sampled_measures(profile)) {
    if (measure.scales != measures.front().scales) measures.push_back(std::move(measure));
  }
  json.begin_array();
  for (const ProfileMeasure& measure : measures) {
    json.begin_object().member("name", measure.name).member("unit", measure.unit_name);
    json.key("scales").array(measure.scales).end_object();
  }
  json.end_array();
}

void write_page_samples(const Profile& profile, const CallTree& tree, JsonWriter& json) {
  const ElapsedClock clock(profile);
  std::uint64_t previous = 0;
  const auto time_delta = [&](const TimedSample& sample) {
    const std::uint64_t time = clock.nanoseconds_at(sample);
    return static_cast<std::int64_t>(time - std::exchange(previous, time));
  };
  const auto node = [&](const TimedSample& sample) { return tree.leaves[sample.row]; };
  const auto thread = [&](const TimedSample& sample) { return profile.rows[sample.row].thread; };
  const auto event = [&](const TimedSample& sample) { return profile.rows[sample.row].event; };
  json.begin_object();
  json.key("timeDelta").array(profile.timeline, time_delta);
  json.key("node").array(profile.timeline, node);
  json.key("thread").array(profile.timeline, thread);
  json.key("event").array(profile.timeline, event);
  json.key("weight").array(profile.timeline, &TimedSample::weight);
  // Mappings stay out of the heap's graph, as they can be given back in parts.
  const auto held_for = [&](const TimedSample& sample) -> std::int64_t {
    if (sample.held_until_ns == 0 || profile.events[event(sample)].name != "allocated") return 0;
    if (sample.held_until_ns == UINT64_MAX) return -1;
    return std::max<std::int64_t>(static_cast<std::int64_t>(sample.held_until_ns - sample.time_ns), 1);
  };
  const bool has_heap = std::ranges::any_of(profile.timeline, held_for);
  json.key("heldFor").array(std::span(profile.timeline).first(has_heap ? profile.timeline.size() : 0), held_for);
  json.end_object();
}

/// A sample has a set of labels, and sets share their texts, so a long value is in the page once.
void write_page_labels(const Profile& profile, const std::string& grouped_key, JsonWriter& json) {
  const std::vector<std::string_view> keys = label_keys(profile);
  const auto place_of = [&](std::string_view key) { return std::ranges::lower_bound(keys, key) - keys.begin(); };
  const auto caption = [](const ProfileLabel& label) { return printable(label_caption(label.value)); };
  json.begin_object().member("grouped", std::ranges::binary_search(keys, grouped_key) ? place_of(grouped_key) : -1);
  json.key("keys").array(keys, [](std::string_view key) { return printable(key); });
  json.key("key").array(profile.labels, [&](const ProfileLabel& label) { return place_of(label.key); });
  json.key("caption").array(profile.labels, caption);
  json.key("sets").array(profile.label_sets, [](const std::vector<LabelId>& set, JsonWriter& out) { out.array(set); });
  json.key("setOfSample")
      .array(std::span(profile.timeline).first(keys.empty() ? 0 : profile.timeline.size()),
             [&](const TimedSample& sample) { return profile.rows[sample.row].labels; });
  json.end_object();
}

void write_page_event(const ProfileEvent& event, JsonWriter& json) {
  json.begin_object()
      .member("name", event.measure.name)
      .member("waiting", event.measure.traits.is_duration)
      .member("offCpu", event.measure.traits.is_waiting)
      .end_object();
}

void write_page_thread(const ProfileThread& thread, JsonWriter& json) {
  json.begin_object()
      .member("name", thread_name(thread))
      .member("pid", thread.pid)
      .member("tid", thread.tid)
      .end_object();
}

void write_page_source(const PageSource& source, JsonWriter& json) {
  json.begin_object().member("file", source.file).member("changed", source.is_newer_than_recording);
  json.key("excerpts").begin_array();
  for (const Excerpt& excerpt : source.excerpts) {
    json.begin_object().member("firstLine", excerpt.first_line).key("lines").array(excerpt.lines).end_object();
  }
  json.end_array().end_object();
}

void write_page_modules(const Profile& profile, JsonWriter& json) {
  json.begin_array();
  for (ModuleId id = 0; id < profile.modules.size(); ++id) {
    json.begin_object()
        .member("name", id == kNoModule ? "" : module_label(profile, id))
        .member("path", profile.modules[id].path)
        .end_object();
  }
  json.end_array();
}

/// Three members, each a table of columns. In depth-first order a node needs only its depth, which compresses well.
void write_page_tree(const Profile& profile, const CallTree& tree, JsonWriter& json) {
  const PageFrames page(profile, tree);
  json.key("functions").begin_object();
  json.key("name").array(page.functions, &PageFunction::name);
  json.key("module").array(page.functions, &PageFunction::module);
  json.key("kind").array(page.functions, &PageFunction::kind);
  json.end_object().key("frames").begin_object();
  json.key("func").array(page.frames, &PageFrame::function);
  json.key("file").array(page.frames, &PageFrame::file);
  json.key("line").array(page.frames, &PageFrame::line);
  json.key("flags").array(page.frames, &PageFrame::flags);
  json.end_object().key("nodes").begin_object();
  json.key("depth").array(tree.nodes, &CallNode::depth);
  json.key("frame").array(tree.nodes, [&](const CallNode& node) { return page.frame_of(node.entry); });
  json.end_object();
}

}  // namespace

std::string page_data_json(const Profile& profile, const RegisterTables& registers,
                           const std::vector<PageSource>& sources, const std::string& label_key) {
  const CallTree tree = build_frame_tree(profile);
  Sink out;
  JsonWriter json(out);
  json.begin_object().member("title", profile_title(profile));
  write_page_facts(profile, json.key("facts"));
  write_page_audit(profile, json.key("audit"));
  write_page_measures(profile, json.key("measures"));
  json.key("events").array(profile.events, write_page_event);
  json.key("threads").array(profile.threads, write_page_thread);
  write_page_modules(profile, json.key("modules"));
  json.key("files").array(profile.files);
  write_page_tree(profile, tree, json);
  write_page_samples(profile, tree, json.key("samples"));
  write_page_labels(profile, label_key, json.key("labels"));
  json.key("sources").array(sources, write_page_source);
  registers.write(json.key("registers"));
  json.end_object();
  return std::move(out).take_text();
}

}  // namespace regprof
