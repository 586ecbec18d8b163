package kernel

// A Dialect is what differs between CUDA C and OpenCL C.
type Dialect struct {
	Name string
	// Offsets says that a buffer is passed as its whole allocation and an offset in elements,
	// and shared memory as a pointer. Otherwise a buffer is a pointer and shared memory an offset in bytes.
	Offsets bool

	prelude     string
	kernel      string
	helper      string
	spaces      map[Space]string // nil if a pointer needs no qualifier
	shared      string
	coordinates [4]string // ThreadIdx to GridDim, with {x} for the axis's letter and {0} for its number
	barrier     string
	lockstep    bool // every thread must reach every barrier
	floatSuffix string
	longSuffix  string
	bitcasts    map[[2]Kind]string
	bits        map[string]string
	atomics     map[string]string // by operation and type; the rest are loops around CAS
	notify      string            // tells the host to look at the status words
	warp        bool
}

// CUDA is the dialect of NVRTC. Compile it with --fmad=false: Go rounds each operation.
var CUDA = &Dialect{
	Name: "CUDA",
	prelude: `typedef signed char i8; typedef short i16; typedef int i32; typedef long long i64;
typedef unsigned char u8; typedef unsigned short u16; typedef unsigned u32; typedef unsigned long long u64;
`,
	kernel:      `extern "C" __global__ void`,
	helper:      "static __device__",
	shared:      "__shared__",
	coordinates: [4]string{"threadIdx.{x}", "blockIdx.{x}", "blockDim.{x}", "gridDim.{x}"},
	barrier:     "__syncthreads();",
	floatSuffix: "f",
	longSuffix:  "LL",
	bitcasts: map[[2]Kind]string{
		{Float32, Uint32}: "__float_as_uint", {Uint32, Float32}: "__uint_as_float", {Float64, Int64}: "__double_as_longlong",
		{Float64, Uint64}: "(u64)__double_as_longlong", {Uint64, Float64}: "__longlong_as_double",
	},
	bits: map[string]string{"popcount": "(u64)__popcll", "clz": "(u64)__clzll", "mul_hi": "__umul64hi"},
	atomics: map[string]string{
		"Add u32": "atomicAdd", "Add u64": "atomicAdd", "Add float": "atomicAdd", "Swap u32": "atomicExch", "Swap u64": "atomicExch",
		"Add double": "atomicAdd", "CAS u32": "atomicCAS", "CAS u64": "atomicCAS",
		"Min i32": "atomicMin", "Min u32": "atomicMin", "Min i64": "atomicMin", "Min u64": "atomicMin",
		"Max i32": "atomicMax", "Max u32": "atomicMax", "Max i64": "atomicMax", "Max u64": "atomicMax",
	},
	notify: "*(volatile u32 *)status[2] = 1;",
	warp:   true,
}

// OpenCL is OpenCL C 1.2.
var OpenCL = &Dialect{
	Name:    "OpenCL",
	Offsets: true,
	prelude: `#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
typedef char i8; typedef short i16; typedef int i32; typedef long i64;
typedef uchar u8; typedef ushort u16; typedef uint u32; typedef ulong u64;
`,
	kernel:      "__kernel void",
	helper:      "static",
	spaces:      map[Space]string{0: "__global ", Private: "__private ", Shared: "__local ", Global: "__global "},
	shared:      "__local",
	coordinates: [4]string{"get_local_id({0})", "get_group_id({0})", "get_local_size({0})", "get_num_groups({0})"},
	barrier:     "barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);",
	lockstep:    true,
	longSuffix:  "L",
	bitcasts: map[[2]Kind]string{
		{Float32, Uint32}: "as_uint", {Uint32, Float32}: "as_float", {Float64, Int64}: "as_long",
		{Float64, Uint64}: "as_ulong", {Uint64, Float64}: "as_double",
	},
	bits: map[string]string{"popcount": "popcount", "clz": "clz", "mul_hi": "mul_hi"},
	atomics: map[string]string{
		"Add u32": "atomic_add", "Add u64": "atom_add", "Swap u32": "atomic_xchg", "Swap u64": "atom_xchg",
		"CAS u32": "atomic_cmpxchg", "CAS u64": "atom_cmpxchg",
		"Min i32": "atomic_min", "Min u32": "atomic_min", "Max i32": "atomic_max", "Max u32": "atomic_max",
	},
}

// The status words, each of 64 bits, that a kernel with messages gets as a last
// but one argument. Its last argument is a 32-bit number that stands for it in them.
const (
	StatusFailed = 0  // set by the first thread to fail, which fills in the fault
	StatusUsed   = 1  // words of the log that were asked for
	StatusNotify = 2  // the address of a flag in host memory, set after either (CUDA)
	StatusPlace  = 3  // the fault's block and thread, three words each
	StatusFault  = 9  // a record
	StatusLog    = 32 // records: the kernel's number above the message's, then the values
	LogWords     = 1 << 20
)
