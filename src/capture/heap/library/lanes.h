#pragma once

#include "state.h"

/// A message that is being written, and the lane that is held for it.
struct draft {
  struct heap_ring* ring;
  unsigned lane;
  /// Where the message is in the lane's count of bytes.
  uint64_t position;
  struct heap_message* message;
};

/// Null once the recorder has gone.
struct heap_ring* live_ring(void);

/// Takes a lane with room for `most_bytes`, and sets the message's kind, thread and time. It waits for room as long as
/// the recorder makes progress. False if there is none, or no recorder.
int begin_message(struct draft* draft, enum heap_message_kind kind, uint64_t most_bytes);
void publish_message(struct draft* draft, uint64_t size);
/// Has the recorder read a published message at once, and if `waits`, returns only once it has.
void urge_message(const struct draft* draft, uint64_t size, int waits);
