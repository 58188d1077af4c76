#include "lanes.h"

#include <linux/futex.h>
#include <linux/time.h>

enum {
  /// The recorder is woken each time that a lane has taken this much.
  WAKE_BYTES = 512 << 10,
  PAUSE_NS = 100000,
};

/// How long a recorder may read nothing before the program goes on without it.
static const uint64_t kPatienceNs = 2000000000;
/// Before it answers a hello, it may have to read the symbols of each library.
static const uint64_t kHelloPatienceNs = 10000000000;

struct heap_ring* live_ring(void) {
  struct heap_ring* ring = LOAD(program.ring);
  return ring != NULL && (LOAD(ring->recorder) & FUTEX_TID_MASK) != 0 ? ring : NULL;
}

static void wake_recorder(struct heap_ring* ring) {
  if (__atomic_exchange_n(&ring->doorbell, 1, __ATOMIC_ACQ_REL) != 0) return;
  system_call(__NR_futex, (long)&ring->doorbell, FUTEX_WAKE, 1);
}

struct wait {
  uint64_t progress, since_ns;
};

/// Sleeps briefly. False instead if the recorder is gone or stalled. A stall costs one wait, not one for each message.
static int wait_for_recorder(struct heap_ring* ring, struct wait* wait, uint64_t patience_ns) {
  const uint64_t progress = LOAD(ring->progress);
  if (live_ring() == NULL || LOAD(ring->stalled_at) == progress + 1) return 0;
  const uint64_t now_ns = monotonic_ns();
  if (wait->since_ns == 0 || wait->progress != progress) *wait = (struct wait){progress, now_ns};
  if (now_ns - wait->since_ns > patience_ns) {
    STORE(ring->stalled_at, progress + 1);
    return 0;
  }
  wake_recorder(ring);
  const struct __kernel_timespec pause = {0, PAUSE_NS};
  const uint32_t never_raised = 0;
  system_call6(__NR_futex, (long)&never_raised, FUTEX_WAIT_PRIVATE, 0, (long)&pause, 0, 0);
  return 1;
}

/// A message never wraps, so it may need padding before it.
static uint64_t padding_before(uint64_t head, uint64_t size) {
  const uint64_t rest = HEAP_LANE_BYTES - head % HEAP_LANE_BYTES;
  return rest < size ? rest : 0;
}

static int has_room(const struct heap_lane* lane, uint64_t size, uint64_t spare) {
  const uint64_t tail = LOAD(lane->tail);
  const uint64_t head = LOAD(lane->head);
  return head - tail + padding_before(head, size) + size + spare <= HEAP_LANE_BYTES;
}

static int take_lane(struct draft* draft, uint32_t tid, uint64_t size, uint64_t spare) {
  struct heap_ring* ring = draft->ring;
  for (unsigned index = 0; index < HEAP_LANES; ++index) {
    struct heap_lane* lane = &ring->lanes[index];
    if (LOAD(lane->writer) != 0 || !has_room(lane, size, spare) || !SWAP_IF(lane->writer, 0, tid)) continue;
    if (has_room(lane, size, spare)) {
      for (uint32_t used; (used = LOAD(ring->lanes_used)) <= index;) SWAP_IF(ring->lanes_used, used, index + 1);
      draft->lane = index;
      return 1;
    }
    STORE(lane->writer, 0);
  }
  return 0;
}

/// A child of vfork has its parent's heap, so what it allocates is its parent's.
static uint32_t heap_owner(void) {
  const uint32_t pid = (uint32_t)system_call(__NR_getpid, 0, 0, 0);
  if (pid != process.pid && (process.pid == 0 || system_call(__NR_getppid, 0, 0, 0) != process.pid)) process.pid = pid;
  return process.pid;
}

int begin_message(struct draft* draft, enum heap_message_kind kind, uint64_t most_bytes) {
  struct heap_ring* ring = draft->ring = live_ring();
  if (ring == NULL) return 0;
  const uint32_t tid = thread_id();
  struct wait wait = {0, 0};
  while (!take_lane(draft, tid, most_bytes, kind >= HEAP_ALLOCATION ? HEAP_RELEASE_ROOM : 0)) {
    if (!wait_for_recorder(ring, &wait, kPatienceNs)) return 0;
  }
  uint8_t* bytes = ring->bytes[draft->lane];
  const uint64_t head = LOAD(ring->lanes[draft->lane].head) & ~UINT64_C(7);
  const uint64_t padding = padding_before(head, most_bytes);
  if (padding != 0) {
    uint32_t* filler = (uint32_t*)(bytes + head % HEAP_LANE_BYTES);
    filler[0] = (uint32_t)padding;
    filler[1] = HEAP_PADDING;
  }
  draft->position = head + padding;
  draft->message = (struct heap_message*)(bytes + draft->position % HEAP_LANE_BYTES);
  const uint32_t pid = kind == HEAP_RELEASE || tid == process.pid ? process.pid : heap_owner();
  *draft->message = (struct heap_message){.kind = kind, .pid = pid, .tid = tid, .time_ns = monotonic_ns()};
  return 1;
}

void publish_message(struct draft* draft, uint64_t size) {
  struct heap_lane* lane = &draft->ring->lanes[draft->lane];
  const uint64_t old_head = LOAD(lane->head);
  draft->message->size = (uint32_t)size;
  STORE(lane->head, draft->position + size);
  STORE(lane->writer, 0);
  if (old_head / WAKE_BYTES != (draft->position + size) / WAKE_BYTES) wake_recorder(draft->ring);
}

void urge_message(const struct draft* draft, uint64_t size, int waits) {
  wake_recorder(draft->ring);
  struct wait wait = {0, 0};
  while (waits && LOAD(draft->ring->lanes[draft->lane].tail) < draft->position + size) {
    if (!wait_for_recorder(draft->ring, &wait, kHelloPatienceNs)) return;
  }
}
