// A folder can hold weeks of files, so they are ruled out in two steps. A rotated file's name says when it began and
// its modification time when it ended, which needs no opening. Of the rest only the header is read, for the times of
// the first and last samples and the index of labels.

#include "profile/load/recording_folder.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <filesystem>
#include <set>
#include <tuple>

#include "base/text/dates.h"
#include "base/text/escape.h"
#include "base/text/quantity.h"
#include "perfdata/read/recording_header.h"
#include "query/names.h"
#include "regprof/error.h"

namespace regprof {
namespace {

/// How far a name and a modification time may be off, by the clocks of file systems and by samples that come late.
constexpr std::uint64_t kFileTimeSlackNs = 5'000'000'000;

bool intervals_overlap(Interval a, Interval b) { return a.first <= b.last && b.first <= a.last; }

Interval with_slack(Interval dates) {
  return {dates.first - std::min(dates.first, kFileTimeSlackNs), dates.last + std::min(~dates.last, kFileTimeSlackNs)};
}

std::optional<Interval> dates_in_header(const RecordingInfo& info, std::uint64_t modified_ns) {
  if (!info.clock) return std::nullopt;
  if (const auto times = info.sample_times)
    return Interval{info.clock->date_of(times->first), info.clock->date_of(times->second)};
  // A finished file without samples.
  if (info.label_index) return Interval{info.clock->date_ns, info.clock->date_ns};
  return Interval{info.clock->date_ns, std::max(info.clock->date_ns, modified_ns)};
}

LabelIndex labels_in_header(const RecordingInfo& info) {
  if (info.label_index) return *info.label_index;
  LabelIndex labels;
  for (const auto& [key, value] : info.labels) {
    if (std::ranges::count(info.variables, key, &RecordedVariable::key) == 0) labels.add(key, value);
  }
  labels.has_all_keys = false;
  return labels;
}

/// Whether some sample of the file can have the key with one of those values.
bool may_have_label(const LabelIndex& index, const std::string& key, const std::vector<std::string>& patterns) {
  const auto values = index.keys.find(key);
  if (values == index.keys.end()) return !index.has_all_keys;
  return !values->second.is_listed || std::ranges::any_of(values->second.list, [&](const std::string& value) {
    return std::ranges::any_of(patterns, [&](const std::string& pattern) { return wildcard_matches(pattern, value); });
  });
}

/// A few of the newest files, which between them show the values that a key has.
std::vector<FolderEntry> examples_of_label(const std::vector<FolderEntry>& entries, const std::string& key) {
  constexpr std::size_t kMostExamples = 8;
  std::vector<FolderEntry> examples;
  std::set<std::string_view> shown;
  for (auto entry = entries.rbegin(); entry != entries.rend() && examples.size() < kMostExamples; ++entry) {
    const auto values = entry->labels.keys.find(key);
    if (values == entry->labels.keys.end()) continue;
    const std::size_t earlier = shown.size();
    shown.insert(values->second.list.begin(), values->second.list.end());
    if (shown.size() > earlier) examples.insert(examples.begin(), *entry);
  }
  return examples;
}

void choose_by_labels(std::vector<FolderEntry>& entries, const LabelPatterns& labels) {
  using namespace wait_label;
  for (const auto& wanted : labels) {
    const std::string& key = wanted.first;
    const auto has_key = [&](const FolderEntry& entry) { return entry.labels.keys.contains(key); };
    const auto lacks_value = [&](const FolderEntry& entry) {
      return !may_have_label(entry.labels, key, wanted.second);
    };
    // Readers work out the labels of waits, and perhaps others that no file has.
    const bool is_of_waits = std::ranges::count(std::array{kReason, kWaker, kLock, kHolder}, key) != 0;
    if (is_of_waits || std::ranges::none_of(entries, has_key)) continue;
    if (std::ranges::all_of(entries, lacks_value)) {
      // From their samples, the filter tells the user which values there are instead.
      entries = examples_of_label(entries, key);
      return;
    }
    std::erase_if(entries, lacks_value);
  }
}

class FolderScan {
 public:
  FolderScan(const std::string& folder, std::optional<Interval> wanted) : folder_(printable(folder)), wanted_(wanted) {
    std::error_code error;
    std::vector<std::string> paths;
    for (std::filesystem::directory_iterator entry(folder, error), end; entry != end; entry.increment(error)) {
      const std::string name = entry->path().filename();
      if (!name.starts_with('.') && !name.ends_with(".old")) paths.push_back(entry->path());
    }
    if (error) {
      throw Error(fmt::format("cannot list the folder {}: {}", folder_, error.message()),
                  "Recordings are private to the user who made them. Read them as that user, or with sudo.");
    }
    std::ranges::sort(paths);
    for (const std::string& path : paths) look_at(path);
  }

  std::vector<FolderEntry> finish(Diagnostics& diagnostics) {
    if (first_failure_) {
      const std::string text =
          fmt::format("{} in {} left out: {}", format_count(failures_, "file"), folder_, first_failure_->what());
      if (chosen_.empty() && !all_dates_ && undated_ == 0)
        throw Error(no_recordings() + "; " + text, first_failure_->remedy());
      diagnostics.warn(text);
    }
    if (undated_ != 0) {
      diagnostics.warn(fmt::format("{} in {} left out for lack of dates, which --since and --until need",
                                   format_count(undated_, "recording"), folder_));
    }
    if (!chosen_.empty()) return std::move(chosen_);
    if (!all_dates_ && undated_ == 0) throw Error(no_recordings(), "Record into it with -o, or name a file.");
    throw Error(no_recordings() + " from that time",
                all_dates_
                    ? fmt::format("Its files are from {}.", format_date_range(all_dates_->first, all_dates_->last))
                    : "Leave out --since and --until.");
  }

 private:
  [[nodiscard]] std::string no_recordings() const { return fmt::format("the folder {} has no recordings", folder_); }

  void look_at(const std::string& path) {
    struct stat status{};
    if (stat(path.c_str(), &status) != 0) return;
    if (S_ISDIR(status.st_mode) ? is_folder_of_recordings(path) : !S_ISREG(status.st_mode)) return;
    const auto modified_ns = static_cast<std::uint64_t>(status.st_mtim.tv_sec) * 1'000'000'000 +
                             static_cast<std::uint64_t>(status.st_mtim.tv_nsec);
    // A link such as "latest" must not count its file twice. Some network file systems repeat inode numbers.
    if (!seen_.emplace(status.st_dev, status.st_ino, status.st_size, modified_ns).second) return;
    if (is_ruled_out_by_name(path, modified_ns)) return;
    try {
      const RecordingInfo info = read_recording_header(path);
      add({path, static_cast<std::uint64_t>(status.st_size), dates_in_header(info, modified_ns),
           labels_in_header(info)},
          info.sample_times.has_value());
    } catch (const Error& error) {
      if (access(path.c_str(), F_OK) != 0) return;
      if (failures_++ == 0) first_failure_ = error;
    }
  }

  bool is_ruled_out_by_name(const std::string& path, std::uint64_t modified_ns) {
    const std::optional<std::uint64_t> began_ns = wanted_ ? date_of_stamped_path(path) : std::nullopt;
    // A file that was last written before it began has a modification time that means nothing.
    if (!began_ns || modified_ns + kFileTimeSlackNs < *began_ns) return false;
    if (intervals_overlap(with_slack({*began_ns, modified_ns}), *wanted_)) return false;
    note_dates({*began_ns, modified_ns});
    return true;
  }

  void add(FolderEntry entry, bool has_exact_dates) {
    if (wanted_ && !entry.dates) {
      ++undated_;
      return;
    }
    if (entry.dates) note_dates(*entry.dates);
    if (!wanted_ || intervals_overlap(has_exact_dates ? *entry.dates : with_slack(*entry.dates), *wanted_))
      chosen_.push_back(std::move(entry));
  }

  void note_dates(Interval dates) {
    const Interval known = all_dates_.value_or(dates);
    all_dates_ = {std::min(known.first, dates.first), std::max(known.last, dates.last)};
  }

  std::string folder_;
  std::optional<Interval> wanted_;
  std::vector<FolderEntry> chosen_;
  std::set<std::tuple<dev_t, ino_t, off_t, std::uint64_t>> seen_;
  /// Of all its recordings, chosen or not.
  std::optional<Interval> all_dates_;
  std::uint64_t undated_ = 0;
  std::uint64_t failures_ = 0;
  std::optional<Error> first_failure_;
};

}  // namespace

bool is_folder_of_recordings(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  return path != "-" && fs::is_directory(path, ignored) && !fs::is_regular_file(fs::path(path) / "data", ignored);
}

std::vector<FolderEntry> list_recordings(const std::string& folder, const FilterSpec& filter,
                                         Diagnostics& diagnostics) {
  std::vector<FolderEntry> entries = FolderScan(folder, filter.dates).finish(diagnostics);
  choose_by_labels(entries, filter.labels);
  return entries;
}

std::vector<std::string> expand_folders(const std::vector<std::string>& paths, const FilterSpec& filter,
                                        Diagnostics& diagnostics) {
  std::vector<std::string> recordings;
  std::vector<Error> empty_folders;
  for (const std::string& path : paths) {
    if (!is_folder_of_recordings(path)) {
      recordings.push_back(path);
      continue;
    }
    try {
      for (FolderEntry& entry : list_recordings(path, filter, diagnostics)) recordings.push_back(std::move(entry.path));
    } catch (const Error& error) {
      // Of a folder for each host, some may have nothing from that time.
      if (!filter.dates) throw;
      empty_folders.push_back(error);
    }
  }
  if (recordings.empty() && !empty_folders.empty()) throw Error(empty_folders.front());
  for (const Error& error : empty_folders) diagnostics.warn(error.what());
  return recordings;
}

bool was_removed_meanwhile(const std::string& path, Diagnostics& diagnostics) {
  if (access(path.c_str(), F_OK) == 0 || errno != ENOENT) return false;
  diagnostics.warn(fmt::format("{} was removed before it could be read, so its samples are missing", printable(path)));
  return true;
}

}  // namespace regprof
