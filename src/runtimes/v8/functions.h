#pragma once

// All the closures of one function in the source share a SharedFunctionInfo. That leads to the function's name, and to
// its Script, which has the file's name and text. V8 counts places in characters, so lines come from that text.

#include <absl/container/flat_hash_map.h>

#include <memory>
#include <tuple>

#include "runtimes/v8/heap.h"

namespace regprof::v8 {

struct Script {
  /// Unique in an isolate, and never used again.
  std::int32_t id = 0;
  /// A path, or a name such as "node:fs". Empty for the text of an `eval`.
  std::string file;
  /// The line on which its text starts.
  std::int64_t first_line = 1;
  /// Where each line starts. Empty if the text could not be read.
  std::vector<std::uint32_t> line_starts;

  /// Zero if it is not known.
  [[nodiscard]] std::uint32_t line_at(std::uint32_t position) const;
};

/// Whether the Script at an address has this id.
[[nodiscard]] bool has_script_id(const Heap& heap, Tagged script, std::int32_t id);

struct Function {
  std::string name;
  std::shared_ptr<const Script> script;
  /// Unique in the script.
  std::int32_t literal_id = 0;
  /// Where its SharedFunctionInfo and its Script were when it was read.
  Tagged shared;
  Tagged script_object;
  /// Its own ScopeInfo, likewise.
  Tagged scope_info;

  [[nodiscard]] bool is_same_as(const Function& other) const {
    return literal_id == other.literal_id && script->id == other.script->id && name == other.name;
  }
};

class FunctionReader {
 public:
  explicit FunctionReader(Heap& heap) : heap_(heap) {}

  /// None for a built-in function, and for one that moves while it is read.
  [[nodiscard]] std::optional<Function> read(const Object& shared);
  /// The BytecodeArray that a SharedFunctionInfo has now, or else zero.
  [[nodiscard]] Tagged bytecode_of(const Object& shared);
  /// The one that baseline code was made of.
  [[nodiscard]] Tagged bytecode_in(const Object& code);

 private:
  [[nodiscard]] std::optional<Object> script_of(const Object& shared);
  [[nodiscard]] std::shared_ptr<const Script> read_script(const Object& script);
  [[nodiscard]] std::vector<std::uint32_t> read_line_starts(Tagged script);
  [[nodiscard]] std::optional<std::string> read_name(const Object& shared, const Script& script);
  [[nodiscard]] std::optional<std::string> read_name_at(Tagged holder, std::uint64_t offset);

  Heap& heap_;
  /// By id, name and length, which all survive a move.
  absl::flat_hash_map<std::tuple<std::int32_t, std::string, std::uint32_t>, std::shared_ptr<const Script>> scripts_;
  std::size_t script_bytes_ = 0;
  /// By the address of the SharedFunctionInfo. Many functions are inlined in many others.
  absl::flat_hash_map<std::uint64_t, Function> functions_;
};

}  // namespace regprof::v8
