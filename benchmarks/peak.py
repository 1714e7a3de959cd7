"""How near we come to what the machine can do, which is measured in the same turns."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks import jit, training, workloads
from benchmarks.timer import OURS, load, seconds

CHAINS = 12  # independent multiply-adds: enough to fill the pipelines, few enough for 16 registers
REPEATS = 1_000_000
BEYOND_CACHE = 512_000_000  # bytes

Work = tuple[Callable[[], object], float]  # a function, and the operations or bytes of one call


def multiply_adds(lanes: int) -> Work:
    """A native loop that does nothing but multiply and add, in registers, on one core."""
    from llvmlite import binding, ir

    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    vector, count = ir.VectorType(ir.DoubleType(), lanes), ir.IntType(64)
    module = ir.Module()
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), [vector.as_pointer()]), "spin")
    entry, loop, end = (function.append_basic_block() for _ in range(3))
    code = ir.IRBuilder(entry)
    places = [code.gep(function.args[0], [count(i)]) for i in range(CHAINS + 1)]
    factor, *starts = [code.load(place, align=8) for place in places]
    code.branch(loop)

    code.position_at_end(loop)
    done, chains = code.phi(count), [code.phi(vector) for _ in starts]
    fused = ["contract"]
    nexts = [code.fadd(code.fmul(x, factor, flags=fused), factor, flags=fused) for x in chains]
    nexts.append(code.add(done, count(1)))
    for phi, start, following in zip([*chains, done], [*starts, count(0)], nexts, strict=True):
        phi.add_incoming(start, entry)
        phi.add_incoming(following, loop)
    code.cbranch(code.icmp_signed("<", nexts[-1], count(REPEATS)), loop, end)

    code.position_at_end(end)
    for result, place in zip(nexts[:-1], places[1:], strict=True):
        code.store(result, place, align=8)
    code.ret_void()

    machine = binding.Target.from_default_triple().create_target_machine(
        binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()
    )
    engine = binding.create_mcjit_compiler(binding.parse_assembly(str(module)), machine)
    engine.finalize_object()
    spin = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(engine.get_function_address("spin"))
    numbers = np.full((CHAINS + 1, lanes), 0.5)
    return lambda keep_alive=engine: spin(numbers.ctypes.data), 2 * lanes * CHAINS * REPEATS


def arithmetic_limits() -> list[Work]:
    return [multiply_adds(lanes) for lanes in (2, 4, 8)]


def memory_limits() -> list[Work]:
    """Every core reading its part of an array that no cache can hold."""
    parts = np.array_split(np.ones(BEYOND_CACHE // 8), os.cpu_count())
    pool = ThreadPoolExecutor(len(parts))
    return [(lambda: [*pool.map(np.max, parts)], BEYOND_CACHE)]


def fit_work(job: training.Job) -> Work:
    return training.ours(*job.data()), job.flops() * job.steps


def paths_work() -> Work:
    read, written = workloads.DATES, 1 + len(workloads.MARKET)
    return jit.our_paths(*workloads.draws()), 8 * (read + written) * workloads.PATHS


class Share(NamedTuple):
    name: str
    what: str
    unit: str
    work: Callable[[], Work]
    limits: Callable[[], list[Work]]  # the best of them counts

    def measure(self) -> list[dict[str, str]]:
        load(OURS)
        works = [self.work(), *self.limits()]
        for run, _ in works:
            run()
        spent = seconds({str(i): run for i, (run, _) in enumerate(works)}).values()
        ours, *limits = [size / time / 1e9 for (_, size), time in zip(works, spent, strict=True)]
        rates = {"Ours": f"{ours:.1f} {self.unit}", "Peak": f"{max(limits):.1f} {self.unit}"}
        share = f"{ours / max(limits):.0%}"
        return [{"Row": f"`{self.name}`", "What": self.what, **rates, "Share": share}]


_PRODUCTS = "the layers' multiplications and additions, against one core's peak", "GFLOP/s"
_TRAFFIC = "29 MB read and written (a large cache may hold it), against main memory", "GB/s"

ROWS = [
    Share("peak.moons", *_PRODUCTS, partial(fit_work, training.MOONS), arithmetic_limits),
    Share("peak.digits", *_PRODUCTS, partial(fit_work, training.DIGITS), arithmetic_limits),
    Share("peak.paths", *_TRAFFIC, paths_work, memory_limits),
]
