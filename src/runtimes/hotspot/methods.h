#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <vector>

#include "model/script_place.h"
#include "runtimes/hotspot/unload_watch.h"

namespace regprof::hotspot {

struct Method {
  struct Line {
    std::uint32_t bci = 0;
    std::uint32_t line = 0;
  };

  /// Such as "shop.Cart.add" and "shop/Cart.java".
  std::string function;
  std::string file;
  /// Where the VM has them. A native method has none.
  Range<Address> bytecodes;
  /// By bytecode index.
  std::vector<Line> lines;
};

/// As it is now. None if no method is there.
[[nodiscard]] std::optional<Method> read_method(const Layout& layout, const TargetMemory& memory, Address address);
/// The text of the Symbol that `pointer` holds the address of. Empty if there is none.
[[nodiscard]] std::string read_symbol(const Layout& layout, const TargetMemory& memory, Address pointer);

/// Reads the VM's Method objects, and remembers each for as long as its address can mean no other.
class Methods {
 public:
  /// All outlive it.
  Methods(const Layout& layout, const TargetMemory& memory, ScriptPlaces& places)
      : layout_(layout), memory_(memory), places_(places), unloads_(layout, memory) {}

  void begin_sample(std::uint64_t time_ns);

  /// The method that was at this address at the sample's time. Null if there was none, or if that is not certain.
  /// Valid until the next sample.
  [[nodiscard]] const Method* find(Address address);
  /// Without a bytecode index, the place has a line only if the method has just one. Null as for `find`.
  [[nodiscard]] const ScriptPlace* place(Address address, std::optional<std::uint32_t> bci, bool is_inlined);

  /// Whether a class may have been unloaded since the sample, so that a true method can be unknown.
  [[nodiscard]] bool is_in_doubt() const { return time_ns_ < unloads_.quiet_since_ns(); }
  /// What has just been read is what a sample from this time on saw, as far as classes go.
  [[nodiscard]] std::uint64_t look_for_unloading();

 private:
  struct Known {
    Method method;
    /// It is the method of the samples from this time on.
    std::uint64_t since_ns = 0;
    /// And it is read anew for one after this time, or after a class has been unloaded.
    std::uint64_t until_ns = 0;
    std::uint64_t read_ns = 0;
    absl::flat_hash_map<std::pair<std::optional<std::uint32_t>, bool>, const ScriptPlace*> places;
  };

  [[nodiscard]] Known* known_at(Address address);

  const Layout& layout_;
  const TargetMemory& memory_;
  ScriptPlaces& places_;
  UnloadWatch unloads_;
  std::uint64_t time_ns_ = 0;
  absl::node_hash_map<Address, Known> known_;
  /// Roughly what has been read since `known_` was last emptied.
  std::size_t bytes_ = 0;
};

/// The UTF-8 form of a text in the JVM's modified UTF-8, which has surrogate pairs.
[[nodiscard]] std::string from_modified_utf8(std::string_view text);

}  // namespace regprof::hotspot
