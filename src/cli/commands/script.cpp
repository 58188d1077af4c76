#include "cli/commands/commands.h"
#include "cli/options/filter_options.h"
#include "cli/options/input_options.h"
#include "script/script_jsonl.h"
#include "script/script_text.h"

namespace regprof {
namespace {

class ScriptCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"script", "Print every sample, as text or as JSON",
                     "Prints one entry for each sample, in time order. The text is what perf script prints, so tools "
                     "that read that take it unchanged. With --format jsonl each sample is one line of JSON, with its "
                     "registers, its notes and how each frame was found."};
    Option format = text_option("--format", "FORMAT", "What to print; the default is text", format_);
    format.choices = {"text", "jsonl"};
    const auto choose_fields = [this](const std::string& list) {
      text_.fields.apply(list);
      has_fields_ = true;
    };
    spec.add(
        {format,
         {"-F,--fields", "LIST",
          "The fields of the text, or with + and - changes to the usual ones; after hw:, sw:, trace:, raw: or break:, "
          "for that type of event alone: " +
              FieldChoice::all_names(),
          choose_fields, Arity::many},
         flag_option("--no-inline", "Leave out inlined calls", input_.stream.symbols.inlines, false),
         flag_option("--inline", "Show inlined calls, as is the default", input_.stream.symbols.inlines),
         flag_option("--ns", "Print times to the nanosecond in the text", text_.nanoseconds),
         flag_option("--reltime", "Count the text's times from the first sample", text_.relative_times),
         flag_option("--header", "Begin the text with comments that describe the recording", has_header_),
         count_option("--max-stack", "Print at most this many frames of each stack in the text", text_.most_frames),
         count_option("--width", "Shorten the functions' names in the text, to fit a frame to this many columns",
                      text_.width),
         flag_option("-G,--hide-call-graph", "Print only each sample's leaf in the text", text_.hide_stacks)});
    spec.add(input_.options());
    spec.add(filter_options(filter_));
    spec.examples = {{"regprof script | stackcollapse-perf.pl", "Feed a tool that reads perf script"},
                     {"regprof script -G -F comm,time,ip,sym,uregs", "Print each sample's leaf and user registers"},
                     {"regprof script --format jsonl | jq .stack_end", "Say why each stack ends where it does"}};
    return spec;
  }

  int run(Console& console) override {
    const bool is_jsonl = format_ == "jsonl";
    if (is_jsonl && shapes_the_text()) {
      throw UsageError(
          "-F, -G, --header, --max-stack, --width and --reltime are for the text; jsonl always has every field",
          "Pick fields with jq.");
    }
    input_.stream.symbols.lines = is_jsonl || text_.fields.names(ScriptField::srcline);
    // A progress line would land among the samples.
    if (console.width != 0) input_.stream.show_progress = false;
    filter_.matches_group_members = true;
    SampleReader reader(input_.single_source(), filter_, console.diagnostics, GroupMembers::attached);
    while (reader.next_recording()) {
      SampleStream& stream = reader.stream();
      if (is_jsonl) {
        print_all(reader, JsonlScript(stream.info(), console.out, console.diagnostics), console.out);
      } else {
        if (has_header_) write_script_header(stream.info(), console.out);
        print_all(reader, TextScript(text_, stream.info(), console.out, console.diagnostics), console.out);
      }
    }
    reader.finish();
    return 0;
  }

 private:
  [[nodiscard]] bool shapes_the_text() const {
    return has_fields_ || has_header_ || text_.hide_stacks || text_.relative_times || text_.most_frames != UINT64_MAX ||
           text_.width != 0;
  }

  template <class Script>
  static void print_all(SampleReader& reader, Script script, Sink& out) {
    try {
      while (const Sample* sample = reader.next_sample()) script.write(*sample);
    } catch (const Error&) {
      // The samples before a corrupt record are still good.
      out.flush();
      throw;
    }
  }

  InputOptions input_;
  FilterSpec filter_;
  TextScriptOptions text_;
  std::string format_ = "text";
  bool has_fields_ = false;
  bool has_header_ = false;
};

}  // namespace

std::unique_ptr<Command> make_script_command() { return std::make_unique<ScriptCommand>(); }

}  // namespace regprof
