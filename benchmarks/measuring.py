"""Runs commands side by side, and prints their costs as ratios."""

import os
import signal
import statistics
import subprocess
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterable, Optional

PROJECT = Path(__file__).resolve().parent.parent
WORKLOADS = PROJECT / "workloads"
REGPROF = os.environ.get("REGPROF", str(PROJECT / "build/release/regprof"))
GXX = ["g++", "-O2", "-c", str(WORKLOADS / "regex_compile.cpp"), "-o", "/dev/null"]
TIME_LIMIT_S = 120


@dataclass
class Cost:
    cpu_s: float
    wall_s: float
    was_stopped: bool


def run(command: list[str], feed: Optional[Iterable[memoryview]] = None) -> Cost:
    """The cost of a command and of the children that it waits for. `feed` goes to it through a pipe."""
    start = time.monotonic()
    child = subprocess.Popen(command, stdin=subprocess.PIPE if feed else subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL, start_new_session=True)
    limit = threading.Timer(TIME_LIMIT_S, os.killpg, (child.pid, signal.SIGKILL))
    limit.start()
    if feed and child.stdin:
        child.stdin.writelines(feed)
        child.stdin.close()
    _, status, usage = os.wait4(child.pid, 0)
    limit.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    cost = Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, child.returncode == -signal.SIGKILL)
    if child.returncode != 0 and not cost.was_stopped:
        raise SystemExit(f"{' '.join(command)} ended with status {child.returncode}")
    return cost


def cpu_of(command: list[str]) -> Callable[[], float]:
    return lambda: run(command).cpu_s


def output(command: list[str]) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True, errors="replace").stdout


def peak_private_mib(command: list[str], feed: Optional[Iterable[memoryview]] = None) -> float:
    """The most anonymous memory that a command held, which leaves mapped files out. Polled every millisecond."""
    child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)

    def write_input() -> None:
        assert child.stdin
        child.stdin.writelines(feed or [])
        child.stdin.close()

    threading.Thread(target=write_input).start()
    peak_kib = 0
    while child.poll() is None:
        for line in Path(f"/proc/{child.pid}/status").read_text().splitlines():
            if line.startswith("RssAnon:"):
                peak_kib = max(peak_kib, int(line.split()[1]))
        time.sleep(0.001)
    return peak_kib / 1024


def spread(values: list[float], unit: str) -> str:
    return f"{statistics.median(values):.3g}{unit} ({min(values):.3g} to {max(values):.3g})"


def side_by_side(contenders: dict[str, Callable[[], float]], runs: int) -> None:
    """Takes turns, so that a drifting machine hits all alike. Each ratio is to the first contender in the same turn."""
    seconds: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(runs):
        for name, measure in contenders.items():
            seconds[name].append(measure())
    ours = next(iter(seconds.values()))
    for name, theirs in seconds.items():
        ratio = "" if theirs is ours else spread([their / our for their, our in zip(theirs, ours)], "x")
        print(f"  {name:34}{spread(theirs, ' s'):32}{ratio}", flush=True)
