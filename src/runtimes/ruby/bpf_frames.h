#pragma once

// Walks a thread's frames in Ruby.
//
// The thread-local ruby_current_ec points to the execution context of the running fiber. Its control frames are an
// array that grows down from the end of its VM stack, and the outermost is a dummy. Each has an environment, `ep`: the
// frame's flags are at ep[0], the enclosing environment at ep[-1], and in a method's own one the method entry at
// ep[-2]. That gives the class, and for a C method the ID of its name. A frame of Ruby code has an iseq, with label,
// path and lines.

#include "bpf_objects.h"

enum {
  RUBY_MAGIC_BITS = 0x7fff0001,
  RUBY_MAGIC_TOP = 0x44440001,
  RUBY_MAGIC_CFUNC = 0x55550001,
  RUBY_MAGIC_IFUNC = 0x66660001,
  RUBY_MAGIC_RESCUE = 0x78880001,
  RUBY_MAGIC_DUMMY = 0x79990001,
  RUBY_ENV_LOCAL = 0x2,
  RUBY_FRAME_FINISH = 0x20,
  RUBY_FRAME_CFRAME = 0x80,
  RUBY_MOST_STACK_WORDS = 1 << 30,
  /// Bounds each search: of enclosing environments, and of a class's instance variables.
  RUBY_MOST_LINKS = 64,
  /// perf's slots on x86-64. YJIT keeps the execution context in r12.
  RUBY_IP_SLOT = 8,
  RUBY_R12_SLOT = 20,
};

/// The first eight bytes of "__classpath__" and "__attached__".
#define RUBY_CLASSPATH_NAME 0x707373616c635f5fULL
#define RUBY_ATTACHED_NAME 0x6863617474615f5fULL

enum ruby_phase {
  RUBY_START,
  RUBY_FIND_CONTEXT,
  RUBY_CONTROL_FRAME,
  RUBY_ISEQ,
  RUBY_LINE,
  RUBY_METHOD,
  RUBY_C_NAME,
  RUBY_CLASS,
  RUBY_CLASS_VARIABLE,
  RUBY_VARIABLE_NAME,
  RUBY_CLASS_NAME,
  RUBY_ADD_FRAME,
  RUBY_WHOLE,
  RUBY_TORN,
};

struct ruby_walk {
  __u64 phase, links;
  /// The thread-local words that are still to be tried.
  __u64 tls, tls_end;
  __u64 first_frame, next_frame, stack_end, was_dummy;
  /// The start of the rb_control_frame_t that is being read.
  struct {
    __u64 pc, sp, iseq, self, ep;
  } control;
  struct {
    __u64 method, outer, flags;
  } env;
  struct ruby_lines lines;
  __u64 position, code_words, wants_next_line, definition;
  /// The class whose name or attached object is looked for, and where that search is.
  __u64 klass, is_singleton, cursor, variable_id, variable;
  /// What earlier frames have shown.
  __u64 path_object, path, owner_object, owner, owner_flags, classpath_id, attached_id;
  struct ruby_frame frame;
};

_Static_assert(sizeof(struct ruby_walk) <= sizeof(((struct frame_walk*)0)->state), "");
_Static_assert(sizeof(struct ruby_frame) == 8ULL * FRAME_WORDS && sizeof(struct ruby_context) == 8ULL * FRAME_WORDS,
               "");

#define RUBY_STATE(walk) ((struct ruby_walk*)(walk)->state)

// Each phase returns the next.

/// The innermost frame may be half pushed, which the reader can sometimes tell. No other may be at fault.
static __always_inline enum ruby_phase ruby_damaged(struct frame_walk* walk) {
  struct ruby_frame* frame = &RUBY_STATE(walk)->frame;
  frame->flags |= RUBY_IS_DAMAGED;
  return frame->flags & RUBY_IS_CURRENT ? RUBY_ADD_FRAME : RUBY_TORN;
}

static __always_inline enum ruby_phase ruby_start(struct frame_walk* walk) {
  const struct ruby_layout* layout = RUBY_LAYOUT(walk);
  __u64 variables = walk->thread_pointer + layout->tls_place;
  if (layout->tls_model != RUBY_TLS_FIXED) {
    const __u64 slot = walk_u64(walk, walk->interpreter.load_bias + layout->tls_place);
    variables = walk->thread_pointer + slot - layout->tls_slot_offset;
    if (layout->tls_model == RUBY_TLS_MODULE) {
      variables = walk_u64(
          walk, walk_u64(walk, walk->thread_pointer + (__u64)layout->dtv_offset) + slot * layout->dtv_entry_bytes);
    }
  }
  RUBY_STATE(walk)->tls = variables + layout->tls_start;
  RUBY_STATE(walk)->tls_end = variables + layout->tls_end;
  return RUBY_FIND_CONTEXT;
}

/// A stripped file does not say which of its few thread-local variables it is, but no other points to such a thing.
static __always_inline enum ruby_phase ruby_find_context(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  if (state->tls >= state->tls_end) return RUBY_WHOLE;
  const __u64 address = walk_u64(walk, state->tls);
  state->tls += 8;
  struct {
    __u64 stack, stack_words, frame, tag;
  } context;
  if (!walk_read(walk, &context, sizeof context, address)) return RUBY_FIND_CONTEXT;
  const __u64 end = context.stack + 8 * context.stack_words;
  if (context.stack == 0 || context.stack_words > RUBY_MOST_STACK_WORDS || context.frame <= context.stack ||
      context.frame >= end || (end - context.frame) % RUBY_LAYOUT(walk)->at.frame_bytes != 0) {
    return RUBY_FIND_CONTEXT;
  }
  state->first_frame = state->next_frame = context.frame;
  state->stack_end = end;
  struct ruby_context* found = (struct ruby_context*)add_frame(walk, 0);
  found->frame = context.frame;
  found->tag = context.tag;
  walk_read(walk, found->bytecode, sizeof found->bytecode, walk_u64(walk, context.frame) - 24);
  if (RUBY_LAYOUT(walk)->pushes_frames_early && walk->registers[RUBY_R12_SLOT] == address) {
    want_object(walk, walk->registers[RUBY_IP_SLOT], RUBY_JIT_CODE_BYTES);
  }
  return RUBY_CONTROL_FRAME;
}

static __always_inline enum ruby_phase ruby_control_frame(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  const __u64 address = state->next_frame;
  if (address >= state->stack_end) return state->was_dummy ? RUBY_WHOLE : RUBY_TORN;
  state->next_frame += RUBY_LAYOUT(walk)->at.frame_bytes;
  state->links = 0;
  __builtin_memset(&state->frame, 0, sizeof state->frame);
  state->frame.flags = address == state->first_frame ? RUBY_IS_CURRENT : 0;
  if (!walk_read(walk, &state->control, sizeof state->control, address) ||
      !walk_read(walk, &state->env, sizeof state->env, state->control.ep - 16)) {
    return ruby_damaged(walk);
  }
  const __u64 magic = state->env.flags & RUBY_MAGIC_BITS;
  state->was_dummy = magic == RUBY_MAGIC_DUMMY;
  // These stand for no code: a block that is a C function, and the frame in which an extension is initialised.
  if (magic == RUBY_MAGIC_DUMMY || magic == RUBY_MAGIC_IFUNC || (magic == RUBY_MAGIC_TOP && state->control.pc == 0)) {
    return RUBY_CONTROL_FRAME;
  }
  if (magic == RUBY_MAGIC_CFUNC) {
    state->frame.flags |= RUBY_IS_C_METHOD;
    return RUBY_METHOD;
  }
  if ((magic & 1) == 0 || (state->env.flags & RUBY_FRAME_CFRAME) != 0) return ruby_damaged(walk);
  if (state->env.flags & RUBY_FRAME_FINISH) state->frame.flags |= RUBY_IS_ENTRY;
  if (magic == RUBY_MAGIC_RESCUE) state->frame.flags |= RUBY_IS_RESCUE;
  return RUBY_ISEQ;
}

static __always_inline enum ruby_phase ruby_iseq(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  const struct ruby_offsets* at = &RUBY_LAYOUT(walk)->at;
  struct {
    __u64 flags, wrapper, body;
  } iseq;
  struct {
    __u32 type, words;
    __u64 start;
  } code;
  struct {
    __u64 path, base_label, label;
  } location;
  if (!walk_read(walk, &iseq, sizeof iseq, state->control.iseq) || (iseq.flags & RUBY_IMEMO_BITS) != RUBY_IMEMO_ISEQ ||
      !walk_read(walk, &code, sizeof code, iseq.body) ||
      !walk_read(walk, &location, sizeof location, iseq.body + at->body_location) ||
      !walk_read(walk, &state->lines, sizeof state->lines, iseq.body + at->body_lines)) {
    return ruby_damaged(walk);
  }
  state->position = (state->control.pc - code.start) / 8;
  state->code_words = code.words;
  state->wants_next_line = 0;
  state->frame.label = ruby_want_text(walk, location.label);
  if (location.path != state->path_object) {
    // It is a string, or an array of the path as it was given and the real one.
    const __u64 given = ruby_item(walk, location.path, 0);
    state->path_object = location.path;
    state->path = ruby_want_text(walk, given != 0 ? given : location.path);
  }
  state->frame.path = state->path;
  return state->frame.label != 0 && state->path != 0 ? RUBY_LINE : ruby_damaged(walk);
}

/// The pc is past the instruction that is running, unless none has run yet.
static __always_inline enum ruby_phase ruby_frame_line(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  if (state->position > state->code_words) {
    state->frame.flags |= RUBY_HAS_BAD_PC;
    return state->frame.flags & RUBY_IS_CURRENT ? RUBY_METHOD : RUBY_TORN;
  }
  const __u64 is_past = !state->wants_next_line && state->position != 0;
  state->frame.next_line = ruby_line(walk, &state->lines, state->position - is_past);
  if (state->wants_next_line) return RUBY_METHOD;
  state->frame.line = state->frame.next_line;
  state->wants_next_line = (state->frame.flags & RUBY_IS_CURRENT) && state->position < state->code_words;
  return state->wants_next_line ? RUBY_LINE : RUBY_METHOD;
}

/// Follows one link towards the entry of the method whose text the frame's code is in. Code outside a method has none.
static __always_inline enum ruby_phase ruby_method(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  if (++state->links > RUBY_MOST_LINKS) return RUBY_ADD_FRAME;
  if ((state->env.flags & RUBY_ENV_LOCAL) == 0) {
    const __u64 outer = state->env.outer & ~3ULL;
    return walk_read(walk, &state->env, sizeof state->env, outer - 16) ? RUBY_METHOD : ruby_damaged(walk);
  }
  struct {
    __u64 flags, defined_class, definition, called_id, owner;
  } entry = {0, 0, 0, 0, 0};
  walk_read(walk, &entry, sizeof entry, state->env.method);
  if ((entry.flags & RUBY_IMEMO_BITS) == RUBY_IMEMO_SVAR) {
    // What holds $~ has taken its place, and has it as the first field.
    state->env.method = entry.defined_class;
    return RUBY_METHOD;
  }
  const int is_c_method = (state->frame.flags & RUBY_IS_C_METHOD) != 0;
  if ((entry.flags & RUBY_IMEMO_BITS) != RUBY_IMEMO_METHOD) {
    return is_c_method ? ruby_damaged(walk) : RUBY_ADD_FRAME;
  }
  state->klass = entry.owner;
  state->definition = entry.definition;
  return is_c_method ? RUBY_C_NAME : RUBY_CLASS;
}

static __always_inline enum ruby_phase ruby_c_name(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  struct {
    __u64 type, function, invoker, argument_count, id;
  } definition;
  if (!walk_read(walk, &definition, sizeof definition, state->definition)) return ruby_damaged(walk);
  state->frame.c_function = definition.function;
  state->frame.label = ruby_want_text(walk, ruby_id_string(walk, definition.id));
  return RUBY_CLASS;
}

/// Begins to look for a class's name, or for what a singleton class is attached to.
static __always_inline enum ruby_phase ruby_class(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  const struct ruby_offsets* at = &RUBY_LAYOUT(walk)->at;
  if (!state->is_singleton) {
    if (state->klass == state->owner_object) return RUBY_CLASS_NAME;
    state->owner_object = state->klass;
    state->owner = state->owner_flags = 0;
  }
  const __u64 flags = walk_u64(walk, state->klass);
  const __u64 type = flags & RUBY_TYPE_BITS;
  const __u64 is_singleton = type == RUBY_T_CLASS && (flags & at->singleton_flag) != 0;
  // The singleton class of any other object has no name.
  if ((type != RUBY_T_CLASS && type != RUBY_T_MODULE) || (is_singleton && state->is_singleton)) {
    return RUBY_CLASS_NAME;
  }
  state->is_singleton = is_singleton;
  state->links = 0;
  if (at->class_path != 0) {
    state->variable = walk_u64(walk, state->klass + (is_singleton ? at->class_attached : at->class_path));
    state->variable_id = 0;
    return RUBY_VARIABLE_NAME;
  }
  state->cursor = at->class_table != 0 ? 0 : flags >> 32;
  return RUBY_CLASS_VARIABLE;
}

/// Reads the next of a class's instance variables, in 3.1 and 3.2.
static __always_inline enum ruby_phase ruby_class_variable(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  const struct ruby_layout* layout = RUBY_LAYOUT(walk);
  if (++state->links > RUBY_MOST_LINKS) return RUBY_CLASS_NAME;
  if (layout->at.class_table != 0) {
    // An st_table has the number of its entries at 40, and them at 48. Each is a hash, a key and a value.
    const __u64 table = walk_u64(walk, walk_u64(walk, state->klass + 24) + layout->at.class_table);
    if (state->cursor >= walk_u64(walk, table + 40)) return RUBY_CLASS_NAME;
    walk_read(walk, &state->variable_id, 16, walk_u64(walk, table + 48) + 24 * state->cursor++ + 8);
  } else {
    // A shape adds one variable to its parent's.
    struct {
      __u64 edges, id;
      __u32 count, capacity, type, parent;
    } shape;
    const __u64 shapes =
        walk_u64(walk, walk_u64(walk, walk->interpreter.load_bias + layout->vm) + layout->at.vm_shapes);
    if (!walk_read(walk, &shape, sizeof shape, shapes + sizeof shape * state->cursor) || shape.count == 0) {
      return RUBY_CLASS_NAME;
    }
    state->cursor = shape.parent;
    state->variable_id = shape.id;
    state->variable = walk_u64(walk, walk_u64(walk, state->klass + layout->at.class_values) + 8ULL * (shape.count - 1));
  }
  return state->variable_id != 0 ? RUBY_VARIABLE_NAME : RUBY_CLASS_VARIABLE;
}

/// Takes the variable if it is the one that is looked for, as one without an ID is.
static __always_inline enum ruby_phase ruby_variable_name(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  const __u64 id = state->variable_id;
  __u64* wanted_id = state->is_singleton ? &state->attached_id : &state->classpath_id;
  if (id != 0 && id != *wanted_id) {
    if (*wanted_id != 0) return RUBY_CLASS_VARIABLE;
    const __u64 string = ruby_id_string(walk, id);
    const int is_elsewhere = (walk_u64(walk, string) & RUBY_STRING_NOEMBED) != 0;
    const __u64 name =
        walk_u64(walk, is_elsewhere ? walk_u64(walk, string + 24) : string + RUBY_LAYOUT(walk)->at.embedded_text);
    if (name != (state->is_singleton ? RUBY_ATTACHED_NAME : RUBY_CLASSPATH_NAME)) {
      return RUBY_CLASS_VARIABLE;
    }
    *wanted_id = id;
  }
  if (!state->is_singleton) {
    state->owner = ruby_want_text(walk, state->variable);
    return RUBY_CLASS_NAME;
  }
  state->owner_flags = RUBY_IS_SINGLETON;
  state->klass = state->variable;
  return RUBY_CLASS;
}

static __always_inline enum ruby_phase ruby_class_name(struct frame_walk* walk) {
  struct ruby_walk* state = RUBY_STATE(walk);
  state->is_singleton = 0;
  state->frame.owner = state->owner;
  state->frame.flags |= (__u32)state->owner_flags;
  return RUBY_ADD_FRAME;
}

static __always_inline enum ruby_phase ruby_add_frame(struct frame_walk* walk) {
  __builtin_memcpy(add_frame(walk, 0), &RUBY_STATE(walk)->frame, sizeof(struct ruby_frame));
  return RUBY_CONTROL_FRAME;
}

/// A step runs through as many phases as follow in order, which is most often a whole frame.
static __always_inline enum step_result ruby_step(struct frame_walk* walk) {
  // It is read anew each time, so that the verifier sees the paths through the phases join.
  volatile __u64* phase = &RUBY_STATE(walk)->phase;
  if (*phase == RUBY_START) *phase = ruby_start(walk);
  if (*phase == RUBY_FIND_CONTEXT) {
    // The context is this step's one frame.
    *phase = ruby_find_context(walk);
    return STEP_GOES_ON;
  }
  if (*phase == RUBY_CONTROL_FRAME) *phase = ruby_control_frame(walk);
  if (*phase == RUBY_ISEQ) *phase = ruby_iseq(walk);
  if (*phase == RUBY_LINE) *phase = ruby_frame_line(walk);
  if (*phase == RUBY_METHOD) *phase = ruby_method(walk);
  if (*phase == RUBY_C_NAME) *phase = ruby_c_name(walk);
  if (*phase == RUBY_CLASS) *phase = ruby_class(walk);
  if (*phase == RUBY_CLASS_VARIABLE) *phase = ruby_class_variable(walk);
  if (*phase == RUBY_VARIABLE_NAME) *phase = ruby_variable_name(walk);
  if (*phase == RUBY_CLASS_NAME) *phase = ruby_class_name(walk);
  if (*phase == RUBY_ADD_FRAME) *phase = ruby_add_frame(walk);
  return *phase == RUBY_WHOLE ? STEP_WHOLE : *phase == RUBY_TORN ? STEP_TORN : STEP_GOES_ON;
}
