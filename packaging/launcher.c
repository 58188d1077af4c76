// bin/regprof of the portable archive. It starts the real program with the archive's own loader and libraries, so the
// machine's C library can be of any age.
//
// The library path goes on the loader's command line. In LD_LIBRARY_PATH it would reach the command that is profiled,
// and a shell script in this place would change that command's environment too. This file is linked statically.

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int fail(const char* what, const char* remedy) {
  fprintf(stderr, "regprof: cannot %s: %s\n%s\n", what, strerror(errno), remedy);
  return 1;
}

static char* path_in(const char* folder, const char* name) {
  char* path = NULL;
  if (asprintf(&path, "%s/%s", folder, name) < 0) abort();
  return path;
}

int main(int count, char** arguments) {
  // The kernel resolves links here, so a link to this program works from anywhere.
  char top[PATH_MAX] = "";
  if (readlink("/proc/self/exe", top, sizeof top - 1) < 0) return fail("find its own folder", "Mount /proc.");
  for (int level = 0; level < 2 && strrchr(top, '/') != NULL; ++level) *strrchr(top, '/') = '\0';
  if (strpbrk(top, ":;") != NULL) {
    fprintf(stderr, "regprof: the loader takes the ':' or ';' in %s for a separator\nRename that folder.\n", top);
    return 1;
  }

  // The loader's file is named regprof, since the kernel names the process after it.
  char* const loader[] = {path_in(top, "libexec/loader/regprof"), "--library-path", path_in(top, "lib"),
                          path_in(top, "libexec/regprof")};
  const size_t loader_count = sizeof loader / sizeof *loader;
  char** command = calloc(loader_count + (size_t)count + 1, sizeof *command);
  if (command == NULL) abort();
  memcpy(command, loader, sizeof loader);
  for (int i = 1; i < count; ++i) command[loader_count + (size_t)i - 1] = arguments[i];
  execv(command[0], command);
  return fail("start the rest of its archive", "Keep the unpacked folder whole, and link to its bin/regprof.");
}
