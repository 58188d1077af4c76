#pragma once

#include "state.h"

struct memory_range {
  uint64_t address, bytes;
};

/// Sends an allocation or a mapping with the stack of its caller. Returns its id, or zero if it was not sent.
uint64_t send_sample(struct thread* thread, const struct call* call, enum heap_message_kind kind,
                     struct memory_range range, struct memory_range old_range);
void send_release(uint64_t id);
void send_unmap(struct memory_range range);
