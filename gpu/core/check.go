package core

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// A series is a buffer or a host slice, seen as a row of numbers.
type series struct {
	array  *Array
	host   unsafe.Pointer
	elem   *element
	n      int
	leaves []leaf
}

// A leaf is one number within an element.
type leaf struct {
	path   string
	offset int
	typ    *kernel.Type
}

func leavesOf(t *kernel.Type, path string, offset int) (leaves []leaf) {
	if !t.IsAggregate() {
		return []leaf{{path, offset, t}}
	}
	for i := range t.Len {
		leaves = append(leaves, leavesOf(t.Elem, fmt.Sprintf("%s[%d]", path, i), offset+i*t.Elem.Size)...)
	}
	for _, f := range t.Fields {
		leaves = append(leaves, leavesOf(f.Type, path+"."+f.Name, offset+f.Offset)...)
	}
	return leaves
}

func seriesOf(op, what string, x any) series {
	var s series
	if holder, ok := x.(Holder); ok {
		s.array = arrayOf(op, holder)
		s.elem, s.n = s.array.elem, s.array.n
	} else if v := reflect.ValueOf(x); v.Kind() == reflect.Slice {
		s.elem, s.n, s.host = elementOf(op, v.Type().Elem()), v.Len(), v.UnsafePointer()
	} else {
		fail(op, "%s is %s, not a buffer or a slice", what, describe(x))
	}
	s.leaves = leavesOf(s.elem.Type, "", 0)
	return s
}

// piece returns the address of n elements from low on, fetching them if it must.
func (s *series) piece(op string, low, n int) unsafe.Pointer {
	if s.array == nil {
		return unsafe.Add(s.host, low*s.elem.Size)
	}
	if s.host == nil {
		s.host = allocateHost(n * s.elem.Size)
	}
	s.array.view(low, low+n).Read(op, s.host, n)
	return s.host
}

// number returns the value at p, and for an integer its exact bits.
func (l *leaf) number(p unsafe.Pointer) (value float64, bits uint64) {
	switch p = unsafe.Add(p, l.offset); l.typ.Kind {
	case kernel.Float32:
		return float64(*(*float32)(p)), 0
	case kernel.Float64:
		return *(*float64)(p), 0
	}
	copy(unsafe.Slice((*byte)(unsafe.Pointer(&bits)), 8), unsafe.Slice((*byte)(p), l.typ.Size))
	if bits = l.typ.Wrap(bits); l.typ.IsSigned() {
		return float64(int64(bits)), bits
	}
	return float64(bits), bits
}

func (l *leaf) format(p unsafe.Pointer) string {
	switch value, bits := l.number(p); {
	case l.typ.Kind == kernel.Float32:
		return fmt.Sprint(float32(value))
	case l.typ.Kind == kernel.Float64:
		return fmt.Sprint(value)
	case l.typ.Kind == kernel.Bool:
		return fmt.Sprint(bits != 0)
	case l.typ.IsSigned():
		return fmt.Sprint(int64(bits))
	default:
		return fmt.Sprint(bits)
	}
}

// Check is gpu.Check. It compares on the host, a piece at a time, so that the
// check does not depend on the device that it is checking.
func Check(gotValues, wantValues any, tolerance float64) {
	const op, listed = "gpu.Check", 5
	got, want := seriesOf(op, "got", gotValues), seriesOf(op, "want", wantValues)
	switch {
	case !(tolerance >= 0):
		fail(op, "the tolerance is %v", tolerance)
	case got.n != want.n:
		fail(op, "got has %d elements and want has %d", got.n, want.n)
	case len(got.leaves) != len(want.leaves):
		fail(op, "got holds %s and want holds %s", typeName(got.elem.host), typeName(want.elem.host))
	case got.array != nil && want.array != nil && min(len(got.array.shape), len(want.array.shape)) > 1 && !slices.Equal(got.array.shape, want.array.shape):
		fail(op, "got has shape %v and want has %v", got.array.shape, want.array.shape)
	}
	var skip skipper
	if kind := got.leaves[0].typ.Kind; madeOf(got.elem.Type, kind) && madeOf(want.elem.Type, kind) && got.elem.Size == want.elem.Size && got.elem.Size == len(got.leaves)*got.leaves[0].typ.Size {
		skip = skipperOf(got.leaves[0].typ)
	}
	var first []string
	differ, piece := 0, max(1, 32<<20/max(got.elem.Size, want.elem.Size))
	for low := 0; low < got.n; low += piece {
		n := min(piece, got.n-low)
		gots, wants := got.piece(op, low, n), want.piece(op, low, n)
		for i := 0; i < n; i++ {
			if skip != nil {
				if i += skip(unsafe.Add(gots, i*got.elem.Size), unsafe.Add(wants, i*want.elem.Size), (n-i)*len(got.leaves), tolerance) / len(got.leaves); i == n {
					break
				}
			}
			g, w := unsafe.Add(gots, i*got.elem.Size), unsafe.Add(wants, i*want.elem.Size)
			for j := range got.leaves {
				if gl, wl := &got.leaves[j], &want.leaves[j]; !near(gl, wl, g, w, tolerance) {
					if differ++; differ <= listed {
						first = append(first, fmt.Sprintf("  [%d]%s: got %s, want %s", low+i, gl.path, gl.format(g), wl.format(w)))
					}
					break
				}
			}
		}
	}
	if differ > 0 {
		fail(op, "%d of %d elements differ, with tolerance %v\n%s", differ, got.n, tolerance, strings.Join(first, "\n"))
	}
}

// A skipper counts the numbers at the start that are plainly near each other, several times as fast as near.
type skipper func(got, want unsafe.Pointer, n int, tolerance float64) int

func skipperOf(t *kernel.Type) skipper {
	if t.IsFloat() {
		return map[int]skipper{4: skipNear[float32], 8: skipNear[float64]}[t.Size]
	}
	return map[int]skipper{1: skipEqual[uint8], 2: skipEqual[uint16], 4: skipEqual[uint32], 8: skipEqual[uint64]}[t.Size]
}

func skipNear[T float32 | float64](got, want unsafe.Pointer, n int, tolerance float64) int {
	wants := unsafe.Slice((*T)(want), n)
	for i, g := range unsafe.Slice((*T)(got), n) {
		w := float64(wants[i])
		if distance := math.Abs(float64(g) - w); !(distance < tolerance || distance < tolerance*math.Abs(w) || distance == 0) {
			return i
		}
	}
	return n
}

func skipEqual[T comparable](got, want unsafe.Pointer, n int, _ float64) int {
	wants := unsafe.Slice((*T)(want), n)
	for i, g := range unsafe.Slice((*T)(got), n) {
		if g != wants[i] {
			return i
		}
	}
	return n
}

func near(gl, wl *leaf, g, w unsafe.Pointer, tolerance float64) bool {
	got, gotBits := gl.number(g)
	want, wantBits := wl.number(w)
	distance := math.Abs(got - want)
	if got == want {
		distance = 0
		if !gl.typ.IsFloat() && !wl.typ.IsFloat() { // large integers round to the same float
			distance = float64(min(gotBits-wantBits, wantBits-gotBits))
		}
	}
	return distance == 0 || !math.IsInf(want, 0) && distance <= tolerance*max(1, math.Abs(want))
}
