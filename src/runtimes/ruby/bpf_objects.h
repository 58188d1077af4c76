#pragma once

// Reads Ruby's objects for the walker: strings, arrays, the names of IDs, and an instruction's line.

#include "../interpreters/bpf_walk.h"
#include "bpf_layout.h"

enum {
  RUBY_TYPE_BITS = 0x1f,
  RUBY_T_CLASS = 2,
  RUBY_T_MODULE = 3,
  RUBY_T_STRING = 5,
  RUBY_T_ARRAY = 7,
  /// The VM's own objects have one type, and a kind in higher bits.
  RUBY_IMEMO_BITS = 0xf01f,
  RUBY_IMEMO_SVAR = 0x201a,
  RUBY_IMEMO_METHOD = 0x601a,
  RUBY_IMEMO_ISEQ = 0x701a,
  /// The same bit is set in a string whose text is elsewhere, and in an array whose items are not.
  RUBY_STRING_NOEMBED = 0x2000,
  RUBY_ARRAY_EMBED = 0x2000,
  /// An operator's ID is its serial number. Any other has four bits of flags below that.
  RUBY_OPERATOR_IDS = 1024,
  RUBY_IDS_PER_BLOCK = 512,
  RUBY_LINE_ENTRY_BYTES = 12,
};

#define RUBY_LAYOUT(walk) ((const struct ruby_layout*)(walk)->interpreter.layout)

/// Has the record take a string's text. Zero if it is no string.
static __always_inline __u64 ruby_want_text(struct frame_walk* walk, __u64 string) {
  __u64 words[4];
  if (!walk_read(walk, words, sizeof words, string) || (words[0] & RUBY_TYPE_BITS) != RUBY_T_STRING) return 0;
  __u64 size = words[2];
  __u64 text = words[3];
  if ((words[0] & RUBY_STRING_NOEMBED) == 0) {
    const __u64 offset = RUBY_LAYOUT(walk)->at.embedded_text;
    // 3.1 has the text where the size would be, and the size among the flags.
    if (offset == 16) size = words[0] >> 14 & 31;
    text = string + offset;
  }
  size %= WALK_MOST_NAME_BYTES;
  want_object(walk, text, size);
  return text | size << RUBY_TEXT_SIZE_SHIFT;
}

/// Zero if it is no array, or too short.
static __always_inline __u64 ruby_item(struct frame_walk* walk, __u64 array, __u64 index) {
  __u64 words[5];
  if (!walk_read(walk, words, sizeof words, array) || (words[0] & RUBY_TYPE_BITS) != RUBY_T_ARRAY) return 0;
  const int is_embedded = (words[0] & RUBY_ARRAY_EMBED) != 0;
  if (index >= (is_embedded ? words[0] >> 15 & 127 : words[2])) return 0;
  return walk_u64(walk, (is_embedded ? array + 16 : words[4]) + 8 * index);
}

/// The string that an ID stands for. The table is an array of arrays, which have a string and a symbol for each.
static __always_inline __u64 ruby_id_string(struct frame_walk* walk, __u64 id) {
  const struct ruby_layout* layout = RUBY_LAYOUT(walk);
  const __u64 serial = id < RUBY_OPERATOR_IDS ? id : id >> 4;
  const __u64 blocks = walk_u64(walk, walk->interpreter.load_bias + layout->symbols + layout->at.symbols_ids);
  return ruby_item(walk, ruby_item(walk, blocks, serial / RUBY_IDS_PER_BLOCK), serial % RUBY_IDS_PER_BLOCK * 2);
}

/// How many entries of a table of lines start at or before a position in the bytecode.
///
/// The index begins with that count for the first 54 positions, nine to a word. Then comes a block of 80 bytes for each
/// 512: the count before it, seven counts of 9 bits for the words of a bitmap, and the bitmap, with a bit for each
/// start.
static __always_inline __u64 ruby_line_rank(struct frame_walk* walk, __u64 index, __u64 position) {
  if (position < 54) return walk_u64(walk, index + position / 9 * 8) >> (position % 9 * 7) & 0x7f;
  const __u64 block = index + 48 + (position - 54) / 512 * 80;
  const __u64 bit = (position - 54) % 512;
  const __u64 word = bit / 64;
  const __u64 before_word = word == 0 ? 0 : walk_u64(walk, block + 8) >> (9 * (word - 1)) & 0x1ff;
  const __u64 bits = walk_u64(walk, block + 16 + 8 * word) << (63 - bit % 64);
  return walk_u32(walk, block) + before_word + (__u64)__builtin_popcountll(bits);
}

/// `insns_info` of an iseq.
struct ruby_lines {
  __u64 entries, positions;
  __u32 count, padding;
  __u64 index;
};

/// Zero if it cannot be read.
static __always_inline __u32 ruby_line(struct frame_walk* walk, const struct ruby_lines* lines, __u64 position) {
  const __u64 rank = lines->count == 1 ? 1 : ruby_line_rank(walk, lines->index, position);
  return rank - 1 < lines->count ? walk_u32(walk, lines->entries + (rank - 1) * RUBY_LINE_ENTRY_BYTES) : 0;
}
