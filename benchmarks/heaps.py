"""What --heap costs beside heaptrack, and whether the two agree."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

from measuring import GXX, REGPROF, WORKLOADS, output, run, side_by_side, spread

SQLITE = ["sqlite3", ":memory:", f".read '{WORKLOADS / 'index_join.sql'}'"]
RECORD = [REGPROF, "record", "-o", "ours.data"]
# heaptrack 1.4 runs out of memory as it interprets the trace of cc1plus, so it only records. That lowers its cost.
HEAPTRACK = ["heaptrack", "--raw", "-o", "theirs"]
LOOP_PAIRS = 10_000_000


def compiler_proper() -> list[str]:
    """The command by which g++ runs cc1plus. heaptrack follows no child, so it would see only the driver."""
    plan = subprocess.run([*GXX, "-###"], check=True, capture_output=True, text=True).stderr
    words = [word.strip('"') for word in next(line for line in plan.splitlines() if "cc1plus" in line).split()]
    return words[:words.index("-o")] + ["-o", "/dev/null"]


def recorders() -> dict[str, list[str]]:
    contenders: dict[str, list[str]] = {"alone": [], "regprof --heap": [*RECORD, "--heap", "--"]}
    return contenders | ({"heaptrack --raw": HEAPTRACK} if shutil.which("heaptrack") else {})


def parts_of_cost(command: list[str]) -> str:
    """Each is measured within one run, so a machine whose speed drifts does not blur it."""
    output([*RECORD, "--heap", "-e", "cpu-clock", "--", *command])
    report = output([REGPROF, "report", "-i", "ours.data", "-e", "cpu-clock", "--by", "module", "--json"])
    [clock] = json.loads(report)["events"]
    hooks = sum(entry["self_weight"] for entry in clock["entries"] if "libregprof-heap" in entry["name"])
    timed = ["bash", "-c", 'TIMEFORMAT="%3U %3S"; { time "$@"; } 2>program.time', "bash", *command]
    total_s = run([*RECORD, "--heap", "--", *timed]).cpu_s
    own_s = sum(map(float, Path("program.time").read_text().replace(",", ".").split()))
    return f"{hooks / clock['weight']:.1%} of its CPU time is in the hooks; the recorder adds {total_s / own_s - 1:.1%}"


def heap(runs: int) -> None:
    """--heap at its default rate: CPU time of target and recorder together, and each one's ratio to the first"""
    for name, command in {"sqlite3": SQLITE, "g++ (cc1plus)": compiler_proper()}.items():
        print(f"  {name}: {parts_of_cost(command)}")
        contenders = {"  " + tool: recorder + command for tool, recorder in recorders().items()}
        cpu: dict[str, list[float]] = {tool: [] for tool in contenders}
        wall: dict[str, list[float]] = {tool: [] for tool in contenders}
        for _ in range(runs):
            for tool, line in contenders.items():
                cost = run(line)
                cpu[tool].append(cost.cpu_s)
                wall[tool].append(cost.wall_s)
        for tool in contenders:
            cpu_ratios = [own / alone for own, alone in zip(cpu[tool], cpu["  alone"])]
            wall_ratios = [own / alone for own, alone in zip(wall[tool], wall["  alone"])]
            print(f"  {tool:22}{spread(cpu[tool], ' s'):26}{spread(cpu_ratios, 'x CPU'):32}"
                  f"{spread(wall_ratios, 'x elapsed')}", flush=True)

    print(f"  {LOOP_PAIRS:,} pairs of malloc and free")
    output(["gcc", "-O2", str(WORKLOADS / "malloc_loop.c"), "-o", "loop"])
    output(["gcc", "-O2", "-static", str(WORKLOADS / "malloc_loop.c"), "-o", "static-loop"])
    loops = {tool: [*recorder, "./loop"] for tool, recorder in recorders().items()}
    loops = {"regprof --heap": loops.pop("regprof --heap"), **loops, "static, alone": ["./static-loop"],
             "static, regprof --heap": [*RECORD, "--heap", "./static-loop"]}
    if shutil.which("heaptrack"):
        loops["heaptrack"] = ["heaptrack", "-o", "theirs", "./loop"]

    def cpu_s(line: list[str]) -> float:
        return run([*line, str(LOOP_PAIRS)]).cpu_s

    side_by_side({"  " + tool: partial(cpu_s, line) for tool, line in loops.items()}, runs)


def our_totals(option: str, command: list[str]) -> dict[str, int]:
    output([*RECORD, option, "--", *command])
    events = json.loads(output([REGPROF, "report", "-i", "ours.data", "--json", "--by", "process"]))["events"]
    totals = {event["name"]: event["weight"] for event in events}
    return totals | {"calls": next(event["samples"] for event in events if event["name"] == "allocated")}


def heaptrack_totals(command: list[str]) -> dict[str, int]:
    """Sums its trace, whose lines are "+ SIZE STACK ADDRESS" and "- ADDRESS", in hex."""
    output([*HEAPTRACK, *command])
    sizes: dict[str, int] = {}
    calls = allocated = peak = in_use = 0
    for line in output(["zstd", "-dcf", str(next(Path().glob("theirs.raw.*")))]).splitlines():
        words = line.split()
        if words[0] == "+":
            size = sizes[words[3]] = int(words[1], 16)
            calls, allocated, in_use = calls + 1, allocated + size, in_use + size
            peak = max(peak, in_use)
        elif words[0] == "-":
            in_use -= sizes.pop(words[1], 0)
    return {"calls": calls, "allocated": allocated, "peak": peak, "unfreed": in_use}


def exact(_runs: int) -> None:
    """Whether --heap=1 agrees with heaptrack, and how near the default rate comes"""
    if not shutil.which("heaptrack"):
        raise SystemExit("heaptrack is not installed")
    agrees = True
    for name, command in {"sqlite3": SQLITE, "g++ (cc1plus)": compiler_proper()}.items():
        theirs = heaptrack_totals(command)
        ours, sampled = our_totals("--heap=1", command), our_totals("--heap", command)
        print(f"  {name:16}{'heaptrack':>16}{'--heap=1':>16}{'--heap':>16}")
        for total in ("calls", "allocated", "peak", "unfreed"):
            estimate = "" if total == "calls" else f"{sampled[total]:,}"
            print(f"    {total:14}{theirs[total]:16,}{ours[total]:16,}{estimate:>16}", flush=True)
            # heaptrack brings the C++ library with it, which takes 71 KiB at its start.
            agrees &= abs(ours[total] - theirs[total]) <= theirs[total] / 100 + (0 if total == "calls" else 100_000)
    if not agrees:
        raise SystemExit("they differ by more than 1%")
