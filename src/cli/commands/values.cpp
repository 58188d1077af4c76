#include <algorithm>

#include "analysis/values/address_names.h"
#include "base/text/quantity.h"
#include "cli/commands/commands.h"
#include "cli/options/page_options.h"
#include "cli/options/profile_options.h"
#include "report/values_report.h"

namespace regprof {
namespace {

class ValuesCommand final : public Command {
 public:
  CommandSpec describe() override {
    CommandSpec spec{
        .name = "values",
        .summary = "Count the values of an argument, a variable or a register",
        .description =
            "Shows the most common values of an expression with their callers, its quantiles and sum, and a histogram. "
            "An expression is made of registers, intr.REGISTER, arg1 to argN, variables, integers and C's operators; "
            "i32(x) and "
            "the like cast. Arguments are known at a function's entry, so record them with --call. For the registers "
            "of timer samples, record with --user-regs. A variable in memory, or str(arg1), must have been recorded "
            "with --var.",
        .options = value_options(),
        .examples = {
            {"regprof values --value arg1 --function malloc", "Show which sizes reach malloc, and from where."},
            {"regprof values --value 'arg3 > 4096' --function memcpy", "Show how many copies are large."},
            {"regprof values --value duration", "Show how long the calls of --call --returns took, by caller."},
            {"regprof values --value ecx --address divide+0x1c", "Show a register at one instruction."}}};
    spec.add({page_.option()});
    spec.add(input_.options());
    std::vector<Option> filters = filter_options(filter_);
    std::erase_if(filters, [](const Option& option) { return option.names == "--function"; });
    spec.add(filters);
    return spec;
  }

  int run(Console& console) override {
    if (style_ != ValueStyle::automatic) expression_->read_as_signed(style_ == ValueStyle::signed_decimal);
    scope_.chosen_events = filter_.events;
    scope_.asks_for_time = !filter_.keep_running || !filter_.keep_waiting;
    ValueProfile profile(*expression_, scope_);
    ValuesReport report{profile, style_};
    FilterSpec filter = filter_;
    filter.conditions.emplace_back([&](const Sample& sample) { return profile.is_in_scope(sample); });
    SampleReader reader(input_.sources(), std::move(filter), console.diagnostics);
    while (reader.next_recording()) read(reader, profile, report);
    reader.finish();
    profile.finish(console.diagnostics);
    if (report.lost != 0) {
      console.diagnostics.warn(
          fmt::format("the recording lost {}, which these counts lack", format_count(report.lost, "sample")));
    }
    if (json_) {
      write_values_json(report, console.out);
    } else {
      TextPage page = page_.page(console);
      write_values_text(report, limit_ == 0 ? SIZE_MAX : limit_, page);
    }
    return 0;
  }

 private:
  std::vector<Option> value_options() {
    const auto add_function = [this](const std::string& name) {
      if (name.starts_with("0x")) return scope_.places.push_back(CodePlace::parse(name));
      scope_.functions.push_back(name);
    };
    const auto set_style = [this](const std::string& name) {
      style_ = static_cast<ValueStyle>(std::ranges::find(kValueStyleNames, name) - kValueStyleNames.begin());
    };
    return {
        {.names = "--value",
         .value_name = "EXPR",
         .help = "What to count, such as arg1, di or 'arg1 * arg2'",
         .apply = [this](const std::string& text) { expression_ = Expression::parse(text); },
         .required = true},
        {"--function", "NAME", "Only the calls recorded under this name, or else the samples taken in this function",
         add_function, Arity::many},
        {"--address", "ADDRESS", "Only the samples at this instruction, such as 0x11a0 or parse+0x1c",
         [this](const std::string& text) { scope_.places.push_back(CodePlace::parse(text)); }, Arity::many},
        {"--as",
         "STYLE",
         "How to show the values",
         set_style,
         Arity::one,
         {kValueStyleNames.begin(), kValueStyleNames.end()}},
        count_option("--skip-callers", "Look past N wrappers, and show the function above them as the caller",
                     scope_.skipped_callers),
        native_option(scope_.native),
        count_option("--limit", "Show at most N values and callers; 0 shows all", limit_),
        flag_option("--json", "Print JSON, with every value", json_),
    };
  }

  void read(SampleReader& reader, ValueProfile& profile, ValuesReport& report) const {
    SampleStream& stream = reader.stream();
    AddressNames names;
    profile.begin_recording(stream.info());
    while (const Sample* sample = reader.next_sample()) {
      const auto value = profile.add(*sample);
      if (!value || style_ != ValueStyle::symbol || report.symbols.contains(*value)) continue;
      report.symbols[*value] = names.name_of({*value}, *sample);
    }
    report.lost += stream.totals().lost;
  }

  InputOptions input_;
  FilterSpec filter_;
  std::optional<Expression> expression_;
  ValueScope scope_;
  ValueStyle style_ = ValueStyle::automatic;
  std::uint64_t limit_ = 10;
  bool json_ = false;
  PageOptions page_;
};

}  // namespace

std::unique_ptr<Command> make_values_command() { return std::make_unique<ValuesCommand>(); }

}  // namespace regprof
