package core

import (
	"cmp"
	"fmt"
	"io"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/npy"
)

var dtypes = map[string]string{
	"'|b1'": "bool", "'|i1'": "int8", "'<i2'": "int16", "'<i4'": "int32", "'<i8'": "int64",
	"'|u1'": "uint8", "'<u2'": "uint16", "'<u4'": "uint32", "'<u8'": "uint64", "'<f4'": "float32", "'<f8'": "float64",
	"'<c8'": "complex64", "'<c16'": "complex128",
}

// dtype returns t as NumPy describes it. An array is its elements, and more dimensions.
func dtype(t reflect.Type) (descr string, shape []int) {
	switch t.Kind() {
	case reflect.Array:
		descr, shape = dtype(t.Elem())
		return descr, append([]int{t.Len()}, shape...)
	case reflect.Struct:
		var fields []string
		end := uintptr(0)
		pad := func(to uintptr) {
			if to > end {
				fields = append(fields, fmt.Sprintf("('', '|V%d')", to-end))
			}
		}
		for f := range t.Fields() {
			if f.Name == "_" {
				continue
			}
			pad(f.Offset)
			descr, shape := dtype(f.Type)
			if end = f.Offset + f.Type.Size(); shape != nil {
				descr += ", " + npy.Tuple(shape)
			}
			fields = append(fields, fmt.Sprintf("('%s', %s)", f.Name, descr))
		}
		pad(t.Size())
		return "[" + strings.Join(fields, ", ") + "]", nil
	}
	name := strings.NewReplacer("uintptr", "uint64", "int;", "int64", ";", "").Replace(t.Kind().String() + ";")
	for descr, known := range dtypes {
		if known == name {
			return descr, nil
		}
	}
	return "", nil
}

// littleEndian spells descr as dtype does. Libraries for C give even single bytes an order.
func littleEndian(descr string) string {
	descr = strings.NewReplacer("'>", "'<", "'=", "'<").Replace(descr)
	return strings.NewReplacer("'<b1'", "'|b1'", "'<i1'", "'|i1'", "'<u1'", "'|u1'").Replace(descr)
}

// dtypeName is what to call the type of a file's elements in an error.
func dtypeName(descr string) string {
	others := map[string]string{"'|O'": "Python objects", "'<f2'": "float16"}
	return cmp.Or(dtypes[littleEndian(descr)], others[littleEndian(descr)], fmt.Sprintf("%.1000s", descr))
}

func (t transfer) writeNPY(w io.Writer, a *Array) error {
	write := func(data []byte) error {
		_, err := w.Write(data)
		return err
	}
	descr, inner := dtype(a.elem.host)
	if err := write(npy.Header{Descr: descr, Shape: slices.Concat(a.shape, inner)}.Bytes()); err != nil {
		return err
	}
	return t.save(a, write)
}

// readNPY reads a .npy file of at most size bytes.
func (t transfer) readNPY(r io.Reader, size int64, elem *element) (*Array, error) {
	h, headerSize, err := npy.ReadHeader(r)
	if err != nil {
		return nil, err
	}
	descr, inner := dtype(elem.host)
	outer, swapped := len(h.Shape)-len(inner), strings.Contains(h.Descr, "'>")
	if littleEndian(h.Descr) != descr || outer < 0 || !slices.Equal(h.Shape[outer:], inner) {
		want := typeName(elem.host)
		if strings.HasPrefix(descr, "[") {
			want += ", which is " + descr
		}
		return nil, fmt.Errorf("it holds %s with shape %v, not %s", dtypeName(h.Descr), h.Shape, want)
	} else if swapped && strings.Contains(h.Descr, "'<") {
		return nil, fmt.Errorf("its fields differ in byte order, which is not supported: %s", h.Descr)
	}
	shape, needed := h.Shape[:outer], big.NewInt(int64(elem.Size))
	for _, extent := range shape {
		needed.Mul(needed, big.NewInt(int64(extent)))
	}
	if there := size - int64(headerSize); needed.Cmp(big.NewInt(there)) > 0 {
		return nil, fmt.Errorf("it is cut short: the shape %v needs %v bytes, and there are %d", shape, needed, there)
	}
	if len(shape) == 0 {
		shape = []int{1}
	}
	item := elem.host // what the file takes for an element
	for range inner {
		item = item.Elem()
	}
	a := create(t.op, elem.host, shape, func(*Array) {})
	items := a.as(plainType(item))
	leaves := leavesOf(items.elem.Type, "", 0)
	bools := slices.DeleteFunc(slices.Clone(leaves), func(l leaf) bool { return l.typ.Kind != kernel.Bool })
	read := func(host []byte) error {
		_, err := io.ReadFull(r, host)
		for at := 0; swapped && at < len(host); at += items.elem.Size {
			for _, l := range leaves {
				slices.Reverse(host[at+l.offset:][:l.typ.Size])
			}
		}
		for _, l := range bools { // NumPy takes any other byte for true, but Go would take 2 for true and !2 as well
			for at := l.offset; at < len(host); at += items.elem.Size {
				host[at] = min(host[at], 1)
			}
		}
		return err
	}
	if !h.Fortran || len(h.Shape) < 2 {
		return a, t.load(items, read)
	}
	return a, t.each(items, func(piece *Array, host []byte) error {
		err := read(host)
		if err == nil {
			items.placeColumnMajor(t.op, h.Shape, piece.offset-items.offset, host)
		}
		return err
	})
}

// placeColumnMajor writes to a the elements that column-major data of that shape has from first on.
func (a *Array) placeColumnMajor(op string, shape []int, first int, data []byte) {
	d := a.device()
	src := d.upload(op, a.elem, unsafe.Pointer(&data[0]), len(data)/a.elem.Size)
	defer src.Free()
	extents := d.upload(op, plainType(reflect.TypeFor[int]()), unsafe.Pointer(&shape[0]), len(shape))
	defer extents.Free()
	defer a.lock(op).Unlock()
	a.builtin(op, "placeColumnMajor", pieces(src.n, blockThreads), -1, a, src, first, extents)
}
