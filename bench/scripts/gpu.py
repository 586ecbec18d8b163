"""The work of gpu.gpush, in CuPy."""
import time

import cupy as cp
import cupyx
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
y.fill(0)
with cp.cuda.Stream(non_blocking=True) as capture:
    capture.begin_capture()
    launches(1000, x, y)
    graph = capture.end_capture()
measure("Launch replayed from a graph", 20000, lambda: [graph.launch() for _ in range(20)])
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

pinned_in, pinned_out = cupyx.empty_like_pinned(host), cupyx.empty_like_pinned(host)
pinned_in[:] = host
streams = [cp.cuda.Stream() for _ in range(4)]


def pipeline(size=4 << 20):
    for i in range(host.size // size):
        part = slice(i * size, (i + 1) * size)
        with streams[i % 4]:
            piece = device[part]
            piece.set(pinned_in[part])
            saxpy((size // 256,), (256,), (np.float32(1), piece, piece, np.int32(size)))
            piece.get(out=pinned_out[part], blocking=False)


measure("512 MiB of pinned memory up, through saxpy and down, on 4 streams", 1, pipeline)
assert (pinned_out == 2 * host).all()

x, y = cp.ones(1 << 28, dtype=cp.float32), cp.zeros(1 << 28, dtype=cp.float32)
measure("saxpy of 2^28 values", 5, lambda: launches(5, x, y))
assert abs(measure("Sum of 2^28 values", 1, lambda: float(y.sum())) / (80 << 28) - 1) < 1e-6
