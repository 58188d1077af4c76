#pragma once

#include "../interpreters/bpf_walk.h"

static __always_inline enum step_result python_step(struct frame_walk* walk) { return walk ? STEP_TORN : STEP_WHOLE; }
