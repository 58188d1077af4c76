// What runs around each call of the allocator.
//
// Each thread counts down the bytes that it allocates, from a number drawn from an exponential distribution. So a block
// is sampled with the probability 1 - exp(-size / mean), whatever came before it, and the recorder weighs it by the
// inverse of that. A call that is not sampled makes no system call, and writes only to its thread's own cache line.

#include <linux/mman.h>

#include "lanes.h"
#include "live_blocks.h"
#include "messages.h"

struct process_state process;
struct program_state program;

enum {
  MOST_THREAD_PROBES = 16,
  /// No allocator needs more stack than this.
  MOST_NESTED_BYTES = 64 << 10,
};

static const uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

/// SplitMix64
static uint64_t next_random(struct thread* thread) {
  uint64_t bits = thread->random += kGoldenRatio;
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

/// -ln(bits / 2^64), times 2^32. Floating point would raise the program's exception flags.
static uint64_t negative_logarithm(uint64_t bits) {
  const uint64_t ln2 = 2977044472;
  const int zeros = __builtin_clzll(bits | 1);
  uint64_t mantissa = (bits | 1) << zeros >> 32;
  uint64_t fraction = 0;
  // Squaring a number between 1 and 2 moves the next bit of its binary logarithm before the point.
  for (int bit = 31; bit >= 4; --bit) {
    mantissa = mantissa * mantissa >> 31;
    fraction |= mantissa >> 32 << bit;
    mantissa >>= mantissa >> 32;
  }
  return (uint64_t)((unsigned __int128)(((uint64_t)(zeros + 1) << 32) - fraction) * ln2 >> 32);
}

static int64_t draw_distance(struct thread* thread) {
  if (live_ring() == NULL) return INT64_MAX;
  if (program.mean_bytes == 1) return -1;
  return (int64_t)((unsigned __int128)negative_logarithm(next_random(thread)) * program.mean_bytes >> 32);
}

static inline uint64_t home_slot(uint64_t pointer) { return pointer * kGoldenRatio >> (64 - THREAD_SLOT_BITS); }

/// A slot outlives its thread, and serves the next one with that pointer. If all that are near are taken, one is taken
/// over, which loses nothing: the distance that is left has the same distribution as a new one.
__attribute__((noinline)) static struct thread* find_thread(uint64_t pointer) {
  struct thread* thread = NULL;
  for (uint64_t probe = 0; probe <= MOST_THREAD_PROBES; ++probe) {
    thread = &process.threads[(home_slot(pointer) + probe % MOST_THREAD_PROBES) % (1 << THREAD_SLOT_BITS)];
    const uint64_t owner = LOAD(thread->pointer);
    if (owner == pointer) return thread;
    if (owner == 0 && SWAP_IF(thread->pointer, 0, pointer)) break;
  }
  const int has_started = start_library();
  *thread = (struct thread){.pointer = pointer, .random = monotonic_ns() * kGoldenRatio ^ pointer};
  thread->bytes_until_sample = draw_distance(thread);
  // It comes here again at its next call.
  if (!has_started) thread->pointer = 0;
  return thread;
}

static inline struct thread* current_thread(void) {
  // It is never zero, which marks a free slot.
  const uint64_t pointer = thread_pointer() | 1;
  struct thread* thread = &process.threads[home_slot(pointer)];
  return LIKELY(thread->pointer == pointer) ? thread : find_thread(pointer);
}

/// Whether an allocator makes this call for one that is counted already, as calloc may call malloc. If that one has
/// ended by an exception, its caller has called something else since, and so replaced its return address.
static inline int is_nested(const struct thread* thread, const struct call* call) {
  const struct call* outer = thread->call;
  return (uint64_t)outer - (uint64_t)(call + 1) < MOST_NESTED_BYTES && outer->return_address == thread->return_address;
}

static inline uint64_t call_allocator(struct thread* thread, const struct call* call, uint64_t a, uint64_t b,
                                      uint64_t c) {
  thread->call = call;
  thread->return_address = call->return_address;
  const uint64_t result = ((uint64_t (*)(uint64_t, uint64_t, uint64_t))(void*)*call->real)(a, b, c);
  thread->call = NULL;
  return result;
}

static inline uint64_t pass_on(const struct call* call, uint64_t a, uint64_t b, uint64_t c) {
  return (*call->real)(a, b, c, call->later_arguments[0], call->later_arguments[1], call->later_arguments[2]);
}

__attribute__((noinline)) static void release_block(uint64_t address) {
  const uint64_t id = remove_block(address);
  if (id != 0) send_release(id);
}

__attribute__((noinline)) static void sample_block(struct thread* thread, const struct call* call, uint64_t address,
                                                   uint64_t size) {
  thread->bytes_until_sample = draw_distance(thread);
  // Without a node its release could not be told, so that comes first.
  struct block_node* node = live_ring() != NULL ? add_block(address, 0) : NULL;
  if (node == NULL) return;
  const struct memory_range none = {0, 0};
  node->id = send_sample(thread, call, HEAP_ALLOCATION, (struct memory_range){address, size}, none);
  if (node->id == 0) remove_block(address);
}

static inline uint64_t count_block(struct thread* thread, const struct call* call, uint64_t address, uint64_t size) {
  if (UNLIKELY(address == 0)) return 0;
  // The last block at this address may have been freed in a way that is not hooked.
  if (UNLIKELY(may_be_sampled(address))) release_block(address);
  thread->bytes_until_sample -= (int64_t)size;
  if (UNLIKELY(thread->bytes_until_sample < 0)) sample_block(thread, call, address, size);
  return address;
}

static inline uint64_t allocate(uint64_t a, uint64_t b, uint64_t c, const struct call* call, uint64_t size) {
  struct thread* thread = current_thread();
  if (UNLIKELY(is_nested(thread, call))) return pass_on(call, a, b, c);
  return count_block(thread, call, call_allocator(thread, call, a, b, c), size);
}

// entries.S calls these, each for the functions with one kind of signature.

uint64_t handle_malloc(uint64_t size, uint64_t b, uint64_t c, const struct call* call) {
  return allocate(size, b, c, call, size);
}

uint64_t handle_memalign(uint64_t alignment, uint64_t size, uint64_t c, const struct call* call) {
  return allocate(alignment, size, c, call, size);
}

uint64_t handle_calloc(uint64_t count, uint64_t size, uint64_t c, const struct call* call) {
  return allocate(count, size, c, call, count * size);
}

uint64_t handle_posix_memalign(uint64_t result, uint64_t alignment, uint64_t size, const struct call* call) {
  struct thread* thread = current_thread();
  if (is_nested(thread, call)) return pass_on(call, result, alignment, size);
  const uint64_t error = call_allocator(thread, call, result, alignment, size);
  if ((int)error == 0) count_block(thread, call, *(const uint64_t*)result, size);
  return error;
}

uint64_t handle_realloc(uint64_t old_address, uint64_t size, uint64_t c, const struct call* call) {
  struct thread* thread = current_thread();
  if (is_nested(thread, call)) return pass_on(call, old_address, size, c);
  // Another thread may get the old address before the call has returned.
  const uint64_t old_id = may_be_sampled(old_address) ? remove_block(old_address) : 0;
  const uint64_t address = call_allocator(thread, call, old_address, size, c);
  const int has_kept_block = address == 0 && size != 0;
  if (old_id != 0 && !(has_kept_block && add_block(old_address, old_id) != NULL)) send_release(old_id);
  return count_block(thread, call, address, size);
}

__attribute__((noinline)) static void free_slowly(uint64_t address, uint64_t b, uint64_t c, const real_function* real) {
  if (*real == NULL) start_library();
  release_block(address);
  ((void (*)(uint64_t, uint64_t, uint64_t))(void*)*real)(address, b, c);
}

/// It needs no stack, so its entry saves no registers.
void handle_free(uint64_t address, uint64_t b, uint64_t c, const real_function* real) {
  if (UNLIKELY(may_be_sampled(address) || *real == NULL)) return free_slowly(address, b, c, real);
  ((void (*)(uint64_t, uint64_t, uint64_t))(void*)*real)(address, b, c);
}

static void note_unmap(uint64_t address, uint64_t size) {
  if (process.has_mappings) send_unmap((struct memory_range){address, size});
}

/// An allocator's own mappings are left out, as the blocks in them are counted. So are those that only reserve
/// addresses.
uint64_t handle_mmap(uint64_t hint, uint64_t size, uint64_t protection, const struct call* call) {
  struct thread* thread = current_thread();
  if (is_nested(thread, call)) return pass_on(call, hint, size, protection);
  const uint64_t flags = call->later_arguments[0];
  thread->call = call;
  thread->return_address = call->return_address;
  const uint64_t address = pass_on(call, hint, size, protection);
  thread->call = NULL;
  if (address == UINT64_MAX) return address;
  if ((flags & MAP_FIXED) != 0) note_unmap(address, size);
  if ((flags & MAP_ANONYMOUS) != 0 && (int)protection != PROT_NONE && size >= HEAP_LARGE_MAPPING_BYTES) {
    process.has_mappings = 1;
    send_sample(thread, call, HEAP_MAP, (struct memory_range){address, size}, (struct memory_range){0, 0});
  }
  return address;
}

uint64_t handle_mremap(uint64_t old_address, uint64_t old_size, uint64_t size, const struct call* call) {
  struct thread* thread = current_thread();
  if (is_nested(thread, call)) return pass_on(call, old_address, old_size, size);
  thread->call = call;
  thread->return_address = call->return_address;
  const uint64_t address = pass_on(call, old_address, old_size, size);
  thread->call = NULL;
  if (address == UINT64_MAX || !process.has_mappings) return address;
  const struct memory_range old_range = {old_address, old_size};
  if (send_sample(thread, call, HEAP_REMAP, (struct memory_range){address, size}, old_range) == 0)
    send_unmap(old_range);
  return address;
}

/// It is told before the call, after which another thread may get these addresses.
uint64_t handle_munmap(uint64_t address, uint64_t size, uint64_t c, const struct call* call) {
  if (*call->real == NULL) start_library();
  if (address % 4096 == 0) note_unmap(address, size);
  return pass_on(call, address, size, c);
}
