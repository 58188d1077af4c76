#pragma once

#include <utility>

#include "model/frame.h"

namespace regprof {

/// A place in native code: an offset in a module, so that processes share it, or else an address in some mode.
struct CodeKey {
  const Module* module = nullptr;
  std::uint64_t position = 0;
  Mode mode = Mode::unknown;

  explicit CodeKey(const Frame& frame)
      : module(frame.module),
        position(frame.mode == Mode::user && frame.module != nullptr ? frame.lookup_offset().value
                                                                     : frame.lookup_address().value),
        mode(frame.mode) {}

  bool operator==(const CodeKey&) const = default;

  /// Keys that differ only in their mode are too rare to be worth hashing it.
  template <class Hash>
  friend Hash AbslHashValue(Hash hash, const CodeKey& key) {
    return Hash::combine(std::move(hash),
                         key.position * 0x9e3779b97f4a7c15 + reinterpret_cast<std::uintptr_t>(key.module));
  }
};

}  // namespace regprof
