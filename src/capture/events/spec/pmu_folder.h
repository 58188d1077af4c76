#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace regprof {

/// The names in a folder, sorted. Empty if it cannot be read.
[[nodiscard]] std::vector<std::string> sorted_entries(const std::string& folder);

/// One PMU as sysfs describes it: its type, where each term goes in the attr, and its named events.
class PmuFolder {
 public:
  /// None if `root` has no such PMU.
  [[nodiscard]] static std::optional<PmuFolder> find(const std::string& root, std::string_view name);
  [[nodiscard]] static std::vector<PmuFolder> all(const std::string& root);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::uint32_t type() const { return type_; }
  /// The CPUs of a PMU that counts on one kind of core, sorted. Empty for any other PMU.
  [[nodiscard]] std::vector<int> cpus() const;

  [[nodiscard]] std::vector<std::string> event_names() const;
  /// The terms that a named event stands for. The name is in any letter case.
  [[nodiscard]] std::optional<std::string> event_terms(std::string_view event) const;
  /// The type and configs of a named event, less any term whose value the user must give.
  [[nodiscard]] std::optional<perf_event_attr> event_attr(std::string_view event) const;
  [[nodiscard]] std::vector<std::string> term_names() const;

  /// Puts `value` in the term's bits. False if there is no such term. Throws UsageError if it does not fit.
  bool set_term(std::string_view term, std::uint64_t value, perf_event_attr& attr) const;

 private:
  PmuFolder(std::string path, std::string_view name, std::uint32_t type)
      : path_(std::move(path)), name_(name), type_(type) {}

  std::string path_;
  std::string name_;
  std::uint32_t type_;
};

/// `config`, `config1` or `config2`. Null for any other name.
[[nodiscard]] __u64* config_word(std::string_view name, perf_event_attr& attr);

}  // namespace regprof
