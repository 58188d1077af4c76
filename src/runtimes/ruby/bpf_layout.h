#pragma once

// Where one build of Ruby keeps what the walker reads, and what the walker writes. scripts/layouts/ruby.rb finds the
// offsets that differ between versions.

#include "../interpreters/bpf_record.h"

// NOLINTBEGIN(performance-enum-size, modernize-avoid-c-arrays)
/// In bytes. A field that the version lacks is zero.
struct ruby_offsets {
  /// sizeof(rb_control_frame_t)
  __u32 frame_bytes;
  /// `location` and `insns_info` in rb_iseq_constant_body.
  __u32 body_location, body_lines;
  /// Of a short string, from the object's start.
  __u32 embedded_text;
  __u32 singleton_flag;
  /// From 3.3 on, a class has fields for its name and for the object that a singleton class is attached to.
  __u32 class_path, class_attached;
  /// Before that they are hidden instance variables: in a table in 3.1, and in an array that a shape describes in 3.2.
  __u32 class_table, class_values, vm_shapes;
  /// `ids` in ruby_global_symbols.
  __u32 symbols_ids;
};

/// How to get from the thread pointer to the file's thread-local variables.
enum ruby_tls_model {
  /// `tls_place` is their distance from it, as in a program.
  RUBY_TLS_FIXED,
  /// In the others `tls_place` is a slot that the dynamic linker fills. This one gets the module's number.
  RUBY_TLS_MODULE,
  /// The distance of the variable that is `tls_slot_offset` bytes into them.
  RUBY_TLS_DISTANCE,
};

enum { RUBY_MOST_ENTRY_FUNCTIONS = 6 };

struct ruby_layout {
  __u64 tls_model, tls_place, tls_slot_offset;
  /// The part of the thread-local variables that has ruby_current_ec.
  __u32 tls_start, tls_end;
  /// Where the thread pointer has the vector of all modules' variables, and the size of that one's entries.
  __s32 dtv_offset;
  __u32 dtv_entry_bytes;
  /// ruby_global_symbols and ruby_current_vm_ptr in the file, or zero.
  __u64 symbols, vm;
  /// Whether its YJIT makes a frame the current one before it fills that in, as 3.1's does.
  __u64 pushes_frames_early;
  /// vm_exec and whatever else calls the evaluation loop, in the file.
  struct {
    __u64 start, end;
  } entry_functions[RUBY_MOST_ENTRY_FUNCTIONS];
  struct ruby_offsets at;
};

enum {
  /// A text is the address of an object in the record, with its size from this bit up.
  RUBY_TEXT_SIZE_SHIFT = 52,
  /// How much machine code the record has of a thread whose frame may be half pushed.
  RUBY_JIT_CODE_BYTES = 96,
};

enum ruby_frame_flag {
  RUBY_IS_C_METHOD = 1,
  /// It was pushed for a call of vm_exec, which returns when the frame does.
  RUBY_IS_ENTRY = 2,
  RUBY_IS_RESCUE = 4,
  RUBY_IS_SINGLETON = 8,
  RUBY_HAS_BAD_PC = 16,
  /// It is the innermost frame, and does not hold together.
  RUBY_IS_DAMAGED = 32,
  /// It is the innermost control frame, which a frame that the walker leaves out may also be.
  RUBY_IS_CURRENT = 64,
};

/// The words of a frame in the record. The first frame is a ruby_context instead.
struct ruby_frame {
  /// Texts. `owner` names the class or module of the method.
  __u64 label, path, owner;
  __u64 c_function;
  __u32 flags;
  /// Of the instruction before the pc, and for the innermost frame also of the one at the pc.
  __u32 line, next_line;
  __u32 unused;
};

struct ruby_context {
  /// ec->cfp, and ec->tag, which lies on the native stack.
  __u64 frame, tag;
  /// The three words of bytecode before the innermost frame's pc, and the one at it.
  __u64 bytecode[4];
};
// NOLINTEND(performance-enum-size, modernize-avoid-c-arrays)
