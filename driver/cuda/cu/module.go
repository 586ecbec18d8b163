package cu

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unsafe"

	"github.com/gpush/gpush/driver/dl"
)

var (
	moduleLoadData    = bind("cuModuleLoadData")
	moduleLoadDataEx  = bind("cuModuleLoadDataEx")
	moduleUnload      = bind("cuModuleUnload")
	moduleGetFunction = bind("cuModuleGetFunction")
	moduleGetGlobal   = bind("cuModuleGetGlobal_v2")
	funcGetAttribute  = bind("cuFuncGetAttribute")
	funcSetAttribute  = bind("cuFuncSetAttribute")
	funcGetParamInfo  = bind("cuFuncGetParamInfo")
	occupancy         = bind("cuOccupancyMaxActiveBlocksPerMultiprocessor")
)

// ModuleLoadData is cuModuleLoadData, of PTX, a cubin or a fatbin.
func ModuleLoadData(image []byte) (m Module, err error) {
	err = moduleLoadData.get(unsafe.Pointer(&m), uintptr(unsafe.Pointer(&slices.Concat(image, []byte{0})[0])))
	return m, err
}

// ModuleLoadDataEx is cuModuleLoadDataEx, with options such as JitMaxRegisters, whose values are numbers.
// It supplies the buffers for the compiler's messages, and returns those.
func ModuleLoadDataEx(image []byte, options map[int]int) (m Module, log string, err error) {
	const logSize = 16 << 10
	logs := new([2][logSize]byte)
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(logs)
	names := []int32{JitErrorLogBuffer, JitErrorLogBufferSizeBytes, JitInfoLogBuffer, JitInfoLogBufferSizeBytes}
	values := []uintptr{uintptr(unsafe.Pointer(&logs[0])), logSize - 1, uintptr(unsafe.Pointer(&logs[1])), logSize - 1}
	for name, value := range options {
		if slices.Contains(names[:4], int32(name)) {
			return 0, "", moduleLoadDataEx.refuse("the log is returned, so option %d cannot be set", name)
		}
		names, values = append(names, int32(name)), append(values, uintptr(value))
	}
	err = moduleLoadDataEx.get(unsafe.Pointer(&m), uintptr(unsafe.Pointer(&slices.Concat(image, []byte{0})[0])),
		uintptr(len(names)), uintptr(unsafe.Pointer(&names[0])), uintptr(unsafe.Pointer(&values[0])))
	return m, strings.TrimSpace(dl.GoString(&logs[0][0]) + "\n" + dl.GoString(&logs[1][0])), err
}

// ModuleUnload is cuModuleUnload.
func ModuleUnload(m Module) error { return moduleUnload.call(uintptr(m)) }

// ModuleGetFunction is cuModuleGetFunction.
func ModuleGetFunction(m Module, name string) (f Function, err error) {
	err = moduleGetFunction.get(unsafe.Pointer(&f), uintptr(m), uintptr(unsafe.Pointer(dl.CString(name))))
	return f, err
}

// ModuleGetGlobal is cuModuleGetGlobal.
func ModuleGetGlobal(m Module, name string) (p DevicePtr, size int, err error) {
	err = moduleGetGlobal.get(unsafe.Pointer(&p), uintptr(unsafe.Pointer(&size)), uintptr(m), uintptr(unsafe.Pointer(dl.CString(name))))
	return p, size, err
}

// FuncGetAttribute is cuFuncGetAttribute, of an attribute such as FuncAttributeNumRegs.
func FuncGetAttribute(attribute int, f Function) (int, error) {
	return widen(get[int32](funcGetAttribute, uintptr(attribute), uintptr(f)))
}

// FuncSetAttribute is cuFuncSetAttribute.
func FuncSetAttribute(f Function, attribute, value int) error {
	return funcSetAttribute.call(uintptr(f), uintptr(attribute), uintptr(value))
}

// FuncGetParamSizes is cuFuncGetParamInfo, for each parameter. It needs the driver of CUDA 12.4.
func FuncGetParamSizes(f Function) (sizes []int, err error) {
	for {
		var offset, size int
		err := funcGetParamInfo.call(uintptr(f), uintptr(len(sizes)), uintptr(unsafe.Pointer(&offset)), uintptr(unsafe.Pointer(&size)))
		if errors.Is(err, ErrorInvalidValue) {
			return sizes, nil
		} else if err != nil {
			return nil, fmt.Errorf("finding the kernel's parameters: %w", err)
		}
		sizes = append(sizes, size)
	}
}

// OccupancyMaxActiveBlocksPerMultiprocessor is cuOccupancyMaxActiveBlocksPerMultiprocessor.
func OccupancyMaxActiveBlocksPerMultiprocessor(f Function, blockSize, sharedBytes int) (int, error) {
	return widen(get[int32](occupancy, uintptr(f), uintptr(blockSize), uintptr(sharedBytes)))
}
