// What a float that does not fit an integer type converts to is up to the compiler.
package main

import (
	"fmt"
	"math"
)

func convert[F float32 | float64](x F) {
	fmt.Println(x, int8(x), int16(x), int32(x), int64(x), uint8(x), uint16(x), uint32(x), uint64(x), uintptr(x))
}

func main() {
	for _, x := range []float64{0.5, 127.9, 255.5, 65537, 1<<31 - 1, 1<<31 + 257, 5e9, 1 << 62, 1 << 63, 1e19, 1 << 64, 1e30, math.Inf(1), math.NaN()} {
		convert(x)
		convert(-x)
		convert(float32(x))
		convert(float32(-x))
	}
	for _, n := range []uint64{1, 1<<53 + 1, 1<<63 - 1, 1<<63 + 1025, 1<<63 + 1<<39 + 1, 1<<64 - 1} {
		fmt.Println(float32(n), float64(n), float32(int64(n)), float64(int64(n)))
	}
}
