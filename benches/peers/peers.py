"""CUB, cuBLAS and PyTorch, on data like that of `lab bench`. Each answer is checked, then timed."""

import ctypes
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from timing import Timing, rotation, time_calls

LENGTHS = [1 << 16, 1 << 20, 1 << 24, 1 << 28]
POINTS, DIM, COMPONENTS = 1 << 22, 16, 8
BINS = 256
GPU = "cuda"

Call = Callable[[Tensor], Tensor]


@dataclass
class Peer:
    name: str
    # Ways of writing it. The fastest counts.
    calls: list[Call]
    as_graph: bool = True


@dataclass
class Task:
    data: Tensor
    answer: Tensor
    peers: list[Peer]
    tolerance: float = 0


class Library:
    """The functions of library.cu, on PyTorch's current stream."""

    def __init__(self, path: Path) -> None:
        self.functions = ctypes.CDLL(str(path))
        self.stream = ctypes.c_void_p(torch.cuda.current_stream().cuda_stream)
        version = self.functions.prepare(self.stream)
        if version == 0:
            raise RuntimeError("CUB and cuBLAS could not be set up")
        self.cub_version = f"{version // 100_000}.{version // 100 % 1000}.{version % 100}"

    def call(self, name: str, dtype: torch.dtype, answer: int | slice = 0) -> Call:
        function = getattr(self.functions, name)
        out = torch.full((BINS,), 99, dtype=dtype, device=GPU)

        def call(data: Tensor) -> Tensor:
            source, target = ctypes.c_void_p(data.data_ptr()), ctypes.c_void_p(out.data_ptr())
            if status := function(source, data.shape[-1], target, self.stream):
                raise RuntimeError(f"{name} failed with status {status}")
            return out[answer]

        return call

    def empty_launch(self) -> Timing:
        call = self.call("empty_launch", torch.int32)
        data = torch.zeros(1, device=GPU)
        call(data)
        return time_calls(call, [data] * 2048, as_graph=True)


def reductions(library: Library, n: int) -> Iterator[Task]:
    f64, i64 = torch.float64, torch.int64

    data = torch.randint(-10_000, 10_001, (n,), dtype=f64, device=GPU)
    yield Task(data, data.sum(), [Peer("CUB sum of f64", [library.call("cub_sum_f64", f64)])])

    data = torch.randint(4, 18, (n,), device=GPU)
    yield Task(data, data.sum(), [Peer("CUB sum of i64", [library.call("cub_sum_i64", i64)])])
    yield Task(data, data.min(), [Peer("CUB min of i64", [library.call("cub_min_i64", i64)])])

    data = (1 + torch.rand(2, n, device=GPU)) / (1 + torch.rand(2, n, device=GPU))
    dot = Peer("cuBLAS dot", [library.call("cublas_dot", torch.float32)])
    yield Task(data, data[0].double() @ data[1].double(), [dot], 1e-4)

    data = torch.randint(0, 5, (n,), dtype=f64, device=GPU)
    squares = (data - data.mean()).square().sum()
    ways = ["int_divide", "int_reciprocal", "double_divide", "double_reciprocal"]
    welford = Peer("CUB Welford", [library.call(f"cub_welford_{way}", f64, 1) for way in ways])
    two_pass = Peer("CUB in two passes", [library.call("cub_two_pass", f64, 1)])
    yield Task(data, squares, [welford, two_pass], 1e-10)
    yield Task(data, squares / n, [Peer("torch.var", [lambda x: x.var(correction=0)])], 1e-10)

    data = torch.randint(0, BINS, (n,), device=GPU)
    histogram = Peer("CUB histogram", [library.call("cub_histogram", torch.int32, slice(None))])
    bincount = Peer("torch.bincount", [torch.bincount], as_graph=False)
    yield Task(data, torch.stack([(data == b).sum() for b in range(BINS)]), [histogram, bincount])


def likelihood() -> Task:
    """What depends on the model alone is worked out beforehand, as it is for the tuned kernel."""
    points = torch.randint(-8, 9, (POINTS, DIM), device=GPU) / 8
    means = torch.rand(COMPONENTS, DIM, device=GPU) - 0.5
    variances = 0.5 + 1.5 * torch.rand(COMPONENTS, DIM, device=GPU)
    peaks = -math.log(COMPONENTS) - 0.5 * (math.tau * variances).log().sum(1)
    curves = -0.5 / variances
    squared, linear = curves.T.contiguous(), (means / variances).T.contiguous()
    constants = peaks + (curves * means * means).sum(1)

    def by_products(x: Tensor) -> Tensor:
        return torch.addmm(constants, x, linear).addmm_(x * x, squared).logsumexp(1).sum()

    def directly(x: Tensor) -> Tensor:
        return (peaks + ((x[:, None] - means).square() * curves).sum(2)).logsumexp(1).sum()

    peers = [
        Peer("PyTorch matrix products", [by_products]),
        Peer("torch.compile", [torch.compile(by_products), torch.compile(directly)]),
    ]
    return Task(points, directly(points.double()), peers, 1e-4)


def time_task(task: Task, n: int) -> Iterator[dict[str, object]]:
    copies = rotation(task.data)
    for peer in task.peers:
        timings = []
        for call in peer.calls:
            result, answer = call(copies[-1]).double(), task.answer.double()
            torch.testing.assert_close(result, answer, rtol=task.tolerance, atol=0)
            timings.append(time_calls(call, copies, as_graph=peer.as_graph))
        yield {"peer": peer.name, "n": n, **min(timings, key=lambda timing: timing["median_us"])}


def measure(library_path: Path) -> dict[str, object]:
    torch.manual_seed(1)
    # The default stream cannot be captured.
    with torch.cuda.stream(torch.cuda.Stream()):
        library = Library(library_path)
        rows = [
            row for n in LENGTHS for task in reductions(library, n) for row in time_task(task, n)
        ]
        rows += time_task(likelihood(), POINTS)
        return {
            "card": torch.cuda.get_device_name(),
            "versions": f"CUB {library.cub_version} and PyTorch {torch.__version__}",
            "empty_launch": library.empty_launch(),
            "rows": rows,
        }
