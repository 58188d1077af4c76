#pragma once

// V8's heap, as it is now. A value is a small integer (Smi) in the upper half of a word, or the address of an object
// plus one. An object starts with a pointer to its Map, which has its instance type. The collector overwrites that
// pointer when it moves the object, so each read here checks the type.

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>

#include <array>
#include <optional>
#include <string>

#include "base/os/target_memory.h"
#include "runtimes/v8/layout.h"

namespace regprof::v8 {

/// One value in the heap or on the stack.
struct Tagged {
  std::uint64_t bits = 0;

  bool operator==(const Tagged&) const = default;

  /// By a strong reference, and in the lower half of the address space.
  [[nodiscard]] constexpr bool is_object() const { return (bits & 0xffff'0000'0000'0007) == 1; }
  [[nodiscard]] constexpr Address address() const { return {bits - 1}; }
  /// The same object, if this is a weak reference to it.
  [[nodiscard]] constexpr Tagged strong() const { return {bits & ~std::uint64_t{2}}; }
  [[nodiscard]] constexpr std::int32_t smi() const { return static_cast<std::int32_t>(bits >> 32); }
};

/// The first bytes of an object, which hold all the fixed fields that are read. A field past them reads as zero.
class Object {
 public:
  Tagged self;
  ObjectKind kind = ObjectKind::other;
  std::uint16_t instance_type = 0;

  template <std::integral T>
  [[nodiscard]] T get(std::size_t offset) const {
    return offset + sizeof(T) <= size_ ? load<T>(bytes_.data() + offset) : T{};
  }
  [[nodiscard]] Tagged field(std::size_t offset) const { return {get<std::uint64_t>(offset)}; }

 private:
  friend class Heap;

  std::array<std::byte, 128> bytes_{};
  std::size_t size_ = 0;
};

/// The elements of a FixedArray or its like. One that is out of range reads as zero.
struct TaggedArray {
  std::vector<Tagged> elements;

  [[nodiscard]] Tagged operator[](std::size_t index) const {
    return index < elements.size() ? elements[index] : Tagged{};
  }
};

class Heap {
 public:
  static constexpr std::size_t kArrayLength = 8;
  static constexpr std::size_t kArrayData = 16;
  static constexpr std::size_t kStringLength = 12;

  /// Takes some of a string's characters: Latin-1 if `character_bytes` is 1, and UTF-16 if it is 2.
  using TextVisitor = absl::FunctionRef<void(Bytes characters, std::size_t character_bytes)>;

  Heap(const TargetMemory& memory, Layout layout) : memory_(memory), layout_(std::move(layout)) {}

  [[nodiscard]] const TargetMemory& memory() const { return memory_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

  /// Its kind is `other` if there is no object.
  [[nodiscard]] Object object(Tagged value);
  [[nodiscard]] std::optional<Object> object(Tagged value, ObjectKind kind);
  /// Of the objects that start with `map`.
  [[nodiscard]] ObjectKind kind_by_map(Tagged map) { return kind_of_type(instance_type(map)); }
  /// Whatever the object's type, even after it has moved. Zero if it cannot be read.
  [[nodiscard]] Tagged field(Tagged object, std::uint64_t offset) const;

  [[nodiscard]] std::optional<ByteBuffer> byte_array(Tagged value);
  /// Its first elements, up to `most`.
  [[nodiscard]] std::optional<TaggedArray> array(Tagged value, std::size_t most);

  /// In UTF-8, and cut short if it is longer than any sensible name.
  [[nodiscard]] std::optional<std::string> name(Tagged string);
  /// Visits up to `most` characters in order. False if some could not be read.
  [[nodiscard]] bool visit_string(Tagged string, std::uint64_t most, TextVisitor visit);

 private:
  [[nodiscard]] std::uint16_t instance_type(Tagged map);
  [[nodiscard]] ObjectKind kind_of_type(std::uint16_t type) const;
  [[nodiscard]] std::optional<std::size_t> array_length(Tagged value, ObjectKind kind);
  [[nodiscard]] bool visit_characters(Address start, std::uint64_t count, std::size_t width, TextVisitor visit);

  const TargetMemory& memory_;
  Layout layout_;
  /// The maps of all the kinds that are read lie in read-only space, and never move.
  absl::flat_hash_map<std::uint64_t, std::uint16_t> instance_types_;
  ByteBuffer characters_;
};

}  // namespace regprof::v8
