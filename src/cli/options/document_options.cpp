#include "cli/options/document_options.h"

#include "cli/options/label_options.h"

namespace regprof {

std::vector<Option> DocumentOptions::options() {
  return {flag_option("--no-source", "Put no source text in an HTML page", writing.with_sources, false),
          by_label_option("function", "With label:KEY, stacks stand on their value of that label", writing.label_key)};
}

void DocumentOptions::write(const ExportFormat& format, const InputOptions& input,
                            const ProfileOptions& profile_options, Diagnostics& diagnostics, OutputFile& file) const {
  RegisterTables registers;
  const Profile profile = profile_options.load(input, load_options_for(format.detail, registers), diagnostics);
  if (!writing.label_key.empty()) require_label_key(profile, writing.label_key);
  ExportOptions options = writing;
  options.sysroot = input.stream.search.sysroot;
  Sink out(file.fd(), file.name());
  format.write({profile, registers, options, diagnostics, out});
  out.flush();
  file.publish();
}

}  // namespace regprof
