#include "api/conversions.h"
#include "api/loaded_profile_state.h"
#include "api/messages.h"
#include "api/published_sample.h"
#include "import/imported_profile.h"

namespace regprof::inline v1 {

struct ProfileLoader::State {
  LookupOptions lookup;
  FilterSpec filter;
  std::vector<std::function<bool(const CorrectedSample&, const SampleDetails&)>> tests;
  std::optional<Expression> weight;
  bool has_timeline = true;
  bool native = false;
};

ProfileLoader::ProfileLoader(const LookupOptions& options) : state_(std::make_unique<State>()) {
  state_->lookup = options;
}
ProfileLoader::ProfileLoader(ProfileLoader&&) noexcept = default;
ProfileLoader& ProfileLoader::operator=(ProfileLoader&&) noexcept = default;
ProfileLoader::~ProfileLoader() = default;

ProfileLoader& ProfileLoader::pid(std::uint32_t id) {
  state_->filter.pids.push_back({id, id});
  return *this;
}

ProfileLoader& ProfileLoader::tid(std::uint32_t id) {
  state_->filter.tids.push_back({id, id});
  return *this;
}

ProfileLoader& ProfileLoader::cpu(std::uint32_t number) {
  state_->filter.cpus.push_back({number, number});
  return *this;
}

ProfileLoader& ProfileLoader::comm(std::string_view pattern) {
  state_->filter.comms.emplace_back(pattern);
  return *this;
}

ProfileLoader& ProfileLoader::event(std::string_view pattern) {
  state_->filter.events.emplace_back(pattern);
  return *this;
}

ProfileLoader& ProfileLoader::function(std::string_view pattern) {
  state_->filter.functions.emplace_back(pattern);
  return *this;
}

ProfileLoader& ProfileLoader::module(std::string_view pattern) {
  state_->filter.modules.emplace_back(pattern);
  return *this;
}

ProfileLoader& ProfileLoader::label(std::string_view key, std::string_view pattern) {
  state_->filter.labels[std::string(key)].emplace_back(pattern);
  return *this;
}

ProfileLoader& ProfileLoader::between(std::chrono::nanoseconds from, std::chrono::nanoseconds to) {
  if (from.count() < 0 || from > to) {
    throw UsageError("the times are negative, or in the wrong order", "Pass 0 <= from <= to.");
  }
  state_->filter.elapsed = Interval{static_cast<std::uint64_t>(from.count()), static_cast<std::uint64_t>(to.count())};
  return *this;
}

ProfileLoader& ProfileLoader::on_cpu() {
  state_->filter.keep_running = true;
  state_->filter.keep_waiting = false;
  return *this;
}

ProfileLoader& ProfileLoader::off_cpu() {
  state_->filter.keep_running = false;
  state_->filter.keep_waiting = true;
  return *this;
}

ProfileLoader& ProfileLoader::where(std::string_view expression) {
  state_->filter.where.push_back(Expression::parse(expression));
  return *this;
}

ProfileLoader& ProfileLoader::keep_if(std::function<bool(const CorrectedSample&, const SampleDetails&)> test) {
  state_->tests.push_back(std::move(test));
  return *this;
}

ProfileLoader& ProfileLoader::weigh_by(std::string_view expression) {
  state_->weight = Expression::parse(expression);
  return *this;
}

ProfileLoader& ProfileLoader::native() {
  state_->native = true;
  return *this;
}

ProfileLoader& ProfileLoader::without_timeline() {
  state_->has_timeline = false;
  return *this;
}

LoadedProfile ProfileLoader::load(const std::string& path) const { return load_all({path}); }

LoadedProfile ProfileLoader::load_all(const std::vector<std::string>& paths) const {
  LoadedProfile profile;
  LoadedProfile::State& result = *profile.state_;
  result.export_options.sysroot = state_->lookup.sysroot;
  result.on_warning = state_->lookup.on_warning;

  FilterSpec filter = state_->filter;
  PublishedSample published;
  if (!state_->tests.empty()) {
    filter.conditions.emplace_back([&](const Sample& sample) {
      published.assign(&sample);
      return std::ranges::all_of(state_->tests, [&](auto& test) { return test(published.sample, published.details); });
    });
  }
  LoadOptions options =
      load_options_for(state_->has_timeline ? ExportDetail::registers : ExportDetail::lines, *result.registers);
  options.native = state_->native;
  options.weight = state_->weight;
  Diagnostics diagnostics(warning_listener(state_->lookup));
  result.loaded = with_library_errors(Messenger::reader, [&] {
    Sources sources{.stream = stream_options(state_->lookup)};
    for (const std::string& path : paths) {
      if (std::shared_ptr<SummedSource> sums = open_imported_profile(path)) {
        sources.summed.push_back(std::move(sums));
      } else {
        sources.paths.push_back(path);
      }
    }
    return load_profile(std::move(sources), filter, options, diagnostics);
  });
  return profile;
}

}  // namespace regprof::inline v1
