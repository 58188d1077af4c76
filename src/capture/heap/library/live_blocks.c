#include "live_blocks.h"

#include <linux/mman.h>

static struct block_node* new_node(void) {
  const long slab_bytes = SLAB_NODES * sizeof(struct block_node);
  const uint64_t number = ADD(process.node_count, 1) - 1;
  if (number / SLAB_NODES >= MOST_SLABS) return NULL;
  struct block_node** slab = &process.slabs[number / SLAB_NODES];
  if (LOAD(*slab) == NULL) {
    const long memory =
        system_call6(__NR_mmap, 0, slab_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (has_failed(memory)) return NULL;
    wipe_on_fork((void*)memory, (size_t)slab_bytes);
    if (!SWAP_IF(*slab, NULL, (struct block_node*)memory)) system_call(__NR_munmap, memory, slab_bytes, 0);
  }
  return LOAD(*slab) + number % SLAB_NODES;
}

struct block_node* add_block(uint64_t address, uint64_t id) {
  const uint64_t bucket = bucket_of(address);
  struct block_node* node = LOAD(process.buckets[bucket]);
  while (node != NULL && (LOAD(node->address) != 0 || !SWAP_IF(node->address, 0, address))) node = node->next;
  if (node == NULL) {
    node = new_node();
    if (node == NULL) return NULL;
    node->address = address;
    do {
      node->next = LOAD(process.buckets[bucket]);
    } while (!SWAP_IF(process.buckets[bucket], node->next, node));
  }
  node->id = id;
  ADD(process.bucket_sizes[bucket], 1);
  return node;
}

uint64_t remove_block(uint64_t address) {
  const uint64_t bucket = bucket_of(address);
  for (struct block_node* node = LOAD(process.buckets[bucket]); node != NULL && address != 0; node = node->next) {
    if (LOAD(node->address) != address) continue;
    const uint64_t id = node->id;
    STORE(node->address, 0);
    __atomic_sub_fetch(&process.bucket_sizes[bucket], 1, __ATOMIC_ACQ_REL);
    return id;
  }
  return 0;
}
