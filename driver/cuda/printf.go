package cuda

import (
	"fmt"
	"os"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// The driver keeps printf's records in a ring of slots, and overwrites the oldest without a word. So the slots are counted.
const slotSize = 256

// countPrintf goes before source that mentions printf. The call inside sizeof keeps the compiler's check of the format.
const countPrintf = `#if __cplusplus >= 201103L
__device__ unsigned long long gpush_printed;
template <class T> __device__ int gpush_bytes(T) { return 8; }
__device__ inline int gpush_bytes(const char *s) { int n = 0; while (s && s[n]) n++; return n + 8; }
__device__ inline int gpush_bytes(char *s) { return gpush_bytes((const char *)s); }
#pragma nv_diagnostic push
#pragma nv_diag_suppress 181, 224, 225, 1290
template <class... T> __device__ int gpush_printf(size_t, const char *format, T... args) {
	int sizes[] = {0, gpush_bytes(args)...}, bytes = 0;
	for (int size : sizes) bytes += size;
	atomicAdd(&gpush_printed, 1 + bytes / 232);
	return printf(format, args...);
}
#pragma nv_diagnostic pop
#define printf(...) gpush_printf(sizeof(printf(__VA_ARGS__)), __VA_ARGS__)
#endif
`

// reportLostOutput is called in the device's context, once it is idle.
func (d *device) reportLostOutput() error {
	slots := 0
	for code := range d.printers {
		counter, _, err := cu.ModuleGetGlobal(code.handle, "gpush_printed")
		if err != nil {
			continue // it came compiled, or only asserts
		}
		var total int
		if err := cu.MemcpyDtoH(&total, counter); err != nil {
			return err
		}
		slots, code.printed = slots+total-code.printed, total
	}
	room, err := cu.CtxGetLimit(cu.LimitPrintfFifoSize)
	if err == nil && slots > room/slotSize {
		fmt.Fprintf(os.Stderr, "kernel output may have been lost: printf made %d records since the last wait, and the driver has room for %d; "+
			"print less, or call gpu.Sync between launches\n", slots, room/slotSize)
	}
	return err
}
