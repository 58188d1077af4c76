// A library for call_scenes.c. plugin_pick is an IFUNC, which is resolved only when it is looked up.

#include <stddef.h>

static volatile long sink;

void plugin_work(long value) { sink = value; }

static void picked(long value) { sink = -value; }
static void (*resolve_pick(void))(long) { return picked; }
void plugin_pick(long value) __attribute__((ifunc("resolve_pick")));
