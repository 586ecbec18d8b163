package cuda

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/internal/need"
)

const kernels = `
typedef float real;
struct Point { float x, y, z; };
template <class A, class B> struct Pair { A a; B b; };
// __global__ void commented(int no) {}
#if 0
extern "C" __global__ void hidden(int no) {}
#endif
extern "C" {
__global__ void __launch_bounds__(128) plain(const real *__restrict__ in, size_t n, bool on) {}
}
namespace ns { __global__ void structs(Point *points, Pair<int, double> pair, float grid[][4], uint2, char **names) {} }
__constant__ float weights[2][3];
static __device__ unsigned long long counter;
namespace ns { __device__ Point origin = {1, 2, 3}; }
static __global__ void none(void) { counter++; printf("%d", 1); }
__global__ void both(int *p) {}
__global__ void both(float *p) {}
template <class T> __global__ void generic(T *out, T value) {}
`

func TestSignatures(t *testing.T) {
	need.Tool(t, "NVRTC", Backend{}.Ready())
	t.Setenv("GPUSH_CACHE", t.TempDir())
	u, err := Analyze(driver.Source{Name: `odd "name"`, Line: 1, Text: kernels}, "sm_90")
	if err != nil {
		t.Fatal(err)
	}
	instance, err := u.with("generic<real>")
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, name := range append(u.Names(), "generic<real>") {
		fmt.Fprint(&got, "\n", name, ":")
		for _, p := range instance.kernels[name].params {
			fmt.Fprintf(&got, " %s is %s of %d;", p.Name, p.C, p.Size)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(u.variables)) {
		p, err := u.variableType(name)
		fmt.Fprintf(&got, "\n%s: %s of %d %v", name, p.C, p.Size, err)
	}
	want := `
both(float*): p is float* of 4;
both(int*): p is int* of 4;
none:
ns::structs: points is Point* of 12; pair is Pair<int, double> of 16; grid is float (*) [4] of 4; parameter 4 is uint2 of 8; names is char** of 8;
plain: in is float const* of 4; n is unsigned long of 8; on is bool of 1;
generic<real>: out is float* of 4; value is float of 4;
counter: unsigned long long* of 8 <nil>
ns::origin: Point* of 12 <nil>
weights: float (*) [2][3] of 4 <nil>`
	if got.String() != want {
		t.Errorf("got%s\nwant%s", &got, want)
	}
}
