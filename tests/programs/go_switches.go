// Works across each kind of switch between a goroutine's stack and the system stack.  usage: go_switches KIND | once
//
// True stacks, all below main.main and main.repeat:
//
//	system    askForCallers {runtime.Callers ... runtime.systemstack ...}
//	cgo       viaC {runtime.asmcgocall, c_spin}
//	callback  viaC {c_outer {goMiddle {c_inner {goLeaf {spin}}}}}
//
// and, on stacks of their own:
//
//	growth    growInNewGoroutine.func1 {recurse... {runtime.morestack, runtime.newstack}}
//	thread    c_thread {goLeaf {spin}}
//
// "once" does a little of the first four, in main.once.
package main

/*
#include <pthread.h>
void goMiddle(long), goLeaf(long);

// A thread-local variable of C's moves that of Go's runtime from its usual place.
static __thread volatile long sink[8];

// It overwrites the register in which Go keeps g, as any C function may.
static __attribute__((noinline)) void c_spin(long n) {
	for (long i = 0; i < n; i++) {
#ifdef __x86_64__
		__asm__ volatile("xor %%r14d, %%r14d" ::: "r14");
#endif
		sink[1] += i;
	}
}
static __attribute__((noinline)) void c_inner(long n) { goLeaf(n); sink[0]++; }
// An array of variable size gives it a frame that only its frame pointer finds.
static __attribute__((noinline)) void c_outer(long n) {
	volatile char room[n % 7 + 1];
	room[0] = 1;
	goMiddle(n);
	sink[0] += room[0];
}
static void* c_thread(void* n) { goLeaf((long)n); sink[0]++; return 0; }
static __attribute__((noinline)) void c_run_thread(long n) {
	pthread_t thread;
	if (pthread_create(&thread, 0, c_thread, (void*)n) == 0) pthread_join(thread, 0);
}
*/
import "C"

import (
	"os"
	"runtime"
	"syscall"
	"time"
)

var sink int64

func init() { runtime.LockOSThread() }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func spin(n int64) {
	for i := int64(0); i < n; i++ {
		sink += i
	}
}

//export goLeaf
func goLeaf(n C.long) { spin(int64(n)); sink++ }

//export goMiddle
func goMiddle(n C.long) { C.c_inner(n); sink++ }

//go:noinline
func viaC(callsBack bool, n C.long) {
	if callsBack {
		C.c_outer(n)
	} else {
		C.c_spin(n)
	}
}

//go:noinline
func askForCallers(times int) {
	var callers [8]uintptr
	for i := 0; i < times; i++ {
		sink += int64(runtime.Callers(0, callers[:]))
	}
}

//go:noinline
func recurse(depth int) int {
	var room [256]int
	room[depth%256] = depth
	if depth == 0 {
		return 0
	}
	return recurse(depth-1) + room[1]
}

//go:noinline
func growInNewGoroutine() {
	done := make(chan int)
	go func() { done <- recurse(200) }()
	<-done
}

// The main goroutine is locked to its thread, so each of its own waits would cost more than a growth does.
func growInManyGoroutines() {
	done := make(chan bool)
	go func() {
		for i := 0; i < 100; i++ {
			growInNewGoroutine()
		}
		done <- true
	}()
	<-done
}

//go:noinline
func repeat(kind string) {
	for cpuTime() < 400*time.Millisecond {
		switch kind {
		case "system":
			askForCallers(2000)
		case "cgo", "callback":
			viaC(kind == "callback", 1000000)
		case "growth":
			growInManyGoroutines()
		case "thread":
			C.c_run_thread(10000000)
		}
	}
}

//go:noinline
func once() {
	askForCallers(1)
	viaC(false, 2)
	viaC(true, 2)
	sink += int64(recurse(8))
}

func main() {
	if os.Args[1] == "once" {
		once()
	} else {
		repeat(os.Args[1])
	}
}
