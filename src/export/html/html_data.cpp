#include "export/html/html_data.h"

#include <algorithm>
#include <utility>

#include "base/text/escape.h"
#include "export/html/html_audit.h"
#include "export/html/html_comparison.h"
#include "export/html/html_samples.h"
#include "export/tracks.h"
#include "profile/labels.h"
#include "profile/next_id.h"
#include "profile/tree/call_tree.h"
#include "query/names/file_labels.h"
#include "query/names/short_names.h"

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

/// Empty if there is nothing to leave out.
template <std::string (*kShorten)(std::string_view)>
std::string shortened_on_page(const PageFunction& function) {
  const std::string name = kShorten(function.name);
  return name == function.name ? "" : printable(name);
}

/// Three members, each a table of columns. In depth-first order a node needs only the number of levels that it lies
/// above a child of the node before it. That is mostly zero, and compresses well.
void write_page_tree(const Profile& profile, const CallTree& tree, PageColumns& columns, JsonWriter& json) {
  const PageFrames page(profile, tree);
  json.key("functions").begin_object();
  json.key("name").array(page.functions, [](const PageFunction& function) { return printable(function.name); });
  json.key("short").array(page.functions, shortened_on_page<bare_name>);
  json.key("own").array(page.functions, shortened_on_page<own_name>);
  json.key("module").array(page.functions, &PageFunction::module);
  json.key("kind").array(page.functions, &PageFunction::kind);
  json.end_object().key("frames").begin_object();
  json.key("func").array(page.frames, &PageFrame::function);
  json.key("file").array(page.frames, &PageFrame::file);
  json.key("line").array(page.frames, &PageFrame::line);
  json.key("flags").array(page.frames, &PageFrame::flags);
  json.end_object().key("nodes").begin_object();
  std::uint32_t child_depth = 0;
  columns.write(json.key("rise"), tree.nodes,
                [&](const CallNode& node) { return std::exchange(child_depth, node.depth + 1) - node.depth; });
  columns.write(json.key("frame"), tree.nodes, [&](const CallNode& node) { return page.frame_of(node.entry); });
  json.end_object();
}

/// `Side` of viewer/src/data/schema.js.
void write_page_side(const PageContent& content, PageColumns& columns, JsonWriter& json) {
  const Profile& profile = content.profile;
  const CallTree tree = build_frame_tree(profile);
  const PageAssembly assembly(profile, content.extras.code);
  json.begin_object().member("title", profile_title(profile)).member("timed", profile.has_timeline);
  write_page_facts(profile, json.key("facts"));
  write_page_audit(profile, json.key("audit"));
  write_page_measures(profile, json.key("measures"));
  json.key("events").array(profile.events, write_page_event);
  json.key("threads").array(profile.threads, write_page_thread);
  write_page_modules(profile, json.key("modules"));
  json.key("files").array(profile.files, printable);
  json.key("fileLabels").array(file_labels(profile.files), printable);
  write_page_tree(profile, tree, columns, json);
  write_page_samples(profile, tree, assembly, columns, json.key("samples"));
  write_page_labels(profile, content.label_key, json.key("labels"));
  json.key("sources").array(content.sources, write_page_source);
  json.member("assembly", assembly.text());
  content.registers.write(json.key("registers"));
  json.end_object();
}

}  // namespace

PageData page_data(const PageContent& content) {
  PageColumns columns;
  Sink out;
  JsonWriter json(out);
  json.begin_object().member("filter", printable(content.extras.filter));
  write_page_side(content, columns, json.key("profile"));
  if (const Profile* baseline = content.extras.baseline) {
    write_page_comparison(*baseline, content.profile, json.key("comparison"));
    write_page_side({*baseline, RegisterTables()}, columns, json.key("baseline"));
  }
  json.end_object();
  return {std::move(out).take_text(), columns.take()};
}

}  // namespace regprof
