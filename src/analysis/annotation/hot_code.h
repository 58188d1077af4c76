#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>
#include <tuple>
#include <vector>

#include "base/diagnostics.h"
#include "profile/profile.h"

namespace regprof {

namespace limits {
/// In all listings. Each recording can take half of what is left, for the functions with the most samples.
inline constexpr std::size_t kHotCodeInstructions = 80'000;
}  // namespace limits

/// A SourceFrame that outlives its stream.
struct ListedSource {
  std::string function;
  std::string file;
  std::uint32_t line = 0;
};

struct ListedInstruction {
  ElfAddress address;
  FileOffset offset;
  std::string text;
  /// Innermost first.
  std::vector<ListedSource> chain;
  /// Its place in the function, which shows where others are left out.
  std::size_t index = 0;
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
    FileOffset start;
    std::vector<Frame> frames;
    std::uint64_t samples = 0;
  };

  [[nodiscard]] std::vector<SampledFunction> hottest_first() const;
  /// Adds to the function's listing what that lacks, and returns how many instructions those are.
  std::size_t list(const SampledFunction& function);

  /// By Location::id.
  std::vector<Hit> hits_;
  CodeNames* names_ = nullptr;
  std::vector<CodeListing> listings_;
  /// By module and start: the place in `listings_`. Recordings of one program add to the same listings.
  absl::flat_hash_map<std::tuple<std::string, BuildId, std::uint64_t>, std::size_t> places_;
  std::size_t room_ = limits::kHotCodeInstructions;
};

}  // namespace regprof
