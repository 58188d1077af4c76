// Threads that each wait in one known way. The main thread ends a wait only once /proc shows the thread asleep, so the
// order of events does not depend on the scheduler. With an argument, it prints "ready" and holds them until SIGUSR1.
#define _GNU_SOURCE
#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noipa))
/// Keeps the call before it from becoming a jump.
#define STAY() __asm__ volatile("")

pthread_mutex_t cache_lock = PTHREAD_MUTEX_INITIALIZER, queue_lock = PTHREAD_MUTEX_INITIALIZER;
pthread_rwlock_t table_lock = PTHREAD_RWLOCK_INITIALIZER;
pthread_cond_t has_work = PTHREAD_COND_INITIALIZER;
static int work, own_word, data_pipe[2], poll_pipe[2];

struct waiter {
  const char* name;
  void (*wait)(void);
  pthread_t thread;
  volatile int tid;
};

FRAME void lookup(void) {
  pthread_mutex_lock(&cache_lock);
  pthread_mutex_unlock(&cache_lock);
  STAY();
}

FRAME void read_table(void) {
  pthread_rwlock_rdlock(&table_lock);
  pthread_rwlock_unlock(&table_lock);
  STAY();
}

FRAME void take_work(void) {
  pthread_mutex_lock(&queue_lock);
  while (!work) pthread_cond_wait(&has_work, &queue_lock);
  pthread_mutex_unlock(&queue_lock);
  STAY();
}

FRAME void wait_on_own_word(void) {
  while (!__atomic_load_n(&own_word, __ATOMIC_ACQUIRE)) syscall(SYS_futex, &own_word, FUTEX_WAIT_PRIVATE, 0, NULL);
}

FRAME void read_pipe(void) {
  char byte;
  if (read(data_pipe[0], &byte, 1) != 1) abort();
}

FRAME void poll_for_input(void) {
  struct pollfd input = {poll_pipe[0], POLLIN, 0};
  if (poll(&input, 1, -1) != 1) abort();
}

FRAME void nap(int milliseconds) {
  usleep(milliseconds * 1000);
  STAY();
}

static void on_signal(int signal) { (void)signal; }

FRAME void interrupt(pthread_t thread) {
  signal(SIGUSR2, on_signal);
  pthread_kill(thread, SIGUSR2);
  STAY();
}

static void* run_waiter(void* argument) {
  struct waiter* waiter = argument;
  pthread_setname_np(pthread_self(), waiter->name);
  waiter->tid = gettid();
  waiter->wait();
  return NULL;
}

static int is_asleep(int tid) {
  char text[256];
  snprintf(text, sizeof text, "/proc/self/task/%d/stat", tid);
  const int file = open(text, O_RDONLY);
  const ssize_t size = read(file, text, sizeof text);
  close(file);
  return size > 0 && memmem(text, size, ") S ", 4) != NULL;
}

static void start(struct waiter* waiter) {
  pthread_create(&waiter->thread, NULL, run_waiter, waiter);
  while (waiter->tid == 0 || !is_asleep(waiter->tid)) usleep(1000);
}

FRAME void refresh_cache(void) {
  pthread_mutex_unlock(&cache_lock);
  STAY();
}

FRAME void grow_table(void) {
  pthread_rwlock_unlock(&table_lock);
  STAY();
}

FRAME void give_work(void) {
  pthread_mutex_lock(&queue_lock);
  work = 1;
  pthread_mutex_unlock(&queue_lock);
  pthread_cond_signal(&has_work);
  STAY();
}

FRAME void send_byte(int file) {
  if (write(file, "x", 1) != 1) abort();
}

FRAME void send_from_child(void) {
  if (fork() == 0) {
    pthread_setname_np(pthread_self(), "child");
    send_byte(data_pipe[1]);
    _exit(0);
  }
  wait(NULL);
}

int main(int argc, char** argv) {
  struct waiter waiters[] = {{"first", lookup},      {"second", lookup},        {"third", lookup},
                             {"reader", read_table}, {"pool", take_work},       {"own", wait_on_own_word},
                             {"pipe", read_pipe},    {"poller", poll_for_input}};
  const size_t count = sizeof waiters / sizeof *waiters;
  (void)argv;
  if (pipe(data_pipe) != 0 || pipe(poll_pipe) != 0) abort();
  pthread_setname_np(pthread_self(), "boss");
  sigset_t only_usr1;
  sigemptyset(&only_usr1);
  sigaddset(&only_usr1, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &only_usr1, NULL);
  pthread_mutex_lock(&cache_lock);
  pthread_rwlock_wrlock(&table_lock);
  for (size_t index = 0; index < count; ++index) start(&waiters[index]);

  if (argc > 1) {
    int received;
    puts("ready");
    fflush(stdout);
    sigwait(&only_usr1, &received);
  }
  nap(300);
  interrupt(waiters[3].thread);
  nap(50);
  while (!is_asleep(waiters[3].tid)) usleep(1000);

  refresh_cache();
  grow_table();
  give_work();
  __atomic_store_n(&own_word, 1, __ATOMIC_RELEASE);
  syscall(SYS_futex, &own_word, FUTEX_WAKE_PRIVATE, 1);
  send_byte(poll_pipe[1]);
  send_from_child();
  for (size_t index = 0; index < count; ++index) pthread_join(waiters[index].thread, NULL);
}
