"""What ranks.gpush does with 40 MB, with CuPy's arrays: through pinned memory, and as they are if the library takes that."""
import ctypes
import time

import cupy as cp
import cupyx
import mpi4py
from mpi4py import MPI

world, n = MPI.COMM_WORLD, 10_000_000
other = 1 - world.rank
x, y = cp.full(n, world.rank, "f4"), cp.zeros(n, "f4")
out, back = cupyx.empty_pinned(n, "f4"), cupyx.empty_pinned(n, "f4")


def staged(call):
    if call == "Sendrecv":
        world.Sendrecv(x.get(out=out), other, recvbuf=back, source=other)
    else:
        world.Allreduce(MPI.IN_PLACE, y.get(out=back), MPI.MAX)
    y.set(back)


def direct(call):
    if call == "Sendrecv":
        world.Sendrecv(x, other, recvbuf=y, source=other)
    else:
        world.Allreduce(MPI.IN_PLACE, y, MPI.MAX)


query = getattr(ctypes.CDLL(MPI.__file__), "MPIX_Query_cuda_support", None)
ways = [staged, direct] if query and query() else [staged]
if world.rank == 0:
    print(f"mpi4py {mpi4py.__version__}, {MPI.get_vendor()}, CUDA-aware: {len(ways) > 1}")
for call in "Sendrecv", "Allreduce":
    medians = []
    for way in ways:
        times = []
        for _ in range(9):
            cp.cuda.runtime.deviceSynchronize()
            world.Barrier()
            began = time.perf_counter()
            way(call)
            cp.cuda.runtime.deviceSynchronize()
            times.append(time.perf_counter() - began)
        medians.append(sorted(times)[4])
    assert bool((y == (other if call == "Sendrecv" else 1)).all())
    if world.rank == 0:
        print(f"{call} {n}\t{min(medians)}")
