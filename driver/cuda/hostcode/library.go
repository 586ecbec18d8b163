package hostcode

import (
	"fmt"
	"regexp"
	"sync"

	"github.com/gpush/gpush/driver/csource"
	"github.com/gpush/gpush/internal/lazy"
)

// hostHeader matches the headers of C, C++, POSIX and CUDA's host libraries, and those that NVRTC has built in.
var hostHeader = lazy.Regexp(`^([a-z_]+|(sys|bits|thrust|cub/device|nvtx3)/.*|cub/cub\.cuh|` +
	`(assert|complex|ctype|errno|fcntl|fenv|float|getopt|inttypes|limits|locale|malloc|math|memory|omp|pthread|setjmp|signal|` +
	`std[a-z]+|strings?|time|unistd|wchar|[Ww]indows|cuda|cuda_(runtime|runtime_api|profiler_api|gl_interop)|cudaProfiler|cudaTypedefs|builtin_types|` +
	`device_(launch_parameters|functions|atomic_functions)|driver_(types|functions)|host_defines|math_functions|vector_(types|functions)|` +
	`helper_(cuda|functions|string|timer|image|gl)|cublas\w*|cudnn|cufft\w*|curand|cusolver\w*|cusparse\w*|nccl|nvrtc|nvToolsExt\w*)\.h)$`)

const cudaVersion = "(__CUDACC_VER_MAJOR__ * 1000 + __CUDACC_VER_MINOR__ * 10)"

// deviceHeader matches the toolkit's headers for device code. If one is not installed, that is the error to give.
var deviceHeader = lazy.Regexp(`^(cuda_(fp|bf|pipeline|awbarrier)|curand_|cuComplex|mma\.h|math_constants|cooperative_groups|cub/|cuda/)`)

// What device code may use of the C library, which nvcc gets from the host's headers.
var (
	typedefs = map[string]string{
		"int8_t": "signed char", "int16_t": "short", "int32_t": "int", "int64_t": "long long", "intptr_t": "long long", "ssize_t": "long",
		"uint8_t": "unsigned char", "uint16_t": "unsigned short", "uint32_t": "unsigned int", "uint64_t": "unsigned long long",
		"uintptr_t": "unsigned long long", "ushort": "unsigned short", "uint": "unsigned int", "ulong": "unsigned long",
		"intmax_t": "long long", "uintmax_t": "unsigned long long", "int_fast8_t": "signed char", "uint_fast8_t": "unsigned char",
		"int_least8_t": "signed char", "int_least16_t": "short", "int_least32_t": "int", "int_least64_t": "long long", "int_fast64_t": "long long",
		"uint_least8_t": "unsigned char", "uint_least16_t": "unsigned short", "uint_least32_t": "unsigned int",
		"uint_least64_t": "unsigned long long", "uint_fast64_t": "unsigned long long",
		"cufftReal": "float", "cufftDoubleReal": "double", "cufftComplex": "float2", "cufftDoubleComplex": "double2",
	}
	macros = map[string]string{
		"register": "/* which C++17 dropped */",
		"CHAR_BIT": "8", "UCHAR_MAX": "255", "SHRT_MAX": "32767", "SHRT_MIN": "(-32768)", "USHRT_MAX": "65535", "RAND_MAX": "0x7fffffff",
		"INT_MAX": "0x7fffffff", "INT_MIN": "(-0x7fffffff - 1)", "UINT_MAX": "0xffffffffU",
		"LONG_MAX": "0x7fffffffffffffffL", "LONG_MIN": "(-0x7fffffffffffffffL - 1)", "ULONG_MAX": "0xffffffffffffffffUL",
		"LLONG_MAX": "0x7fffffffffffffffLL", "LLONG_MIN": "(-0x7fffffffffffffffLL - 1)", "ULLONG_MAX": "0xffffffffffffffffULL",
		"INT8_MAX": "127", "INT8_MIN": "(-128)", "UINT8_MAX": "255", "INT16_MAX": "32767", "INT16_MIN": "(-32768)", "UINT16_MAX": "65535",
		"INT32_MAX": "0x7fffffff", "INT32_MIN": "(-0x7fffffff - 1)", "UINT32_MAX": "0xffffffffU", "SIZE_MAX": "0xffffffffffffffffUL",
		"UINTPTR_MAX": "0xffffffffffffffffUL", "INTPTR_MAX": "0x7fffffffffffffffL", "PTRDIFF_MAX": "0x7fffffffffffffffL", "__WORDSIZE": "64",
		"CUDA_VERSION": cudaVersion, "CUDART_VERSION": cudaVersion,
		"INT64_MAX": "0x7fffffffffffffffLL", "INT64_MIN": "(-0x7fffffffffffffffLL - 1)", "UINT64_MAX": "0xffffffffffffffffULL",
		"FLT_MAX": "3.40282346638528859812e+38F", "FLT_MIN": "1.17549435082228750797e-38F", "FLT_EPSILON": "1.1920928955078125e-7F",
		"DBL_MAX": "1.79769313486231570815e+308", "DBL_MIN": "2.22507385850720138309e-308", "DBL_EPSILON": "2.22044604925031308085e-16",
		"INFINITY": "__int_as_float(0x7f800000)", "NAN": "__int_as_float(0x7fc00000)", "HUGE_VALF": "__int_as_float(0x7f800000)",
		"HUGE_VAL": "__longlong_as_double(0x7ff0000000000000LL)",
		"M_E":      "2.7182818284590452354", "M_LOG2E": "1.4426950408889634074", "M_LOG10E": "0.43429448190325182765",
		"M_LN2": "0.69314718055994530942", "M_LN10": "2.30258509299404568402", "M_PI": "3.14159265358979323846",
		"M_PI_2": "1.57079632679489661923", "M_PI_4": "0.78539816339744830962", "M_1_PI": "0.31830988618379067154",
		"M_2_PI": "0.63661977236758134308", "M_2_SQRTPI": "1.12837916709551257390", "M_SQRT2": "1.41421356237309504880", "M_SQRT1_2": "0.70710678118654752440",
	}

	// suffixes are what the macros for constants add to a number.
	suffixes = map[string]string{"INT32_C": "", "UINT32_C": "U", "INT64_C": "LL", "UINT64_C": "ULL"}

	// ofComplex matches the functions of std that also take a complex number.
	ofComplex = lazy.Regexp(`^(real|imag|abs|arg|norm|conj|proj|polar|exp|log(10)?|pow|sqrt|a?(sin|cos|tan)h?)$`)

	// builtIn are the names that C++ has in std as well.
	builtIn = lazy.Regexp(`^(u?int(\d+|ptr|max|_least\d+|_fast(8|64))_t|size_t|ptrdiff_t|mem(cpy|set)|f?abs|is(nan|inf|finite)|signbit|` +
		`(sqrt|cbrt|pow|exp2?|expm1|log(2|10|1p)?|a?(sin|cos|tan)h?|atan2|hypot|erfc?|floor|ceil|round|trunc|fm(in|ax|od|a)|copysign|rint|nearbyint|l?lround|ldexp|frexp|modf|remainder|fdim|nextafter|[lt]gamma)f?)$`)

	// inCompiler are the names in std that need no declaration.
	inCompiler = map[string]bool{"move": true, "forward": true, "initializer_list": true, "printf": true}

	// algorithms are those of std that need none of the toolkit's headers.
	algorithms = map[string]string{
		"min":   extreme("min", "b < a"),
		"max":   extreme("max", "a < b"),
		"clamp": "template <class T> __device__ constexpr const T &clamp(const T &v, const T &low, const T &high) { return v < low ? low : high < v ? high : v; }",
		"swap":  "template <class T> __device__ void swap(T &a, T &b) { T old = static_cast<T &&>(a); a = static_cast<T &&>(b); b = static_cast<T &&>(old); }",
	}

	// driverTypes are the types of <cuda.h> that kernels take. They too need no header.
	driverTypes = map[string]string{
		"CUdeviceptr": "typedef unsigned long long CUdeviceptr;",
		"cuuint32_t":  "typedef unsigned int cuuint32_t;",
		"cuuint64_t":  "typedef unsigned long cuuint64_t;",
		"CUtensorMap": "typedef struct __align__(64) CUtensorMap_st { unsigned long long opaque[16]; } CUtensorMap;",
	}
	driverName = lazy.Regexp(`^(CU[a-z]|CU_|CUDA_(SUCCESS|ERROR_))`)

	// The header of the toolkit's own C++ library that has each of these.
	portable = []struct {
		names  func() *regexp.Regexp
		header string
	}{
		{lazy.Regexp(`^numeric_limits$`), "limits"},
		{lazy.Regexp(`^((is|remove|make_(un)?signed|enable_if|conditional|decay|add|common_type|underlying_type)(_\w+)?|void_t|(integral|bool)_constant|(true|false)_type)$`), "type_traits"},
		{lazy.Regexp(`^(pair|make_pair|declval|exchange|(make_)?(integer|index)_sequence)$`), "utility"},
		{lazy.Regexp(`^(tuple(_size|_element)?(_[tv])?|make_tuple|tie|get)$`), "tuple"},
		{lazy.Regexp(`^(plus|minus|multiplies|divides|negate|less|greater|(not_)?equal_to)$`), "functional"},
		{lazy.Regexp(`^array$`), "array"},
		{lazy.Regexp(`^complex$`), "complex"},
	}

	cubClass  = lazy.Regexp(`^(Block|Warp)(Reduce|Scan|Load|Store|Exchange|Histogram|RadixSort|MergeSort|Discontinuity|AdjacentDifference|Shuffle)$`)
	wordStart = lazy.Regexp(`\B[A-Z]`)
)

// extreme defines std::min or std::max, which takes b over a on a condition.
func extreme(name, condition string) string {
	return fmt.Sprintf(`template <class T> __device__ constexpr const T &%s(const T &a, const T &b) { return %s ? b : a; }
template <class T> __device__ T %[1]s(initializer_list<T> all) { T a = *all.begin(); for (const T &b : all) if (%[2]s) a = b; return a; }`, name, condition)
}

func portableHeader(name string) string {
	for _, part := range portable {
		if part.names().MatchString(name) {
			return part.header
		}
	}
	return ""
}

// qualifier returns the namespace that is written before the token at i, or "".
func qualifier(tokens []token, i int) string {
	if i >= 3 && tokens[i-1].Text == ":" && tokens[i-2].Text == ":" && (i < 6 || qualifier(tokens[i-6:], 3) != "cuda") {
		return tokens[i-3].Text
	}
	return ""
}

// isOnDevice reports whether a device has this member of std or of thrust.
func isOnDevice(namespace, name string) bool {
	if namespace == "thrust" {
		return thrustNames()[name] || isInThrustAndStd(name)
	}
	return inCompiler[name] || algorithms[name] != "" || ofComplex().MatchString(name) || builtIn().MatchString(name) || portableHeader(name) != ""
}

// isInThrustAndStd reports whether Thrust has only another name for this part of the toolkit's C++ library.
func isInThrustAndStd(name string) bool {
	return name == "pair" || name == "make_pair" || portableHeader(name) == "tuple"
}

var thrustNames = sync.OnceValue(func() map[string]bool {
	names := map[string]bool{}
	for _, t := range csource.Scan(thrust) {
		names[t.Text] = true
	}
	return names
})

// usesHostLibrary reports whether tokens name a part of Thrust or of std that a device does not have.
func usesHostLibrary(tokens []token) bool {
	for i, t := range tokens {
		if namespace := qualifier(tokens, i); (namespace == "std" || namespace == "thrust") && !isOnDevice(namespace, t.Text) {
			return true
		}
	}
	return false
}
