#pragma once

#include <functional>
#include <map>
#include <optional>

#include "support/subprocess.h"

namespace regprof::test {

/// A frame of `script --format jsonl`. What is null there is empty here.
struct ScriptFrame {
  std::uint64_t address = 0;
  std::string function;
  std::string module;
  std::string file;
  unsigned line = 0;
  std::string mode;
  std::string via;
  bool inlined = false;
  std::string runtime;
};

using ScriptRegisters = std::optional<std::map<std::string, std::uint64_t>>;

struct ScriptSample {
  std::string event;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::string comm;
  std::uint64_t time_ns = 0;
  std::uint64_t period = 0;
  std::uint64_t raw_ip = 0;
  std::string raw_mode;
  std::uint64_t ip = 0;
  std::string mode;
  std::string abi;
  std::string intr_abi;
  ScriptRegisters user_regs;
  ScriptRegisters intr_regs;
  std::vector<std::string> notes;
  std::string stack_end;
  std::vector<ScriptFrame> frames;
  std::map<std::string, std::string> labels;

  [[nodiscard]] bool has_note(std::string_view note) const;
  [[nodiscard]] bool has_function(std::string_view function) const;
  /// Whether the kernel was replacing or ending the program, so that the thread had no user stack.
  [[nodiscard]] bool is_in_exec_or_exit() const;
  /// The user-mode functions, root first and joined by ";". With a `module`, only those in the file of that name.
  [[nodiscard]] std::string user_stack(std::string_view module = {}) const;
};

/// The samples of a recording, as `regprof script --format jsonl` gives them.
std::vector<ScriptSample> script_samples(const std::string& recording, const Arguments& more = {});

/// Reads a recording that is still being written until `enough` of its samples pass `test`. False after a minute.
[[nodiscard]] bool wait_for_samples(const std::string& recording, std::ptrdiff_t enough,
                                    const std::function<bool(const ScriptSample&)>& test);

/// The share of the samples whose stack reaches a root, among those that are not in exec or exit.
double whole_share(const std::vector<ScriptSample>& samples);

/// Whether workloads/calltree.c, built as `module`, can ever have this stack.
bool is_true_calltree_stack(const ScriptSample& sample, std::string_view module);

/// For a test that records without privilege.
bool users_may_profile();

}  // namespace regprof::test
