package job

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

var library = dl.LazyGlobal("no MPI library is installed", libraryPaths)

func bind(name string) *dl.Func { return &dl.Func{Library: library, Name: "MPI_" + name} }

var getLibraryVersion = bind("Get_library_version")

func version() (string, error) {
	text, length := new([8192]byte), new(int32) // MPICH's MPI_MAX_LIBRARY_VERSION_STRING, the larger
	_, err := getLibraryVersion.Call(uintptr(unsafe.Pointer(text)), uintptr(unsafe.Pointer(length)))
	line, _, _ := strings.Cut(dl.GoString(&text[0]), "\n")
	line, _, _ = strings.Cut(line, ",")
	return strings.Join(strings.Fields(line), " "), err
}

// Examine says which library would be used.
func Examine() driver.Finding {
	f := driver.Finding{
		Subject: "MPI", Looked: []string{"GPUSH_MPI", strings.Join(libraryPaths(), ", ")},
		Remedy: "only jobs of several ranks need it: install Open MPI or MPICH (on Debian and Ubuntu: openmpi-bin or mpich)",
	}
	dl.KeepSignals(func() { f.Found, f.Err = version() })
	return f
}

// An Op is a way to combine numbers.
type Op int

// The operations.
const (
	Sum Op = iota
	Prod
	Min
	Max
)

// A constant is what the two families of MPI call one thing: Open MPI by the address of a variable, MPICH by a number.
type constant struct {
	openMPI string
	mpich   uintptr
}

var (
	commWorld = constant{"ompi_mpi_comm_world", 0x44000000}
	ops       = map[Op]constant{
		Max: {"ompi_mpi_op_max", 0x58000001}, Min: {"ompi_mpi_op_min", 0x58000002}, Sum: {"ompi_mpi_op_sum", 0x58000003}, Prod: {"ompi_mpi_op_prod", 0x58000004},
	}
	datatypes = map[reflect.Kind]constant{
		reflect.Int8: {"ompi_mpi_int8_t", 0x4c000137}, reflect.Int16: {"ompi_mpi_int16_t", 0x4c000238},
		reflect.Int32: {"ompi_mpi_int32_t", 0x4c000439}, reflect.Int64: {"ompi_mpi_int64_t", 0x4c00083a},
		reflect.Uint8: {"ompi_mpi_uint8_t", 0x4c00013b}, reflect.Uint16: {"ompi_mpi_uint16_t", 0x4c00023c},
		reflect.Uint32: {"ompi_mpi_uint32_t", 0x4c00043d}, reflect.Uint64: {"ompi_mpi_uint64_t", 0x4c00083e},
		reflect.Float32: {"ompi_mpi_float", 0x4c00040a}, reflect.Float64: {"ompi_mpi_double", 0x4c00080b},
	}
)

// An abi is the handles of the library that was loaded.
type abi struct {
	world, inPlace, anySource, noStatus uintptr
	sourceField                         int // which int of an MPI_Status is MPI_SOURCE
	ops                                 map[Op]uintptr
	datatypes                           map[reflect.Kind]uintptr
}

func has(symbol string) bool {
	_, err := library.Symbol(symbol)
	return err == nil
}

// usesStandardABI reports whether the library has the handles that MPI 5 defines, which are neither family's.
func usesStandardABI() bool {
	parts := new([2]int32)
	_, err := bind("Abi_get_version").Call(uintptr(unsafe.Pointer(&parts[0])), uintptr(unsafe.Pointer(&parts[1])))
	return err == nil && parts[0] > 0
}

func loadABI() (a abi, err error) {
	name, err := version()
	if err != nil {
		return a, err
	}
	// A derivative has a name of its own, but its parent's symbols.
	isOpenMPI, isMPICH := has(commWorld.openMPI), has("MPIR_Dup_fn") || strings.Contains(name, "MPICH")
	if usesStandardABI() {
		return a, fmt.Errorf("this library of %s has the handles of the standard ABI: set GPUSH_MPI to the libmpi beside it", name)
	}
	handle := func(c constant) uintptr {
		if !isOpenMPI {
			return c.mpich
		}
		address, failure := library.Symbol(c.openMPI)
		err = errors.Join(err, failure)
		return address
	}
	a = abi{world: handle(commWorld), ops: map[Op]uintptr{}, datatypes: map[reflect.Kind]uintptr{}}
	if a.inPlace, a.anySource, a.noStatus, a.sourceField = ^uintptr(0), ^uintptr(1), 1, 2; isOpenMPI {
		a.inPlace, a.anySource, a.noStatus, a.sourceField = 1, ^uintptr(0), 0, 0
	} else if !isMPICH {
		return a, fmt.Errorf("%s is neither Open MPI nor of MPICH's family", name)
	}
	for op, c := range ops {
		a.ops[op] = handle(c)
	}
	for kind, c := range datatypes {
		a.datatypes[kind] = handle(c)
	}
	a.datatypes[reflect.Int], a.datatypes[reflect.Uint] = a.datatypes[reflect.Int64], a.datatypes[reflect.Uint64]
	return a, err
}
