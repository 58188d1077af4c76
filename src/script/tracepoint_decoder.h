#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/address.h"
#include "base/diagnostics.h"
#include "base/os/isolated_function.h"
#include "perfdata/header/recording_info.h"

namespace regprof {

struct TracepointField {
  struct Pointer {
    std::uint64_t value;
  };
  using Value = std::variant<std::int64_t, std::uint64_t, Pointer, std::string_view, std::vector<std::uint64_t>>;

  std::string_view name;
  Value value;
};

struct KernelFunction {
  Address start;
  std::string_view name;
};
/// The function of the recorded kernel that holds an address, if that is known.
using KernelFunctionFinder = std::function<std::optional<KernelFunction>(Address)>;

/// Reads the raw bytes of tracepoint samples, by the formats that their recording stored.
class TracepointDecoder {
 public:
  /// Both outlive the decoder.
  TracepointDecoder(const RecordingInfo& info, Diagnostics& diagnostics);
  ~TracepointDecoder();

  /// The fields that lie within `raw`, without the `common_` ones. None if `event` has no format.
  [[nodiscard]] std::optional<std::vector<TracepointField>> fields(const Event& event, Bytes raw);
  /// As the kernel would print it. Empty if `event` has no format.
  [[nodiscard]] std::string text(const Event& event, Bytes raw, const KernelFunctionFinder& find_function);

 private:
  struct Format;
  Format* format_of(const Event& event, Bytes raw);
  /// None if the format crashed. `functions` is encoded for the child.
  std::optional<std::string> ask_printer(const Event& event, Bytes functions, Bytes raw);

  const RecordingInfo& info_;
  Diagnostics& diagnostics_;
  /// By the event's index. Null where there is none.
  std::map<std::size_t, std::unique_ptr<Format>> formats_;
  /// Knows the formats that there were when it started.
  std::optional<IsolatedFunction> printer_;
};

}  // namespace regprof
