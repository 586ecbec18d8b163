package cuda

import (
	"fmt"
	"regexp"

	"github.com/gpush/gpush/driver/cuda/cu"
)

// The driver keeps printf's records in a ring of slots, and overwrites the oldest without a word. So the slots are counted.
const slotSize = 256

var declaresPrintf = regexp.MustCompile(`\bint\s+printf\s*\(|#\s*define\s+printf\b`)

// countPrintf goes before source that mentions printf. The call inside sizeof keeps the compiler's check of the format.
const countPrintf = `#if __cplusplus >= 201103L
__device__ unsigned long long gpush_printed;
// Moves past the next conversion, and says whether it is a %s that reads up to a NUL. After a * it gives up.
__device__ inline bool gpush_whole(const char *&f) {
	for (bool inside = false, cut = false; *f && !(inside && *f == '*');) {
		char c = *f++, letter = c | 32;
		if (c == '%') inside = !inside;
		else if (inside && c == '.') cut = true;
		else if (inside && letter >= 'a' && letter <= 'z' && letter != 'l' && letter != 'h' && letter != 'z') return c == 's' && !cut;
	}
	f = "";
	return false;
}
template <class T> __device__ int gpush_bytes(const char *&f, T) { return gpush_whole(f), 8; }
__device__ inline int gpush_bytes(const char *&f, const char *s) { int n = 0; if (gpush_whole(f) && s) while (s[n]) n++; return n + 8; }
__device__ inline int gpush_bytes(const char *&f, char *s) { return gpush_bytes(f, (const char *)s); }
#pragma nv_diagnostic push
#pragma nv_diag_suppress 181, 224, 225, 1290
template <class... T> __device__ int gpush_printf(size_t, const char *format, T... args) {
	const char *rest = format;
	(void)rest;
	int sizes[] = {0, gpush_bytes(rest, args)...}, bytes = 0;
	for (int size : sizes) bytes += size;
	atomicAdd(&gpush_printed, 1 + bytes / 232);
	return printf(format, args...);
}
#pragma nv_diagnostic pop
#define printf(...) gpush_printf(sizeof(printf(__VA_ARGS__)), __VA_ARGS__)
#endif
`

// newlyPrinted returns the slots used since it was last called. Code that came compiled, or only asserts, has no count.
func (l *loaded) newlyPrinted() int {
	if !l.prints {
		return 0
	}
	before := l.printed
	counter, _, err := cu.ModuleGetGlobal(l.handle, "gpush_printed")
	if err != nil || cu.MemcpyDtoH(&l.printed, counter) != nil {
		return 0
	}
	return l.printed - before
}

// reportLostOutput is called in the device's context, once it is idle.
func (d *device) reportLostOutput() error {
	slots := d.printed
	for code := range d.printers {
		slots += code.newlyPrinted()
	}
	d.printed = 0
	room, err := cu.CtxGetLimit(cu.LimitPrintfFifoSize)
	if err == nil && slots > room/slotSize {
		fmt.Fprintf(d.Host.Stderr, "kernel output may have been lost: printf made %d records since the last wait, and the driver has room for %d; "+
			"print less, or call gpu.Sync between launches\n", slots, room/slotSize)
	}
	return err
}
