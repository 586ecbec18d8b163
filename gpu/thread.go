package gpu

import (
	"errors"
	"math"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/device"
)

// On a device, the kernel compiler supplies the functions of this file. Their bodies are for the host.

// A Thread is a kernel's first parameter: which of the launch's threads is running.
type Thread struct {
	X, Y, Z                                int // the global index: BlockIdx*BlockDim + ThreadIdx
	ThreadIdx, BlockIdx, BlockDim, GridDim Dim3
}

func onDeviceOnly(name string) *Error {
	return &Error{Op: "gpu." + name, Err: errors.New("this works only on a device: launch the kernel with gpu.Run or gpu.Launch")}
}

// Sync waits until every thread of the block has reached it, or has returned.
func (Thread) Sync() { panic(onDeviceOnly("Thread.Sync")) }

// Shared returns a variable that the block's threads share. It starts at zero.
func Shared[T any](Thread) *T { panic(onDeviceOnly("Shared")) }

// Word is the types that atomics and shuffles work on.
type Word interface {
	~int | ~int32 | ~int64 | ~uint | ~uint32 | ~uint64 | Float
}

// ShuffleDown returns v from the thread d lanes further on in the warp of 32, or its own v if there is none.
func ShuffleDown[T Word](t Thread, v T, d int) T { panic(onDeviceOnly("ShuffleDown")) }

// ShuffleXor returns v from the lane whose number is this one's xor mask, or its own v if there is none.
func ShuffleXor[T Word](t Thread, v T, mask int) T { panic(onDeviceOnly("ShuffleXor")) }

// Shuffle returns v from the lane with that number in the warp of 32, or its own v if there is none.
func Shuffle[T Word](t Thread, v T, lane int) T { panic(onDeviceOnly("Shuffle")) }

// ShuffleUp returns v from the thread d lanes earlier in the warp, or its own v if there is none.
func ShuffleUp[T Word](t Thread, v T, d int) T { panic(onDeviceOnly("ShuffleUp")) }

// Ballot returns a bit for each lane of the warp, set where vote is true.
func Ballot(t Thread, vote bool) uint32 { panic(onDeviceOnly("Ballot")) }

func update[T Word](p *T, f func(old T) T) T {
	device.HostAtomics.Lock()
	defer device.HostAtomics.Unlock()
	old := *p
	*p = f(old)
	return old
}

// AtomicAdd adds v to *p, and returns the old value.
func AtomicAdd[T Word](p *T, v T) T { return update(p, func(old T) T { return old + v }) }

// AtomicMin lowers *p to v, and returns the old value.
func AtomicMin[T Word](p *T, v T) T { return update(p, func(old T) T { return min(old, v) }) }

// AtomicMax raises *p to v, and returns the old value.
func AtomicMax[T Word](p *T, v T) T { return update(p, func(old T) T { return max(old, v) }) }

// AtomicSwap sets *p to v, and returns the old value.
func AtomicSwap[T Word](p *T, v T) T { return update(p, func(T) T { return v }) }

// AtomicCAS sets *p to v if it equals expected, and returns the old value.
func AtomicCAS[T Word](p *T, expected, v T) T {
	return update(p, func(old T) T {
		if old == expected {
			return v
		}
		return old
	})
}

// Bits is the types that the atomics on bits work on.
type Bits interface {
	Word
	Integer
}

// AtomicAnd clears the bits of *p that v lacks, and returns the old value.
func AtomicAnd[T Bits](p *T, v T) T { return update(p, func(old T) T { return old & v }) }

// AtomicOr sets the bits of *p that v has, and returns the old value.
func AtomicOr[T Bits](p *T, v T) T { return update(p, func(old T) T { return old | v }) }

// AtomicXor flips the bits of *p that v has, and returns the old value.
func AtomicXor[T Bits](p *T, v T) T { return update(p, func(old T) T { return old ^ v }) }

// Random returns number i of a seed's sequence, which is the same on the host and every device. [Rand] takes its upper bits.
func Random(seed, i int) uint64 {
	mix := func(x uint64) uint64 {
		for _, step := range kernel.SplitMix {
			x = (x ^ x>>step.Shift) * step.Factor
		}
		return x
	}
	return mix(mix(uint64(seed)+kernel.SplitMixStride) + uint64(i)*kernel.SplitMixStride)
}

// Abs is math.Abs in x's own precision.
func Abs[T Float](x T) T { return T(math.Abs(float64(x))) }

// Floor is math.Floor in x's own precision.
func Floor[T Float](x T) T { return T(math.Floor(float64(x))) }

// Sqrt is math.Sqrt in x's own precision.
func Sqrt[T Float](x T) T { return T(math.Sqrt(float64(x))) }

// Rsqrt is 1/Sqrt(x).
func Rsqrt[T Float](x T) T { return 1 / Sqrt(x) }

// Exp is math.Exp in x's own precision.
func Exp[T Float](x T) T { return T(math.Exp(float64(x))) }

// Log is math.Log in x's own precision.
func Log[T Float](x T) T { return T(math.Log(float64(x))) }

// Pow is math.Pow in x's own precision.
func Pow[T Float](x, y T) T { return T(math.Pow(float64(x), float64(y))) }

// Sin is math.Sin in x's own precision.
func Sin[T Float](x T) T { return T(math.Sin(float64(x))) }

// Cos is math.Cos in x's own precision.
func Cos[T Float](x T) T { return T(math.Cos(float64(x))) }

// Tanh is math.Tanh in x's own precision.
func Tanh[T Float](x T) T { return T(math.Tanh(float64(x))) }

// FMA is x*y + z, rounded once. A kernel also fuses x*y + z by itself, but the host does not.
func FMA[T Float](x, y, z T) T {
	if unsafe.Sizeof(x) == 4 {
		return T(kernel.FMA32(float32(x), float32(y), float32(z)))
	}
	return T(math.FMA(float64(x), float64(y), float64(z)))
}
