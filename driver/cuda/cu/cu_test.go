package cu

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"unsafe"

	"github.com/gpush/gpush/driver/internal/headers"
	"github.com/gpush/gpush/internal/need"
)

func TestAgainstTheHeader(t *testing.T) {
	var facts []string
	size := func(cType string, size uintptr) { facts = append(facts, fmt.Sprintf("sizeof(%s) == %d", cType, size)) }
	offsets := func(cType, prefix string, base uintptr, fields map[string]uintptr) {
		for field, offset := range fields {
			facts = append(facts, fmt.Sprintf("offsetof(%s, %s%s) == %d", cType, prefix, field, base+offset))
		}
	}
	var p params3D
	size("CUDA_MEMCPY3D", unsafe.Sizeof(p))
	offsets("CUDA_MEMCPY3D", "", 0, map[string]uintptr{"WidthInBytes": unsafe.Offsetof(p.widthInBytes), "Height": unsafe.Offsetof(p.height), "Depth": unsafe.Offsetof(p.depth)})
	for prefix, base := range map[string]uintptr{"src": unsafe.Offsetof(p.src), "dst": unsafe.Offsetof(p.dst)} {
		var s side3D
		offsets("CUDA_MEMCPY3D", prefix, base, map[string]uintptr{
			"XInBytes": unsafe.Offsetof(s.xInBytes), "Y": unsafe.Offsetof(s.y), "Z": unsafe.Offsetof(s.z), "MemoryType": unsafe.Offsetof(s.memoryType),
			"Host": unsafe.Offsetof(s.host), "Device": unsafe.Offsetof(s.device), "Pitch": unsafe.Offsetof(s.pitch), "Height": unsafe.Offsetof(s.height),
		})
	}
	var prop MemAllocationProp
	size("CUmemAllocationProp", unsafe.Sizeof(prop))
	offsets("CUmemAllocationProp", "", 0, map[string]uintptr{"requestedHandleTypes": unsafe.Offsetof(prop.RequestedHandleTypes), "location": unsafe.Offsetof(prop.Location)})
	offsets("CUmemLocation", "", 0, map[string]uintptr{"id": unsafe.Offsetof(prop.Location.ID)})
	size("CUmemAccessDesc", unsafe.Sizeof(MemAccessDesc{}))
	offsets("CUmemAccessDesc", "", 0, map[string]uintptr{"flags": unsafe.Offsetof(MemAccessDesc{}.Flags)})
	size("CUipcMemHandle", unsafe.Sizeof(IpcMemHandle{}))
	size("CUipcEventHandle", unsafe.Sizeof(IpcEventHandle{}))
	size("CUtensorMap", unsafe.Sizeof(TensorMap{}))
	var node kernelNodeParams
	size("CUDA_KERNEL_NODE_PARAMS_v1", unsafe.Sizeof(node))
	offsets("CUDA_KERNEL_NODE_PARAMS_v1", "", 0, map[string]uintptr{
		"gridDimX": unsafe.Offsetof(node.sizes), "sharedMemBytes": unsafe.Offsetof(node.sizes) + 24, "kernelParams": unsafe.Offsetof(node.params),
	})
	size("CUdevice", unsafe.Sizeof(Device(0)))
	size("CUdeviceptr", unsafe.Sizeof(DevicePtr(0)))
	size("CUDA_POINTER_ATTRIBUTE_P2P_TOKENS", unsafe.Sizeof(answer{}))
	headers.Check(t, "cuda.h", facts)
}

func TestSymbolsAreTheVersionsThatTheHeaderPicks(t *testing.T) {
	path, err := headers.Find("cuda.h")
	need.Tool(t, "cuda.h", err)
	header, _ := os.ReadFile(path)
	older := []string{"cuCtxCreate_v2", "cuEventElapsedTime", "cuGraphAddKernelNode", "cuGraphExecKernelNodeSetParams"} // which drivers before CUDA 13 have too
	for _, match := range headers.Matches(t, `bind(?:With)?\("((cu\w+?)(?:_v\d)?)"`) {
		want := match[2]
		if picked := regexp.MustCompile(`(?m)^#define ` + want + `\s.*?(\w+_v\d)`).FindSubmatch(header); picked != nil {
			want = string(picked[1])
		}
		if match[1] != want && !slices.Contains(older, match[1]) {
			t.Errorf("%s is bound, but the header picks %s", match[1], want)
		}
	}
}

func TestEveryCallIsRun(t *testing.T) { headers.RunByCases(t, "cu") }

func TestAMissingSymbolIsAnError(t *testing.T) {
	err := bindWith("cuNoSuchCall", needsNothing).call()
	if want := library.Load(); err == nil || want != nil && !errors.Is(err, want) {
		t.Error(err)
	}
}

func TestCallsNeedNothingAboveThem(t *testing.T) {
	if _, err := DeviceGetCount(); err != nil {
		t.Skip("needs an NVIDIA GPU:", err)
	}
	p, err := MemAlloc(4)
	var got int32
	if err = errors.Join(err, MemcpyHtoD(p, []int32{7}), MemcpyDtoH(&got, p), MemFree(p)); err != nil || got != 7 {
		t.Error(got, err)
	}
}
