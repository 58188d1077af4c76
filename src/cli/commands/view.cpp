#include <filesystem>

#include "base/os/output_file.h"
#include "base/text/escape.h"
#include "base/text/text.h"
#include "cli/browser.h"
#include "cli/commands/commands.h"
#include "cli/options/document_options.h"

namespace regprof {
namespace {

class ViewCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"view", "Explore a recording in the browser",
                     "Writes one page with a flame graph, a timeline, a table of functions and their code, prints "
                     "its path, and opens it with $BROWSER or the desktop's browser. The page needs no server and no "
                     "network, so it can be sent to others."};
    spec.add({text_option("-o,--output", "FILE", "Where to write, instead of the recording's name with .html", output_),
              flag_option("--no-open", "Only write the page", opens_, false)});
    spec.add(page_.options());
    spec.add(input_.options());
    spec.add(page_.noting(profile_.options()));
    spec.examples = {{"regprof view", "Open the last recording"},
                     {"regprof view -i perf.data --comm nginx", "Open nginx's part of a recording by perf"},
                     {"regprof view --baseline regprof.data.old", "Compare the last two recordings"},
                     {"regprof view --no-source --no-open -o slow.html", "Write a page to send outside"}};
    return spec;
  }

  int run(Console& console) override {
    const std::string path = output_.empty() ? default_path() : output_;
    const ExportFormat& format = *format_named(profile_formats(), "html");
    page_.check(format, input_, path);
    OutputFile file(path, OutputFile::Kind::document);
    const bool is_stream = !file.is_seekable() || path == "-" || path.starts_with("/dev/");
    if (is_stream)
      throw UsageError("a browser cannot open a stream", "Name a file, or use `regprof export --format html`.");
    page_.write(format, input_, profile_, console.diagnostics, file);

    const std::string absolute = std::filesystem::absolute(path).string();
    console.out.print("{}\n", printable(absolute));
    console.out.flush();
    if (const auto failure = opens_ ? open_in_browser(absolute) : std::nullopt) {
      console.diagnostics.notice(fmt::format("{}, so open the page yourself, on this machine or another", *failure));
    }
    return 0;
  }

 private:
  /// In the current folder, since browsers in sandboxes cannot read /tmp, and the recording's may be read-only.
  [[nodiscard]] std::string default_path() const {
    std::string recording = input_.paths().front();
    while (recording.ends_with('/')) recording.pop_back();
    if (base_name(recording).find_first_not_of('.') == std::string_view::npos) recording = "regprof";
    return fmt::format("{}.html", recording == "-" ? "regprof.data" : base_name(recording));
  }

  InputOptions input_;
  ProfileOptions profile_;
  DocumentOptions page_;
  std::string output_;
  bool opens_ = true;
};

}  // namespace

std::unique_ptr<Command> make_view_command() { return std::make_unique<ViewCommand>(); }

}  // namespace regprof
