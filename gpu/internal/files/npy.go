package files

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math/big"
	"reflect"
	"slices"
	"strings"

	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/npy"
	"github.com/gpush/gpush/gpu/internal/ops"
)

var dtypes = map[string]string{
	"'|b1'": "bool", "'|i1'": "int8", "'<i2'": "int16", "'<i4'": "int32", "'<i8'": "int64",
	"'|u1'": "uint8", "'<u2'": "uint16", "'<u4'": "uint32", "'<u8'": "uint64", "'<f4'": "float32", "'<f8'": "float64",
	"'<c8'": "complex64", "'<c16'": "complex128", "'<f2'": "gpu.Float16",
}

// NumPy has no bfloat16, so a file has its bits as a field of that name.
const bfloat16Descr = "[('bfloat16', '<u2')]"

// dtype returns t as NumPy describes it. An array is its elements, and more dimensions.
func dtype(t reflect.Type) (descr string, shape []int) {
	switch t.Kind() {
	case reflect.Array:
		descr, shape = dtype(t.Elem())
		return descr, append([]int{t.Len()}, shape...)
	case reflect.Struct:
		if kernel.TypeOf(t).Half() == kernel.Float16 {
			return "'<f2'", nil
		}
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
	others := map[string]string{"'|O'": "Python objects", bfloat16Descr: "gpu.BFloat16"}
	return cmp.Or(dtypes[littleEndian(descr)], others[littleEndian(descr)], fmt.Sprintf("%.1000s", descr))
}

// loadAdvice is for a file that holds numbers of another type than was asked for.
func loadAdvice(held string, wanted *buffer.Element) string {
	isNumber := held == "gpu.BFloat16" || held != "bool" && slices.Contains(slices.Collect(maps.Values(dtypes)), held)
	if !isNumber || !wanted.IsNumber() || strings.HasPrefix(held, "complex") && !wanted.IsComplex() {
		return ""
	}
	return fmt.Sprintf(": load it as %s, and then use gpu.Convert[%s]", held, wanted)
}

func (t transfer) writeNPY(w io.Writer, a *buffer.Array) error {
	descr, inner := dtype(a.Element.Host)
	if _, err := w.Write(npy.Header{Descr: descr, Shape: slices.Concat(a.Shape(), inner)}.Bytes()); err != nil {
		return err
	}
	return t.writeData(w, a)
}

// readNPY reads a .npy file of at most size bytes.
func (t transfer) readNPY(r io.Reader, size int64, elem *buffer.Element) (*buffer.Array, error) {
	h, headerSize, err := npy.ReadHeader(r)
	if err != nil {
		return nil, err
	}
	descr, inner := dtype(elem.Host)
	outer, swapped := len(h.Shape)-len(inner), strings.Contains(h.Descr, "'>")
	if littleEndian(h.Descr) != descr || outer < 0 || !slices.Equal(h.Shape[outer:], inner) {
		want := buffer.TypeName(elem.Host)
		if strings.HasPrefix(descr, "[") && !elem.IsNumber() {
			want += ", which is " + descr
		}
		return nil, fmt.Errorf("it holds %s with shape %v, not %s%s", dtypeName(h.Descr), h.Shape, want, loadAdvice(dtypeName(h.Descr), elem))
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
	item := elem.Host // what the file takes for an element
	for range inner {
		item = item.Elem()
	}
	a := buffer.Create(t.op, elem.Host, shape, func(*buffer.Array) {})
	items := a.As(buffer.PlainType(item))
	leaves := items.Element.Leaves()
	bools := slices.DeleteFunc(slices.Clone(leaves), func(l buffer.Leaf) bool { return l.Kind != kernel.Bool })
	read := func(host []byte) error {
		_, err := io.ReadFull(r, host)
		for at := 0; swapped && at < len(host); at += items.Element.Size {
			for _, l := range leaves {
				slices.Reverse(host[at+l.Offset:][:l.Size])
			}
		}
		for _, l := range bools { // NumPy takes any other byte for true, but Go would take 2 for true and !2 as well
			for at := l.Offset; at < len(host); at += items.Element.Size {
				host[at] = min(host[at], 1)
			}
		}
		return err
	}
	if !h.Fortran || len(h.Shape) < 2 {
		return a, t.load(items, read)
	}
	return a, t.each(items, func(piece *buffer.Array, host []byte) error {
		err := read(host)
		if err == nil {
			ops.PlaceColumnMajor(t.op, items, h.Shape, piece.Offset-items.Offset, host)
		}
		return err
	})
}
