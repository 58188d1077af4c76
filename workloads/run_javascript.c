// Runs the JavaScript file in its first argument with Duktape, and gives it the second as `seed`.
#include <stdio.h>
#include <stdlib.h>

#include "duktape.h"

int main(int argc, char** argv) {
  static char source[1 << 16];
  FILE* file = argc == 3 ? fopen(argv[1], "r") : NULL;
  if (file == NULL || fread(source, 1, sizeof source - 1, file) == 0) {
    fprintf(stderr, "Usage: %s SCRIPT SEED\n", argv[0]);
    return 2;
  }
  duk_context* context = duk_create_heap_default();
  duk_push_int(context, atoi(argv[2]));
  duk_put_global_string(context, "seed");
  const int status = duk_peval_string(context, source);
  puts(duk_safe_to_string(context, -1));
  return status;
}
