"""The cost of recording a call, and a check that samples and losses add up to a million calls."""

import json
import os
import shutil
import statistics

from measuring import REGPROF, WORKLOADS, output, run, spread

CALLS_PER_ROUND = 3
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def recorders(folder: str, program: str) -> dict[str, list[str]]:
    """Each records the calls of small(), into a file named after it."""
    regprof = shutil.copy(REGPROF, folder)
    is_root = os.geteuid() == 0
    commands = {}
    if is_root:
        commands["regprof, uprobes"] = [regprof, "record", "--call", "small"]
        commands["regprof, with --returns"] = commands["regprof, uprobes"] + ["--returns"]
    commands["regprof, breakpoints"] = (AS_NOBODY if is_root else []) + [regprof, "record", "--call", "small"]
    commands["regprof, short dumps"] = commands["regprof, breakpoints"] + ["--call-graph", "dwarf,256"]
    if shutil.which("perf"):
        address = next(line.split()[0] for line in output(["nm", program]).splitlines() if line.endswith(" small"))
        commands["perf, breakpoint"] = ["perf", "record", "-N", "-e", f"mem:0x{address}:x", "-c1", "--call-graph=dwarf"]
    return {name: command + ["-o", f"{folder}/{name}.data"] for name, command in commands.items()}


def measure_cost(commands: dict[str, list[str]], program: str, runs: int) -> None:
    """The difference between a long run and an empty one, which leaves start-up out."""
    rounds = 20_000
    count = CALLS_PER_ROUND * rounds
    print(f"  For each of {count:,} calls: elapsed time, and CPU time of target and recorder together")
    walls: dict[str, list[float]] = {name: [] for name in commands}
    cpus: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            empty, long = run(command + [program, "0"]), run(command + [program, str(rounds)])
            walls[name].append((long.wall_s - empty.wall_s) / count * 1e6)
            cpus[name].append((long.cpu_s - empty.cpu_s) / count * 1e6)
    first = statistics.median(next(iter(cpus.values())))
    for name in commands:
        ratio = statistics.median(cpus[name]) / first
        print(f"  {name:24}{spread(walls[name], ' µs'):28}{spread(cpus[name], ' µs'):28}{ratio:.2f}x")


def check_million(commands: dict[str, list[str]], program: str) -> bool:
    threads = children = min((os.cpu_count() or 1) + 2, 64)
    rounds = -(-1_000_000 // (CALLS_PER_ROUND * (1 + threads + children)))
    print(f"  A million calls from {threads + 1} threads and {children} children")
    is_exact = True
    for name, command in commands.items():
        if not name.startswith("regprof"):
            continue
        made = CALLS_PER_ROUND * int(output(command + [program, str(rounds), str(threads), str(children)]))
        audit = json.loads(output([REGPROF, "audit", "--json", "-i", command[-1]]))
        missing = made - audit["samples"] - audit["lost"]
        print(f"  {name:24}{made:,} made: {audit['samples']:,} samples, {audit['lost']:,} lost, {missing:,} missing")
        if "--returns" in command:
            timed = json.loads(output([REGPROF, "values", "--value", "duration", "--json", "-i", command[-1]]))
            print(f"  {'':24}{timed['samples']:,} have a duration")
        # The losses of --returns include those of exits.
        is_exact &= missing == 0 or (missing < 0 and "--returns" in command)
    return is_exact


def calls(runs: int) -> None:
    """What --call costs for each call, and whether a million calls add up"""
    folder = os.getcwd()
    os.chmod(folder, 0o777)
    program = f"{folder}/known_calls"
    output(["gcc", "-O2", "-no-pie", "-pthread", str(WORKLOADS / "known_calls.c"), "-o", program])
    commands = recorders(folder, program)
    measure_cost(commands, program, runs)
    if not check_million(commands, program):
        raise SystemExit("some calls are neither samples nor losses")
