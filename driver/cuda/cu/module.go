package cu

import (
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

// FuncAttribute is a CUfunction_attribute.
type FuncAttribute int

// Function attributes.
const (
	FuncAttributeMaxThreadsPerBlock        FuncAttribute = 0
	FuncAttributeSharedSizeBytes           FuncAttribute = 1
	FuncAttributeLocalSizeBytes            FuncAttribute = 3
	FuncAttributeNumRegs                   FuncAttribute = 4
	FuncAttributeMaxDynamicSharedSizeBytes FuncAttribute = 8
)

var (
	moduleLoadData    = bind("cuModuleLoadData")
	moduleGetFunction = bind("cuModuleGetFunction")
	funcGetAttribute  = bind("cuFuncGetAttribute")
	funcSetAttribute  = bind("cuFuncSetAttribute")
	launchKernel      = bind("cuLaunchKernel")
)

// ModuleLoadData is cuModuleLoadData.
func ModuleLoadData(image []byte) (Module, error) {
	m := new(Module)
	err := moduleLoadData.call(uintptr(unsafe.Pointer(m)), uintptr(unsafe.Pointer(&image[0])))
	return *m, err
}

// ModuleGetFunction is cuModuleGetFunction.
func ModuleGetFunction(m Module, name string) (Function, error) {
	f := new(Function)
	err := moduleGetFunction.call(uintptr(unsafe.Pointer(f)), uintptr(m), uintptr(unsafe.Pointer(dl.CString(name))))
	return *f, err
}

// FuncGetAttribute is cuFuncGetAttribute.
func FuncGetAttribute(attribute FuncAttribute, f Function) (int, error) {
	return widen(get[int32](funcGetAttribute, uintptr(attribute), uintptr(f)))
}

// FuncSetAttribute is cuFuncSetAttribute.
func FuncSetAttribute(f Function, attribute FuncAttribute, value int) error {
	return funcSetAttribute.call(uintptr(f), uintptr(attribute), uintptr(value))
}

// A Launcher calls cuLaunchKernel without allocating, if it is on the heap.
type Launcher struct {
	Params []unsafe.Pointer // to the value of each of the kernel's parameters
	args   [11]uintptr
}

// Launch is cuLaunchKernel.
func (l *Launcher) Launch(f Function, grid, block [3]int, sharedBytes int, s Stream) error {
	l.args = [...]uintptr{
		uintptr(f), uintptr(grid[0]), uintptr(grid[1]), uintptr(grid[2]), uintptr(block[0]), uintptr(block[1]), uintptr(block[2]),
		uintptr(sharedBytes), uintptr(s), uintptr(unsafe.Pointer(unsafe.SliceData(l.Params))), 0,
	}
	return launchKernel.call(l.args[:]...)
}
