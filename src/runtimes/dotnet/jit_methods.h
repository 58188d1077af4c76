#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/address.h"

namespace regprof::dotnet {

struct JitMethod {
  Range<Address> range;
  /// Empty for the runtime's own code.
  std::string name;
  /// No compiler made it, and it can be a block of many stubs.
  bool is_stub = false;
  /// It is known to be of the kind that the collector frees.
  bool is_dynamic = false;
};

/// Where the JIT's methods are now. The runtime reuses the memory of dynamic methods and of unloaded assemblies, and a
/// perf map does not say when. So memory that has changed hands gives no name to the samples from before that was read.
class JitMethods {
 public:
  /// Returns whether it takes the place of other code.
  bool add(JitMethod method, std::uint64_t read_ns);
  /// No sample from before this time will be looked up.
  void advance_to(std::uint64_t time_ns);

  /// Valid until the next `add`.
  [[nodiscard]] const JitMethod* find(Address address) const;
  /// Whether another method may have been there at the time of `advance_to`.
  [[nodiscard]] bool has_changed_hands(Address address) const;

 private:
  struct Replaced {
    Range<Address> range;
    std::uint64_t read_ns = 0;
  };

  /// By their ends. None overlaps another.
  std::map<Address, JitMethod> methods_;
  /// Oldest first.
  std::deque<Replaced> replaced_;
};

}  // namespace regprof::dotnet
