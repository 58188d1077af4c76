#include "cli/commands/commands.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "report/audit_report.h"

namespace regprof {
namespace {

class AuditCommand : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{"audit", "Say how far a recording can be trusted",
                     "Counts losses, corrections and broken stacks, and shows where the stacks break. Each finding "
                     "comes with the one thing to do about it, and says whether that needs a new recording."};
    spec.add({flag_option("--json", "Print JSON", json_),
              flag_option("--all", "List every finding, and every place where stacks break", everything_),
              page_.option()});
    spec.add(input_.options());
    spec.add(filter_options(profile_.filter));
    spec.examples = {{"regprof audit", "Check the last recording"},
                     {"regprof audit -i perf.data --comm app", "Check one program's samples in a file from perf"}};
    return spec;
  }

  int run(Console& console) override {
    // No finding depends on DWARF, which is slow to read; only a filter can ask for an inlined function.
    profile_.inlines = profile_.filter.needs_names();
    input_.store_detail = {.tasks = false, .only_label = ""};
    const Profile profile = profile_.load(input_, {.lines = false}, console.diagnostics);
    const Audit audit = audit_profile(profile);
    if (json_) {
      write_audit_json(profile, audit, console.out);
    } else {
      TextPage page = page_.page(console);
      write_audit_text(profile, audit, everything_, page);
    }
    return 0;
  }

 private:
  InputOptions input_;
  ProfileOptions profile_;
  bool json_ = false;
  bool everything_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_audit_command() { return std::make_unique<AuditCommand>(); }

}  // namespace regprof
