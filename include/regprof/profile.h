#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "regprof/details.h"
#include "regprof/samples.h"

namespace regprof::inline v1 {

/// The sum of the samples that agree in their event, thread, stack, notes and labels. The library owns it. It is valid
/// during the call that it is passed to, and its texts until the profile changes.
class REGPROF_API StackTotal {
 public:
  StackTotal(const StackTotal&) = delete;
  StackTotal& operator=(const StackTotal&) = delete;

  [[nodiscard]] std::string_view event() const;
  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] std::uint64_t weight() const;
  /// What the weight counts, such as "nanoseconds", "cycles" or "calls".
  [[nodiscard]] std::string_view unit() const;

  [[nodiscard]] std::optional<std::uint32_t> pid() const;
  [[nodiscard]] std::optional<std::uint32_t> tid() const;
  [[nodiscard]] std::string_view comm() const;

  /// Leaf first. A function without a symbol is named as in reports, such as "libc.so.6+0x23260". An address is that of
  /// the first sample that had the frame. A script's frame has none, and its module is the script.
  [[nodiscard]] std::span<const NamedFrame> frames() const;
  [[nodiscard]] StackEnd stack_end() const;
  [[nodiscard]] Notes notes() const;
  [[nodiscard]] const SampleDetails& details() const;

 protected:
  StackTotal() = default;
  ~StackTotal() = default;
};

/// Samples, summed by their stacks. It holds all of its names, and needs no file once it is loaded.
class REGPROF_API LoadedProfile {
 public:
  /// A profile of nothing, to merge others into.
  LoadedProfile();
  LoadedProfile(LoadedProfile&&) noexcept;
  LoadedProfile& operator=(LoadedProfile&&) noexcept;
  ~LoadedProfile();

  /// Those in the profile; those that a filter left out; those that the recorders lost.
  [[nodiscard]] std::uint64_t samples() const;
  [[nodiscard]] std::uint64_t filtered_out() const;
  [[nodiscard]] std::uint64_t lost() const;

  void for_each_stack(const std::function<void(const StackTotal&)>& visit) const;

  /// Adds `other`'s samples, as if both had been loaded together, in a time that goes with the size of `other`. The
  /// result has a timeline only if both have one, and its HTML page has no tables of register values.
  void merge(const LoadedProfile& other);

  /// The bytes that `regprof export --format FORMAT --no-source` writes. Throws UsageError if `format` is none of
  /// `export_format_names()`, or needs a timeline that the profile lacks.
  [[nodiscard]] std::string export_as(std::string_view format) const;
  /// The same into a file, which appears only when it is whole. Without a format, the path's extension decides.
  void export_to(const std::string& path, std::string_view format = {}) const;

  /// Makes an HTML page hold the source lines around its samples. They are read when it is exported.
  void include_source_lines(bool include = true);

 private:
  friend class ProfileLoader;
  struct State;
  std::unique_ptr<State> state_;
};

/// Such as "folded" and "pprof".
[[nodiscard]] REGPROF_API std::vector<std::string_view> export_format_names();

/// Says which samples to keep and how to weigh them, and then loads any number of profiles:
///
///     LoadedProfile profile = ProfileLoader().comm("nginx").label("service", "shop").load("regprof.data");
///
/// Each filter means what the option of `regprof report` with its name means. A sample must pass every kind of filter
/// that was given. Of one kind it must match any, except that all of `where` and `keep_if` must hold, and one value for
/// each key of `label`.
class REGPROF_API ProfileLoader {
 public:
  /// `on_warning` is also called when a profile is exported, if the format leaves something out.
  explicit ProfileLoader(const LookupOptions& options = {});
  ProfileLoader(ProfileLoader&&) noexcept;
  ProfileLoader& operator=(ProfileLoader&&) noexcept;
  ~ProfileLoader();

  ProfileLoader& pid(std::uint32_t id);
  ProfileLoader& tid(std::uint32_t id);
  ProfileLoader& cpu(std::uint32_t number);
  /// Patterns can have the wildcards `*` and `?`.
  ProfileLoader& comm(std::string_view pattern);
  ProfileLoader& event(std::string_view pattern);
  /// Anywhere on the stack.
  ProfileLoader& function(std::string_view pattern);
  /// The leaf's program or library.
  ProfileLoader& module(std::string_view pattern);
  ProfileLoader& label(std::string_view key, std::string_view pattern);
  /// Counted from each recording's first sample, with both ends included. A second call replaces the first.
  ProfileLoader& between(std::chrono::nanoseconds from, std::chrono::nanoseconds to);
  /// Only CPU time, or only waiting time. The later call decides.
  ProfileLoader& on_cpu();
  ProfileLoader& off_cpu();
  /// Such as "arg1 > 4096". Throws UsageError if it is no expression.
  ProfileLoader& where(std::string_view expression);
  ProfileLoader& keep_if(std::function<bool(const CorrectedSample&, const SampleDetails&)> test);

  /// Weighs each sample by this value instead of its period, such as "arg1" for the bytes of malloc.
  ProfileLoader& weigh_by(std::string_view expression);
  /// Keeps an interpreter's own frames among those of its scripts, as `--native` does. They are folded otherwise.
  ProfileLoader& native();
  /// Keeps nothing for each sample, so that memory grows only with distinct stacks. Formats that show time, which are
  /// html, firefox and speedscope, are then refused.
  ProfileLoader& without_timeline();

  /// Throws Error if a recording cannot be read, or a filter asks for something that none of them has.
  [[nodiscard]] LoadedProfile load(const std::string& path) const;
  [[nodiscard]] LoadedProfile load_all(const std::vector<std::string>& paths) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace regprof::inline v1
