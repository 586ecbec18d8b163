"""The work of gpu.gpush, in PyTorch."""
import math

import torch
from measure import measurer

print("PyTorch", torch.__version__)
measure = measurer(torch.cuda.synchronize)


def launches():
    for _ in range(20000):
        y.add_(x, alpha=2)


x, y = torch.ones(256, device="cuda"), torch.zeros(256, device="cuda")
measure("launch", 20000, launches)
assert (y == 8 * 20000 * 2).all()
position, velocity, mean = torch.zeros(3, 4096, device="cuda")


def time_steps():
    position.fill_(1)
    velocity.fill_(0)
    for step in range(5000):
        velocity.add_(position, alpha=-0.001)
        position.add_(velocity, alpha=0.001)
        mean.lerp_(position, 1 / (step + 1))


measure("time step", 5000, time_steps)
assert abs(position[7].item() - math.cos(5)) < 1e-2 and abs(mean[7].item() - math.sin(5) / 5) < 1e-2
assert measure("small sum", 2000, lambda: [x.sum().item() for _ in range(2000)])[-1] == 256

host = torch.rand(128 << 20)
back = torch.zeros_like(host)
device = measure("upload", 1, host.cuda)
measure("download old", 1, lambda: back.copy_(device))
assert torch.equal(back, host) and torch.equal(measure("download new", 1, device.cpu), host)
for name, n in [("16 MiB", 4 << 20), ("1 MiB", 256 << 10), ("4 KiB", 1 << 10)]:
    part, source, target = device[:n], host[n:2 * n], back[:n]
    measure(f"copy {name}", 20, lambda: [(part.copy_(source), target.copy_(part)) for _ in range(20)])
    assert torch.equal(target, source)

x, y = torch.full((1 << 28,), 3.0, device="cuda"), torch.full((1 << 28,), 4.0, device="cuda")
z = measure("map", 1, lambda: torch.sqrt(x * x + y * y) * 0.5 + 1)
assert (z == 3.5).all()
assert abs(measure("sum", 1, lambda: y.sum().item()) / (4 << 28) - 1) < 1e-6
measure("scan", 1, lambda: torch.cumsum(y, 0, out=z))
assert abs(z[-1].item() / (4 << 28) - 1) < 1e-4
