#include "link_map.h"

#include <linux/elf.h>

enum { GNU_HASH_TAG = 0x6ffffef5, VERSIONS_TAG = 0x6ffffff0, HIDDEN_VERSION = 0x8000, INDIRECT_FUNCTION = 10 };

struct linker_state {
  int version;
  const struct loaded_file* first;
};

/// glibc's and musl's.
extern const struct linker_state _r_debug __attribute__((weak, visibility("default")));
extern const struct linker_state* const _dl_debug_addr __attribute__((weak, visibility("default")));
extern const Elf64_Dyn _DYNAMIC[];

const struct loaded_file* first_loaded_file(void) {
  if (&_r_debug != NULL) return _r_debug.first;
  return &_dl_debug_addr != NULL ? _dl_debug_addr->first : NULL;
}

const struct loaded_file* own_file(void) {
  const struct loaded_file* file = first_loaded_file();
  while (file != NULL && file->dynamic != _DYNAMIC) file = file->next;
  return file;
}

struct symbol_tables {
  const Elf64_Sym* symbols;
  const char* names;
  const uint16_t* versions;
  const uint32_t *hash, *gnu_hash;
};

static struct symbol_tables tables_of(const struct loaded_file* file) {
  struct symbol_tables tables = {0};
  for (const Elf64_Dyn* entry = file->dynamic; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
    // glibc has added the bias where it could write, and musl never does.
    const uint64_t value = entry->d_un.d_ptr;
    const void* address = (const void*)(value < file->bias ? value + file->bias : value);
    if (entry->d_tag == DT_SYMTAB) tables.symbols = address;
    if (entry->d_tag == DT_STRTAB) tables.names = address;
    if (entry->d_tag == VERSIONS_TAG) tables.versions = address;
    if (entry->d_tag == DT_HASH) tables.hash = address;
    if (entry->d_tag == GNU_HASH_TAG) tables.gnu_hash = address;
  }
  return tables;
}

static int defines(const struct symbol_tables* tables, uint32_t index, const char* name) {
  const Elf64_Sym* symbol = &tables->symbols[index];
  if (symbol->st_shndx == SHN_UNDEF || (tables->versions != NULL && (tables->versions[index] & HIDDEN_VERSION) != 0))
    return 0;
  const char* own = tables->names + symbol->st_name;
  while (*own != 0 && *own == *name) ++own, ++name;
  return *own == *name;
}

/// These give the symbol's index, or zero.
static uint32_t search_gnu_hash(const struct symbol_tables* tables, const char* name) {
  uint32_t hash = 5381;
  for (const char* letter = name; *letter != 0; ++letter) hash = hash * 33 + (uint8_t)*letter;
  const uint32_t bucket_count = tables->gnu_hash[0];
  const uint32_t first_hashed = tables->gnu_hash[1];
  const uint32_t* buckets = tables->gnu_hash + 4 + 2 * tables->gnu_hash[2];
  for (uint32_t index = bucket_count != 0 ? buckets[hash % bucket_count] : 0; index != 0; ++index) {
    const uint32_t link = buckets[bucket_count + index - first_hashed];
    if ((link | 1) == (hash | 1) && defines(tables, index, name)) return index;
    if ((link & 1) != 0) break;
  }
  return 0;
}

static uint32_t search_in_order(const struct symbol_tables* tables, const char* name) {
  for (uint32_t index = 1; tables->hash != NULL && index < tables->hash[1]; ++index) {
    if (defines(tables, index, name)) return index;
  }
  return 0;
}

uint64_t find_symbol(const struct loaded_file* file, const char* name) {
  const struct symbol_tables tables = tables_of(file);
  if (tables.symbols == NULL || tables.names == NULL) return 0;
  const uint32_t index = tables.gnu_hash != NULL ? search_gnu_hash(&tables, name) : search_in_order(&tables, name);
  if (index == 0) return 0;
  const uint64_t address = file->bias + tables.symbols[index].st_value;
  if (ELF_ST_TYPE(tables.symbols[index].st_info) != INDIRECT_FUNCTION) return address;
  return ((uint64_t (*)(uint64_t, const void*))address)(0, NULL);
}

const struct loaded_file* first_to_define(const struct loaded_file* file, const char* name) {
  while (file != NULL && find_symbol(file, name) == 0) file = file->next;
  return file;
}
