// Compiled smooths a noisy signal on a GPU. Run it with "go run .", or with "gpush main.go".
package main

//go:generate gpush generate

import (
	"fmt"
	"log"

	"github.com/gpush/gpush/gpu"
)

// smooth sets each element of dst to the mean of those in src that are at most radius away.
func smooth(t gpu.Thread, dst, src []float32, radius int) {
	i := t.X
	if i >= len(dst) {
		return
	}
	window := src[max(i-radius, 0):min(i+radius+1, len(src))]
	var sum float32
	for _, x := range window {
		sum += x
	}
	dst[i] = sum / float32(len(window))
}

// spread is the root of the mean square of the distances from a level.
func spread(b *gpu.Buffer[float32], level float32) float32 {
	squares := gpu.Zeros[float32](b.Len())
	gpu.Map(squares, func(x float32) float32 { return (x - level) * (x - level) }, b)
	return gpu.Sqrt(gpu.Sum(squares) / float32(b.Len()))
}

func main() {
	err := gpu.Try(func() {
		noisy := gpu.Rand[float32](1, 100_000)
		smoothed := gpu.Zeros[float32](noisy.Len())
		gpu.Run(smooth, noisy.Len(), smoothed, noisy, 8)
		fmt.Printf("the spread fell from %.2f to %.2f\n", spread(noisy, 0.5), spread(smoothed, 0.5))
	})
	if err != nil {
		log.Fatal(err)
	}
}
