#pragma once

#include <optional>
#include <vector>

#include "model/script_place.h"
#include "runtimes/v8/functions.h"
#include "runtimes/v8/position_table.h"

namespace regprof::v8 {

/// As in ScriptPlace.
inline constexpr std::string_view kRuntime = "v8";

/// Some words of the heap as they were read. While they stay the same, so does the object that they are part of.
struct Witness {
  static constexpr std::size_t kMostWords = 5;

  Address address;
  std::uint8_t count = 0;
  std::array<std::uint64_t, kMostWords> words{};

  [[nodiscard]] static Witness of(const Object& object, std::size_t offset, std::size_t count);
  [[nodiscard]] bool holds(const TargetMemory& memory) const;
};

/// A copy of what is needed of one function's bytecode or machine code, or of a stub.
struct CompiledFunction {
  enum class Tier : std::uint8_t { stub, interpreted, baseline, maglev, turbofan };

  /// A call that the compiler has replaced by the callee's code.
  struct Inlining {
    SourcePosition call;
    /// An index into `functions`.
    std::uint32_t function = 0;
  };

  Tier tier = Tier::stub;
  /// The one that was compiled, and then those that are inlined in it. A stub has none.
  std::vector<Function> functions;
  /// By inlining id. A call lies in an earlier one, or in no inlined function.
  std::vector<Inlining> inlinings;
  PositionTable positions;
  /// That of interpreted and baseline code.
  Tagged bytecode;
  /// In bytes, of the bytecode or of the machine code.
  std::uint32_t size = 0;
  /// Machine code, and what follows it in its object.
  ByteBuffer instructions;
  /// From this offset on, optimized code only calls the deoptimizer.
  std::uint32_t first_deopt_exit = UINT32_MAX;
  /// The first is the header of the code itself.
  std::vector<Witness> witnesses;

  [[nodiscard]] Bytes machine_code() const { return Bytes(instructions).first(size); }

  /// Appends the functions that run at an offset in the code, innermost first.
  void append_places(std::int64_t code_offset, ScriptPlaces& interned, std::vector<const ScriptPlace*>& out);
  /// Appends only the function that was compiled, without a line.
  void append_function(ScriptPlaces& interned, std::vector<const ScriptPlace*>& out) const;

  /// Roughly, for the bound on a cache.
  [[nodiscard]] std::size_t bytes_held() const;

 private:
  [[nodiscard]] const ScriptPlace* place_at(SourcePosition position, ScriptPlaces& interned);

  absl::flat_hash_map<std::uint64_t, const ScriptPlace*> places_;
};

}  // namespace regprof::v8
