package ops

import (
	"math/big"
	"reflect"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
	"github.com/gpush/gpush/gpu/internal/buffer"
	"github.com/gpush/gpush/gpu/internal/builtin"
	"github.com/gpush/gpush/gpu/internal/device"
	"github.com/gpush/gpush/gpu/internal/launch"
)

const maxReduced = kernel.MaxStaticShared / builtin.TileRows // bytes of an element

// A reduction combines elements tile by tile until one total is left. The order is fixed, so it is the same on every run and device.
type reduction struct {
	kernel  *builtin.Template
	total   *buffer.Element
	load    *builtin.Template // makes a total of an element
	combine any
}

// run copies the total of a, which is not empty, to result.
func (r reduction) run(op string, a *buffer.Array, result unsafe.Pointer) {
	if r.total.Size > maxReduced {
		device.Fail(op, "the elements have %d bytes, over the limit of %d", r.total.Size, maxReduced)
	}
	room := workspace(op, a, r.total)
	for load := r.load; a.N > 1 || load != builtin.Same; load = builtin.Same {
		tiles := buffer.Pieces(a.N, builtin.TileSize)
		totals := room.View(0, tiles)
		if tiles == 1 {
			totals = nearHost(op, totals)
		}
		launch.BuiltIn{Kernel: r.kernel, Elem: a.Element, Total: r.total}.Launch(op, a.On(), launch.Extent{Count: tiles}, totals, a, load, r.combine)
		a, room = totals, room.View(tiles, room.N)
	}
	a.ReadLocked(op, result)
}

// reduce reports false if there are no elements.
func (r reduction) reduce(op string, a *buffer.Array, result unsafe.Pointer) bool {
	device.RefuseRecording(op)
	defer a.Lock(op).Unlock()
	if a.N > 0 {
		r.run(op, a, result)
	}
	return a.N > 0
}

// Reduce is gpu.Reduce. It leaves result as it is if there are no elements.
func Reduce(a *buffer.Array, combine any, result unsafe.Pointer) {
	const op = "gpu.Reduce"
	a.Exists(op)
	reduction{builtin.ReduceInOrder, a.Element, builtin.Same, combine}.reduce(op, a, result)
}

// Min is gpu.Min.
func Min(a *buffer.Array, result unsafe.Pointer) { extreme("gpu.Min", builtin.Least, a, result) }

// Max is gpu.Max.
func Max(a *buffer.Array, result unsafe.Pointer) { extreme("gpu.Max", builtin.Greatest, a, result) }

func extreme(op string, pick *builtin.Template, a *buffer.Array, result unsafe.Pointer) {
	if a.Exists(op); !(reduction{builtin.Reduce, a.Element, builtin.Same, pick}).reduce(op, a, result) {
		device.Fail(op, "the buffer is empty")
	}
}

// Sum is gpu.Sum and gpu.SumAs. result points to a zero of type as.
func Sum(op string, a *buffer.Array, as reflect.Type, result unsafe.Pointer) {
	a.Exists(op)
	total := buffer.PlainType(as)
	switch {
	case total.IsFloat() && total == a.Element:
		reduction{builtin.Reduce, total, builtin.Same, builtin.Add}.reduce(op, a, result)
	case total.IsFloat():
		reduction{builtin.Reduce, total, builtin.Convert, builtin.Add}.reduce(op, a, result)
	case a.Element.IsFloat():
		device.Fail(op, "a sum of %s need not be a whole number: add it up as float64, or round the elements with gpu.Map first", a.Element)
	default:
		storeInteger(op, exactSum(op, a), reflect.NewAt(as, result).Elem())
	}
}

func exactSum(op string, a *buffer.Array) builtin.Int128 {
	var sum builtin.Int128
	if cannotOverflow := a.Element.Size <= 4 && a.N < 1<<(63-8*a.Element.Size); cannotOverflow {
		reduction{builtin.Reduce, buffer.For[int64](), builtin.Convert, builtin.Add}.reduce(op, a, unsafe.Pointer(&sum.Low))
		sum.High = int64(sum.Low) >> 63
	} else {
		reduction{builtin.Reduce, buffer.For[builtin.Int128](), builtin.Widen, builtin.AddWide}.reduce(op, a, unsafe.Pointer(&sum))
	}
	return sum
}

func storeInteger(op string, sum builtin.Int128, into reflect.Value) {
	isInt64 := sum.High == int64(sum.Low)>>63
	switch {
	case into.CanInt() && isInt64 && !into.OverflowInt(int64(sum.Low)):
		into.SetInt(int64(sum.Low))
	case into.CanUint() && sum.High == 0 && !into.OverflowUint(sum.Low):
		into.SetUint(sum.Low)
	default:
		exact, wider := big.NewInt(sum.High), "float64"
		if exact.Lsh(exact, 64).Add(exact, new(big.Int).SetUint64(sum.Low)); isInt64 {
			wider = "int64"
		}
		device.Fail(op, "the sum is %v, which does not fit %s: use gpu.SumAs[%s]", exact, buffer.TypeName(into.Type()), wider)
	}
}

// scratch is a device's memory for one operation at a time.
type scratch struct {
	totals *device.Allocation
	result *device.Allocation // on the host
}

// nearHost returns room for one element that is quicker to read than a, or else a.
func nearHost(op string, a *buffer.Array) *buffer.Array {
	d := a.On()
	allocator, ok := d.Driver.(driver.HostAllocator)
	if !ok {
		return a
	}
	s := device.Local[scratch](d)
	if s.result == nil {
		memory, err := allocator.AllocOnHost(maxReduced)
		device.Must(op, d.Check(err))
		s.result = &device.Allocation{Block: &device.Block{Device: d, Memory: memory, Bytes: maxReduced}}
	}
	return &buffer.Array{Allocation: s.result, Element: a.Element, N: 1}
}

// workspace returns room for the totals of a's tiles, their totals, and so on.
func workspace(op string, a *buffer.Array, total *buffer.Element) *buffer.Array {
	s, n := device.Local[scratch](a.On()), a.N/builtin.TileSize+a.N/builtin.TileSize/builtin.TileSize+8
	if s.totals == nil || s.totals.Bytes < n*total.Size {
		s.totals = nil
		s.totals = buffer.New(op, a.On(), total, max(n, 1024)).Allocation
	}
	return &buffer.Array{Allocation: s.totals, Element: total, N: n}
}

// Scan is gpu.Scan.
func Scan(dst, src *buffer.Array) {
	const op = "gpu.Scan"
	defer dst.Lock(op).Unlock()
	src.Exists(op)
	dst.SameLength(op, "its source", src.N)
	safe, release := dst.Apart(op, src)
	defer release()
	check := builtin.MustFit
	if dst.Element.IsFloat() {
		check = builtin.MayWrap
	}
	if dst.N > 0 {
		scan(op, dst, safe, workspace(op, dst, dst.Element), check)
	}
}

func scan(op string, dst, src, room *buffer.Array, check *builtin.Template) {
	d, tiles := dst.On(), launch.Extent{Count: buffer.Pieces(dst.N, builtin.TileSize)}
	totals := room.View(0, tiles.Count)
	if tiles.Count > 1 {
		launch.BuiltIn{Kernel: builtin.Reduce, Elem: dst.Element, Total: dst.Element}.Launch(op, d, tiles, totals, src, builtin.Same, builtin.Add)
		scan(op, totals, totals, room.View(tiles.Count, room.N), builtin.MayWrap)
	}
	k := launch.BuiltIn{Kernel: builtin.Scan, Lean: builtin.ScanInPlace, Elem: dst.Element}
	k.Launch(op, d, tiles, dst, src, totals, check)
}
