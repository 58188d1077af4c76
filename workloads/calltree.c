/* Test workload with a known call tree.  usage: calltree MS_PER_BRANCH [BRANCHES]
 * BRANCHES is a string of letters, default "pqsvk".  True stacks, root first:
 *  p  main outer middle leaf_spin
 *  q  main outer sort_branch qsort <libc merge sort, recursive> cmp_cb leaf_spin
 *  s  main outer signal_branch raise <libc> <signal frame> on_usr1 leaf_spin   (plain handler)
 *     main outer signal_branch raise <libc> <signal frame> on_usr2 leaf_spin   (SA_SIGINFO)
 *  v  main outer vdso_branch clock_gettime <vdso>
 *  k  main outer syscall_branch syscall <kernel>
 *  and, between calls:  main outer now_ms clock_gettime <vdso> <kernel>
 * Any prefix of these is also a true stack.  No inlining, no tail calls. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define FN __attribute__((noinline))
#else
#define FN __attribute__((noipa))
#endif
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

static volatile unsigned sink;

FN void leaf_spin(unsigned n) {
  for (unsigned i = 0; i < n; i++) sink += i;
}
FN void middle(void) {
  volatile char pad[200];
  pad[0] = 1;
  leaf_spin(200000);
  sink += pad[0];
}
FN int cmp_cb(const void* a, const void* b) {
  leaf_spin(2000);
  return *(const int*)a - *(const int*)b;
}
FN void sort_branch(void) {
  int v[32];
  for (int i = 0; i < 32; i++) v[i] = (i * 13) % 32;
  qsort(v, 32, sizeof v[0], cmp_cb);
  sink += v[0];
}
FN void on_usr1(int sig) {
  (void)sig;
  leaf_spin(100000);
  NO_TAIL_CALL();
}
FN void on_usr2(int sig, siginfo_t* si, void* uc) {
  (void)sig, (void)si, (void)uc;
  leaf_spin(100001);
  NO_TAIL_CALL();
}
FN void signal_branch(void) {
  raise(SIGUSR1);
  raise(SIGUSR2);
  NO_TAIL_CALL();
}
FN void vdso_branch(void) {
  struct timespec ts;
  for (int i = 0; i < 2000; i++) clock_gettime(CLOCK_MONOTONIC, &ts);
  NO_TAIL_CALL();
}
FN void syscall_branch(void) {
  for (int i = 0; i < 500; i++) syscall(SYS_getppid);
  NO_TAIL_CALL();
}
FN long long now_ms(void) {
  struct timespec ts; /* CPU time, so that a busy machine gives as many samples as an idle one. */
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &ts);
  return ts.tv_sec * 1000LL + ts.tv_nsec / 1000000;
}
FN void outer(char branch, int ms) {
  for (long long end = now_ms() + ms; now_ms() < end;) {
    if (branch == 'p') middle();
    if (branch == 'q') sort_branch();
    if (branch == 's') signal_branch();
    if (branch == 'v') vdso_branch();
    if (branch == 'k') syscall_branch();
  }
  NO_TAIL_CALL();
}
int main(int argc, char** argv) {
  struct sigaction sa;
  memset(&sa, 0, sizeof sa);
  sa.sa_handler = on_usr1;
  sigaction(SIGUSR1, &sa, 0);
  sa.sa_sigaction = on_usr2;
  sa.sa_flags = SA_SIGINFO;
  sigaction(SIGUSR2, &sa, 0);
  int ms = argc > 1 ? atoi(argv[1]) : 200;
  for (const char* b = argc > 2 ? argv[2] : "pqsvk"; *b; b++) outer(*b, ms);
  return 0;
}
