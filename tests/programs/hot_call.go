// `mix` is too large for Go to inline, unless a profile shows that its call is hot.
package main

import (
	"fmt"
	"os"
	"strconv"
)

func turn(x uint64) uint64 { return (x^x>>7)*0x9e3779b97f4a7c15 + (x>>3)*(x>>11) }

func mix(x uint64) uint64 {
	return turn(turn(turn(turn(turn(turn(turn(turn(x))))))))
}

func main() {
	rounds, _ := strconv.Atoi(os.Args[1])
	x := uint64(1)
	for round := 0; round < rounds; round++ {
		x = mix(x)
	}
	fmt.Println(x)
}
