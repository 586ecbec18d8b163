package main

import (
	"slices"
	"testing"

	"github.com/gpush/gpush/gpu"
)

func TestSmooth(t *testing.T) {
	src, dst := gpu.Upload([]float32{0, 6, 0, 0, 12}), gpu.Zeros[float32](5)
	gpu.Run(smooth, dst.Len(), dst, src, 1)
	if got, want := dst.Host(), []float32{3, 2, 2, 4, 6}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
