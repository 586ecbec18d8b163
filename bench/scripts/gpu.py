"""The work of gpu.gpush, in CuPy."""
import time

import cupy as cp
import numpy as np

saxpy = cp.RawKernel("""
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}""", "saxpy")


def measure(name, count, once):
    for i in range(8):
        cp.cuda.runtime.deviceSynchronize()
        began = time.perf_counter()
        result = once()
        cp.cuda.runtime.deviceSynchronize()
        if i > 0:
            print(f"{name}\t{(time.perf_counter() - began) / count}")
    return result


def launches(count, x, y):
    grid, block, args = (y.size // 256,), (256,), (np.float32(2), x, y, np.int32(y.size))
    for _ in range(count):
        saxpy(grid, block, args)


x, y = cp.ones(256, dtype=cp.float32), cp.zeros(256, dtype=cp.float32)
measure("Launch from an interpreted loop", 20000, lambda: launches(20000, x, y))
assert (y == 8 * 20000 * 2).all()
assert measure("Sum of 256 values to the host", 2000, lambda: [float(x.sum()) for _ in range(2000)])[-1] == 256

host = np.random.default_rng(1).random(128 << 20, dtype=np.float32)
back = np.zeros_like(host)
device = measure("Upload 512 MiB of ordinary memory", 1, lambda: cp.asarray(host))
measure("Download 512 MiB into an old slice", 1, lambda: device.get(out=back))
assert (back == host).all()
assert (measure("Download 512 MiB into a new slice", 1, device.get) == host).all()
for name, n in [("16 MiB", 4 << 20), ("1 MiB", 256 << 10), ("4 KiB", 1 << 10)]:
    part, source, target = device[:n], host[n:2 * n], back[:n]
    measure(f"Copy {name} up and down", 20, lambda: [(part.set(source), part.get(out=target)) for _ in range(20)])
    assert (target == source).all()

x, y = cp.ones(1 << 28, dtype=cp.float32), cp.zeros(1 << 28, dtype=cp.float32)
measure("saxpy of 2^28 values", 5, lambda: launches(5, x, y))
assert abs(measure("Sum of 2^28 values", 1, lambda: float(y.sum())) / (80 << 28) - 1) < 1e-6
