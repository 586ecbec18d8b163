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

// reduce leaves result as it is if there are no elements.
func (r reduction) reduce(op string, a *buffer.Array, result unsafe.Pointer) {
	defer begin(op, a).end()
	if a.N > 0 {
		r.run(op, a, result)
	}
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
	if a.Exists(op); a.N == 0 {
		a.Lock(op).Unlock() // refuses one that was freed
		device.Fail(op, "the buffer is empty")
	}
	total := computedIn(a.Element)
	reduction{builtin.Reduce, total, loader(a.Element, total), pick}.reduceAs(op, a, a.Element, result)
}

// reduceAs is reduce with a result of the total's type, or of 16 bits.
func (r reduction) reduceAs(op string, a *buffer.Array, as *buffer.Element, result unsafe.Pointer) {
	if as.Half() == nil {
		r.reduce(op, a, result)
		return
	}
	var room float64
	r.reduce(op, a, unsafe.Pointer(&room))
	total, _ := r.total.Leaves()[0].Number(unsafe.Pointer(&room))
	as.SetNumber(result, total)
}

// summingIn adds up elements as floats or complex numbers of some type.
func summingIn(elem, total *buffer.Element) reduction {
	add := builtin.Add
	if total.IsComplex() && total.Size == 8 {
		add = builtin.AddComplex64
	} else if total.IsComplex() {
		add = builtin.AddComplex128
	}
	return reduction{builtin.Reduce, total, loader(elem, total), add}
}

// summing adds up a's elements in their own precision, or in float32 if that is more. Integers it adds up exactly.
func summing(a *buffer.Array) reduction {
	switch cannotOverflow := a.Element.Size <= 4 && a.N < 1<<(63-8*a.Element.Size); {
	case !a.Element.IsInteger():
		return summingIn(a.Element, computedIn(a.Element))
	case cannotOverflow:
		return summingIn(a.Element, buffer.For[int64]())
	}
	return reduction{builtin.Reduce, buffer.For[builtin.Int128](), builtin.Widen, builtin.AddWide}
}

// Sum is gpu.Sum and gpu.SumAs. result points to a zero of type as.
func Sum(op string, a *buffer.Array, as reflect.Type, result unsafe.Pointer) {
	a.Exists(op)
	elem, total := a.Element, buffer.PlainType(as)
	switch {
	case elem.IsComplex() && !total.IsComplex():
		device.Fail(op, "a sum of %s need not be a real number: add it up as complex128", elem)
	case total.IsComplex() && !elem.IsComplex(): // the real part comes first
		summingIn(elem, total.Part()).reduce(op, a, result)
	case !total.IsInteger():
		summingIn(elem, computedIn(total)).reduceAs(op, a, total, result)
	case !elem.IsInteger():
		device.Fail(op, "a sum of %s need not be a whole number: add it up as float64, or round the elements with gpu.Map first", elem)
	default:
		storeInteger(op, exactSum(op, a), reflect.NewAt(as, result).Elem())
	}
}

func exactSum(op string, a *buffer.Array) (sum builtin.Int128) {
	r := summing(a)
	if r.reduce(op, a, unsafe.Pointer(&sum)); r.total.IsInteger() {
		sum.High = int64(sum.Low) >> 63
	}
	return sum
}

func bigOf(n builtin.Int128) *big.Int {
	exact := big.NewInt(n.High)
	return exact.Lsh(exact, 64).Add(exact, new(big.Int).SetUint64(n.Low))
}

// Mean is gpu.Mean.
func Mean(a *buffer.Array) float64 {
	const op = "gpu.Mean"
	var sum float64
	switch a.Exists(op); {
	case a.Element.IsInteger():
		sum, _ = bigOf(exactSum(op, a)).Float64()
	case a.On().Info.Features.Float64 || a.Element.Size == 8:
		Sum(op, a, reflect.TypeFor[float64](), unsafe.Pointer(&sum))
	default:
		var short float32
		Sum(op, a, reflect.TypeFor[float32](), unsafe.Pointer(&short))
		sum = float64(short)
	}
	return sum / float64(a.N)
}

func storeInteger(op string, sum builtin.Int128, into reflect.Value) {
	isInt64 := sum.High == int64(sum.Low)>>63
	switch {
	case into.CanInt() && isInt64 && !into.OverflowInt(int64(sum.Low)):
		into.SetInt(int64(sum.Low))
	case into.CanUint() && sum.High == 0 && !into.OverflowUint(sum.Low):
		into.SetUint(sum.Low)
	default:
		wider := "float64"
		if isInt64 {
			wider = "int64"
		}
		device.Fail(op, "the sum is %v, which does not fit %s: use gpu.SumAs[%s]", bigOf(sum), buffer.TypeName(into.Type()), wider)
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
