// Two goroutines whose true stack is runtime.goexit, main.main.func1, main.middle, main.leaf. leaf has no frame.
package main

import "sync"

var kept [][]int

//go:noinline
func leaf(n int) int {
	sum := 0
	for i := 0; i < n; i++ {
		sum += i ^ sum
	}
	return sum
}

//go:noinline
func middle() int {
	return leaf(100000) + 1
}

func main() {
	var group sync.WaitGroup
	for i := 0; i < 2; i++ {
		group.Add(1)
		go func() {
			for round := 0; round < 5000; round++ {
				middle()
			}
			group.Done()
		}()
	}
	// Some work for the collector, which runs on the system stack.
	for i := 0; i < 4000; i++ {
		kept = append(kept[:len(kept)%100], make([]int, 4000))
	}
	group.Wait()
}
