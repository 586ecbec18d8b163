package driver

import (
	"bufio"
	"fmt"
	"math"
	"os"
	"unsafe"

	"github.com/gpush/gpush/driver/kernel"
)

// Generated runs kernels written in Go on a device that compiles C. It prints
// them, flattens their arguments, and reads back what they printed or failed with.
type Generated struct {
	Device  Device
	Dialect *kernel.Dialect
	Build   func(kernel.Program) (Function, error)
	Notify  uint64 // the value of the status word kernel.StatusNotify

	status  Memory
	kernels []*kernel.Kernel // by number: those launched since the last Collect
	kept    int              // how many of them stay, for graphs
	round   int
	built   map[string]Function // by source
}

type generatedFunction struct {
	Function
	owner   *Generated
	kernel  *kernel.Kernel
	reports bool
	number  uint32
	round   int // for which number holds; forever if it is kept
	flat    Launch
	words   []int64
}

// Load implements Device.Load.
func (g *Generated) Load(k *kernel.Kernel) (Function, error) {
	program, err := kernel.Print(k, g.Dialect)
	if err != nil {
		return nil, err
	}
	if program.Reports && g.status == nil {
		if err := g.allocateStatus(); err != nil {
			return nil, err
		}
	}
	if g.built == nil {
		g.built, g.round = map[string]Function{}, 1
	}
	if g.built[program.Source] == nil {
		f, err := g.Build(program)
		if err != nil {
			return nil, err
		}
		g.built[program.Source] = f
	}
	return &generatedFunction{Function: g.built[program.Source], owner: g, kernel: k, reports: program.Reports, words: make([]int64, 2*len(k.Params))}, nil
}

func (g *Generated) allocateStatus() error {
	status, err := g.Device.Alloc(8 * (kernel.StatusLog + kernel.LogWords + 1 + kernel.MaxValues))
	if err != nil {
		return err
	}
	g.status = status
	return g.resetStatus()
}

func (g *Generated) resetStatus() error {
	var header [kernel.StatusNotify + 1]uint64
	header[kernel.StatusNotify] = g.Notify
	return g.status.Write(0, Bytes(header[:]))
}

// Bytes returns the memory of a slice of plain data.
func Bytes[T any](s []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), len(s)*int(unsafe.Sizeof(s[0])))
}

func (f *generatedFunction) Launch(l *Launch) error {
	g, args, words := f.owner, f.flat.Args[:0], f.words[:0]
	word := func(n int) Arg {
		words = append(words, int64(n))
		return Arg{Value: Bytes(words[len(words)-1:])}
	}
	for i, param := range f.kernel.Params {
		arg := l.Args[i]
		if param.Kind == kernel.ByValue {
			args = append(args, arg)
			continue
		}
		size := param.Var.Type.Elem.Size
		switch {
		case param.Kind == kernel.Buffer && g.Dialect.Offsets:
			args = append(args, Arg{Memory: arg.Memory}, word(arg.Offset/size))
		case param.Kind == kernel.SharedMemory && !g.Dialect.Offsets:
			args = append(args, word(arg.Offset))
		default:
			args = append(args, arg)
		}
		args = append(args, word(arg.Bytes/size))
	}
	if f.reports {
		if f.round < g.round {
			f.number, f.round, g.kernels = uint32(len(g.kernels)), g.round, append(g.kernels, f.kernel)
		}
		if l.Captured {
			f.round, g.kept = math.MaxInt, max(g.kept, int(f.number)+1)
		}
		args = append(args, Arg{Memory: g.status}, Arg{Value: unsafe.Slice((*byte)(unsafe.Pointer(&f.number)), 4)})
	}
	f.flat = *l
	f.flat.Args = args
	return f.Function.Launch(&f.flat)
}

// Collect is called once the device is idle. Unless quiet says that no thread
// touched the status words, it prints their log and returns their fault.
func (g *Generated) Collect(quiet bool) error {
	kernels := g.kernels
	g.kernels, g.round = g.kernels[:g.kept], g.round+1
	if quiet || len(kernels) == 0 {
		return nil
	}
	var header [kernel.StatusLog]uint64
	if err := g.status.Read(0, Bytes(header[:])); err != nil || header[kernel.StatusFailed] == 0 && header[kernel.StatusUsed] == 0 {
		return err
	}
	used := int(header[kernel.StatusUsed])
	log := make([]uint64, min(used, kernel.LogWords+1+kernel.MaxValues))
	if err := g.status.Read(8*kernel.StatusLog, Bytes(log)); err != nil {
		return err
	}
	PrintLog(log, kernels)
	if err := g.resetStatus(); err != nil || header[kernel.StatusFailed] == 0 {
		return err
	}
	record := header[kernel.StatusFault:]
	k := kernels[record[0]>>32]
	m := k.Messages[uint32(record[0])]
	fault := &kernel.Fault{Kernel: k.Name, Pos: m.Pos, Text: "panic: " + m.Format(record[1:])}
	for axis := range 3 {
		fault.Block[axis], fault.Thread[axis] = int(header[kernel.StatusPlace+axis]), int(header[kernel.StatusPlace+3+axis])
	}
	return fault
}

// PrintLog prints the records of a log, laid out as at kernel.StatusLog, and says so if some did not fit.
func PrintLog(log []uint64, kernels []*kernel.Kernel) {
	out := bufio.NewWriter(os.Stdout)
	at := 0
	for at < len(log) && at <= kernel.LogWords {
		m := kernels[log[at]>>32].Messages[uint32(log[at])]
		text := m.Format(log[at+1:])
		if at += 1 + m.Values(); m.ToStderr() {
			_ = out.Flush() // a closed stream is no fault of the kernel
			fmt.Fprint(os.Stderr, text)
		} else {
			_, _ = out.WriteString(text)
		}
	}
	_ = out.Flush()
	if at > kernel.LogWords {
		fmt.Fprintf(os.Stderr, "kernel output was cut off: between two waits for the device there is room for %d values and messages\n", kernel.LogWords)
	}
}
