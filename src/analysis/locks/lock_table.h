#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/sample.h"

namespace regprof {

/// A function's part of the time that was waited for one lock.
struct LockParty {
  /// Empty if it is not known.
  std::string function;
  std::uint64_t waited_ns = 0;
};

struct LockUse {
  /// Empty for the waits whose lock is not known.
  std::string name;
  std::uint64_t waited_ns = 0;
  /// The longest first.
  std::vector<LockParty> waiters;
  std::vector<LockParty> holders;
};

/// Sums the waits for locks: by lock, and within each by the functions that waited for it and that held it.
class LockTable {
 public:
  /// Samples come in time order. Any that is no wait for a lock is passed over.
  void add(const Sample& sample);
  /// The longest waited for first.
  [[nodiscard]] std::vector<LockUse> ranked() const;

 private:
  using Times = std::map<std::string, std::uint64_t, std::less<>>;
  struct Lock {
    Times waiters;
    Times holders;
  };
  /// The slices so far of a long wait, whose holder only its last slice has.
  struct OpenWait {
    const Lock* lock = nullptr;
    std::uint64_t end_ns = 0;
    std::uint64_t waited_ns = 0;
  };

  std::map<std::string, Lock, std::less<>> locks_;
  /// By tid.
  std::map<std::uint32_t, OpenWait> open_waits_;
};

}  // namespace regprof
