#pragma once

// Runs an interpreter's walker, and writes what it asks for as a record. The includer defines what bpf_walk.h needs,
// and `send_record(context, writer, size)`, which takes the first bytes of `writer->bytes` and is true if it could.

#include "../php/bpf_frames.h"
#include "../python/bpf_frames.h"
#include "../ruby/bpf_frames.h"

enum {
  /// The buffer is sent once it holds this much.
  WALK_SEND_BYTES = 8192,
  /// These bound a walk of a chain that is circular, or endless.
  WALK_MOST_TURNS = 1 << 15,
  WALK_MOST_BYTES = 1 << 20,
};

struct record_writer {
  struct frame_walk walk;
  /// The part of an object that is still to be copied.
  struct object_extent rest;
  __u64 is_unread, result, turns, sent, used;
  /// For the includer's own header of a message.
  __u64 header[2];
  __u8 bytes[WALK_SEND_BYTES + WALK_CHUNK_BYTES + 256];
};

static __always_inline int send_record(void* context, struct record_writer* writer, __u64 size);

static __always_inline enum step_result step_walker(struct frame_walk* walk) {
  switch (walk->interpreter.walker) {
    case PYTHON_WALKER: return python_step(walk);
    case RUBY_WALKER: return ruby_step(walk);
    case PHP_WALKER: return php_step(walk);
    default: return STEP_TORN;
  }
}

/// Returns where the entry's bytes go.
static __always_inline __u8* put_entry(__u8* at, enum walk_entry_kind kind, __u64 size, __u64 value) {
  const struct walk_entry entry = {kind, (__u32)size, value};
  *(struct walk_entry*)at = entry;
  return at + sizeof entry;
}

/// The caller has set the walk's interpreter and the thread's state.
static __always_inline void begin_record(struct record_writer* writer) {
  struct frame_walk* walk = &writer->walk;
  __builtin_memset(walk->state, 0, sizeof walk->state);
  __builtin_memset(walk->copied, 0, sizeof walk->copied);
  walk->has_frame = walk->wanted_count = 0;
  writer->rest.size = writer->is_unread = writer->turns = writer->sent = 0;
  writer->result = STEP_GOES_ON;
  *(__u64*)put_entry(writer->bytes, WALK_START, 8, walk->interpreter.load_bias) = walk->interpreter.file_number;
  writer->used = sizeof(struct walk_entry) + 8;
}

/// These write at `at`, and return how many bytes they wrote.
static __always_inline __u64 write_chunk(struct record_writer* writer, __u8* at) {
  __u64 size = writer->rest.size;
  if (size > WALK_CHUNK_BYTES) size = WALK_CHUNK_BYTES;
  if (!read_target(&writer->walk, at, (__u32)size, writer->rest.address)) writer->is_unread = 1;
  writer->rest.address += size;
  writer->rest.size -= size;
  return (size + 7) & ~7ULL;
}

static __always_inline __u64 write_next(struct record_writer* writer, __u8* at) {
  struct frame_walk* walk = &writer->walk;
  if (writer->rest.size != 0) return write_chunk(writer, at);
  if (writer->is_unread) {
    writer->is_unread = 0;
    put_entry(at, WALK_UNREAD, 0, 0);
    return sizeof(struct walk_entry);
  }
  if (walk->wanted_count != 0) {
    writer->rest = walk->wanted[--walk->wanted_count & (WALK_WANTED_OBJECTS - 1)];
    return sizeof(struct walk_entry) +
           write_chunk(writer, put_entry(at, WALK_OBJECT, writer->rest.size, writer->rest.address));
  }
  if (!walk->has_frame) return 0;
  walk->has_frame = 0;
  __builtin_memcpy(put_entry(at, WALK_FRAME, sizeof walk->frame_words, walk->frame_stack_address), walk->frame_words,
                   sizeof walk->frame_words);
  return sizeof(struct walk_entry) + sizeof walk->frame_words;
}

/// Does one thing: sends, writes or steps. Returns whether the record is finished. Call it at most WALK_MOST_TURNS
/// times.
static __always_inline int take_turn(void* context, struct record_writer* writer) {
  const struct frame_walk* walk = &writer->walk;
  const __u64 used = writer->used;
  ++writer->turns;
  if (used >= WALK_SEND_BYTES) {
    writer->sent += used;
    writer->used = 0;
    return !send_record(context, writer, used) || writer->sent > WALK_MOST_BYTES;
  }
  if ((writer->rest.size | writer->is_unread | walk->wanted_count | walk->has_frame) != 0) {
    writer->used = used + write_next(writer, writer->bytes + used);
    return 0;
  }
  if (writer->result == STEP_GOES_ON) {
    writer->result = step_walker(&writer->walk);
    return 0;
  }
  put_entry(writer->bytes + used, writer->result == STEP_WHOLE ? WALK_END : WALK_TORN, 0, 0);
  writer->sent += used;
  send_record(context, writer, used + sizeof(struct walk_entry));
  return 1;
}
