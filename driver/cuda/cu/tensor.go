package cu

import (
	"unsafe"
)

// TensorMap is a CUtensorMap, which a kernel takes by value.
type TensorMap struct{ opaque [16]uint64 }

var (
	tensorMapEncodeTiled    = bind("cuTensorMapEncodeTiled")
	tensorMapReplaceAddress = bind("cuTensorMapReplaceAddress")
)

// TensorMapEncodeTiled is cuTensorMapEncodeTiled, with constants such as TensorMapDataTypeFloat32 and TensorMapSwizzleNone.
// The rank is the length of globalDim, whose first size is the innermost. globalStrides has the strides of the other dimensions,
// in bytes. elementStrides may be nil, for all 1. It needs the driver of CUDA 12.0.
func TensorMapEncodeTiled(dataType int, address DevicePtr, globalDim, globalStrides, boxDim, elementStrides []int, interleave, swizzle, l2Promotion, oobFill int) (TensorMap, error) {
	const maxRank = 5
	f, rank := tensorMapEncodeTiled, len(globalDim)
	switch {
	case rank < 1 || rank > maxRank:
		return TensorMap{}, f.refuse("a tensor has 1 to %d dimensions, not %d", maxRank, rank)
	case len(globalStrides) != rank-1:
		return TensorMap{}, f.refuse("%d dimensions need %d strides, not %d: the first has none", rank, rank-1, len(globalStrides))
	case len(boxDim) != rank || elementStrides != nil && len(elementStrides) != rank:
		return TensorMap{}, f.refuse("the box's sizes and the elements' strides must each be %d, one for each dimension", rank)
	}
	var dims, strides [maxRank]int
	var box, steps [maxRank]uint32
	copy(dims[:], globalDim)
	copy(strides[:], globalStrides)
	for i := range rank {
		step := 1
		if elementStrides != nil {
			step = elementStrides[i]
		}
		if box[i], steps[i] = uint32(boxDim[i]), uint32(step); int(box[i]) != boxDim[i] || int(steps[i]) != step {
			return TensorMap{}, f.refuse("the box's size %d or the stride %d is not an unsigned int", boxDim[i], step)
		}
	}
	m := alignedTensorMap()
	err := f.call(uintptr(unsafe.Pointer(m)), uintptr(dataType), uintptr(rank), uintptr(address),
		uintptr(unsafe.Pointer(&dims)), uintptr(unsafe.Pointer(&strides)), uintptr(unsafe.Pointer(&box)), uintptr(unsafe.Pointer(&steps)),
		uintptr(interleave), uintptr(swizzle), uintptr(l2Promotion), uintptr(oobFill))
	return *m, err
}

// TensorMapReplaceAddress is cuTensorMapReplaceAddress. It returns the changed map.
func TensorMapReplaceAddress(old TensorMap, address DevicePtr) (TensorMap, error) {
	m := alignedTensorMap()
	*m = old
	err := tensorMapReplaceAddress.call(uintptr(unsafe.Pointer(m)), uintptr(address))
	return *m, err
}

// alignedTensorMap returns one at a multiple of its size, as the driver demands. It is on the heap, where it does not move.
//
//go:noinline
func alignedTensorMap() *TensorMap {
	room := new([2]TensorMap)
	return (*TensorMap)(unsafe.Add(unsafe.Pointer(room), -uintptr(unsafe.Pointer(room))%unsafe.Sizeof(room[0])))
}
