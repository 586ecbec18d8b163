package core

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"unsafe"

	"github.com/gpush/gpush/driver"
)

// A Symbol is a module's __constant__ or __device__ variable.
type Symbol struct {
	module *Module
	memory driver.Memory
	bytes  int
	param  param // a pointer to it
}

// Symbol returns the __constant__ or __device__ variable called name.
func (m *Module) Symbol(name string) *Symbol {
	const op = "Symbol"
	defer m.lock(op).Unlock()
	s, err := m.symbol(name)
	must(op, err)
	return s
}

func (m *Module) symbol(name string) (*Symbol, error) {
	if m.symbols[name] == nil {
		symbols, ok := m.module.(driver.Symbols)
		if !ok {
			return nil, fmt.Errorf("the host cannot reach the variables of OpenCL C: pass %s as an argument", name)
		}
		memory, bytes, p, err := symbols.Symbol(name)
		if err != nil {
			return nil, m.device.check(err)
		}
		m.symbols[name] = &Symbol{m, memory, bytes, param{Param: p}}
	}
	return m.symbols[name], nil
}

// host returns the memory of a slice, or of what a pointer points to, if it is of the variable's type and no larger.
func (s *Symbol) host(op string, v reflect.Value) []byte {
	n := 1
	if v.Kind() == reflect.Slice {
		n = v.Len()
	}
	elem := plainType(v.Type().Elem())
	for elem != nil && !s.param.takes(elem) && elem.host.Kind() == reflect.Array {
		n, elem = n*elem.host.Len(), plainType(elem.host.Elem())
	}
	if elem == nil || !s.param.takes(elem) {
		why := ""
		if elem != nil {
			why = s.param.mismatch(elem)
		}
		fail(op, "%v does not hold %s%s", s, typeName(v.Type().Elem()), why)
	} else if n*elem.Size > s.bytes {
		fail(op, "%v has no room for %d bytes", s, n*elem.Size)
	}
	return unsafe.Slice((*byte)(v.UnsafePointer()), n*elem.Size)
}

// CopyFrom sets the variable, or the start of it, from a slice, a number or a struct.
func (s *Symbol) CopyFrom(src any) {
	const op = "Symbol.CopyFrom"
	refuseRecording(op)
	defer s.module.lock(op).Unlock()
	v := reflect.ValueOf(src)
	var host []byte
	short, misfits, isLiteral := literal(v, s.param.Layout)
	switch p := &s.param; {
	case !v.IsValid():
		fail(op, "the source is nil")
	case v.Kind() <= reflect.Float64 && p.Class <= driver.Byte && p.Size == s.bytes && p.Lanes == 1:
		bits, why, ok := convertNumber(v, p.Scalar, p.Size)
		if !ok {
			fail(op, "%v cannot be set to %s%s", s, describe(src), why)
		}
		host = driver.Bytes([]uint64{bits})[:p.Size]
	case isLiteral && misfits != "":
		fail(op, "%v cannot be set to %s%s", s, describe(src), misfits)
	case isLiteral:
		host = driver.Bytes([]uint64{short})[:p.Size]
	case v.Kind() == reflect.Slice:
		host = s.host(op, v)
	default:
		room := reflect.New(v.Type())
		room.Elem().Set(v)
		host = s.host(op, room)
	}
	must(op, s.write(host))
}

// write also notes the bytes, for a later process.
func (s *Symbol) write(host []byte) error {
	m := s.module
	if err := m.device.check(s.memory.Write(0, host)); err != nil {
		return err
	}
	written := map[string][]byte{}
	maps.Copy(written, *m.written.Load())
	earlier := written[s.param.Name]
	written[s.param.Name] = slices.Concat(host, earlier[min(len(host), len(earlier)):])
	m.written.Store(&written)
	m.revision.Add(1)
	return nil
}

// CopyTo waits for the device and copies the variable, or the start of it, to a slice or through a pointer.
func (s *Symbol) CopyTo(dst any) {
	const op = "Symbol.CopyTo"
	refuseRecording(op)
	defer s.module.lock(op).Unlock()
	v, d := reflect.ValueOf(dst), s.module.device
	if v.Kind() != reflect.Slice && (v.Kind() != reflect.Pointer || v.IsNil()) {
		fail(op, "the destination is %s, not a slice or a pointer", describe(dst))
	}
	host := s.host(op, v)
	must(op, d.sync())
	must(op, d.check(s.memory.Read(0, host)))
}

func (s *Symbol) String() string {
	return fmt.Sprintf("symbol %s (%d bytes at a %s)", s.param.Name, s.bytes, s.param.C)
}
