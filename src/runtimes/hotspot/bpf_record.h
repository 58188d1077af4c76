#pragma once

// What HotSpot's part of the BPF capture is told, and what it tells the walk. It is C, for both compile it.

#ifdef __cplusplus
#include <linux/types.h>
#endif

// NOLINTBEGIN(performance-enum-size)
enum { HOTSPOT_TAG = 3, HOTSPOT_CHUNKS = 3 };

/// The words of the record, which a sample has if its thread runs a continuation.
enum hotspot_record_word {
  /// The ContinuationEntry, which lies at the sp of Continuation.enterSpecial's frame.
  HOTSPOT_ENTRY,
  /// For each chunk that has frames, the innermost first: the sp of its top frame, and where its frames end.
  HOTSPOT_FIRST_CHUNK,
  HOTSPOT_RECORD_WORDS = HOTSPOT_FIRST_CHUNK + 2 * HOTSPOT_CHUNKS,
};
// NOLINTEND(performance-enum-size)

/// The way from a JavaThread to the frames that its virtual thread has in the heap.
struct hotspot_continuations {
  /// A compressed reference is an offset from here, in units of 1 << oop_shift bytes.
  __u64 oop_base;
  __u8 oop_shift, oop_bytes;
  /// In the first builds of JDK 21, `chunk_bottom` is the field argsize, which counts from the chunk's end.
  __u8 is_bottom_from_end;
  /// These are offsets of fields: JavaThread::_cont_entry, Continuation.tail, and those of a StackChunk.
  __u16 thread_entry, tail, chunk_parent, chunk_size, chunk_sp, chunk_bottom, chunk_stack;
};
