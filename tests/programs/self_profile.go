// Writes its own CPU profile and heap profile, as a Go service does.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept [][]byte
var sum uint64

func cpuMicroseconds() int64 {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return usage.Utime.Nano() / 1000
}

//go:noinline
func spin(microseconds int64) {
	for end := cpuMicroseconds() + microseconds; cpuMicroseconds() < end; {
		for i := uint64(0); i < 1000000; i++ {
			sum = sum*31 + i
		}
	}
}

//go:noinline
func hoard() {
	for i := 0; i < 8; i++ {
		kept = append(kept, make([]byte, 1<<20))
	}
}

func main() {
	runtime.MemProfileRate = 1
	cpu, _ := os.Create("cpu.pprof")
	pprof.StartCPUProfile(cpu)
	pprof.Do(context.Background(), pprof.Labels("job", "spin"), func(context.Context) { spin(300000) })
	pprof.StopCPUProfile()
	hoard()
	runtime.GC()
	heap, _ := os.Create("heap.pprof")
	pprof.WriteHeapProfile(heap)
}
