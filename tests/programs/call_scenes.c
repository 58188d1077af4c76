// Situations in which calls are easily missed, or a program is easily disturbed. The first argument picks one.

#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FRAME __attribute__((noipa))

static volatile long sink;
static char** arguments;
long counter_table[4];

OWN_FRAME void work(long value) { sink = value; }
void work_alias(long value) __attribute__((alias("work")));

OWN_FRAME void nine(long a, long b, long c, long d, long e, long f, long g, long h, long i) {
  sink = a + b + c + d + e + f + g + h + i;
}

static void* (*volatile copy_by_pointer)(void*, const void*, size_t) = memcpy;
OWN_FRAME static void copy(void) {
  char from[77] = "", to[77];
  sink = (long)copy_by_pointer(to, from, sizeof from);
}

/// Calls the plugin's two functions ten times with the number of the round, in each of `rounds` loads.
OWN_FRAME static void* use_plugins(void* rounds) {
  for (long round = 1; round <= (long)rounds; ++round) {
    void* plugin = dlopen(arguments[2 + (round - 1) % 2], RTLD_LAZY);
    if (plugin == NULL) exit(1);
    void (*plugin_work)(long) = (void (*)(long))dlsym(plugin, "plugin_work");
    void (*plugin_pick)(long) = (void (*)(long))dlsym(plugin, "plugin_pick");
    for (int i = 0; i < 10; ++i) {
      plugin_work(round);
      plugin_pick(round);
    }
    dlclose(plugin);
    // The next load gets another address.
    if (round < 4) mmap(NULL, 16384, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  }
  return NULL;
}

static void use_plugins_with_signals_blocked(void) {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, NULL);
  pthread_t thread;
  if (pthread_create(&thread, NULL, use_plugins, (void*)1) != 0) exit(1);
  pthread_join(thread, NULL);
}

static void say(const char* line) {
  puts(line);
  fflush(stdout);
}

static void wait_for_file(const char* path) {
  while (access(path, F_OK) != 0) usleep(2000);
}

static void* work_when_told(void* path) {
  wait_for_file(path);
  for (int i = 0; i < 20; ++i) {
    work(7);
    copy();
  }
  return NULL;
}

static void run_while_attached(char* go) {
  pthread_t early, late;
  pthread_create(&early, NULL, work_when_told, go);
  say("ready");
  work_when_told(go);
  pthread_create(&late, NULL, work_when_told, go);
  pthread_join(early, NULL);
  pthread_join(late, NULL);
}

static void note_signal(int signal) { sink = signal; }

/// Ends with 42 if signals and job control work as they do without a tracer.
static int check_signals(void) {
  signal(SIGUSR1, note_signal);
  raise(SIGUSR1);
  if (sink != SIGUSR1) return 3;
  signal(SIGWINCH, note_signal);
  signal(SIGCONT, note_signal);
  use_plugins((void*)1);
  if (sink != SIGUSR1) return 4;

  const pid_t child = fork();
  if (child == 0) {
    raise(SIGSTOP);
    usleep(20000);
    raise(SIGTERM);
  }
  int status = 0;
  if (waitpid(child, &status, WUNTRACED) != child || !WIFSTOPPED(status)) return 5;
  kill(child, SIGCONT);
#if defined(__x86_64__) || defined(__i386__)
  // The child's SIGCHLD is ignored, so it must not end the wait.
  struct epoll_event event;
  if (epoll_wait(epoll_create1(0), &event, 1, 200) != 0) return 6;
#endif
  return waitpid(child, &status, 0) == child && WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM ? 42 : 7;
}

static void* exec_plain_scene(void* unused) {
  work(3);
  execl("/proc/self/exe", arguments[0], "plain", (char*)NULL);
  return unused;
}

/// Each child's SIGCHLD is ignored, so it must not end a wait. Returns the number that it did.
static int count_broken_waits(void) {
  const int waiter = epoll_create1(0);
  int broken = 0;
  for (int i = 0; i < 40; ++i) {
    if (fork() == 0) _exit(usleep(2000));
    struct epoll_event event;
    broken += epoll_wait(waiter, &event, 1, 15) != 0;
    wait(NULL);
  }
  return broken;
}

/// Its loop begins at its first instruction, except on i386, where it loads its argument first.
OWN_FRAME void count_down(volatile int* left) {
  while (--*left > 0) {
  }
}

/// Goes on calling a plugin whose file is gone, as after an upgrade: past another load, and in a child.
OWN_FRAME static void use_deleted_plugin(void) {
  void (*plugin_work)(long) = (void (*)(long))dlsym(dlopen(arguments[2], RTLD_LAZY), "plugin_work");
  plugin_work(1);
  if (unlink(arguments[2]) != 0 || dlopen("libm.so.6", RTLD_LAZY) == NULL) exit(1);
  plugin_work(2);
  if (fork() == 0) {
    plugin_work(3);
    _exit(0);
  }
  wait(NULL);
}

int main(int argc, char** argv) {
  arguments = argv;
  const char* scene = argc > 1 ? argv[1] : "";
  if (strcmp(scene, "plugins") == 0) use_plugins((void*)4);
  if (strcmp(scene, "blocked") == 0) use_plugins_with_signals_blocked();
  if (strcmp(scene, "deleted") == 0) use_deleted_plugin();
  if (strcmp(scene, "attached") == 0) run_while_attached(argv[2]);
  if (strcmp(scene, "signals") == 0) return check_signals();
  if (strcmp(scene, "waits") == 0) return count_broken_waits();
  if (strcmp(scene, "thread-exec") == 0) {
    pthread_t thread;
    return pthread_create(&thread, NULL, exec_plain_scene, NULL) || pthread_join(thread, NULL);
  }
  if (strcmp(scene, "endless") == 0) {
    use_plugins((void*)2);
    say("running");
    while (access(argv[4], F_OK) != 0) use_plugins((void*)1);
    say("survived");
  }
  if (strcmp(scene, "plain") == 0) {
    for (int i = 0; i < 5; ++i) copy();
    nine(1, 2, 3, 4, 5, 6, 7, 8, -9);
    work((long)&counter_table[1]);
    work_alias((long)nine);
  }
  return 0;
}
