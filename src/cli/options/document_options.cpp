#include "cli/options/document_options.h"

#include "base/text/text.h"
#include "cli/options/label_options.h"

namespace regprof {
namespace {

InputOptions input_from(const std::string& path, InputOptions input) {
  input.inputs = {path};
  return input;
}

void collect_hot_code(HotCode& code, LoadOptions& needs, Diagnostics& diagnostics) {
  needs.on_sample = [&code, also = needs.on_sample](const Sample& sample, const Profile& profile, std::uint32_t row) {
    also(sample, profile, row);
    code.add(sample);
  };
  needs.on_recording_end = [&code, &diagnostics] { code.end_recording(diagnostics); };
}

}  // namespace

std::vector<Option> DocumentOptions::options() {
  return {flag_option("--no-source", "Put no source text and no assembly in an HTML page", writing.with_sources, false),
          text_option("--baseline", "FILE", "In an HTML page, compare with this earlier recording", baseline),
          by_label_option("function", "With label:KEY, stacks stand on their value of that label", writing.label_key)};
}

std::vector<Option> DocumentOptions::noting(std::vector<Option> filters) {
  for (Option& option : filters) {
    const std::size_t long_name = option.names.find("--");
    const std::string name = option.names.substr(long_name, option.names.find(',', long_name) - long_name);
    option.apply = [this, name, arity = option.arity, apply = option.apply](const std::string& value) {
      apply(value);
      filter_words.push_back(name);
      if (arity == Arity::flag || value.empty()) return;
      filter_words.push_back(value.find(' ') == std::string::npos ? value : fmt::format("'{}'", value));
    };
  }
  return filters;
}

void DocumentOptions::check(const ExportFormat& format, const InputOptions& input, const std::string& output) const {
  input.refuse_to_overwrite(output);
  if (baseline.empty()) return;
  if (format.name != "html") {
    throw UsageError(fmt::format("the {} format has no room for --baseline", format.name),
                     "Write an HTML page, or draw the change with `regprof diff OLD NEW -o diff.svg`.");
  }
  input_from(baseline, input).refuse_to_overwrite(output);
}

void DocumentOptions::write(const ExportFormat& format, const InputOptions& input,
                            const ProfileOptions& profile_options, Diagnostics& diagnostics, OutputFile& file) const {
  std::optional<Profile> earlier;
  if (!baseline.empty()) earlier = profile_options.load(input_from(baseline, input), {.timeline = true}, diagnostics);

  RegisterTables registers;
  HotCode code;
  LoadOptions needs = load_options_for(format.detail, registers);
  InputOptions summed = input;
  if (format.detail == ExportDetail::functions) summed.store_detail = {.tasks = false, .only_label = writing.label_key};
  if (format.name == "html" && writing.with_sources) collect_hot_code(code, needs, diagnostics);
  const Profile profile = profile_options.load(summed, std::move(needs), diagnostics);
  if (!writing.label_key.empty()) require_label_key(profile, writing.label_key);
  ExportOptions options = writing;
  options.sysroot = input.stream.search.sysroot;
  Sink out(file.fd(), file.name());
  const PageExtras extras{code.listings(), earlier ? &*earlier : nullptr, join(filter_words, " ")};
  format.write({profile, registers, options, diagnostics, out, extras});
  out.flush();
  file.publish();
}

}  // namespace regprof
