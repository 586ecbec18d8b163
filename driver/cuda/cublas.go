package cuda

import (
	"math"
	"unsafe"

	"github.com/gpush/gpush/driver"
	"github.com/gpush/gpush/driver/cuda/cu"
	"github.com/gpush/gpush/driver/dl"
	"github.com/gpush/gpush/driver/kernel"
)

var (
	cublas            = vendorLibrary("libcublas", "GPUSH_CUBLAS")
	cublasCreate      = &dl.Func{Library: cublas, Name: "cublasCreate_v2"}
	cublasSetStream   = &dl.Func{Library: cublas, Name: "cublasSetStream_v2"}
	cublasSetMathMode = &dl.Func{Library: cublas, Name: "cublasSetMathMode"}
	cublasGemm        = &dl.Func{Library: cublas, Name: "cublasGemmStridedBatchedEx"}
)

// From library_types.h and cublas_api.h.
const (
	cudaR32F, cudaR64F, cudaR16F, cudaC32F, cudaC64F, cudaR16BF = 0, 1, 2, 4, 5, 14

	cublasCompute32F, cublasCompute64F = 68, 70
	cublasOpN                          = 0
	cublasGemmDefault                  = ^uintptr(0)
	cublasFullPrecisionReduction       = 16 // CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION
)

// The factors of a product and of what the result held. Each can be read as a real number or a complex one.
var (
	floatOne, doubleOne = [2]float32{1}, [2]float64{1}
	anyZero             [2]float64
)

// blas is a device's handle of cuBLAS, which is 0 if it could not be had.
type blas struct {
	handle   uintptr
	wasTried bool
}

func (d *device) openBLAS() uintptr {
	if !d.blas.wasTried {
		d.blas.wasTried = true
		var handle uintptr
		err := d.inContext(func() error {
			if err := callLibrary(cublasCreate, uintptr(unsafe.Pointer(&handle))); err != nil {
				return err
			}
			return callLibrary(cublasSetMathMode, handle, cublasFullPrecisionReduction)
		})
		if err == nil {
			d.blas.handle = handle
		}
	}
	return d.blas.handle
}

func blasType(t *kernel.Type) (dataType uintptr, isDouble bool) {
	switch {
	case t.Half() == kernel.Float16:
		return cudaR16F, false
	case t.Half() == kernel.BFloat16:
		return cudaR16BF, false
	case t.Kind == kernel.Float32:
		return cudaR32F, false
	case t.Kind == kernel.Float64:
		return cudaR64F, true
	case t.Size == 8:
		return cudaC32F, false
	}
	return cudaC64F, true
}

// PlanProduct implements driver.Multiplier. cuBLAS is column-major, so it is given b times a.
func (d *device) PlanProduct(p driver.Product) func(on driver.Stream, c, a, b driver.Arg) error {
	const firstWithBFloat16 = 8
	major := (&query{device: d.id}).get(cu.DeviceAttributeComputeCapabilityMajor)
	if max(p.Count, p.M, p.K, p.N) > math.MaxInt32 || p.Elem.Half() == kernel.BFloat16 && major < firstWithBFloat16 || d.openBLAS() == 0 {
		return nil
	}
	dataType, isDouble := blasType(p.Elem)
	compute, one := uintptr(cublasCompute32F), unsafe.Pointer(&floatOne)
	if isDouble {
		compute, one = cublasCompute64F, unsafe.Pointer(&doubleOne)
	}
	handle, m, k, n := d.blas.handle, uintptr(p.M), uintptr(p.K), uintptr(p.N)
	return func(on driver.Stream, c, a, b driver.Arg) error {
		return d.inContext(func() error {
			if err := callLibrary(cublasSetStream, handle, uintptr(handleOf(on))); err != nil {
				return err
			}
			return callLibrary(cublasGemm, handle, cublasOpN, cublasOpN, n, m, k, uintptr(one),
				addressOf(b), dataType, n, uintptr(p.StepB), addressOf(a), dataType, k, uintptr(p.StepA), uintptr(unsafe.Pointer(&anyZero)),
				addressOf(c), dataType, n, m*n, uintptr(p.Count), compute, cublasGemmDefault)
		})
	}
}
