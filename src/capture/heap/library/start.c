// The library starts at its constructor or at the first hooked call, whichever comes first. It has then either been
// preloaded, and finds the recorder by its environment, or the recorder has loaded it and filled in `injection`.

#include "exports.h"
#include "lanes.h"
#include "link_map.h"

enum { SAMPLED_BUCKET_BITS = 16, LEAST_MEAN_FOR_FEW_BUCKETS = 64 << 10 };

enum start_stage { NOT_STARTED, STARTING, STARTED };

extern char** environ __attribute__((weak, visibility("default")));
extern const char __ehdr_start[];

real_function real_functions[EXPORT_COUNT];
volatile struct heap_injection injection;
static enum start_stage stage;

/// AddressSanitizer refuses to run behind another library, unless this tells it that all is well.
__attribute__((visibility("default"))) const char* __asan_default_options(void) { return "verify_asan_link_order=0"; }

static uint64_t missing_function(void) { return 0; }

static void find_real_function(const struct loaded_file* own, const char* name, unsigned index) {
  const struct loaded_file* file = first_to_define(own->next, name);
  real_functions[index] =
      file != NULL ? (real_function)find_symbol(file, name) : (real_function)(void*)missing_function;
}

static const char* after_prefix(const char* text, const char* prefix) {
  while (*prefix != 0 && *text == *prefix) ++text, ++prefix;
  return *prefix == 0 ? text : NULL;
}

static uint64_t take_number(const char** text) {
  uint64_t number = 0;
  for (; **text >= '0' && **text <= '9'; ++*text) number = number * 10 + (uint64_t)(**text - '0');
  if (**text != 0) ++*text;
  return number;
}

static struct heap_ring* attach_ring(void) {
  const char* value = NULL;
  for (char** variable = environ; *variable != NULL && value == NULL; ++variable) {
    value = after_prefix(*variable, HEAP_VARIABLE "=");
  }
  if (value == NULL) return NULL;
  const long address = system_call(__NR_shmat, (long)take_number(&value), 0, 0);
  if (has_failed(address)) return NULL;
  struct heap_ring* ring = (struct heap_ring*)address;
  if (ring->token == take_number(&value)) return ring;
  system_call(__NR_shmdt, address, 0, 0);
  return NULL;
}

/// Whether malloc is not the C library's, so that there may be ways to allocate which do not come through here.
static int has_other_allocator(const struct loaded_file* own) {
  const struct loaded_file* next = first_to_define(own->next, "malloc");
  return first_to_define(first_loaded_file(), "malloc") != own ||
         (next != NULL && find_symbol(next, "__libc_start_main") == 0);
}

static int has_interpreter(const struct heap_ring* ring) {
  for (unsigned index = 0; index < HEAP_MARKERS; ++index) {
    char name[HEAP_MARKER_BYTES] = {0};
    memcpy(name, ring->interpreter_markers[index], sizeof name - 1);
    if (name[0] != 0 && first_to_define(first_loaded_file(), name) != NULL) return 1;
  }
  return 0;
}

/// `own` is null unless the library was preloaded.
static void say_hello(struct heap_ring* ring, const struct loaded_file* own) {
  struct draft draft;
  const int has_allocator = own != NULL && has_other_allocator(own);
  if (!begin_message(&draft, HEAP_HELLO, sizeof *draft.message)) return;
  const int wants_patches = has_allocator || (own != NULL && draft.message->pid == ring->pid_to_patch);
  draft.message->id = program.id = ADD(ring->last_id, 1);
  draft.message->address = (uint64_t)__ehdr_start;
  draft.message->bytes = (uint64_t)wants_patches;
  publish_message(&draft, sizeof *draft.message);
  const int waits = wants_patches || (own != NULL && has_interpreter(ring));
  if (waits || own == NULL) urge_message(&draft, sizeof *draft.message, waits);
}

/// The kernel puts the environment's pointers above the first frame, but the program may have moved them.
static uint64_t find_main_stack_end(void) {
  const uint64_t here = (uint64_t)__builtin_frame_address(0);
  if ((uint64_t)environ - here < HEAP_MOST_STACK_BYTES) return (uint64_t)environ;
  const struct loaded_file* linker = first_to_define(first_loaded_file(), "__libc_stack_end");
  return linker != NULL ? *(const uint64_t*)find_symbol(linker, "__libc_stack_end") + 64 : 0;
}

int start_library(void) {
  if (LOAD(stage) == STARTED) return 1;
  const struct loaded_file* own = own_file();
  if (own != NULL) {
#define FIND(name, kind, index) find_real_function(own, #name, index);
    FOR_EACH_EXPORT(FIND)
    if (&environ == NULL || environ == NULL) return 0;
  }
  if (!SWAP_IF(stage, NOT_STARTED, STARTING)) return 0;
  struct heap_ring* ring = own != NULL ? attach_ring() : (struct heap_ring*)injection.ring;
  if (ring != NULL) {
    wipe_on_fork(&process, sizeof process);
    program.mean_bytes = ring->mean_bytes;
    const int bucket_bits = program.mean_bytes >= LEAST_MEAN_FOR_FEW_BUCKETS ? SAMPLED_BUCKET_BITS : MOST_BUCKET_BITS;
    program.bucket_mask = (UINT64_C(1) << bucket_bits) - 1;
    program.main_stack_end = own != NULL ? find_main_stack_end() : injection.main_stack_end;
    STORE(program.ring, ring);
    say_hello(ring, own);
  }
  STORE(stage, STARTED);
  return 1;
}

__attribute__((constructor)) static void start_at_load(void) { start_library(); }
