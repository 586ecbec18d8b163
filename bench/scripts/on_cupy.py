"""The work of gpu.gpush, in CuPy."""
import random

import cupy as cp
import cupyx
import numpy as np
from measure import measurer

print("CuPy", cp.__version__)
measure = measurer(cp.cuda.runtime.deviceSynchronize)
saxpy = cp.RawKernel("""
extern "C" __global__ void saxpy(float a, const float *x, float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] += a * x[i];
}""", "saxpy")


def launches(count, x, y):
    grid, block, args = (y.size // 256,), (256,), (np.float32(2), x, y, np.int32(y.size))
    for _ in range(count):
        saxpy(grid, block, args)


x, y = cp.ones(256, dtype=cp.float32), cp.zeros(256, dtype=cp.float32)
measure("launch", 20000, lambda: launches(20000, x, y))
assert (y == 8 * 20000 * 2).all()
stepping = cp.RawModule(code="""
#define I (blockIdx.x * blockDim.x + threadIdx.x)
extern "C" __global__ void kick(float *v, const float *x, float dt) { v[I] -= dt * x[I]; }
extern "C" __global__ void drift(float *x, const float *v, float dt) { x[I] += dt * v[I]; }
extern "C" __global__ void blend(float *mean, const float *x, float weight) { mean[I] += weight * (x[I] - mean[I]); }""")
kick, drift, blend = map(stepping.get_function, ["kick", "drift", "blend"])
position, velocity, mean = cp.zeros((3, 4096), dtype=cp.float32)


def time_steps():
    position.fill(1)
    velocity.fill(0)
    grid, block, dt = (16,), (256,), np.float32(0.001)
    for step in range(5000):
        kick(grid, block, (velocity, position, dt))
        drift(grid, block, (position, velocity, dt))
        blend(grid, block, (mean, position, np.float32(1 / (step + 1))))


measure("time step", 5000, time_steps)
assert np.allclose([float(position[7]), float(mean[7])], [np.cos(5), np.sin(5) / 5], atol=1e-2)
y.fill(0)
with cp.cuda.Stream(non_blocking=True) as capture:
    capture.begin_capture()
    launches(1000, x, y)
    graph = capture.end_capture()
measure("replay", 20000, lambda: [graph.launch() for _ in range(20)])
assert (y == 8 * 20000 * 2).all()
assert measure("small sum", 2000, lambda: [float(x.sum()) for _ in range(2000)])[-1] == 256

host = np.random.default_rng(1).random(128 << 20, dtype=np.float32)
back = np.zeros_like(host)
device = measure("upload", 1, lambda: cp.asarray(host))
measure("download old", 1, lambda: device.get(out=back))
assert (back == host).all()
assert (measure("download new", 1, device.get) == host).all()
for name, n in [("16 MiB", 4 << 20), ("1 MiB", 256 << 10), ("4 KiB", 1 << 10)]:
    part, source, target = device[:n], host[n:2 * n], back[:n]
    measure(f"copy {name}", 20, lambda: [(part.set(source), part.get(out=target)) for _ in range(20)])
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


measure("pipeline", 1, pipeline)
assert (pinned_out == 2 * host).all()


def edit():
    k = random.randrange(1 << 24)
    cp.RawKernel("""
extern "C" __global__ void fill(float *y, int n) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < n) y[i] = %d;
}""" % k, "fill")((1,), (256,), (y, np.int32(256)))
    assert float(y[255]) == k


measure("edit C", 1, edit)
