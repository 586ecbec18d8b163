package core

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
	"github.com/gpush/gpush/driver/kernel"
)

// SharedMemory is an argument that stands for elements of a block's shared memory.
type SharedMemory struct {
	elem *element
	n    int
}

// SharedMem is gpu.SharedMem.
func SharedMem(t reflect.Type, n int) SharedMemory {
	elem := elementOf("gpu.SharedMem", t)
	if n < 0 || n > math.MaxInt32/elem.Size {
		fail("gpu.SharedMem", "the size %d is negative or over every device's limit", n)
	}
	return SharedMemory{elem, n}
}

// Untyped lets the built-in operations pass an Array as an argument.
func (a *Array) Untyped() *Array { return a }

func (k *Kernel) checkCount(op string, n int) {
	if n < len(k.params) {
		fail(op, "kernel %s takes %d arguments, not %d: %s is missing", k.Signature(), len(k.params), n, k.params[n].Name)
	} else if n > len(k.params) {
		fail(op, "kernel %s takes %d arguments, not %d", k.Signature(), len(k.params), n)
	}
}

// bind checks args against k's parameters, and leaves them in the device's launch. It allocates nothing.
func (k *Kernel) bind(op string, r *request, args []any) {
	l := &k.device.launch
	l.Args, l.Shared, l.Stream = l.Args[:0], 0, nil
	clear(k.device.guards.given)
	k.device.guards.given = k.device.guards.given[:0]
	if last := len(args) - 1; last >= 0 && k.module != nil && k.attributes.ExternShared {
		if shared, ok := args[last].(SharedMemory); ok {
			l.Shared, args = shared.n*shared.elem.Size, args[:last]
		}
	}
	k.checkCount(op, len(args))
	for i := range k.params {
		if p := &k.params[i]; p.Class >= driver.Untyped {
			l.Args = append(l.Args, k.foreignArg(op, p, args[i]))
		} else if p.Pointer {
			l.Args = append(l.Args, k.memoryArg(op, p, args[i]))
		} else if !p.isFunc {
			l.Args = append(l.Args, driver.Arg{Value: k.valueArg(op, p, args[i], len(l.Args))})
		}
	}
	for _, c := range k.captures {
		v := k.device.context.program.Captured(r.functions[c.from], c.Capture)
		l.Args = append(l.Args, driver.Arg{Value: unsafe.Slice((*byte)(unsafe.Pointer(v.UnsafeAddr())), v.Type().Size())})
	}
}

func (k *Kernel) reject(op string, p *param, arg any, why string) {
	fail(op, "kernel %s: %s is %s, but the argument is %s%s", k.name, p.Name, p.C, describe(arg), why)
}

func describe(arg any) string {
	switch arg := arg.(type) {
	case nil:
		return "nil"
	case SharedMemory:
		return "shared memory of " + typeName(arg.elem.host)
	case Holder:
		if a := arg.Untyped(); a != nil {
			return "a buffer of " + typeName(a.elem.host)
		}
		return "a nil buffer"
	}
	if v := reflect.ValueOf(arg); v.Kind() == reflect.Slice {
		return "a host slice (" + typeName(v.Type()) + "): copy it with gpu.Upload"
	} else if v.Kind() <= reflect.Float64 && v.Kind() != reflect.Uintptr {
		return fmt.Sprintf("the %s %v", typeName(v.Type()), arg)
	}
	return "a " + typeName(reflect.TypeOf(arg))
}

func typeName(t reflect.Type) string { return strings.ReplaceAll(t.String(), "main.", "") }

var nullPointer = make([]byte, unsafe.Sizeof(uintptr(0)))

func (k *Kernel) memoryArg(op string, p *param, arg any) driver.Arg {
	if shared, ok := arg.(SharedMemory); ok && (p.Shared || p.elem != nil) && p.takes(shared.elem) {
		l := &k.device.launch
		placed := driver.Arg{Offset: (l.Shared + 15) &^ 15, Bytes: shared.n * shared.elem.Size}
		l.Shared = placed.Offset + placed.Bytes
		return placed
	}
	var a *Array
	holder, isBuffer := arg.(Holder)
	if isBuffer {
		a = holder.Untyped()
	}
	if isNil := arg == nil || isBuffer && a == nil; isNil && k.module != nil && !p.Shared {
		return driver.Arg{Value: nullPointer}
	}
	switch {
	case p.Shared:
		k.reject(op, p, arg, ": it is __local, so pass gpu.SharedMem of its type")
	case a != nil && p.elem != nil && !p.takes(a.elem) && a.ElemName() == typeName(p.elem.host):
		k.reject(op, p, arg, " as that type was declared before: make the buffer again")
	case reflect.ValueOf(arg).Kind() == reflect.Uintptr:
		k.reject(op, p, arg, ": make it a buffer with gpu.Wrap")
	case a == nil:
		k.reject(op, p, arg, "")
	case !p.takes(a.elem) && p.Class == driver.Opaque && a.elem.IsAggregate() && a.elem.Size != p.Size:
		k.reject(op, p, arg, fmt.Sprintf(": its elements have %d bytes, and C's have %d", a.elem.Size, p.Size))
	case !p.takes(a.elem):
		k.reject(op, p, arg, p.mismatch(a.elem))
	case a.device() != k.device:
		k.reject(op, p, arg, fmt.Sprintf(" on %s, and the launch is on %s: copy it with To", a.Device(), k.device.info.Name()))
	case a.allocation.memory == nil:
		k.reject(op, p, arg, " that was freed")
	case p.Lanes > 1 && p.Lanes != 3 && a.start()%min(p.Size, 16) != 0:
		k.reject(op, p, arg, fmt.Sprintf(" that does not start at a multiple of %d bytes", min(p.Size, 16)))
	}
	if g := recording(); g != nil {
		g.buffers[a.allocation] = true
	}
	if k.module != nil {
		k.device.guards.given = append(k.device.guards.given, given{a, p})
	}
	return driver.Arg{Memory: a.allocation.memory, Offset: a.start(), Bytes: a.Bytes()}
}

// foreignArg is for an object of the driver's, or a parameter whose type is not known in full.
func (k *Kernel) foreignArg(op string, p *param, arg any) driver.Arg {
	if p.Class == driver.Object {
		handle, err := k.device.driver.(driver.ObjectTaker).Object(&p.Param, arg)
		if err != nil {
			k.reject(op, p, arg, ": "+err.Error())
		}
		return driver.Arg{Value: driver.Bytes([]uintptr{handle}), Object: true}
	}
	if _, ok := arg.(Holder); (ok || arg == nil) && p.Size == 8 {
		return k.memoryArg(op, p, arg)
	}
	v := reflect.ValueOf(arg)
	if p.Class == driver.Integer {
		for _, kind := range [...]kernel.Kind{kernel.Int64, kernel.Uint64, kernel.Bool} {
			if bits, _, ok := convertNumber(v, kind, p.Size); ok {
				return driver.Arg{Value: driver.Bytes([]uint64{bits})[:p.Size]}
			}
		}
		k.reject(op, p, arg, misfit)
	}
	value, err := dl.Value(arg)
	if err != nil || len(value) != p.Size || v.Kind() == reflect.Int {
		k.reject(op, p, arg, ": its type is not recorded, so pass a value of that size, such as an int32, an int64 or a float32")
	}
	return driver.Arg{Value: value}
}

// takes reports whether p can point to elements of type e.
func (p *param) takes(e *element) bool {
	switch {
	case p.elem != nil:
		return p.elem.is(e)
	case p.Class == driver.Void || p.Class >= driver.Untyped:
		return true
	case p.Class == driver.Opaque:
		return e.Size == p.Size && (p.Layout != nil || !e.IsFloat()) && p.mismatch(e) == ""
	case p.Class == driver.Byte && e.Size == 1 && e.IsInteger():
		return true
	}
	return madeOf(e.Type, p.Scalar) && (e.Size == p.Size || !e.IsAggregate() && p.Size == p.Lanes*e.Size || e.Kind == kernel.Array && p.Lanes == 1)
}

func madeOf(t *kernel.Type, scalar kernel.Kind) bool {
	for _, f := range t.Fields {
		if !madeOf(f.Type, scalar) {
			return false
		}
	}
	return t.Kind == scalar || t.Kind == kernel.Struct || t.Kind == kernel.Array && madeOf(t.Elem, scalar)
}

// valueArg returns the bytes of a value for p, in the kernel's room for argument number i.
func (k *Kernel) valueArg(op string, p *param, arg any, i int) []byte {
	size, scalar, isNumber := p.Size, p.Scalar, p.Class <= driver.Byte && p.Lanes == 1
	if p.elem != nil {
		size, scalar, isNumber = p.elem.Size, p.elem.Kind, !p.elem.IsAggregate()
	}
	for len(k.values) <= i {
		k.values = append(k.values, nil)
	}
	if k.values[i] == nil {
		k.values[i] = driver.Bytes(make([]uint64, size/8+1))
	}
	room, v := k.values[i], reflect.ValueOf(arg)
	if isNumber {
		bits, why, ok := convertNumber(v, scalar, size)
		if !ok {
			k.reject(op, p, arg, why)
		}
		binary.LittleEndian.PutUint64(room, bits)
		return room[:size]
	}
	if bits, why, ok := literal(v, p.Layout); why != "" {
		k.reject(op, p, arg, why)
	} else if ok {
		binary.LittleEndian.PutUint64(room, bits)
		return room[:size]
	}
	var given *element
	if arg != nil && v.Kind() != reflect.Int {
		given = plainType(v.Type())
	}
	if given == nil || given.Size != size || !p.takes(given) && (p.elem == nil || !given.host.AssignableTo(p.elem.host)) {
		why := ""
		if given != nil {
			why = p.mismatch(given)
		}
		if p.elem == nil && why == "" {
			why = fmt.Sprintf(": pass a value of %d bytes with the same layout", size)
		}
		k.reject(op, p, arg, why)
	}
	reflect.NewAt(v.Type(), unsafe.Pointer(&room[0])).Elem().Set(v)
	return room[:size]
}
