"""Edits a kernel and runs it, in Numba."""
import random

import numpy as np

np.row_stack = np.vstack  # which numba-cuda imports, and NumPy 2.5 dropped
import numba
from measure import measurer
from numba import cuda

print("Numba", numba.__version__)
y = cuda.to_device(np.zeros(256, np.float32))
ones = cuda.to_device(np.ones(256, np.float32))


def edit():
    k = random.randrange(1 << 24)

    @cuda.jit
    def fill(y):
        i = cuda.grid(1)
        if i < y.size:
            y[i] = k

    fill[1, 256](y)
    assert y[255] == k


def edit_product():
    k = random.randrange(1 << 24)

    @cuda.jit
    def multiply(c, a, b, n):
        left = cuda.shared.array((16, 16), numba.float32)
        right = cuda.shared.array((16, 16), numba.float32)
        column, row = cuda.grid(2)
        x, y, total = cuda.threadIdx.x, cuda.threadIdx.y, numba.float32(k - 16)
        for start in range(0, n, 16):
            left[y, x], right[y, x] = a[row * n + start + x], b[(start + y) * n + column]
            cuda.syncthreads()
            for i in range(16):
                total += left[y, i] * right[i, x]
            cuda.syncthreads()
        c[row * n + column] = total

    multiply[1, (16, 16)](y, ones, ones, 16)
    assert y[255] == k


numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
measurer(cuda.synchronize)("edit Go", 1, edit)
measurer(cuda.synchronize)("edit product", 1, edit_product)
