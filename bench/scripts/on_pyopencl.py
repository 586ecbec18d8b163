"""The work of launch.gpush on PoCL, or under Oclgrind, of simulate.gpush."""
import numpy as np
import pyopencl as cl
import pyopencl.array
from measure import measurer

platform = next(p for p in cl.get_platforms() if p.name in ("Oclgrind", "Portable Computing Language"))
print("PyOpenCL", cl.VERSION_TEXT, "on", " ".join(platform.version.split()[2:5]))
queue = cl.CommandQueue(cl.Context(platform.get_devices()[:1]))
program = cl.Program(queue.context, """
__kernel void saxpy(float a, __global const float *x, __global float *y, int n) {
    int i = get_global_id(0);
    if (i < n) y[i] += a * x[i];
}
__kernel void multiply(__global float *c, __global const float *a, __global const float *b, int n) {
    __local float left[16][16], right[16][16];
    int x = get_local_id(0), y = get_local_id(1), column = get_global_id(0), row = get_global_id(1);
    float sum = 0;
    for (int start = 0; start < n; start += 16) {
        left[y][x] = a[row * n + start + x], right[y][x] = b[(start + y) * n + column];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < 16; k++) sum += left[y][k] * right[k][x];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    c[row * n + column] = sum;
}""").build(cache_dir=False)
saxpy, multiply = program.saxpy, program.multiply
saxpy.set_scalar_arg_dtypes([np.float32, None, None, np.int32])


def full(n, value):
    return cl.array.to_device(queue, np.full(n, value, np.float32))


def launches(count):
    size, args = (x.size,), (2, x.data, y.data, x.size)
    for _ in range(count):
        saxpy(queue, size, (256,), *args)


if platform.name == "Oclgrind":
    measure = measurer(queue.finish, rounds=3)
    x, y, a, c = full(1 << 16, 1), full(1 << 16, 0), full(64 * 64, 2), full(64 * 64, 0)
    measure("simulated saxpy", 1, lambda: launches(1))
    measure("simulated product", 1, lambda: multiply(queue, (64, 64), (16, 16), c.data, a.data, a.data, np.int32(64)))
    assert (y.get() == 4 * 2).all() and (c.get() == 256).all()
else:
    x, y = full(256, 1), full(256, 0)
    measurer(queue.finish)("PoCL launch", 5000, lambda: launches(5000))
    assert (y.get() == 8 * 5000 * 2).all()
