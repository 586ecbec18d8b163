package gpu_test

//go:generate go run ../cmd/gpush generate

import (
	"errors"
	"fmt"

	"github.com/gpush/gpush/gpu"
)

func saxpy(t gpu.Thread, a float32, x, y []float32) {
	if i := t.X; i < len(y) {
		y[i] += a * x[i]
	}
}

func Example() {
	x, y := gpu.Arange[float32](4), gpu.Full[float32](10, 4)
	gpu.Run(saxpy, y.Len(), 2, x, y)
	fmt.Println(y.Host())
	// Output: [10 12 14 16]
}

// The threads of a block work together through shared memory.
func ExampleLaunch() {
	reverse := func(t gpu.Thread, b []int32) {
		tile := gpu.Shared[[4]int32](t)
		tile[t.ThreadIdx.X] = b[t.X]
		t.Sync()
		b[t.X] = tile[3-t.ThreadIdx.X]
	}
	b := gpu.Arange[int32](8)
	gpu.Launch(reverse, 2, 4, b)
	fmt.Println(b.Host())
	// Output: [3 2 1 0 7 6 5 4]
}

func ExampleMap() {
	b := gpu.Upload([]float32{1, 2, 3})
	gpu.Map(b, func(x float32) float32 { return x * x }, b)
	fmt.Println(b.Host(), gpu.Sum(b))
	// Output: [1 4 9] 14
}

func ExampleReduce() {
	b := gpu.Upload([]int{1, 2, 3, 4})
	fmt.Println(gpu.Reduce(b, func(a, b int) int { return a * b }, 1))
	// Output: 24
}

// A kernel's checks are those of Go, and its failure is an error.
func ExampleTry() {
	short, y := gpu.Zeros[float32](3), gpu.Zeros[float32](4)
	err := gpu.Try(func() { gpu.Run(saxpy, y.Len(), 2, short, y) })
	if fault, ok := errors.AsType[*gpu.Fault](err); ok {
		fmt.Println(fault.Kernel, fault.Pos.File, fault.Text)
	}
	// Output: saxpy example_test.go panic: runtime error: index out of range [3] with length 3
}
