#pragma once

#include <string>
#include <vector>

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

namespace limits {
/// In the listings of one recording. The functions with the most samples go in first.
inline constexpr std::size_t kHotCodeInstructions = 40'000;
}  // namespace limits

/// A SourceFrame that outlives its stream.
struct ListedSource {
  std::string function;
  std::string file;
  std::uint32_t line = 0;

  auto operator<=>(const ListedSource&) const = default;
};

struct ListedInstruction {
  ElfAddress address;
  FileOffset offset;
  std::string text;
  /// Innermost first.
  std::vector<ListedSource> chain;
  /// Instructions before it are left out.
  bool follows_gap = false;
};

/// A function's instructions. Of a long one, only those near its samples.
struct CodeListing {
  std::string module_path;
  BuildId build_id;
  std::vector<ListedInstruction> instructions;
};

/// Disassembles the functions in which the most samples were taken. Unlike an Annotator, it keeps nothing that points
/// into a stream, so the listings can be shown beside a finished profile.
class HotCode {
 public:
  void add(const Sample& sample);
  /// Call it after each recording's last sample, while its modules are open.
  void end_recording(Diagnostics& diagnostics);

  [[nodiscard]] const std::vector<CodeListing>& listings() const { return listings_; }

 private:
  struct Hit {
    Frame frame;
    std::optional<FileOffset> function_start;
    std::uint64_t samples = 0;
  };
  struct SampledFunction {
    std::vector<Frame> frames;
    std::uint64_t samples = 0;
  };

  [[nodiscard]] std::vector<SampledFunction> hottest_first() const;
  [[nodiscard]] std::vector<ListedInstruction> list(const SampledFunction& function) const;

  /// By Location::id.
  std::vector<Hit> hits_;
  CodeNames* names_ = nullptr;
  std::vector<CodeListing> listings_;
};

}  // namespace regprof
