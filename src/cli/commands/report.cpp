#include "report/report.h"

#include <algorithm>
#include <array>

#include "analysis/calls/call_comparison.h"
#include "analysis/fields/field_labeler.h"
#include "base/text/quantity.h"
#include "base/text/text.h"
#include "cli/commands/commands.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "profile/labels.h"
#include "query/event_measure.h"

namespace regprof {
namespace {

template <class Value>
using NamedValue = std::pair<std::string_view, Value>;

constexpr auto kGroupingWords = std::to_array<NamedValue<Grouping>>({{"function", Grouping::function},
                                                                     {"line", Grouping::line},
                                                                     {"module", Grouping::module},
                                                                     {"thread", Grouping::thread},
                                                                     {"process", Grouping::process},
                                                                     {"comm", Grouping::comm},
                                                                     {"field", Grouping::field}});
constexpr auto kSortWords =
    std::to_array<NamedValue<SortKey>>({{"self", SortKey::self}, {"total", SortKey::total}, {"name", SortKey::name}});
/// perf's `--sort` says what a row is.
constexpr auto kPerfSortWords = std::to_array<NamedValue<Grouping>>({{"sym", Grouping::function},
                                                                     {"symbol", Grouping::function},
                                                                     {"srcline", Grouping::line},
                                                                     {"dso", Grouping::module},
                                                                     {"tid", Grouping::thread},
                                                                     {"pid", Grouping::thread}});

template <class Value, std::size_t kSize>
bool look_up_word(const std::array<NamedValue<Value>, kSize>& words, std::string_view word, Value& value) {
  const auto found = std::ranges::find(words, word, &NamedValue<Value>::first);
  if (found != words.end()) value = found->second;
  return found != words.end();
}

class ReportCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"report", "Show where the time goes, and through which callers",
                     "Lists the hottest functions of each event, with their callers. Self is the share of samples in a "
                     "function's own code; total adds all that it calls. With --function, it shows that function's "
                     "callers and callees."};
    spec.add(layout_options());
    spec.add(input_.options());
    spec.add(profile_.options());
    spec.examples = {
        {"regprof report", "Show the hot functions and their callers"},
        {"regprof report --function parse", "Show who calls parse, and what it calls"},
        {"regprof report --mine --by line", "Show the hot lines of your own code, with the libraries that they call"},
        {"regprof report --by line --from 2s", "Show the hot source lines after start-up"},
        {"regprof report -i a.data -i b.data --by label:zone", "Divide the time by a label's values"},
        {"regprof report --by field", "Show the structure fields and globals that take the time"},
        {"regprof report --type order", "Show the layout of struct order, with each field's share"},
        {"regprof report --field order.customer", "Show the functions that wait for that field"},
        {"regprof report --by lock", "Show the locks that threads waited for, and who held them"},
        {"regprof report --slowest 1%", "Show why the slowest calls of --call --returns were slow"},
        {"regprof report --wall --by thread", "Divide each thread's time into CPU and waiting"}};
    return spec;
  }

  int run(Console& console) override {
    if (report_.tree && json_) throw UsageError("--tree has no JSON form", "Use `regprof export --format folded`.");
    if (report_.tree && !report_.outlines) throw UsageError("-g none hides all that --tree shows", "Give one of them.");
    if (!type_.empty()) choose_layout();
    if (is_of_waits_) keep_only_waits();
    CallComparison comparison(profile_.native);
    if (!profile_.filter.during.empty()) report_.calls = &comparison;
    profile_.filter.during.observer = &comparison;
    profile_.filter.asks_for_time = wall_;
    const Profile profile = load(console.diagnostics);
    if (is_of_waits_ && report_.is_by_lock() && locks_.empty())
      console.diagnostics.notice("no wait is known to be for a lock; `regprof report --by wait` shows their reasons");
    if (report_.grouping == Grouping::label && !is_of_waits_) check_label_key(profile);
    report_.suggests_my_code = profile_.rewrite.empty() && profile_.filter.functions.empty();
    report_.focus = profile_.filter.functions;
    if (json_) {
      write_report_json(profile, measures_of(profile), report_, console.out);
    } else {
      TextPage page = page_.page(console);
      write_report_text(profile, measures_of(profile), report_, page);
    }
    return 0;
  }

 private:
  void choose_layout() {
    if (report_.tree || (report_.grouping != Grouping::field && report_.grouping != Grouping::function)) {
      throw UsageError("--type shows a layout by field", "Leave out --by and --tree.");
    }
    report_.grouping = Grouping::field;
  }

  Profile load(Diagnostics& diagnostics) {
    LoadOptions needs{.lines = json_ || report_.grouping == Grouping::line};
    input_.store_detail.tasks = json_ || report_.grouping == Grouping::thread || report_.grouping == Grouping::process;
    input_.store_detail.only_label = report_.label_key;
    fields::FieldLabeler labeler(type_);
    if (!field_patterns_.empty()) profile_.filter.labels[std::string(kFieldLabel)] = field_patterns_;
    if (!field_patterns_.empty() || report_.grouping == Grouping::field) needs.labeler = &labeler;
    LockTable locks;
    needs.on_sample = [&](const Sample& sample, const Profile&, std::uint32_t) {
      locks.add(sample);
      if (report_.grouping == Grouping::field) labeler.count(sample);
    };
    needs.on_sample_needs_stacks = needs.labeler != nullptr;
    Profile profile = profile_.load(input_, needs, diagnostics);
    report_.locks = locks_ = locks.ranked();
    if (report_.grouping != Grouping::field) return profile;
    field_findings_ = labeler.finish();
    report_.fields = &field_findings_;
    return profile;
  }

  std::vector<Option> layout_options() {
    Option by{"--by", "WHAT", "What a row stands for", [this](const std::string& word) { set_grouping(word); }};
    for (const auto& [word, grouping] : kGroupingWords) by.choices.emplace_back(word);
    by.choices.insert(by.choices.end(), {"wait", "lock", "label:KEY"});
    Option call_graph{"-g,--call-graph", "STYLE", "With none, show only the tables; graph is the default",
                      [this](const std::string& word) { report_.outlines = word != "none"; }};
    call_graph.choices = {"graph", "none"};
    return {
        by,
        text_option("--type", "NAME", "Show this structure's layout, with each field's share", type_),
        list_option("--field", "NAME", "Keep the samples that load or store this field; * and ? are wildcards",
                    field_patterns_),
        {"-s,--sort", "KEY", "Order rows by self, total or name", [this](const std::string& text) { set_sort(text); }},
        {"--limit", "N", "Show at most N rows; 0 shows all",
         [this](const std::string& text) { report_.limit = parse_count(text); }},
        {"--percent-limit", "PERCENT", "Leave out rows and branches below this share",
         [this](const std::string& text) { report_.least_percent = parse_percent(text); }},
        flag_option("--tree", "Show the whole call tree, from the top", report_.tree),
        call_graph,
        flag_option("-n,--show-nr-samples", "Add a column with each row's own samples", report_.sample_counts),
        flag_option("--wall", "Add CPU and waiting time together, of a recording made with --off-cpu", wall_),
        page_.option(),
        flag_option("--json", "Print JSON, with every row and its callers and callees", json_),
        {"--children", "", "The same as --sort total", [this](const std::string&) { report_.sort = SortKey::total; },
         Arity::flag},
        {"--stdio,--no-children", "", "Accepted for perf's sake; they are the default", [](const std::string&) {},
         Arity::flag},
    };
  }

  bool set_grouping(std::string_view word) {
    if (word == wait_label::kReason || word == wait_label::kLock) return group_waits_by(word);
    constexpr std::string_view kPrefix = "label:";
    if (!word.starts_with(kPrefix)) return look_up_word(kGroupingWords, word, report_.grouping);
    if (word == kPrefix) throw UsageError("'label:' lacks its key", "Write it like label:service.");
    report_.grouping = Grouping::label;
    report_.label_key = word.substr(kPrefix.size());
    return true;
  }

  bool group_waits_by(std::string_view key) {
    report_.grouping = Grouping::label;
    report_.label_key = key;
    is_of_waits_ = true;
    return true;
  }

  void keep_only_waits() {
    if (!wall_) profile_.filter.keep_running = false;
    if (!report_.is_by_lock()) return;
    profile_.filter.conditions.emplace_back(
        [](const Sample& sample) { return sample.wait && sample.wait->reason == WaitReason::lock; });
  }

  void check_label_key(const Profile& profile) const {
    const std::vector<std::string_view> keys = label_keys(profile);
    if (profile.counts.samples != 0 && std::ranges::count(keys, report_.label_key) == 0) {
      throw missing_label_error(report_.label_key, keys);
    }
  }

  void set_sort(const std::string& text) {
    for (const std::string_view word : split(text, ',')) {
      if (look_up_word(kSortWords, word, report_.sort) || set_grouping(word) ||
          look_up_word(kPerfSortWords, word, report_.grouping)) {
        continue;
      }
      throw UsageError(fmt::format("--sort cannot be '{}'", word), "Choose one of: self, total, name.");
    }
  }

  /// That nothing is unfreed is an answer, so the heap's measures are shown even without samples.
  [[nodiscard]] bool is_shown(const ProfileMeasure& measure) const {
    const std::vector<std::string>& chosen = profile_.filter.events;
    const auto names_it = [&](const std::string& pattern) { return event_matches(pattern, measure.name); };
    const bool is_chosen = chosen.empty() ? !measure.name.ends_with("mapped") : std::ranges::any_of(chosen, names_it);
    return measure.total != Amount{} || (measure.unit == Unit::bytes && is_chosen);
  }

  [[nodiscard]] std::vector<ProfileMeasure> measures_of(const Profile& profile) const {
    if (!wall_) {
      std::vector<ProfileMeasure> measures = all_measures(profile);
      std::erase_if(measures, [this](const ProfileMeasure& measure) { return !is_shown(measure); });
      return measures;
    }
    if (auto wall = wall_time_measure(profile)) return {std::move(*wall)};
    throw Error("the recording does not have both CPU time and waiting time",
                "Make one with `regprof record --off-cpu`, and without -e or -c.");
  }

  InputOptions input_;
  ProfileOptions profile_;
  ReportOptions report_;
  std::string type_;
  std::vector<std::string> field_patterns_;
  fields::FieldFindings field_findings_;
  std::vector<LockUse> locks_;
  bool is_of_waits_ = false;
  bool wall_ = false;
  bool json_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_report_command() { return std::make_unique<ReportCommand>(); }

}  // namespace regprof
