// `mix` is too large for Go to inline, unless a profile shows that its call is hot.
package main

func turn(x uint64) uint64 { return (x^x>>7)*0x9e3779b97f4a7c15 + (x>>3)*(x>>11) }

func mix(x uint64) uint64 {
	return turn(turn(turn(turn(turn(turn(turn(turn(x))))))))
}

func main() {
	x := uint64(1)
	for round := 0; round < 10000000; round++ {
		x = mix(x)
	}
	println(x)
}
