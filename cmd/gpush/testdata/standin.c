// A stand-in for NVIDIA's driver. Its memory is the host's, it refuses code that a card could not run, and it runs no kernel.
// The test makes every other call succeed and do nothing.
//
//   STANDIN_CARDS    the architecture of each card, as in "61,90"; later cards have more multiprocessors
//   STANDIN_VERSION  the driver's, as in 12060
//   STANDIN_REFUSES  "create" or "export": the step at which exportable memory fails, though it is advertised;
//                    "share" or "open": the step at which passing memory to another process does
//   STANDIN_PEERS    set if the cards can reach each other
//   STANDIN_LOG      a file that gets a line for each allocation, module and copy between cards
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NO_DEVICE = 100, NO_BINARY_FOR_GPU = 209, INVALID_PTX = 218, NOT_SUPPORTED = 801 };
typedef uintptr_t handle;

static const size_t memory = (size_t)1 << 30;
static int cards[8], count;
static __thread int current; // the context of card n is n+1

static int is(const char *name, const char *value) { return getenv(name) && !strcmp(getenv(name), value); }

static void note(const char *format, ...) {
	FILE *log = fopen(getenv("STANDIN_LOG"), "a");
	va_list args;
	va_start(args, format);
	fprintf(log, "card %d: ", current);
	vfprintf(log, format, args);
	fputc('\n', log);
	va_end(args);
	fclose(log);
}

int cuInit(unsigned flags) {
	char *rest = getenv("STANDIN_CARDS");
	for (count = 0; *rest; rest += *rest == ',') cards[count++] = strtol(rest, &rest, 10);
	return count ? 0 : NO_DEVICE;
}
int cuDriverGetVersion(int *version) { return *version = atoi(getenv("STANDIN_VERSION")), 0; }
int cuGetErrorName(int error, const char **name) { return asprintf((char **)name, "CUDA_ERROR_%d", error) < 0; }
int cuGetErrorString(int error, const char **text) { return *text = "from the stand-in", 0; }

int cuDeviceGetCount(int *n) { return *n = count, 0; }
int cuDeviceGet(int *device, int n) { return *device = n, 0; }
int cuDeviceGetName(char *name, int size, int device) { return snprintf(name, size, "Stand-in %d", cards[device]), 0; }
int cuDeviceTotalMem_v2(size_t *bytes, int device) { return *bytes = memory, 0; }
int cuDeviceCanAccessPeer(int *can, int device, int peer) { return *can = getenv("STANDIN_PEERS") != 0, 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
	switch (attribute) {
	case 1: case 2: case 3: return *value = 1024, 0;  // threads in a block, and along x and y
	case 4: return *value = 64, 0;                    // and z
	case 5: return *value = 0x7fffffff, 0;            // blocks along x
	case 6: case 7: return *value = 65535, 0;         // and y and z
	case 8: case 97: return *value = 48 << 10, 0;     // shared memory
	case 10: return *value = 32, 0;                   // threads in a warp
	case 16: return *value = 10 + device, 0;          // multiprocessors
	case 39: return *value = 2048, 0;                 // threads on one
	case 75: return *value = cards[device] / 10, 0;
	case 76: return *value = cards[device] % 10, 0;
	case 95: case 102: case 103: return *value = 1, 0; // cooperative launches, and exportable memory
	}
	return *value = 0, 0;
}
int cuDevicePrimaryCtxRetain(handle *context, int device) { return *context = device + 1, 0; }
int cuCtxSetCurrent(handle context) { return current = context - 1, 0; }
int cuCtxGetDevice(int *device) { return *device = current, 0; }

int cuMemGetInfo_v2(size_t *free, size_t *total) { return *free = *total = memory, 0; }
int cuMemAllocHost_v2(void **p, size_t size) { return (*p = calloc(1, size)) ? 0 : OUT_OF_MEMORY; }

// Plain memory is a memory file too, which another process opens through /proc. Its handle is in the page before it.
enum { PAGE = 64 << 10 };
typedef struct { char path[56]; size_t size; } IpcHandle;
static int mapFile(void **p, int fd, size_t size) {
	char *start = mmap(0, PAGE + size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	return start == MAP_FAILED ? OUT_OF_MEMORY : (*p = start + PAGE, 0);
}
static IpcHandle *headerOf(void *p) { return (IpcHandle *)((char *)p - PAGE); }
int cuMemAlloc_v2(void **p, size_t size) {
	int fd = memfd_create("stand-in", MFD_CLOEXEC);
	note("plain memory");
	if (size > memory || ftruncate(fd, PAGE + size) || mapFile(p, fd, size)) return OUT_OF_MEMORY;
	headerOf(*p)->size = size;
	return sprintf(headerOf(*p)->path, "/proc/%d/fd/%d", getpid(), fd), 0;
}
int cuMemFree_v2(void *p) { return close(atoi(strrchr(headerOf(p)->path, '/') + 1)), munmap(headerOf(p), PAGE + headerOf(p)->size); }
int cuIpcGetMemHandle(IpcHandle *h, void *p) { return is("STANDIN_REFUSES", "share") ? NOT_SUPPORTED : (*h = *headerOf(p), 0); }
int cuIpcOpenMemHandle_v2(void **p, IpcHandle h, unsigned flags) {
	if (is("STANDIN_REFUSES", "open")) return NOT_SUPPORTED;
	return note("another process's memory"), mapFile(p, open(h.path, O_RDWR), h.size);
}

// An allocation's handle is the descriptor of a memory file.
int cuMemGetAllocationGranularity(size_t *unit, void *prop, int option) { return *unit = 2 << 20, 0; }
int cuMemCreate(handle *h, size_t size, void *prop, uint64_t flags) {
	if (is("STANDIN_REFUSES", "create")) return INVALID_VALUE;
	note("exportable memory");
	*h = memfd_create("stand-in", MFD_CLOEXEC);
	return size > memory || ftruncate(*h, size) ? OUT_OF_MEMORY : 0;
}
int cuMemRelease(handle h) { return close(h) ? INVALID_VALUE : 0; }
int cuMemExportToShareableHandle(int *fd, handle h, int type, uint64_t flags) { return is("STANDIN_REFUSES", "export") ? NOT_SUPPORTED : (*fd = dup(h), 0); }
int cuMemImportFromShareableHandle(handle *h, handle fd, int type) { return *h = dup(fd), 0; }
static int reserve(void **p, size_t size, int fixed) {
	*p = mmap(*p, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | fixed, -1, 0);
	return *p == MAP_FAILED ? OUT_OF_MEMORY : 0;
}
int cuMemAddressReserve(void **p, size_t size, size_t alignment, void *hint, uint64_t flags) { return *p = hint, reserve(p, size, 0); }
int cuMemAddressFree(void *p, size_t size) { return munmap(p, size) ? INVALID_VALUE : 0; }
int cuMemUnmap(void *p, size_t size) { return reserve(&p, size, MAP_FIXED); }
int cuMemMap(void *p, size_t size, size_t offset, handle h, uint64_t flags) {
	return mmap(p, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, h, offset) == MAP_FAILED ? INVALID_VALUE : 0;
}

#define COPY(name) int name(void *to, void *from, size_t size) { return memmove(to, from, size), 0; }
COPY(cuMemcpy) COPY(cuMemcpyAsync) COPY(cuMemcpyHtoD_v2) COPY(cuMemcpyDtoH_v2) COPY(cuMemcpyHtoDAsync_v2) COPY(cuMemcpyDtoHAsync_v2)
int cuMemsetD8Async(void *p, unsigned char value, size_t size) { return memset(p, value, size), 0; }
int cuMemcpyPeer(void *to, handle toContext, void *from, handle fromContext, size_t size) {
	return note("copy from card %d", (int)fromContext - 1), cuMemcpy(to, from, size);
}

// A cubin runs on later cards of its own major version, and PTX on any later card.
int cuModuleLoadDataEx(handle *module, const unsigned char *image) {
	const int abiVersion = 8, flags = 48; // where they are in an ELF header
	int card = cards[current], arch;
	*module = 1;
	if (!memcmp(image, "\177ELF", 4)) {
		arch = image[abiVersion] < 8 ? image[flags] : image[flags + 1];
		return arch / 10 == card / 10 && arch <= card ? (note("cubin for sm_%d", arch), 0) : NO_BINARY_FOR_GPU;
	}
	const char *target = strstr((const char *)image, ".target sm_");
	arch = target ? atoi(target + strlen(".target sm_")) : 1000;
	return arch <= card ? (note("PTX for sm_%d", arch), 0) : INVALID_PTX;
}
int cuModuleGetFunction(handle *function, handle module, const char *name) { return *function = 1, 0; }
int cuModuleGetGlobal_v2(void **p, size_t *size, handle module, const char *name) { return *p = calloc(1, 1 << 16), *size = 4, 0; }
int cuFuncGetAttribute(int *value, int attribute, handle function) { return *value = attribute == 0 ? 1024 : 0, 0; }
int cuOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks) { return *blocks = 2, 0; }
