"""Edits a kernel and runs it, in Numba."""
import random

import numpy as np

np.row_stack = np.vstack  # which numba-cuda imports, and NumPy 2.5 dropped
import numba
from measure import measurer
from numba import cuda

print("Numba", numba.__version__)
y = cuda.to_device(np.zeros(256, np.float32))


def edit():
    k = random.randrange(1 << 24)

    @cuda.jit
    def fill(y):
        i = cuda.grid(1)
        if i < y.size:
            y[i] = k

    fill[1, 256](y)
    assert y[255] == k


numba.config.CUDA_LOW_OCCUPANCY_WARNINGS = False
measurer(cuda.synchronize)("edit Go", 1, edit)
