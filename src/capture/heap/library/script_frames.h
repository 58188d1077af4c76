#pragma once

#include "state.h"

/// Whether the recorder has described this program's interpreter by now.
int learn_interpreter(const struct heap_ring* ring);
/// Writes the record that the BPF program would, of at most HEAP_MOST_FRAMES_BYTES, and returns its size. The caller
/// holds `lane`. `registers` are those of a heap_sample.
uint64_t write_script_frames(unsigned lane, const uint64_t* registers, uint8_t* to);
