// Reads the clock for half a second of CPU time, in the main goroutine and in another, and so on two system stacks.
package main

import (
	"runtime"
	"syscall"
	"time"
)

func init() { runtime.LockOSThread() }

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

//go:noinline
func readClock() {
	for i := 0; i < 20000; i++ {
		time.Since(time.Now())
	}
}

//go:noinline
func work() {
	for end := cpuTime() + time.Second/4; cpuTime() < end; {
		readClock()
	}
}

func main() {
	work()
	done := make(chan bool)
	go func() {
		work()
		done <- true
	}()
	<-done
}
