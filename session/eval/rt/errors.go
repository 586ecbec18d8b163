package rt

import (
	"fmt"
	"math/bits"
	"reflect"
	"sync"

	"github.com/dustin/go-humanize"
	"github.com/pbnjay/memory"
)

// Where it can, this file lets the Go runtime raise the panic, so that its type and text are Go's own.

// Error is a runtime.Error that the runtime cannot be made to raise.
type Error string

func (e Error) Error() string { return string(e) }

// RuntimeError marks e as a runtime.Error.
func (Error) RuntimeError() {}

var nowhere *int

// NilDereference panics as *p does when p is nil.
func NilDereference() { *nowhere = 0 }

// CheckIndex panics if x[index] would, when x has the given length.
func CheckIndex(index reflect.Value, length int) {
	if x := make([]struct{}, length); index.CanInt() {
		_ = x[index.Int()]
	} else {
		_ = x[index.Uint()]
	}
}

// BadShift panics as a shift by a negative count does.
func BadShift(count int64) { *nowhere = 1 << count }

// CheckSlice panics as x[low:high:limit] does. A negative capacity means that x is a string or an array.
func CheckSlice(length, capacity, low, high, limit int, full bool) {
	if capacity < 0 && !full {
		if high < 0 {
			panic(Error(fmt.Sprintf("runtime error: slice bounds out of range [:%d]", high)))
		} else if high > length {
			panic(Error(fmt.Sprintf("runtime error: slice bounds out of range [:%d] with length %d", high, length)))
		}
	}
	if x := make([]struct{}, length, max(length, capacity)); full {
		_ = x[low:high:limit]
	} else {
		_ = x[low:high]
	}
}

var hostMemory = sync.OnceValue(memory.TotalMemory)

// CheckAllocation refuses what would make the runtime end the process for lack of memory.
// Sizes past the address space are left to make, whose panic can be recovered.
func CheckAllocation(count int, size uintptr) {
	overflow, bytes := bits.Mul64(uint64(count), uint64(size))
	if overflow == 0 && bytes > 1<<30 && bytes <= 1<<48 && bytes > hostMemory() {
		panic(Fatal{fmt.Errorf("out of memory: %s asked for, and this machine has %s", humanize.IBytes(bytes), humanize.IBytes(hostMemory()))})
	}
}

// BadAssertion panics as x.(want) does when x, of type static, holds something else.
func BadAssertion(static reflect.Type, x reflect.Value, want reflect.Type) {
	const prefix = "interface conversion: "
	switch {
	case x.IsNil() && want.Kind() == reflect.Interface:
		panic(Error(fmt.Sprintf(prefix+"interface is nil, not %v", want)))
	case x.IsNil():
		panic(Error(fmt.Sprintf(prefix+"%v is nil, not %v", static, want)))
	case want.Kind() == reflect.Interface:
		missing := want.Method(0).Name
		for m := range want.Methods() {
			if _, ok := x.Elem().Type().MethodByName(m.Name); !ok {
				missing = m.Name
				break
			}
		}
		panic(Error(fmt.Sprintf(prefix+"%v is not %v: missing method %s", x.Elem().Type(), want, missing)))
	case x.Elem().Type().String() == want.String():
		panic(Error(fmt.Sprintf(prefix+"%v is %v, not %[2]v (types from different scopes)", static, want)))
	}
	panic(Error(fmt.Sprintf(prefix+"%v is %v, not %v", static, x.Elem().Type(), want)))
}

// CheckMake panics if make([]T, length, capacity) would, for elements of this size.
func CheckMake(length, capacity int, size uintptr) {
	tooLarge := func(n int) bool {
		overflow, bytes := bits.Mul64(uint64(n), uint64(size))
		return n < 0 || overflow != 0 || bytes > 1<<48
	}
	if tooLarge(length) {
		panic(Error("runtime error: makeslice: len out of range"))
	} else if tooLarge(capacity) || capacity < length {
		panic(Error("runtime error: makeslice: cap out of range"))
	}
	CheckAllocation(capacity, size)
}

// MapHint bounds the size that a map is made for. It is only a hint, so it must never be why memory runs out.
func MapHint(n int) int { return min(max(n, 0), 1<<24) }

// ShortSlice panics as converting a slice to a longer array does.
func ShortSlice(length, want int) {
	panic(Error(fmt.Sprintf("runtime error: cannot convert slice with length %d to array or pointer to array with length %d", length, want)))
}
