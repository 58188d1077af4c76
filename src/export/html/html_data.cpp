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
JsonText page_measures(const Profile& profile) {
  std::vector<Measure> measures{main_measure(profile)};
  for (Measure& measure : event_measures(profile)) {
    if (measure.scales != measures.front().scales) measures.push_back(std::move(measure));
  }
  return JsonText::array(measures, [](const Measure& measure) {
    return JsonText::object(
        {{"name", measure.name}, {"unit", measure.unit_name}, {"scales", JsonText::array(measure.scales)}});
  });
}

JsonText page_samples(const Profile& profile, const PageTree& tree) {
  const ElapsedClock clock(profile);
  std::uint64_t previous = 0;
  const auto time_delta = [&](const TimedSample& sample) {
    const std::uint64_t time = clock.nanoseconds_at(sample);
    return static_cast<std::int64_t>(time - std::exchange(previous, time));
  };
  const auto node = [&](const TimedSample& sample) { return tree.node_of_row[sample.row]; };
  const auto thread = [&](const TimedSample& sample) { return profile.rows[sample.row].thread; };
  const auto event = [&](const TimedSample& sample) { return profile.rows[sample.row].event; };
  return JsonText::object({{"timeDelta", JsonText::array(profile.timeline, time_delta)},
                           {"node", JsonText::array(profile.timeline, node)},
                           {"thread", JsonText::array(profile.timeline, thread)},
                           {"event", JsonText::array(profile.timeline, event)},
                           {"weight", JsonText::array(profile.timeline, &TimedSample::weight)}});
}

JsonText page_event(const ProfileEvent& event) {
  return JsonText::object({{"name", event.name}, {"waiting", is_waiting_time(event)}});
}

JsonText page_thread(const ProfileThread& thread) {
  return JsonText::object({{"name", thread_name(thread)}, {"pid", thread.pid}, {"tid", thread.tid}});
}

JsonText page_source(const PageSource& source) {
  const auto describe = [](const Excerpt& excerpt) {
    return JsonText::object({{"firstLine", excerpt.first_line}, {"lines", JsonText::array(excerpt.lines)}});
  };
  return JsonText::object({{"file", source.file},
                           {"changed", source.is_newer_than_recording},
                           {"excerpts", JsonText::array(source.excerpts, describe)}});
}

JsonText page_modules(const Profile& profile) {
  return JsonText::array(profile.modules, [&](const ProfileModule& module) {
    const auto id = static_cast<ModuleId>(&module - profile.modules.data());
    return JsonText::object({{"name", id == kNoModule ? "" : module_label(profile, id)}, {"path", module.path}});
  });
}

}  // namespace

JsonText describe_page_data(const Profile& profile, const RegisterTables& registers,
                            const std::vector<PageSource>& sources) {
  const PageTree tree(profile);
  return JsonText::object({
      {"title", profile_title(profile)},
      {"facts", describe_facts_for_page(profile)},
      {"audit", describe_audit_for_page(profile)},
      {"measures", page_measures(profile)},
      {"events", JsonText::array(profile.events, page_event)},
      {"threads", JsonText::array(profile.threads, page_thread)},
      {"modules", page_modules(profile)},
      {"files", JsonText::array(profile.files)},
      {"functions", JsonText::object({{"name", JsonText::array(tree.functions, &PageFunction::name)},
                                      {"module", JsonText::array(tree.functions, &PageFunction::module)},
                                      {"kind", JsonText::array(tree.functions, &PageFunction::kind)}})},
      {"frames", JsonText::object({{"func", JsonText::array(tree.frames, &PageFrame::function)},
                                   {"file", JsonText::array(tree.frames, &PageFrame::file)},
                                   {"line", JsonText::array(tree.frames, &PageFrame::line)},
                                   {"flags", JsonText::array(tree.frames, &PageFrame::flags)}})},
      {"nodes", JsonText::object({{"depth", JsonText::array(tree.nodes, &PageNode::depth)},
                                  {"frame", JsonText::array(tree.nodes, &PageNode::frame)}})},
      {"samples", page_samples(profile, tree)},
      {"sources", JsonText::array(sources, page_source)},
      {"registers", registers.describe()},
  });
}

}  // namespace regprof
