import cupy as cp
import numpy as np

saxpy = cp.RawKernel("""
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}""", "saxpy")
x, y = cp.arange(1000, dtype=cp.float32), cp.ones(1000, dtype=cp.float32)
saxpy((4,), (256,), (np.float32(2), x, y, np.int32(1000)))
print(int(y[999]), flush=True)
