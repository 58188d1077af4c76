#include "analysis/annotation/source_file.h"
#include "cli/commands/commands.h"
#include "cli/options/filter_options.h"
#include "cli/options/input_options.h"
#include "cli/options/page_options.h"
#include "report/annotation_report.h"

namespace regprof {
namespace {

class AnnotateCommand final : public Command {
 public:
  CommandSpec describe() override {
    Option function = text_option("FUNCTION", "", "The function to show; * and ? are wildcards", function_);
    function.required = true;
    Option syntax = text_option("-M,--disassembler-style", "STYLE", "How to write x86 instructions", syntax_);
    syntax.choices = {"intel", "att"};
    CommandSpec spec{
        .name = "annotate",
        .summary = "Show a function's source and instructions with their samples",
        .description =
            "Lists a function's hot lines, and then its instructions under their source lines, with the share of the "
            "function's "
            "samples at each and in each call. Of an inlined function it shows only its own ranges. With debug info it "
            "names the field that each loads or stores, and the variables in its "
            "registers. If the recording has registers, a hot instruction also shows the common "
            "values of those that it reads. A timer's sample usually lands just after the slow instruction. "
            "A script's function has source lines only, each with the samples of all that it calls.",
        .options = {function, syntax,
                    flag_option("--all", "Show every instruction of a long function", listing_.all_instructions),
                    flag_option("--no-source", "Leave the source lines out", listing_.source, false), page_.option(),
                    flag_option("--json", "Print JSON, with every instruction", json_)},
        .examples = {{"regprof annotate parse", "Show where in parse the time goes."},
                     {"regprof annotate 'Matrix::multiply' -M att", "The same for a method, in AT&T syntax."}}};
    spec.add(input_.options());
    spec.add(filter_options(filter_));
    return spec;
  }

  int run(Console& console) override {
    Sources sources = input_.single_source();
    sources.joins_folder = true;
    SampleReader reader(std::move(sources), filter_, console.diagnostics);
    Annotator annotator(function_, filter_.events);
    while (reader.next_recording()) {
      while (const Sample* sample = reader.next_sample()) annotator.add(*sample, reader.stream().info());
    }
    reader.finish();
    const auto functions = annotator.finish(syntax_ == "att", console.diagnostics);
    if (json_) {
      write_annotation_json(functions, console.out);
    } else {
      listing_.sysroot = input_.stream.search.sysroot;
      listing_.recorded = recording_time(input_.single_path());
      TextPage page = page_.page(console);
      write_annotation_text(functions, listing_, page, console.diagnostics);
    }
    return 0;
  }

 private:
  InputOptions input_;
  FilterSpec filter_;
  AnnotationOptions listing_;
  std::string function_;
  std::string syntax_;
  bool json_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_annotate_command() { return std::make_unique<AnnotateCommand>(); }

}  // namespace regprof
