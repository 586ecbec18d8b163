package bindings

import (
	"cmp"
	"maps"
	"reflect"
	"runtime"
	"slices"

	"github.com/gpush/gpush/gpu"
)

// instances are compiled instances of generic code, for the types that cells use most.
// Any other instance is interpreted from the same source.
var instances = map[string]func() table{
	"slices": func() table {
		return merge(sliceInstances[int](), sliceInstances[int32](), sliceInstances[int64](),
			sliceInstances[float32](), sliceInstances[float64](), sliceInstances[string]())
	},
	"runtime": func() table { return table{"AddCleanup[uint8,func()]": runtime.AddCleanup[byte, func()]} },
	GPU: func() table {
		return merge(gpuInstances[int](), gpuInstances[int32](), gpuInstances[int64](),
			gpuInstances[uint8](), gpuInstances[uint32](), gpuInstances[float32](), gpuInstances[float64]())
	},
}

func merge(parts ...table) table {
	all := table{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}

func sliceInstances[E cmp.Ordered]() table {
	name := reflect.TypeFor[E]().String()
	args := "[[]" + name + "," + name + "]"
	return table{
		"Sort" + args: slices.Sort[[]E], "IsSorted" + args: slices.IsSorted[[]E], "BinarySearch" + args: slices.BinarySearch[[]E],
		"Min" + args: slices.Min[[]E], "Max" + args: slices.Max[[]E], "Equal" + args: slices.Equal[[]E],
		"Index" + args: slices.Index[[]E], "Contains" + args: slices.Contains[[]E], "Reverse" + args: slices.Reverse[[]E],
	}
}

func gpuInstances[T gpu.Number]() table {
	args := "[" + reflect.TypeFor[T]().String() + "]"
	return table{
		"Buffer" + args: (*gpu.Buffer[T])(nil), "Upload" + args: gpu.Upload[T], "Zeros" + args: gpu.Zeros[T], "Full" + args: gpu.Full[T],
		"Arange" + args: gpu.Arange[T], "Rand" + args: gpu.Rand[T], "Copy" + args: gpu.Copy[T], "SharedMem" + args: gpu.SharedMem[T],
		"Sum" + args: gpu.Sum[T], "Min" + args: gpu.Min[T], "Max" + args: gpu.Max[T], "Scan" + args: gpu.Scan[T],
		"Mean" + args: gpu.Mean[T], "ArgMin" + args: gpu.ArgMin[T], "ArgMax" + args: gpu.ArgMax[T], "SumAxis" + args: gpu.SumAxis[T],
		"Transpose" + args: gpu.Transpose[T], "Sort" + args: gpu.Sort[T], "MatMul" + args: gpu.MatMul[T],
	}
}
