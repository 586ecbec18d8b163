package job

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/dl"
)

// libraryPaths lists the libraries that could be the launcher's own: those beside the mpirun on PATH come first.
func libraryPaths() []string {
	if path := os.Getenv("GPUSH_MPI"); path != "" {
		return []string{path}
	}
	names := []string{"libmpi.so.40", "libmpich.so.12", "libmpi.so.12"}
	if os.Getenv("OMPI_COMM_WORLD_SIZE") != "" {
		names = names[:1]
	} else if os.Getenv("PMI_SIZE") != "" {
		names = append(names[1:], names[0])
	}
	var paths []string
	launcher, err := exec.LookPath("mpirun")
	if err == nil {
		launcher, err = filepath.EvalSymlinks(launcher)
	}
	for _, name := range names {
		if err == nil {
			paths = append(paths, filepath.Join(launcher, "../../lib", name))
		}
		paths = append(paths, name)
	}
	return paths
}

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
	ops                                 map[Op]uintptr
	datatypes                           map[reflect.Kind]uintptr
}

func loadABI() (a abi, err error) {
	name, err := version()
	if err != nil {
		return a, err
	}
	isOpenMPI := strings.Contains(name, "Open MPI")
	handle := func(c constant) uintptr {
		if !isOpenMPI {
			return c.mpich
		}
		address, failure := library.Symbol(c.openMPI)
		err = errors.Join(err, failure)
		return address
	}
	a = abi{world: handle(commWorld), ops: map[Op]uintptr{}, datatypes: map[reflect.Kind]uintptr{}}
	if a.inPlace, a.anySource, a.noStatus = ^uintptr(0), ^uintptr(1), 1; isOpenMPI {
		a.inPlace, a.anySource, a.noStatus = 1, ^uintptr(0), 0
	} else if !strings.Contains(name, "MPICH") && !strings.Contains(name, "Intel") {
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
