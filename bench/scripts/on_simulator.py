"""The work of simulate.gpush, on Numba's simulator."""
import os

os.environ["NUMBA_ENABLE_CUDASIM"] = "1"
import numba
import numpy as np
from measure import measurer
from numba import cuda

print("Numba", numba.__version__)
measure = measurer(cuda.synchronize, rounds=1)


@cuda.jit
def saxpy(a, x, y):
    i = cuda.grid(1)
    if i < y.size:
        y[i] += a * x[i]


@cuda.jit
def multiply(c, a, b):
    left = cuda.shared.array((16, 16), numba.float32)
    right = cuda.shared.array((16, 16), numba.float32)
    column, row = cuda.grid(2)
    x, y, total = cuda.threadIdx.x, cuda.threadIdx.y, 0.0
    for start in range(0, 64, 16):
        left[y, x], right[y, x] = a[row, start + x], b[start + y, column]
        cuda.syncthreads()
        for k in range(16):
            total += left[y, k] * right[k, x]
        cuda.syncthreads()
    c[row, column] = total


x, y = np.arange(1 << 16, dtype=np.float32), np.zeros(1 << 16, np.float32)
measure("simulated saxpy", 1, lambda: saxpy[256, 256](2, x, y))
assert y[1000] == 2 * 2 * 1000
a, c = np.full((64, 64), 2, np.float32), np.zeros((64, 64), np.float32)
measure("simulated product", 1, lambda: multiply[(4, 4), (16, 16)](c, a, a))
assert (c == 256).all()
