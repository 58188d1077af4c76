#pragma once

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <vector>

#include "model/label.h"
#include "process/process_table.h"

namespace regprof {

/// The labels that a recording states once for a process, and that hold for all its later samples.
class ProcessLabels {
 public:
  /// `processes` outlives this. Only a live stream frees labels, since it can run for ever.
  ProcessLabels(const ProcessTable& processes, bool is_live) : processes_(processes), is_live_(is_live) {}

  /// For every record but samples.
  void apply(const Record& record);
  [[nodiscard]] Labels of(std::uint32_t pid) const;
  /// Gives the records that state them again, for the start of a new file.
  void describe(const RecordObserver& emit) const;

 private:
  struct Statement {
    /// As CommRecord::process_labels.
    std::string text;
    /// Views into `text`.
    std::vector<Label> labels;
    /// Samples trail the exit, so it is kept a while longer.
    bool has_exited = false;
  };

  void forget(std::uint32_t pid);
  void forget_ended_processes();

  const ProcessTable& processes_;
  bool is_live_;
  absl::flat_hash_map<std::uint32_t, std::unique_ptr<Statement>> by_process_;
  /// Samples that were read ahead may still point to these, until the heartbeat after them has been given.
  std::vector<std::unique_ptr<Statement>> replaced_;
  std::vector<std::unique_ptr<Statement>> replaced_before_heartbeat_;
  std::size_t size_after_sweep_ = 0;
};

}  // namespace regprof
