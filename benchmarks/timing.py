"""What every benchmark shares: one way to time a call or a command, and one way to print a comparison."""

import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

DATA = Path(os.environ.get("REGULARS_DATA", "data"))
REGULARS = (sys.executable, "-m", "regulars")
_METER = (  # a small parent, so that this process's memory is not counted
    "import resource, subprocess, sys; code = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL);"
    "used = resource.getrusage(resource.RUSAGE_CHILDREN); print(used.ru_utime + used.ru_stime, used.ru_maxrss);"
    "sys.exit(code)"
)


class Cost(NamedTuple):
    """Wall and CPU seconds, with a call's result or a command's peak memory."""

    seconds: float
    cpu: float
    result: Any = None
    gigabytes: float | None = None

    def __str__(self) -> str:
        memory = f", {self.gigabytes:.2f} GB" if self.gigabytes else ""
        return f"{self.seconds:.4g} s ({self.cpu:.3g} CPU s{memory})"


def public(name: str) -> Path:
    """A file of public data, from the folder that `REGULARS_DATA` names."""
    if not (path := DATA / name).exists():
        sys.exit(f"This needs {path}. benchmarks/README.md says where to get it, and how to name another folder.")
    return path


def timed(call: Callable[[], Any], repeats: int = 1) -> Cost:
    """The fastest of some runs of a call."""
    costs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = call()
        costs.append(Cost(time.perf_counter() - wall, time.process_time() - cpu, result))
    return min(costs, key=lambda cost: cost.seconds)


def timed_command(*command: object) -> Cost:
    """One run of a command in a process of its own."""
    start = time.perf_counter()
    used = subprocess.check_output([sys.executable, "-c", _METER, *map(str, command)], stdin=subprocess.DEVNULL)
    cpu, peak = map(float, used.split())
    return Cost(time.perf_counter() - start, cpu, gigabytes=peak / (1e9 if sys.platform == "darwin" else 1e6))


def compare(job: str, ours: Cost, peers: dict[str, Cost]) -> None:
    """Print our cost beside each peer's."""
    print(f"{job}: Regulars {ours}", flush=True)
    for name, peer in peers.items():
        print(f"    {name} {peer}: {peer.seconds / ours.seconds:.1f}x", flush=True)
