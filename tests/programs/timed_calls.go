// Calls whose ends and results are known, on stacks that grow and move, for --returns.
package main

import (
	"runtime"
	"sync"
	"time"
)

var sink int

// Its frames are large, so the stack moves several times on the way down. It yields at the bottom.
//
//go:noinline
func descend(depth int) int {
	var room [200]int
	room[depth] = 10
	if depth == 0 {
		time.Sleep(time.Millisecond)
		return 0
	}
	return descend(depth-1) + room[depth]
}

//go:noinline
func fragile(number int) int {
	if number%2 != 0 {
		panic(number)
	}
	return number + 100
}

//go:noinline
func guarded(number int) (result int) {
	defer func() {
		if recover() != nil {
			result = 7
		}
	}()
	return fragile(number)
}

//go:noinline
func inside(steps int) {
	for step := 0; step < steps; step++ {
		sink += step
	}
}

//go:noinline
func outside() {
	for turn := 0; turn < 2000000; turn++ {
		sink += turn
	}
}

// It takes turns with another goroutine on one thread. Turns of one length could keep step with the sampling timer, which
// might then only ever hit the other's.
//
//go:noinline
func handle(turns int) {
	for ; turns > 0; turns-- {
		inside(turns * 100000)
		runtime.Gosched()
	}
}

func main() {
	var group sync.WaitGroup
	start := func(work func()) {
		group.Add(1)
		go func() {
			defer group.Done()
			work()
		}()
	}
	for count := 0; count < 3; count++ {
		start(func() {
			if descend(15) != 150 {
				panic("wrong result")
			}
		})
	}
	group.Wait()
	for number := 0; number < 5; number++ {
		guarded(number)
	}

	runtime.GOMAXPROCS(1)
	start(func() { handle(40) })
	start(func() {
		for turns := 40; turns > 0; turns-- {
			outside()
			runtime.Gosched()
		}
	})
	group.Wait()
}
