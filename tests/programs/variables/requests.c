/* Serves requests of three kinds for so many milliseconds of CPU time. The function that does the work is named after
 * the kind, so a stack tells what each variable must hold. Everything is overwritten as soon as a request is done. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define APART __attribute__((noinline))

enum method { GET = 1, PUT, DELETE = -3 };

struct user {
  char name[12];
  unsigned level : 3;
  int debt : 9;
};

struct request {
  int id;
  enum method method;
  char* path;
  struct user* user;
  double weight;
  bool is_urgent;
};

static const char* const names[] = {"ann", "bob", "cy"};
struct request* current;
const char* constant;
__thread long tenant;
volatile unsigned long sink;

APART void spin(int rounds) {
  for (int i = 0; i < rounds; ++i) sink += i;
}

APART void serve_0(void) { spin(300000), ++sink; }
APART void serve_1(void) { spin(200000), ++sink; }
APART void serve_2(void) { spin(100000), ++sink; }

APART void nap_0(void) { nanosleep(&(struct timespec){0, 3000000}, NULL), ++sink; }

APART void dispatch(int kind) {
  kind == 0 ? serve_0() : kind == 1 ? serve_1() : serve_2();
  if (kind == 0 && getenv("NAP")) nap_0();
  ++sink;
}

/* The innermost call is the one that counts. */
APART void descend(int depth, int kind) {
  depth == 0 ? dispatch(kind) : descend(depth - 1, kind);
  ++sink;
}

static inline __attribute__((always_inline)) void route(struct request* routed) {
  descend(3, routed->id - 100);
  sink += routed->id;
}

APART void authorize(struct request* asked) {
  struct user* who = asked->user;
  int kind = asked->id - 100;
  char note[16] = "note 0";
  note[5] += kind;
  route(asked);
  spin(kind);
  sink += who->level + strlen(note);
}

/* Optimised, it has no use for its parameters once the call has begun. */
APART void handle(float share, struct request* req, const char* tag, long size) {
  sink += size + (share > 0) + (tag != NULL);
  authorize(req);
  ++sink;
}

int main(int argc, char** argv) {
  const clock_t end = clock() + atol(argv[argc - 1]) * (CLOCKS_PER_SEC / 1000);
  struct request* req = calloc(1, sizeof *req);
  *req = (struct request){.path = malloc(64), .user = malloc(sizeof *req->user)};
  for (int turn = 0; clock() < end; ++turn) {
    const int kind = turn % 3;
    req->id = 100 + kind;
    req->method = kind == 0 ? GET : kind == 1 ? PUT : DELETE;
    req->weight = 0.5 + kind;
    req->is_urgent = kind == 1;
    sprintf(req->path, "/shop/%d", kind);
    *req->user = (struct user){.level = 5 + kind, .debt = -100 - kind};
    strcpy(req->user->name, names[kind]);
    tenant = -7 - kind;
    constant = names[kind];
    current = req;
    handle(1.5, req, names[kind], 1000 + kind);
    current = NULL;
    strcpy(req->path, "stale");
    strcpy(req->user->name, "stale");
    /* Rounds of one length could keep step with the sampling timer, which might then never hit one of the kinds. */
    spin(rand() % 30000);
  }
}
