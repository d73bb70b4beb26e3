"""Timing and tables for the benchmark suites."""

from __future__ import annotations

import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    """What one command cost."""

    seconds: float
    peak_mib: float
    output: str
    cpu_seconds: float


def run(
    command: Sequence[str | Path], env: Mapping[str, str] | None = None, cwd: Path | None = None
) -> Usage:
    """Runs a command that must succeed. The peak is that of its largest process."""
    with tempfile.TemporaryFile() as log, tempfile.NamedTemporaryFile() as cost:
        # A child of Python starts with Python's own peak; a child of GNU time does not.
        timed = ["/usr/bin/time", "--format=%M %U %S", f"--output={cost.name}", *map(str, command)]
        start = time.perf_counter()
        status = subprocess.call(
            timed, env=env, cwd=cwd, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        seconds = time.perf_counter() - start
        log.seek(0)
        output = log.read().decode(errors="replace")
        if status != 0:
            raise SystemExit(f"{command} exited with {status}:\n{output[-4000:]}")
        peak, user, system = map(float, cost.read().split())
        return Usage(seconds, peak / 1024, output, user + system)


def side_by_side(rivals: Mapping[str, Callable[[], float]], rounds: int = 3) -> dict[str, float]:
    """The median of each rival's seconds. They take turns, so that drift hits all alike."""
    times: dict[str, list[float]] = {name: [] for name in rivals}
    for _ in range(rounds):
        for name, rival in rivals.items():
            times[name].append(rival())
    return {name: statistics.median(seconds) for name, seconds in times.items()}


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(row) + " |")
    print(flush=True)
