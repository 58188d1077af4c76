// As requests.c, with Go's strings and the labels of pprof.Do. It runs until it is killed.
package main

import (
	"context"
	"fmt"
	"runtime/pprof"
)

type request struct {
	id   int
	path string
}

var current *request
var sink int

//go:noinline
func spin(rounds int) {
	for i := 0; i < rounds; i++ {
		sink += i
	}
}

//go:noinline
func serve_0() { spin(400000) }

//go:noinline
func serve_1() { spin(400000) }

//go:noinline
func serve_2() { spin(400000) }

func main() {
	for turn := 0; ; turn++ {
		kind := turn % 3
		current = &request{kind, fmt.Sprint("/shop/", kind)}
		pprof.Do(context.Background(), pprof.Labels("tenant", fmt.Sprint("t", kind), "zone", "a"), func(context.Context) {
			[]func(){serve_0, serve_1, serve_2}[kind]()
		})
	}
}
