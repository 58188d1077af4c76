#include "import/imported_profile.h"

#include <fmt/format.h>

#include "base/text/escape.h"
#include "import/file_kind.h"
#include "import/pprof_reader.h"
#include "import/profile_file.h"
#include "profile/build/prune_profile.h"
#include "profile/load/filter_profile.h"

namespace regprof {
namespace {

class ImportedProfile final : public SummedSource {
 public:
  ImportedProfile(const std::string& path, FileDescriptor file, const ImportOptions& options)
      : path_(path),
        name_(path == "-" ? "standard input" : printable(path)),
        options_(options),
        file_(std::move(file)) {
    naming_errors([this] { format_ = identify_profile(file_.start()); });
  }

  Profile load(const FilterSpec& filter, const LoadOptions& options, bool inlines, Diagnostics& diagnostics) override {
    require_answerable_by_sums(filter, options, name_);
    if (filter.dates) {
      throw UsageError(fmt::format("--since and --until need the samples' times, and {} holds only sums", name_),
                       "Leave them out.");
    }
    Profile profile;
    naming_errors([&] {
      const std::string_view contents = file_.contents();
      profile = format_ == ProfileFormat::pprof ? read_pprof(contents, name_, diagnostics)
                                                : read_folded(contents, name_, options_.folded_column, diagnostics);
    });
    profile.recordings.front().path = path_;
    if (!inlines) drop_inlined_calls(profile);
    return filter_profile(std::move(profile), filter, diagnostics);
  }

 private:
  template <class Step>
  void naming_errors(Step step) const {
    try {
      step();
    } catch (const Error& error) {
      throw Error(fmt::format("cannot read {}: {}", name_, error.what()), error.remedy());
    }
  }

  std::string path_;
  std::string name_;
  ImportOptions options_;
  ProfileFile file_;
  ProfileFormat format_ = ProfileFormat::folded;
};

}  // namespace

std::shared_ptr<SummedSource> open_imported_profile(const std::string& path, const ImportOptions& options) {
  FileDescriptor file = open_unless_recording(path);
  return file ? std::make_shared<ImportedProfile>(path, std::move(file), options) : nullptr;
}

}  // namespace regprof
