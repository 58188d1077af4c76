#pragma once

#include "runtimes/hotspot/vm_structs.h"

namespace regprof::hotspot {

inline constexpr unsigned kOldestJdk = 17;
inline constexpr unsigned kNewestJdk = 25;

/// What regprof uses of a VM's tables. Each number is a field's offset, or with the name `size` that of its class.
struct Layout {
  using Offset = std::uint32_t;

  /// Throws Error for a version that regprof does not know, and if the tables lack a field.
  [[nodiscard]] static Layout from(const VmStructs& structs, const TargetMemory& memory);

  /// JDK 23 made most of a blob's pointers into offsets, and moved an nmethod's debug info out of the code cache.
  [[nodiscard]] bool has_compact_blobs() const { return jdk >= 23; }

  [[nodiscard]] bool has_continuations() const { return jdk >= 19; }

  [[nodiscard]] bool has_field_streams() const { return jdk >= 21; }

  unsigned jdk = 0;

  /// The addresses of static fields.
  struct {
    Address code_low, code_high, code_heaps, interpreter, call_stub_return, perf_memory, flags, flag_count, vm_classes,
        oop_base, oop_shift;
  } statics;

  struct {
    Offset length, data;
  } array{};
  struct {
    Offset low, low_boundary, high_boundary;
  } space{};
  struct {
    Offset size, memory, segment_map, log2_segment_size;
  } heap{};
  struct {
    Offset size, is_used, segments;
  } block{};
  struct {
    Offset name, bytes, frame_words, frame_complete, code_begin, code_end, relocation_bytes, mutable_data;
  } blob{};
  struct {
    Offset size, method, compile_id, level, entry_bci, verified_entry, osr_entry, stubs, deopt_handler,
        deopt_mh_handler, original_pc, immutable_data, pcs, pcs_end, scopes, metadata;
  } nmethod{};
  struct {
    Offset size, pc, scope;
  } pc_desc{};
  struct {
    Offset const_method, compiled_entry;
  } method{};
  struct {
    Offset size, words, pool, flags, code_size, name_index;
  } const_method{};
  struct {
    Offset size, holder, source_file_index, length;
  } pool{};
  struct {
    Offset name, instance_bytes, pool, methods, fields;
  } klass{};
  struct {
    Offset length, body;
  } symbol{};
  struct {
    Offset size, buffer, end;
  } stub_queue{};
  struct {
    Offset bytes, description;
  } codelet{};
  struct {
    Offset size, name, address;
  } flag{};
};

/// The value of one of the VM's -XX flags that is true or false.
[[nodiscard]] std::optional<bool> read_flag(const Layout& layout, const TargetMemory& memory, std::string_view name);

}  // namespace regprof::hotspot
