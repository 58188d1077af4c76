"""What it costs to record a Python script, and whether the answer is py-spy's."""

import collections
import functools
import json
import math
import os
import shutil
import statistics
import subprocess
import time
from pathlib import Path

from measuring import REGPROF, WORKLOADS, output, side_by_side, spread
from recording import cpu_s_of_process

PYTHON = "/usr/bin/python3"
TIMED = "import runpy, sys, time; start = time.monotonic(); runpy.run_path(sys.argv[1]); " \
        "print('took', time.monotonic() - start)"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SPY = ["py-spy", "record", "--format", "raw", "--output", "spy.txt"]


def scripts_wall_s(recorder: list[str]) -> float:
    # py-spy can fail as its target ends, with the profile written.
    printed = subprocess.run([*recorder, PYTHON, "-c", TIMED, "interpreter.py"], capture_output=True, text=True).stdout
    return float(printed.split("took ")[1].split()[0])


def recorders_percent() -> float:
    forever = "import runpy\nwhile True: runpy.run_path('interpreter.py')"
    with subprocess.Popen([REGPROF, "record", "-q", "--duration", "6s", PYTHON, "-c", forever]) as recorder:
        time.sleep(1)
        before = cpu_s_of_process(recorder.pid)
        time.sleep(4)
        return 100 * (cpu_s_of_process(recorder.pid) - before) / 4


def python(runs: int) -> None:
    """The wall time of interpreter.py under each profiler, and the recorder's own cost"""
    os.chmod(".", 0o777)
    shutil.copy(WORKLOADS / "interpreter.py", ".")
    shutil.copy(REGPROF, "regprof")
    recorders = {"alone": [],
                 "regprof, BPF at 999 Hz": [REGPROF, "record", "--capture", "bpf", "-o", "bpf.data"],
                 "regprof, without root": [*AS_NOBODY, "./regprof", "record", "-o", "user.data"]}
    if shutil.which("py-spy"):
        recorders["py-spy at 999 Hz"] = [*SPY, "--rate", "999", "--"]
    side_by_side({name: functools.partial(scripts_wall_s, command) for name, command in recorders.items()}, runs)
    samples = json.loads(output([REGPROF, "audit", "-i", "bpf.data", "--json"]))["samples"]
    print(f"  {'A sample':34}{Path('bpf.data').stat().st_size / samples:.0f} bytes")
    print(f"  {'The recorder':34}{spread([recorders_percent() for _ in range(runs)], '% of a core')}")


Counts = collections.Counter[tuple[str, str]]


def our_leaves(command: list[str]) -> Counts:
    output([REGPROF, "record", "--capture", "bpf", "-o", "ours.data", "--", *command])
    leaves: Counts = collections.Counter()
    for line in output([REGPROF, "script", "--format", "jsonl", "-i", "ours.data"]).splitlines():
        sample = json.loads(line)
        for frame in sample["frames"]:
            if frame["file"] and frame["runtime"]:
                leaves[frame["function"].split(".")[-1], os.path.basename(frame["file"])] += 1
                break
    return leaves


def spys_leaves(command: list[str]) -> Counts:
    subprocess.run([*SPY, "--rate", "199", "--", *command], capture_output=True)
    leaves: Counts = collections.Counter()
    for line in Path("spy.txt").read_text().splitlines():
        stack, count = line.rsplit(" ", 1)
        if stack:
            function, place = stack.split(";")[-1].split(" (", 1)
            leaves[function, os.path.basename(place.split(":")[0].rstrip(")"))] += int(count)
    return leaves


def spy(_runs: int) -> None:
    """The self time of real programs' top functions, beside that by py-spy's blocking mode"""
    if not shutil.which("py-spy"):
        return print("  py-spy is not on the PATH")
    for scene in ("tests", "web", "numpy"):
        command = [PYTHON, str(WORKLOADS / "real_programs.py"), scene]
        ours, theirs = our_leaves(command), spys_leaves(command)
        print(f"  {scene}: {ours.total():,} and {theirs.total():,} samples")
        errors = []
        for leaf, count in ours.most_common(8):
            our_share, their_share = count / ours.total(), theirs[leaf] / theirs.total()
            variance = our_share * (1 - our_share) * (1 / ours.total() + 1 / theirs.total())
            errors.append(abs(our_share - their_share) / math.sqrt(variance))
            print(f"    {' in '.join(leaf):48}{our_share:7.1%}{their_share:7.1%}{errors[-1]:6.1f} standard errors")
        print(f"    The median is {statistics.median(errors):.1f} standard errors.", flush=True)
