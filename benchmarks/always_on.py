"""What an always-on recording costs."""

import os
import signal
import subprocess
import time
from pathlib import Path

from measuring import REGPROF, WORKLOADS, output, spread

WARM_UP_S = 5
MEASURED_S = 60


def cgroup_mount() -> Path:
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next(Path(fields[1]) for fields in mounts if fields[2] == "cgroup2")


def cpu_seconds(pid: int) -> float:
    return sum(int(file.read_text().split()[0]) for file in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def percent_of_a_core(command: list[str]) -> float:
    """The CPU time of all a recorder's threads during a minute after its start, which includes one rotation."""
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as recorder:
        time.sleep(WARM_UP_S)
        start_s, start_cpu_s = time.monotonic(), cpu_seconds(recorder.pid)
        time.sleep(MEASURED_S)
        if recorder.poll() is not None:
            raise SystemExit(f"{' '.join(command)} ended with status {recorder.returncode}")
        share = (cpu_seconds(recorder.pid) - start_cpu_s) / (time.monotonic() - start_s)
        recorder.send_signal(signal.SIGINT)
    return 100 * share


def continuous(runs: int) -> None:
    """The recorder's CPU time at 19 Hz with a new file each minute, on a cgroup with one busy thread (needs root)"""
    if os.geteuid() != 0:
        return print("  skipped: making a cgroup needs root")
    output(["gcc", "-O2", "-g", str(WORKLOADS / "calltree.c"), "-o", "calltree"])
    cgroup = cgroup_mount() / f"regprof-benchmark-{os.getpid()}"
    command = [REGPROF, "record", "-G", str(cgroup), "-e", "cpu-clock", "-F", "19", "--rotate", "1m"]
    cgroup.mkdir()
    target = subprocess.Popen(["./calltree", "100000000", "p"], stdout=subprocess.DEVNULL)
    try:
        (cgroup / "cgroup.procs").write_text(str(target.pid))
        shares = [percent_of_a_core(command) for _ in range(runs)]
    finally:
        target.kill()
        target.wait()
        cgroup.rmdir()
    print(f"  {'regprof':34}{spread(shares, '% of a core')}")
