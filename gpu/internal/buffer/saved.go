package buffer

import (
	"reflect"

	"github.com/gpush/gpush/gpu/internal/device"
)

// A Saved is an Array in a form that another process can take over.
type Saved struct {
	device.SavedBlock
	Offset, N int
	Shape     []int
}

// Save describes a, as device.Block.Save does.
func (a *Array) Save(copying bool) (Saved, error) {
	block, err := a.Allocation.Save(copying)
	return Saved{block, a.Offset, a.N, a.shape}, err
}

// Restore returns the array that saved describes.
func Restore(r *device.Restorer, saved Saved, elemType reflect.Type) (*Array, error) {
	elem := PlainType(elemType)
	allocation, err := r.Allocation(saved.SavedBlock, elem)
	if err != nil {
		return nil, err
	}
	return &Array{Allocation: allocation, Element: elem, Offset: saved.Offset, N: saved.N, shape: saved.Shape}, nil
}
