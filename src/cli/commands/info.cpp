#include <ranges>

#include "base/text/text.h"
#include "cli/commands/commands.h"
#include "cli/options/filter_options.h"
#include "cli/options/input_options.h"
#include "cli/options/page_options.h"
#include "report/folder_summary.h"
#include "report/recording_summary.h"
#include "store/clickhouse/read/store_summary.h"

namespace regprof {
namespace {

class InfoCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{
        "info", "Describe a recording: its machine, events and records",
        "Prints what a recording says about itself, and counts its records by type, those that regprof "
        "skips included. It opens none of the recorded programs. Of a folder or a store, it gives the dates and the "
        "labels."};
    spec.add({flag_option("--json", "Print one JSON object", is_json_),
              flag_option("--build-ids", "List each file's build id in the text", with_build_ids_), page_.option()});
    // A script can then pass every reader the same options.
    for (Option& option : input_.options()) {
      if (option.names.starts_with("-i,") || option.names.starts_with("-f,") || option.names.starts_with("--sysroot"))
        spec.options.push_back(std::move(option));
    }
    for (Option& option : filter_options(filter_)) {
      if (option.names == "--since" || option.names == "--until" || option.names == "--label")
        spec.options.push_back(std::move(option));
    }
    spec.examples = {
        {"regprof info -i perf.data", "See where and how a file was recorded"},
        {"regprof info --json | jq .build_ids", "List the binaries that a recording needs"},
        {"regprof info -i clickhouse://db:8123/profiles --since 1d", "List a store's labels of the last day"}};
    return spec;
  }

  int run(Console& console) override {
    if (input_.inputs.size() == 1 && store::is_url(input_.inputs.front())) return describe_store(console);
    Sink text;
    write_summary(is_json_ ? console.out : text, console.diagnostics);
    // Here a long command line is what was asked for, so only --width cuts it.
    TextPage page(console.out, page_.width.value_or(0), false);
    for (const auto line : std::views::split(trim(text.text()), '\n')) page.line({line.begin(), line.end()});
    return 0;
  }

 private:
  int describe_store(Console& console) const {
    const store::StoreSummary summary(store::parse_store_address(input_.inputs.front()), filter_);
    if (is_json_) {
      summary.write_json(console.out);
    } else {
      TextPage page(console.out, page_.width.value_or(console.width), console.color);
      summary.write_text(page);
    }
    return 0;
  }

  void write_summary(Sink& out, Diagnostics& diagnostics) const {
    if (is_folder_of_recordings(input_.single_path())) {
      const std::vector<FolderEntry> entries = list_recordings(input_.single_path(), filter_, diagnostics);
      return (is_json_ ? write_folder_json : write_folder_text)(entries, out);
    }
    if (filter_.chooses_within_events())
      throw UsageError("--since, --until and --label choose within a folder or a store", "Leave them out.");
    const std::unique_ptr<RecordingReader> reader = open_recording(input_.single_path(), diagnostics);
    RecordingSummary summary(*reader);
    while (const Record* record = reader->next()) summary.add(*record);
    if (is_json_) return summary.write_json(out);
    summary.write_text(out, with_build_ids_);
  }

  InputOptions input_;
  FilterSpec filter_;
  bool is_json_ = false;
  bool with_build_ids_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_info_command() { return std::make_unique<InfoCommand>(); }

}  // namespace regprof
