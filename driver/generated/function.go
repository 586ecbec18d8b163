package generated

import (
	"encoding/binary"
	"math"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/kernel"
)

// A function is a kernel written in Go, with the variants that have been made of it.
type function struct {
	*Runner
	kernel     *kernel.Func
	attributes driver.Attributes
	written    []bool // by parameter
	choices

	// Room for one launch:
	flat    driver.Launch
	numbers []uint64
}

func newFunction(r *Runner, k *kernel.Func) *function {
	f := &function{Runner: r, kernel: k, numbers: make([]uint64, 2*len(k.Params)+1)}
	if k.Threads == 0 {
		f.written, f.choices = kernel.Written(k), newChoices(kernel.Inputs(k))
	}
	return f
}

func (f *function) Attributes() driver.Attributes { return f.attributes }

// Inspect implements driver.Inspector.
func (f *function) Inspect() (code driver.Code, err error) {
	v := f.latest
	if v == nil {
		if v, err = f.generalVariant(); err != nil {
			return code, err
		}
	}
	return driver.Code{Attributes: v.function.Attributes(), C: v.Source, Checks: v.checks}, nil
}

func (f *function) Launch(l *driver.Launch) error {
	v, err := f.choose(l)
	if err != nil {
		return err
	}
	args, numbers := f.flat.Args[:0], f.numbers[:0]
	number := func(n, size int) driver.Arg {
		numbers = append(numbers, uint64(n))
		return driver.Arg{Value: driver.Bytes(numbers[len(numbers)-1:])[:size]}
	}
	for _, a := range v.arguments {
		var arg driver.Arg
		switch a.Role {
		case kernel.AsGiven:
			arg = l.Args[a.Param]
		case kernel.Allocation:
			arg.Memory = l.Args[a.Param].Memory
		case kernel.ElementOffset:
			arg = number(l.Args[a.Param].Offset/f.elementSize(a.Param), 8)
		case kernel.ByteOffset:
			arg = number(l.Args[a.Param].Offset, 8)
		case kernel.ElementCount:
			arg = number(l.Args[a.Param].Bytes/f.elementSize(a.Param), 8)
		case kernel.StatusWords:
			arg.Memory = f.words
		case kernel.StatusTag:
			arg = number(int(f.tag(v, l)), 4)
		case kernel.NotifyWord:
			arg.Memory = f.Notify
		}
		args = append(args, arg)
	}
	f.flat, f.latest = *l, v
	f.flat.Args = args
	return v.function.Launch(&f.flat)
}

func (f *function) elementSize(param int) int { return f.kernel.Params[param].Var.Type.Elem.Size }

// read returns the value of an input at a launch. A uint64 that no int64 holds is given as the greatest that does.
func (f *function) read(input kernel.Input, l *driver.Launch) int64 {
	holds := false
	switch input.Source {
	case kernel.GridSize:
		return int64(l.Grid[input.Index])
	case kernel.BlockSize:
		return int64(l.Block[input.Index])
	case kernel.Length:
		return int64(l.Args[input.Index].Bytes / f.elementSize(input.Index))
	case kernel.Value:
		var word [8]byte
		t := kernel.Scalar(input.Kind)
		copy(word[:t.Size], l.Args[input.Index].Value[input.Offset:])
		if bits := t.Wrap(binary.LittleEndian.Uint64(word[:])); t.IsSigned() || bits <= math.MaxInt64 {
			return int64(bits)
		}
		return math.MaxInt64
	case kernel.Aligned:
		holds = areAligned(l.Args)
	case kernel.Disjoint:
		holds = f.areDisjoint(l.Args)
	}
	if holds {
		return 1
	}
	return 0
}

// addressOf returns false if a buffer's address is not known.
func addressOf(arg *driver.Arg) (uintptr, bool) {
	memory, ok := arg.Memory.(driver.Addressed)
	if !ok {
		return 0, false
	}
	return memory.Address() + uintptr(arg.Offset), true
}

func areAligned(args []driver.Arg) bool {
	for i := range args {
		if address, ok := addressOf(&args[i]); args[i].Memory != nil && (!ok || address%kernel.Alignment != 0) {
			return false
		}
	}
	return true
}

func (f *function) areDisjoint(args []driver.Arg) bool {
	for i, isWritten := range f.written {
		if !isWritten {
			continue
		}
		start, isKnown := addressOf(&args[i])
		for j := range args {
			if j == i || args[j].Memory == nil {
				continue
			}
			other, ok := addressOf(&args[j])
			if !isKnown || !ok || start < other+uintptr(args[j].Bytes) && other < start+uintptr(args[i].Bytes) {
				return false
			}
		}
	}
	return true
}
