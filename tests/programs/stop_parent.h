#pragma once

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A signal takes effect only when its target next runs, so this waits until it has. */
static void stop_parent(void) {
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/stat", getppid());
  kill(getppid(), SIGSTOP);
  for (char text[256] = ""; strstr(text, ") T ") == NULL; usleep(10000)) {
    const int file = open(path, O_RDONLY);
    if (read(file, text, sizeof text - 1) < 0) _exit(1);
    close(file);
  }
}
