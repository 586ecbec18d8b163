package core

import (
	"fmt"
	"math"
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// Each operation here launches kernels that package gpu writes in Go.

// A block of a reduction or a scan covers one tile.
const (
	TileThreads = blockThreads
	PerThread   = 16
	TileSize    = TileThreads * PerThread

	maxReduced = kernel.MaxStaticShared / TileThreads // bytes of an element
)

// Few is how many elements a thread of an elementwise kernel has. With one, a GPU cannot start blocks as fast as its memory serves them.
const Few = 4

// builtin launches the kernel called name, whose type argument is a's element type.
// Of args, the arrays from index sources on stand for one parameter; if there is no such parameter, it is -1.
func (a *Array) builtin(op, name string, blocks, sources int, args ...any) {
	d := a.device()
	program, r := d.context.program, request{key: kernelKey{builtin: name, elem: a.elem}}
	for i, arg := range args {
		if fn := reflect.ValueOf(arg); fn.Kind() == reflect.Func {
			r.add(op, program, fn)
		} else if sources >= 0 && i >= sources {
			r.key.sources += arg.(*Array).elem.host.String() + ";"
		}
	}
	k := d.cached(&r.key)
	if k == nil {
		k = &Kernel{name: op}
		spec := kernel.Spec{Func: program.Builtin(name), TypeArgs: []*kernel.Type{a.elem.Type}, Statics: map[int]kernel.Static{}}
		var functions []*kernel.Func
		spread := []*kernel.Type{}
		for i, arg := range args {
			t := reflect.TypeOf(arg)
			if array, ok := arg.(*Array); ok {
				if t = reflect.SliceOf(array.elem.host); sources >= 0 && i >= sources {
					spread = append(spread, array.elem.Type)
				}
			} else if t.Kind() == reflect.Func {
				source, err := program.Source(reflect.ValueOf(arg))
				must(op, err)
				spec.Statics[i], functions = kernel.Static{Func: source}, append(functions, source)
			}
			k.params = append(k.params, goParam(fmt.Sprint("operand ", i+1), t))
		}
		if sources >= 0 {
			spec.Statics[sources] = kernel.Static{Sources: spread}
		}
		d.load(op, &r, k, spec, functions)
	}
	k.name = op // Sum and Scan share a kernel
	k.bind(op, &r, args)
	k.start(op, &r, [3]int{blocks, 1, 1}, [3]int{blockThreads, 1, 1})
}

func pieces(n, size int) int { return (n + size - 1) / size }

// each launches an elementwise kernel, whose first argument is a.
func (a *Array) each(op, name string, args ...any) {
	a.builtin(op, name, pieces(a.n, Few*blockThreads), -1, append([]any{a}, args...)...)
}

func (a *Array) fill(op string, value any) {
	if a.n > 0 {
		a.each(op, "fillElements", value)
	}
}

// Fill is Buffer.Fill.
func (a *Array) Fill(value any) {
	defer a.lock("Fill").Unlock()
	a.fill("Fill", value)
}

// Full is gpu.Full.
func Full(t reflect.Type, value any, shape []int) *Array {
	return create("gpu.Full", t, shape, func(a *Array) { a.fill("gpu.Full", value) })
}

// Arange is gpu.Arange.
func Arange(t reflect.Type, n int) *Array {
	return create("gpu.Arange", t, []int{n}, func(a *Array) { a.each("gpu.Arange", "countUp") })
}

// Rand is gpu.Rand.
func Rand(t reflect.Type, seed int, shape []int) *Array {
	return create("gpu.Rand", t, shape, func(a *Array) {
		bits, scale := t.Bits(), 1.0
		if a.elem.IsFloat() {
			bits = map[int]int{32: 24, 64: 53}[bits]
			scale = math.Ldexp(1, -bits)
		} else if a.elem.IsSigned() {
			bits--
		}
		a.each("gpu.Rand", "randomize", uint64(seed), uint8(64-bits), reflect.ValueOf(scale).Convert(t).Interface())
	})
}

// Map is gpu.Map.
func Map(target Holder, f any, srcs []Holder) {
	const op = "gpu.Map"
	dst := arrayOf(op, target)
	defer dst.lock(op).Unlock()
	t := reflect.TypeOf(f)
	if t == nil || t.Kind() != reflect.Func || t.NumOut() != 1 || t.NumIn() != len(srcs) || t.IsVariadic() {
		fail(op, "f is %s, but must be a function with one parameter for each of the %d sources, and one result", describe(f), len(srcs))
	}
	if result := plainType(t.Out(0)); result == nil || !result.is(dst.elem) {
		fail(op, "f returns %s, but dst is %s", typeName(t.Out(0)), describe(dst))
	}
	args, widest := []any{dst, f}, dst.elem.Size
	for i, source := range srcs {
		src := arrayOf(op, source)
		dst.sameLength(op, fmt.Sprint("source ", i+1), src.n)
		if want := plainType(t.In(i)); want == nil || !want.is(src.elem) {
			fail(op, "parameter %d of f is %s, but source %[1]d is %[3]s", i+1, typeName(t.In(i)), describe(src))
		}
		safe, release := dst.apart(op, src)
		defer release()
		args, widest = append(args, safe), max(widest, src.elem.Size)
	}
	if dst.device().info.GPU && dst.n >= 1<<22 && widest <= 8 { // with fewer elements, a slow f needs every thread
		dst.builtin(op, "mapPairs", pieces(dst.n, 2*blockThreads), 2, args...)
	} else {
		dst.builtin(op, "mapElements", pieces(dst.n, blockThreads), 2, args...)
	}
}

// Reduce combines a's elements with the kernel called name, tile by tile until one
// is left, and copies that to result. The order is fixed, so it is the same on
// every run and every device. It reports false if there are no elements.
func (a *Array) Reduce(op, name string, result unsafe.Pointer, args ...any) bool {
	refuseRecording(op)
	defer a.lock(op).Unlock()
	if a.n == 0 {
		return false
	}
	if a.elem.Size > maxReduced {
		fail(op, "the elements have %d bytes, over the limit of %d", a.elem.Size, maxReduced)
	}
	level, room := a, a.workspace(op)
	for level.n > 1 {
		tiles := pieces(level.n, TileSize)
		totals := room.view(0, tiles)
		if tiles == 1 {
			totals = totals.nearHost(op)
		}
		a.builtin(op, name, tiles, -1, append([]any{totals, level}, args...)...)
		level, room = totals, room.view(tiles, room.n)
	}
	level.read(op, result)
	return true
}

// nearHost returns room for one element that is quicker to read than a, or else a.
func (a *Array) nearHost(op string) *Array {
	d := a.device()
	allocator, ok := d.driver.(driver.HostAllocator)
	if !ok {
		return a
	} else if d.result == nil {
		memory, err := allocator.AllocOnHost(maxReduced)
		must(op, d.check(err))
		d.result = &allocation{&block{device: d, memory: memory, bytes: maxReduced}}
	}
	return &Array{allocation: d.result, elem: a.elem, n: 1}
}

// workspace returns room for the totals of a's tiles, their totals, and so on. It is the device's, for one operation at a time.
func (a *Array) workspace(op string) *Array {
	d, n := a.device(), a.n/TileSize+a.n/TileSize/TileSize+8
	if d.scratch == nil || d.scratch.bytes < n*a.elem.Size {
		d.scratch = nil
		d.scratch = d.newArray(op, a.elem, max(n, 1024)).allocation
	}
	return &Array{allocation: d.scratch, elem: a.elem, n: n}
}

// Scan is gpu.Scan.
func Scan(dst, src *Array) {
	const op = "gpu.Scan"
	defer dst.lock(op).Unlock()
	src.exists(op)
	dst.sameLength(op, "its source", src.n)
	safe, release := dst.apart(op, src)
	defer release()
	if dst.n > 0 {
		dst.scan(op, safe, dst.workspace(op))
	}
}

func (a *Array) scan(op string, src, room *Array) {
	tiles := pieces(a.n, TileSize)
	totals := room.view(0, tiles)
	if tiles > 1 {
		a.builtin(op, "sumTiles", tiles, -1, totals, src)
		totals.scan(op, totals, room.view(tiles, room.n))
	}
	a.builtin(op, "scanTiles", tiles, -1, a, src, totals)
}
