package lower

import (
	"fmt"
	"os"
	"reflect"
	"strconv"
	"unsafe"

	"golang.org/x/tools/go/ssa"

	"github.com/gpush/gpush/internal/stderr"
	"github.com/gpush/gpush/session/eval/rt"
	"github.com/gpush/gpush/session/eval/rtype"
)

func (l *lowerer) builtin(instr *ssa.Call, name string) {
	args := instr.Call.Args
	switch name {
	case "len", "cap":
		x := l.operand(args[0])
		if t := x.typ; t.Kind() == reflect.Pointer {
			l.emit("%s = %s", l.result(instr), l.integer(t.Elem().Len()))
		} else {
			l.emit("%s = %s(%s)", l.result(instr), name, x)
		}
		return
	case "ssa:deferstack":
		l.emit("%s = %s(%s)", l.result(instr), l.typeName(frameType), frameName)
		return
	case "append":
		if elements, ok := l.packed[args[1]]; ok {
			x, element := l.operand(args[0]), l.operand(elements[0])
			l.emit("%s = append(%s, %s)", l.result(instr), x, element)
			return
		}
	}
	l.recovers = l.recovers || name == "recover"
	l.operation(instr, l.helper)
}

// A builtinFunc is a built-in function. Its result is converted to the type of the call, or dropped.
type builtinFunc func(f *rt.Frame, args []reflect.Value) reflect.Value

func builtinOp(name string, results []reflect.Type) builtinFunc {
	if op, ok := builtins[name]; ok {
		return op
	}
	switch name {
	case "complex", "real", "imag":
		return func(_ *rt.Frame, args []reflect.Value) reflect.Value {
			result := reflect.New(results[0]).Elem()
			switch name {
			case "complex":
				result.SetComplex(complex(args[0].Float(), args[1].Float()))
			case "real":
				result.SetFloat(real(args[0].Complex()))
			default:
				result.SetFloat(imag(args[0].Complex()))
			}
			return result
		}
	case "Sizeof", "Alignof": // not constant only for a type parameter
		return func(_ *rt.Frame, args []reflect.Value) reflect.Value {
			if name == "Alignof" {
				return reflect.ValueOf(uintptr(args[0].Type().Align()))
			}
			return reflect.ValueOf(args[0].Type().Size())
		}
	}
	panic(rtype.Unsupported("this use of " + name))
}

var builtins = map[string]builtinFunc{
	"append": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		return reflect.AppendSlice(args[0], elementsOf(args[1], args[0].Type()))
	},
	"copy": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		return reflect.ValueOf(reflect.Copy(args[0], elementsOf(args[1], args[0].Type())))
	},
	"clear":  statement(func(_ *rt.Frame, args []reflect.Value) { args[0].Clear() }),
	"close":  statement(func(_ *rt.Frame, args []reflect.Value) { args[0].Close() }),
	"delete": statement(func(_ *rt.Frame, args []reflect.Value) { args[0].SetMapIndex(args[1], reflect.Value{}) }),
	"panic":  statement(func(_ *rt.Frame, args []reflect.Value) { panic(args[0].Interface()) }),
	"recover": func(f *rt.Frame, _ []reflect.Value) reflect.Value {
		value := f.Recover()
		return reflect.ValueOf(&value).Elem()
	},
	"min":     func(_ *rt.Frame, args []reflect.Value) reflect.Value { return extreme(args, true) },
	"max":     func(_ *rt.Frame, args []reflect.Value) reflect.Value { return extreme(args, false) },
	"print":   statement(func(_ *rt.Frame, args []reflect.Value) { printValues(args, "", "") }),
	"println": statement(func(_ *rt.Frame, args []reflect.Value) { printValues(args, " ", "\n") }),
	"Add": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		return reflect.ValueOf(unsafe.Add(args[0].UnsafePointer(), toInt(args[1])))
	},
	"Slice": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		return reflect.SliceAt(args[0].Type().Elem(), args[0].UnsafePointer(), toInt(args[1]))
	},
	"String": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		return reflect.ValueOf(unsafe.String((*byte)(args[0].UnsafePointer()), toInt(args[1])))
	},
	"SliceData":  func(_ *rt.Frame, args []reflect.Value) reflect.Value { return reflect.ValueOf(args[0].UnsafePointer()) },
	"StringData": func(_ *rt.Frame, args []reflect.Value) reflect.Value { return reflect.ValueOf(args[0].UnsafePointer()) },
	"ssa:wrapnilchk": func(_ *rt.Frame, args []reflect.Value) reflect.Value {
		if args[0].IsNil() {
			t := args[0].Type().Elem()
			panic(rt.Error(fmt.Sprintf("value method %v.%s called using nil *%s pointer", t, args[2].String(), t.Name())))
		}
		return args[0]
	},
}

func statement(run func(f *rt.Frame, args []reflect.Value)) builtinFunc {
	return func(f *rt.Frame, args []reflect.Value) reflect.Value {
		run(f, args)
		return reflect.Value{}
	}
}

func toInt(v reflect.Value) int { return int(v.Convert(intType).Int()) }

// elementsOf views a slice or a string as a slice of type t.
func elementsOf(v reflect.Value, t reflect.Type) reflect.Value {
	if v.Kind() == reflect.String {
		v = reflect.ValueOf([]byte(v.String()))
	}
	return rtype.Reinterpret(v, t)
}

func extreme(args []reflect.Value, least bool) reflect.Value {
	result := reflect.New(args[0].Type()).Elem()
	switch t := result.Type(); {
	case isSigned(t):
		result.SetInt(extremeOf(args, reflect.Value.Int, least))
	case isUnsigned(t):
		result.SetUint(extremeOf(args, reflect.Value.Uint, least))
	case isFloat(t):
		result.SetFloat(extremeOf(args, reflect.Value.Float, least))
	default:
		result.SetString(extremeOf(args, reflect.Value.String, least))
	}
	return result
}

func extremeOf[T int64 | uint64 | float64 | string](args []reflect.Value, get func(reflect.Value) T, least bool) T {
	best := get(args[0])
	for _, arg := range args[1:] {
		if least {
			best = min(best, get(arg))
		} else {
			best = max(best, get(arg))
		}
	}
	return best
}

// printValues writes to standard error in the formats of the built-in print.
func printValues(args []reflect.Value, between, after string) {
	var b []byte
	for i, arg := range args {
		if i > 0 {
			b = append(b, between...)
		}
		switch t := arg.Type(); {
		case t.Kind() == reflect.Bool:
			b = strconv.AppendBool(b, arg.Bool())
		case t.Kind() == reflect.String:
			b = append(b, arg.String()...)
		case isSigned(t):
			b = strconv.AppendInt(b, arg.Int(), 10)
		case isUnsigned(t):
			b = strconv.AppendUint(b, arg.Uint(), 10)
		case isFloat(t):
			b = strconv.AppendFloat(b, arg.Float(), 'g', -1, t.Bits())
		case isComplex(t):
			b = append(b, strconv.FormatComplex(arg.Complex(), 'g', -1, t.Bits())...)
		case t.Kind() == reflect.Slice:
			b = fmt.Appendf(b, "[%d/%d]%#x", arg.Len(), arg.Cap(), arg.Pointer())
		case t.Kind() == reflect.Interface:
			held := reflect.New(t)
			held.Elem().Set(arg)
			words := (*[2]uintptr)(held.UnsafePointer())
			b = fmt.Appendf(b, "(%#x,%#x)", words[0], words[1])
		default:
			b = fmt.Appendf(b, "%#x", arg.Pointer())
		}
	}
	_, _ = stderr.Or(os.Stderr).Write(append(b, after...)) // print has no way to fail
}
