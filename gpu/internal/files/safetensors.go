package files

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/safetensors"
)

var tensorTypes = map[string]string{
	"BOOL": "bool", "I8": "int8", "I16": "int16", "I32": "int32", "I64": "int64", "U8": "uint8", "U16": "uint16", "U32": "uint32", "U64": "uint64",
	"F16": "gpu.Float16", "BF16": "gpu.BFloat16", "F32": "float32", "F64": "float64", "C64": "complex64",
}

// tensorType returns what a safetensors file calls a type, or "". An array is its elements, and more dimensions.
func tensorType(elem *buffer.Element) (name string, inner []int) {
	descr, inner := dtype(elem.Host)
	for name, goName := range tensorTypes {
		if goName == dtypeName(descr) {
			return name, inner
		}
	}
	return "", inner
}

// chooseTensor returns the name that was given, or the only one.
func chooseTensor(h *safetensors.Header, given []string) (string, error) {
	const listed = 20
	names := slices.Sorted(maps.Keys(h.Tensors))
	list := fmt.Sprintf("%.200q", names[:min(len(names), listed)])
	if len(names) > listed {
		list += fmt.Sprintf(" and %d more", len(names)-listed)
	}
	switch {
	case len(names) == 0:
		return "", errors.New("it has no tensors")
	case len(given) == 0 && len(names) == 1:
		return names[0], nil
	case len(given) == 0:
		return "", fmt.Errorf("it has several tensors, so name one: %s", list)
	case !slices.Contains(names, given[0]):
		return "", fmt.Errorf("it has no tensor %q, only %s", given[0], list)
	}
	return given[0], nil
}

func (t transfer) readTensor(file *io.SectionReader, elem *buffer.Element, given []string) (*buffer.Array, error) {
	h, err := safetensors.ReadHeader(file, file.Size())
	if err != nil {
		return nil, err
	}
	name, err := chooseTensor(h, given)
	if err != nil {
		return nil, err
	}
	tensor := h.Tensors[name]
	wanted, inner := tensorType(elem)
	outer, held := len(tensor.Shape)-len(inner), tensorTypes[tensor.Type]
	if held == "" {
		return nil, fmt.Errorf("tensor %.200q holds %.20s, which has no type in Go", name, tensor.Type)
	} else if wanted != tensor.Type || outer < 0 || !slices.Equal(tensor.Shape[outer:], inner) {
		return nil, fmt.Errorf("tensor %.200q holds %s with shape %v, not %s%s", name, held, tensor.Shape, elem, loadAdvice(held, elem))
	}
	itemSize := elem.Size
	for _, extent := range inner {
		itemSize /= extent
	}
	if err := h.Check(tensor, itemSize); err != nil {
		return nil, fmt.Errorf("tensor %.200q: %w", name, err)
	}
	shape := tensor.Shape[:outer]
	if outer == 0 {
		shape = []int{1}
	}
	a, data := buffer.Create(t.op, elem.Host, shape, func(*buffer.Array) {}), io.NewSectionReader(file, h.Start+tensor.Offsets[0], file.Size())
	return a, t.load(a, func(host []byte) error {
		_, err := io.ReadFull(data, host)
		if elem.Contains(kernel.Bool) {
			for i, b := range host {
				host[i] = min(b, 1)
			}
		}
		return err
	})
}

func (t transfer) writeTensors(w io.Writer, arrays map[string]*buffer.Array) error {
	// With the widest first, every tensor is aligned.
	names := slices.SortedFunc(maps.Keys(arrays), func(a, b string) int {
		return cmp.Or(arrays[b].Element.Align-arrays[a].Element.Align, cmp.Compare(a, b))
	})
	tensors, end := map[string]safetensors.Tensor{}, int64(0)
	for _, name := range names {
		a := arrays[name]
		kind, inner := tensorType(a.Element)
		if kind == "" {
			return fmt.Errorf("a safetensors file cannot hold %s: save a .npz file", a.Element)
		}
		tensors[name] = safetensors.Tensor{Type: kind, Shape: slices.Concat(a.Shape(), inner), Offsets: []int64{end, end + int64(a.Bytes())}}
		end += int64(a.Bytes())
	}
	err := safetensors.WriteHeader(w, tensors)
	for _, name := range names {
		if err == nil {
			err = t.writeData(w, arrays[name])
		}
	}
	return err
}
