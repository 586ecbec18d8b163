package hostcode

import (
	"strings"
	"testing"

	"github.com/gpush/gpush/driver"
)

// A line that ends in "// host" is left out. All others are kept.
const sample = `#include <stdio.h> // host
#define BOTH __host__ MARK
#define MARK __device__
#define DEFINE(name) __global__ void name() {}
using namespace std;
using namespace cv; // host
const int Width = 4, Height = Width * 2;
const char *title = "a } in a string"; // host
float *d_a; // host
dim3 block(16, 16); // host
std::vector<int> sizes = {1, 2}; // host
enum { Red, Green };
template <class T> using Many = thrust::host_vector<T>; // host
template <class T> using Unused = Many<T>; // host
using cint = const int;
cint Depth = 2;
enum Mode { Fast, Slow }; // host
typedef float (*Op)(float);
typedef struct { float *data; } Matrix;
struct Timer { std::string name; void start() {} }; // host
template <class T, int N = (1 > 0)> struct __align__(16) Vec {
	T x;
	Vec(std::string) : x{0} {} // host
	BOTH explicit Vec(T v) : x{v} {}
public:
	BOTH bool operator<(const Vec &o) const { return x < o.x; }
	void print() const { puts(R"x(})")x"); } // host
};
std::ostream &operator<<(std::ostream &o, const Matrix &) { return o; } // host
MARK constexpr int twice(int n) { return 2 * n; }
auto hostOnly(int n) -> std::vector<int> { return {n, 1'000, '}'}; } // host
DEFINE(first)
void launch(); // host
namespace a::b { extern "C" {
__constant__ float weights[twice(Height)];
static void helper() { auto f = [] __device__ (int) {}; } // host
} }
#if 0
void unbalanced() {
#endif
__global__ void k(Matrix d_a, Op op) { /* } */ d_a.data[Green + Depth] = op(M_PI); }
int main() { // host
#pragma omp parallel // host
	k<<<1, 1>>>({}, 0); // host
} // host
`

func TestStrip(t *testing.T) {
	for _, text := range []string{sample, "\ufeff" + strings.ReplaceAll(sample, "\n", "\r\n")} {
		device, err := Strip(driver.Source{Text: text}, nil, nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		got := strings.Split(device.Text, "\n")
		for i, want := range strings.Split(sample, "\n") {
			if left := strings.TrimSpace(strings.TrimSuffix(got[i], "// host")) == ""; strings.HasSuffix(want, "// host") && !left || !strings.HasSuffix(want, "// host") && got[i] != want {
				t.Errorf("line %d, %s, became %s", i+1, want, got[i])
			}
		}
		if got := strings.Join(device.Functions, " "); got != "operator hostOnly helper main" || !strings.Contains(device.Prelude, "#define M_PI 3.14") {
			t.Errorf("left out %s, with the prelude %s", got, device.Prelude)
		}
	}
}

// A slip must stay the compiler's to report: leaving code out would hide it.
func TestMistakesAreNotHostCode(t *testing.T) {
	for text, want := range map[string]string{
		"__global__ void k(int *p) { if (p) p[0] = 1; }\np[1] = 2; }": "(2): error: this } has no match",
		"__global void k(int *p) {}":                                  errNoKernel.Error(),
		"struct Unused { nosuch x; }; __global__ void k() {}":         ErrNothing.Error(),
	} {
		if _, err := Strip(driver.Source{Text: text, Line: 1}, nil, nil, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func FuzzStrip(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "/") && strings.Contains(text, "include") {
			text = strings.ReplaceAll(text, "include", "") // it could name any file
		}
		if device, err := Strip(driver.Source{Text: text}, nil, nil, nil); err == nil && strings.Count(device.Text, "\n") != strings.Count(text, "\n") {
			t.Fatalf("lines moved:\n%s", device.Text)
		}
	})
}
