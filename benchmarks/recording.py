"""What it costs to record."""

import json
import subprocess
import time
from pathlib import Path

from measuring import GXX, REGPROF, WORKLOADS, cpu_of, output, run, side_by_side, spread

RECORD = [REGPROF, "record", "-o", "ours.data"]
PERF_RECORD = ["perf", "record", "-N", "-o", "perf.data", "-F", "999", "--call-graph", "dwarf"]


def describe_recording(name: str, command: list[str]) -> None:
    output([*RECORD, *command])
    audit = json.loads(output([REGPROF, "audit", "-i", "ours.data", "--json"]))
    samples = audit["samples"]
    # A task that is exiting has no user stack.
    whole = audit["stack_ends"]["root"] / (samples - audit["stack_ends"].get("no-user-state", 0))
    print(f"  {name:26}{samples:7,} samples, {audit['lost']} lost, {whole:.2%} to the root, "
          f"{Path('ours.data').stat().st_size / samples:.0f} bytes a sample", flush=True)


def stacks(_runs: int) -> None:
    """Losses, whole stacks and file sizes"""
    programs = {"g++": GXX,
                "g++ at 10 kHz": ["-F", "10000", *GXX],
                "python3": ["/usr/bin/python3", str(WORKLOADS / "interpreter.py")],
                "sqlite3": ["sqlite3", ":memory:", f".read '{WORKLOADS / 'index_join.sql'}'"]}
    for capture in ("auto", "perf"):
        print(f"  --capture {capture}")
        for name, command in programs.items():
            describe_recording("  " + name, ["--capture", capture, *command])


def cpu_s_of_process(pid: int) -> float:
    return sum(int(path.read_text().split()[0]) for path in Path(f"/proc/{pid}/task").glob("*/schedstat")) / 1e9


def percent_of_a_core(capture: str) -> float:
    command = [*RECORD, "--capture", capture, "./calltree", "5500", "p"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as recorder:
        time.sleep(1)
        before = cpu_s_of_process(recorder.pid)
        time.sleep(4)
        return 100 * (cpu_s_of_process(recorder.pid) - before) / 4


def overhead(runs: int) -> None:
    """The recorder's own CPU for one busy thread at 999 Hz, after start-up"""
    output(["gcc", "-O2", str(WORKLOADS / "calltree.c"), "-o", "calltree"])
    for capture in ("auto", "perf"):
        print(f"  --capture {capture:24}{spread([percent_of_a_core(capture) for _ in range(runs)], '% of a core')}")


def tools_cpu_s(record: list[str], report: list[str]) -> float:
    timed = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@"; } 2>program.time', "bash", *GXX]
    total = run([*record, *timed]).cpu_s + run(report).cpu_s
    return total - sum(map(float, Path("program.time").read_text().replace(",", ".").split()))


def total(runs: int) -> None:
    """Recording g++ and then reporting: CPU time beyond the program's own in that run"""
    perf_report = ["perf", "report", "--stdio", "--no-inline"]
    side_by_side({"regprof": lambda: tools_cpu_s(RECORD, [REGPROF, "report", "-i", "ours.data"]),
                  "perf, without inlines": lambda: tools_cpu_s(PERF_RECORD, perf_report)}, runs)


def whole(runs: int) -> None:
    """g++ and its recorder together at 999 Hz, against perf by frame pointers, which unwinds nothing: CPU time"""
    perf = ["perf", "record", "-N", "-o", "perf.data", "-F", "999", "-g"]
    side_by_side({"regprof record": cpu_of([*RECORD, *GXX]), "perf record -g": cpu_of([*perf, *GXX]),
                  "g++ alone": cpu_of(GXX)}, runs)
    print("  of that, the recorders' own:")
    side_by_side({"regprof record": lambda: tools_cpu_s(RECORD, ["true"]),
                  "perf record -g": lambda: tools_cpu_s(perf, ["true"])}, runs)


def startup(runs: int) -> None:
    """record -- true, from start to finished file: wall time"""
    side_by_side({"regprof record": lambda: run([*RECORD, "true"]).wall_s,
                  "perf record": lambda: run(["perf", "record", "-N", "true"]).wall_s}, runs)
