package cl

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	createProgramWithSource         = function{"clCreateProgramWithSource", 26}
	createProgramWithBinary         = function{"clCreateProgramWithBinary", 27}
	releaseProgram                  = function{"clReleaseProgram", 29}
	buildProgram                    = function{"clBuildProgram", 30}
	getProgramInfo                  = function{"clGetProgramInfo", 32}
	getProgramBuildInfo             = function{"clGetProgramBuildInfo", 33}
	createProgramWithBuiltInKernels = function{"clCreateProgramWithBuiltInKernels", 97}
	compileProgram                  = function{"clCompileProgram", 98}
	linkProgram                     = function{"clLinkProgram", 99}
	createProgramWithIL             = function{"clCreateProgramWithIL", 138}
)

// CreateProgramWithSource is clCreateProgramWithSource.
func CreateProgramWithSource(c Context, source string) (Program, error) {
	return as[Program](createProgramWithSource.create(uintptr(c), 1, uintptr(unsafe.Pointer(new(dl.CString(source)))), 0))
}

// CreateProgramWithBinary is clCreateProgramWithBinary, with one binary for each device.
func CreateProgramWithBinary(c Context, devices []Device, binaries [][]byte) (Program, error) {
	if len(devices) != len(binaries) {
		return 0, createProgramWithBinary.refuse("there are %d devices and %d binaries", len(devices), len(binaries))
	}
	sizes, starts := make([]int, len(binaries)), make([]unsafe.Pointer, len(binaries))
	for i, binary := range binaries {
		sizes[i], starts[i] = len(binary), first(binary)
	}
	return as[Program](createProgramWithBinary.create(uintptr(c), uintptr(len(devices)), uintptr(first(devices)), uintptr(first(sizes)), uintptr(first(starts)), 0))
}

// CreateProgramWithBuiltInKernels is clCreateProgramWithBuiltInKernels.
func CreateProgramWithBuiltInKernels(c Context, devices []Device, names ...string) (Program, error) {
	return as[Program](createProgramWithBuiltInKernels.create(uintptr(c), uintptr(len(devices)), uintptr(first(devices)),
		uintptr(unsafe.Pointer(dl.CString(strings.Join(names, ";"))))))
}

// CreateProgramWithIL is clCreateProgramWithIL.
func CreateProgramWithIL(c Context, il []byte) (Program, error) {
	return as[Program](createProgramWithIL.create(uintptr(c), uintptr(first(il)), uintptr(len(il))))
}

// A LogError is a program that did not compile or link, with the log of each device.
type LogError struct {
	Err error
	Log string
}

func (e *LogError) Error() string { return fmt.Sprintf("%v\n%s", e.Err, e.Log) }
func (e *LogError) Unwrap() error { return e.Err }

// compiling runs a compiler, which may take over signals, and adds the log of the program to its error.
func compiling(run func() (Program, error)) (p Program, err error) {
	if dl.KeepSignals(func() { p, err = run() }); err == nil {
		return p, nil
	}
	devices, _ := GetProgramInfo(p, ProgramDevices) // without a program there is no log
	var log strings.Builder
	for _, d := range devices.Ints() {
		text, _ := GetProgramBuildInfo(p, Device(d), ProgramBuildLog)
		log.WriteString(text.String())
	}
	if text := strings.TrimSpace(log.String()); text != "" {
		err = &LogError{err, text}
	}
	return p, err
}

// BuildProgram is clBuildProgram, for the given devices or else all of the context's.
func BuildProgram(p Program, options string, devices ...Device) error {
	_, err := compiling(func() (Program, error) {
		return p, buildProgram.call(uintptr(p), uintptr(len(devices)), uintptr(first(devices)), uintptr(unsafe.Pointer(dl.CString(options))), 0, 0)
	})
	return err
}

// CompileProgram is clCompileProgram, with headers by the names that #include gives them.
func CompileProgram(p Program, options string, headers map[string]Program, devices ...Device) error {
	var names []*byte
	var programs []Program
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		names, programs = append(names, dl.CString(name)), append(programs, headers[name])
	}
	_, err := compiling(func() (Program, error) {
		return p, compileProgram.call(uintptr(p), uintptr(len(devices)), uintptr(first(devices)), uintptr(unsafe.Pointer(dl.CString(options))),
			uintptr(len(names)), uintptr(first(programs)), uintptr(first(names)), 0, 0)
	})
	return err
}

// LinkProgram is clLinkProgram, for the given devices or else all of the context's.
func LinkProgram(c Context, options string, programs []Program, devices ...Device) (Program, error) {
	return compiling(func() (Program, error) {
		return as[Program](linkProgram.create(uintptr(c), uintptr(len(devices)), uintptr(first(devices)), uintptr(unsafe.Pointer(dl.CString(options))),
			uintptr(len(programs)), uintptr(first(programs)), 0, 0))
	})
}

// GetProgramInfo is clGetProgramInfo. For ProgramBinaries, there is GetProgramBinaries.
func GetProgramInfo(p Program, query int) (Info, error) {
	if query == ProgramBinaries {
		return nil, getProgramInfo.refuse("the binaries come from GetProgramBinaries")
	}
	return getProgramInfo.info(uintptr(p), uintptr(query))
}

// GetProgramBinaries is clGetProgramInfo for ProgramBinaries: one for each of the program's devices.
func GetProgramBinaries(p Program) (binaries [][]byte, err error) {
	dl.KeepSignals(func() { // PoCL compiles now
		var sizes Info
		if sizes, err = GetProgramInfo(p, ProgramBinarySizes); err != nil {
			return
		}
		var starts []unsafe.Pointer
		for _, size := range sizes.Ints() {
			binary := make([]byte, size)
			binaries, starts = append(binaries, binary), append(starts, first(binary))
		}
		err = getProgramInfo.call(uintptr(p), ProgramBinaries, uintptr(len(sizes)), uintptr(first(starts)), 0)
	})
	return binaries, err
}

// GetProgramBuildInfo is clGetProgramBuildInfo.
func GetProgramBuildInfo(p Program, d Device, query int) (Info, error) {
	return getProgramBuildInfo.info(uintptr(p), uintptr(d), uintptr(query))
}

// ReleaseProgram is clReleaseProgram.
func ReleaseProgram(p Program) error { return releaseProgram.call(uintptr(p)) }
