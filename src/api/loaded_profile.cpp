#include "api/loaded_profile_state.h"
#include "api/messages.h"
#include "base/os/output_file.h"
#include "base/text/escape.h"
#include "base/text/text.h"

namespace regprof::inline v1 {
namespace {

/// `found` is the result of looking for `wanted`.
const ExportFormat& usable_format(const ExportFormat* found, std::string_view wanted, const Profile& profile) {
  if (found == nullptr) {
    throw UsageError(fmt::format("'{}' does not name a format", printable(wanted)),
                     fmt::format("Pass one of: {}.", join(export_format_names(), ", ")));
  }
  if (found->detail >= ExportDetail::timeline && !profile.has_timeline && !profile.has_imports()) {
    throw UsageError(fmt::format("the {} format needs a timeline, which this profile lacks", found->name),
                     "Load it, and all that is merged into it, without calling without_timeline().");
  }
  return *found;
}

/// A writer's notices say what its format leaves out or changes, so they count as warnings here.
Diagnostics::Listener export_listener(const std::function<void(std::string_view)>& on_warning) {
  return [&on_warning](Diagnostics::Kind kind, std::string_view text) {
    if (kind != Diagnostics::Kind::progress && on_warning) on_warning(with_library_names(text));
  };
}

}  // namespace

std::vector<std::string_view> export_format_names() {
  std::vector<std::string_view> names;
  for (const ExportFormat& format : profile_formats()) names.push_back(format.name);
  return names;
}

LoadedProfile::LoadedProfile() : state_(std::make_unique<State>()) {}
LoadedProfile::LoadedProfile(LoadedProfile&&) noexcept = default;
LoadedProfile& LoadedProfile::operator=(LoadedProfile&&) noexcept = default;
LoadedProfile::~LoadedProfile() = default;

std::uint64_t LoadedProfile::samples() const { return state_->profile().counts.samples; }
std::uint64_t LoadedProfile::filtered_out() const { return state_->profile().counts.filtered_out; }
std::uint64_t LoadedProfile::lost() const { return state_->profile().totals.lost; }

void LoadedProfile::merge(const LoadedProfile& other) {
  State& state = *state_;
  // A builder cannot add the profile that it is changing.
  const std::optional<Profile> own_copy = &other == this ? std::optional(state.profile()) : std::nullopt;
  const Profile& more = own_copy ? *own_copy : other.state_->profile();
  if (!state.merger || (state.profile().has_timeline && !more.has_timeline)) {
    const Profile so_far = state.merger ? state.merger->take() : std::move(state.loaded);
    state.merger.emplace(BuildOptions{.timeline = so_far.has_timeline && more.has_timeline}).add(so_far);
    state.registers = std::make_unique<RegisterTables>();
  }
  state.merger->add(more);
  if (!state.on_warning) state.on_warning = other.state_->on_warning;
  if (state.export_options.sysroot.empty()) state.export_options.sysroot = other.state_->export_options.sysroot;
}

void LoadedProfile::include_source_lines(bool include) { state_->export_options.with_sources = include; }

std::string LoadedProfile::export_as(std::string_view format) const {
  const ExportFormat& chosen = usable_format(format_named(profile_formats(), format), format, state_->profile());
  Diagnostics diagnostics(export_listener(state_->on_warning));
  Sink out;
  chosen.write({state_->profile(), *state_->registers, state_->export_options, diagnostics, out});
  return std::move(out).take_text();
}

void LoadedProfile::export_to(const std::string& path, std::string_view format) const {
  const ExportFormat& chosen = format.empty()
                                   ? usable_format(format_of_path(profile_formats(), path), path, state_->profile())
                                   : usable_format(format_named(profile_formats(), format), format, state_->profile());
  Diagnostics diagnostics(export_listener(state_->on_warning));
  with_library_errors(Messenger::reader, [&] {
    OutputFile file(path, OutputFile::Kind::document);
    Sink out(file.fd(), file.name());
    chosen.write({state_->profile(), *state_->registers, state_->export_options, diagnostics, out});
    out.flush();
    file.publish();
  });
}

}  // namespace regprof::inline v1
