#include "export/html/html_data.h"

#include <utility>

#include "export/html/html_audit.h"
#include "export/tracks.h"
#include "profile/tree/call_tree.h"
#include "profile/tree/source_tree.h"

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

struct PageNode {
  std::uint32_t depth = 0;
  std::uint32_t frame = 0;
};

std::string_view kind_on_page(const Profile& profile, const SourceStep& step) {
  if (step.kind != SourceStep::Kind::code) return step.kind == SourceStep::Kind::gap ? "broken" : "waiting";
  if (is_guest(step.mode)) return "guest";
  if (step.mode == Mode::kernel || step.mode == Mode::hypervisor) return "kernel";
  return is_library(profile.modules[profile.functions[step.function].module]) ? "library" : "program";
}

/// The stacks of all rows under one root, in preorder: a node then needs only its depth, which compresses well.
struct PageTree {
  std::vector<PageFunction> functions;
  std::vector<PageFrame> frames;
  std::vector<PageNode> nodes;
  std::vector<std::uint32_t> node_of_row;

  explicit PageTree(const Profile& profile) {
    SourceTree tree(profile);
    for (const ProfileRow& row : profile.rows) node_of_row.push_back(tree.add(row));
    add_frames(profile, tree.steps());
    const std::vector<std::uint32_t> places = add_nodes(tree.nodes());
    for (std::uint32_t& node : node_of_row) node = places[node];
  }

 private:
  /// One for each step, and then the root's.
  void add_frames(const Profile& profile, const std::vector<SourceStep>& steps) {
    for (const ProfileFunction& function : profile.functions) functions.push_back({function.name, function.module});
    for (const SourceStep& step : steps) {
      const bool is_code = step.kind == SourceStep::Kind::code;
      const std::uint32_t function = is_code ? step.function : next_id(functions);
      if (!is_code) functions.push_back({step.name(profile)});
      functions[function].kind = kind_on_page(profile, step);
      frames.push_back(
          {function, step.file, step.line, (step.inline_depth > 0 ? 1U : 0U) | (step.is_guessed ? 2U : 0U)});
    }
    frames.push_back({next_id(functions)});
    functions.push_back({"all", kNoModule, "root"});
  }

  /// Returns where each node went.
  std::vector<std::uint32_t> add_nodes(const std::vector<SourceTree::Node>& unordered) {
    std::vector<std::uint32_t> sizes(unordered.size(), 1);
    for (std::size_t node = unordered.size(); node-- > 0;) {
      if (unordered[node].first != SourceTree::kNoParent) sizes[unordered[node].first] += sizes[node];
    }
    nodes.assign(unordered.size() + 1, {0, next_id(frames) - 1});
    std::vector<std::uint32_t> places(unordered.size());
    std::vector<std::uint32_t> next_child(nodes.size(), 1);
    for (std::size_t node = 0; node < unordered.size(); ++node) {
      const auto [parent, step] = unordered[node];
      const std::uint32_t above = parent == SourceTree::kNoParent ? 0 : places[parent];
      const std::uint32_t place = places[node] = next_child[above];
      next_child[above] += sizes[node];
      next_child[place] = place + 1;
      nodes[place] = {nodes[above].depth + 1, step};
    }
    return places;
  }
};

/// The main one first.
void write_page_measures(const Profile& profile, JsonWriter& json) {
  std::vector<Measure> measures{main_measure(profile)};
  for (Measure& measure : event_measures(profile)) {
    if (measure.scales != measures.front().scales) measures.push_back(std::move(measure));
  }
  json.begin_array();
  for (const Measure& measure : measures) {
    json.begin_object().member("name", measure.name).member("unit", measure.unit_name);
    json.key("scales").array(measure.scales).end_object();
  }
  json.end_array();
}

void write_page_samples(const Profile& profile, const PageTree& tree, JsonWriter& json) {
  const ElapsedClock clock(profile);
  std::uint64_t previous = 0;
  const auto time_delta = [&](const TimedSample& sample) {
    const std::uint64_t time = clock.nanoseconds_at(sample);
    return static_cast<std::int64_t>(time - std::exchange(previous, time));
  };
  const auto node = [&](const TimedSample& sample) { return tree.node_of_row[sample.row]; };
  const auto thread = [&](const TimedSample& sample) { return profile.rows[sample.row].thread; };
  const auto event = [&](const TimedSample& sample) { return profile.rows[sample.row].event; };
  json.begin_object();
  json.key("timeDelta").array(profile.timeline, time_delta);
  json.key("node").array(profile.timeline, node);
  json.key("thread").array(profile.timeline, thread);
  json.key("event").array(profile.timeline, event);
  json.key("weight").array(profile.timeline, &TimedSample::weight);
  json.end_object();
}

void write_page_event(const ProfileEvent& event, JsonWriter& json) {
  json.begin_object().member("name", event.name).member("waiting", is_waiting_time(event)).end_object();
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

/// Three members, each a table of columns.
void write_page_tree(const PageTree& tree, JsonWriter& json) {
  json.key("functions").begin_object();
  json.key("name").array(tree.functions, &PageFunction::name);
  json.key("module").array(tree.functions, &PageFunction::module);
  json.key("kind").array(tree.functions, &PageFunction::kind);
  json.end_object().key("frames").begin_object();
  json.key("func").array(tree.frames, &PageFrame::function);
  json.key("file").array(tree.frames, &PageFrame::file);
  json.key("line").array(tree.frames, &PageFrame::line);
  json.key("flags").array(tree.frames, &PageFrame::flags);
  json.end_object().key("nodes").begin_object();
  json.key("depth").array(tree.nodes, &PageNode::depth);
  json.key("frame").array(tree.nodes, &PageNode::frame);
  json.end_object();
}

}  // namespace

std::string page_data_json(const Profile& profile, const RegisterTables& registers,
                           const std::vector<PageSource>& sources) {
  const PageTree tree(profile);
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
  write_page_tree(tree, json);
  write_page_samples(profile, tree, json.key("samples"));
  json.key("sources").array(sources, write_page_source);
  registers.write(json.key("registers"));
  json.end_object();
  return std::move(out).take_text();
}

}  // namespace regprof
