#pragma once

#include <span>
#include <vector>

#include "capture/bpf/variables_protocol.h"
#include "variables/read_program.h"

namespace regprof {

/// Joins programs into one read_plan.
class PlanWriter {
 public:
  struct Search {
    ReadProgram program;
    std::vector<Range<Address>> code;
    std::uint64_t frame_bytes = 0;
    /// As in variable_search.
    std::uint16_t unless_entered = 0;
  };

  /// Its outputs are numbered already.
  void add(const ReadProgram& program) { programs_.push_back(program); }
  /// Those with the same steps become one.
  void add(const Search& search);
  void set_function(std::uint16_t function) { function_ = function; }

  /// Throws UsageError if it does not fit.
  [[nodiscard]] read_plan finish(const AbiInfo& abi) const;

 private:
  std::vector<ReadProgram> programs_;
  std::vector<Search> searches_;
  std::uint16_t function_ = 0;
};

}  // namespace regprof
