"""What it costs to read a recording."""

import mmap
import shutil
import struct
from pathlib import Path
from typing import Optional

import agreement
from measuring import GXX, PROJECT, REGPROF, TIME_LIMIT_S, cpu_of, output, peak_private_mib, run, side_by_side

PERF_RECORD = ["perf", "record", "-N", "-e", "cpu-clock", "-m", "8192", "--call-graph", "dwarf,16384"]
FOLDED = [REGPROF, "export", "--format", "folded"]


def hotspot_parser() -> Optional[str]:
    return next((str(path) for path in Path("/usr/lib").glob("*/libexec/hotspot-perfparser")), None)


def folded(runs: int) -> None:
    """perf's recording of g++ to named, folded stacks: CPU time"""
    output([*PERF_RECORD, "-F", "10000", "-o", "gxx.data", *GXX])
    ours = [*FOLDED, "-i", "gxx.data", "--no-inline"]
    commands = {"regprof export --no-inline": [*ours, "--jobs", "1"],
                "regprof export, on all cores": ours,
                "regprof export, with inlines": [*FOLDED, "-i", "gxx.data", "--jobs", "1"],
                "perf script --no-inline": ["perf", "script", "-i", "gxx.data", "--no-inline"]}
    if shutil.which("samply"):
        commands["samply import"] = ["samply", "import", "--save-only", "-o", "samply.json", "gxx.data"]
    if parser := hotspot_parser():
        commands["hotspot-perfparser"] = [parser, "--input", "gxx.data", "--output", "/dev/null"]
    run(ours)
    side_by_side({name: cpu_of(command) for name, command in commands.items()}, runs)
    print(f"  {Path('gxx.data').stat().st_size / 1e9:.2f} GB read in {peak_private_mib(ours):.0f} MiB")

    stacks = agreement.regprof_stacks("gxx.data")
    agreement.check_perf(stacks, "gxx.data")
    if "samply import" in commands:
        agreement.check_samply(stacks, Path("samply.json"))
    if parser:
        agreement.check_hotspot(stacks, parser, "gxx.data")


def cores(runs: int) -> None:
    """The same on two cores and on one: wall time"""
    output([*PERF_RECORD, "-F", "10000", "-o", "gxx.data", *GXX])
    one = [*FOLDED, "-i", "gxx.data", "--no-inline", "--jobs", "1"]
    run(one)
    # No program gains more from a second core than two copies of it do, which share nothing but the machine.
    side_by_side({"--jobs 2": lambda: run([*one[:-1], "2"]).wall_s, "--jobs 1": lambda: run(one).wall_s,
                  "half of two at once": lambda: run(["sh", "-c", '"$@" & "$@"; wait', "sh", *one]).wall_s / 2}, runs)


def end_of_pipe_header(stream: memoryview) -> int:
    """perf's own record types, from 64 up, describe the events before the kernel's first record."""
    offset = 16
    while (header := struct.unpack_from("IHH", stream, offset))[0] >= 64:
        offset += header[2]
    return offset


def pipe(runs: int) -> None:
    """Ten times the samples through a pipe: CPU time"""
    output(["sh", "-c", '"$@" >gxx.pipe', "sh", *PERF_RECORD, "-F", "10000", "-o", "-", *GXX])
    with open("gxx.pipe", "rb") as file:
        stream = memoryview(mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ))
    once = [stream]
    ten_times = once + 9 * [stream[end_of_pipe_header(stream):]]
    command = [*FOLDED, "-i", "-", "--no-inline"]
    side_by_side({"once": lambda: run(command, once).cpu_s, "ten times": lambda: run(command, ten_times).cpu_s}, runs)
    print(f"  memory: {peak_private_mib(command, once):.0f} MiB, then {peak_private_mib(command, ten_times):.0f} MiB")


def build_large_program() -> float:
    """Links copies of one template-heavy unit, and runs them all. Returns the megabytes of DWARF."""
    source = str(PROJECT / "benchmarks/large_unit.cpp")
    output(["g++", "-std=c++20", "-O2", "-g", "-fno-gnu-unique", "-c", source, "-o", "unit.o"])
    # Without its section groups, the linker cannot fold the copies into one.
    output(["ld", "-r", "--force-group-allocation", "unit.o", "-o", "whole.o"])
    sizes = [line.split() for line in output(["size", "-A", "whole.o"]).splitlines()]
    # The linker merges equal strings, so they do not count.
    unit_bytes = sum(int(row[1]) for row in sizes if row and row[0].startswith(".debug") and "str" not in row[0])
    names = [f"work_{copy}" for copy in range(105_000_000 // unit_bytes + 1)]
    for name in names:
        output(["objcopy", f"--redefine-sym=work={name}", f"--keep-global-symbol={name}", "whole.o", f"{name}.o"])
    calls = "".join(f"void {name}(void); {name}();" for name in names)
    Path("main.c").write_text(f"int main(void) {{ {calls} }}")
    output(["gcc", "main.c", *(f"{name}.o" for name in names), "-lstdc++", "-o", "large"])
    return unit_bytes * len(names) / 1e6


def dwarf(runs: int) -> None:
    """A report with inlines and lines on a large C++ program: CPU time"""
    print(f"  {build_large_program():.0f} MB of DWARF")
    output([*PERF_RECORD, "-F", "999", "-o", "large.data", "./large"])
    perf = run(["perf", "report", "-i", "large.data", "--stdio", "--inline", "-s", "srcline"])
    # Its time goes to the addr2line processes that it starts, which a kill leaves uncounted.
    perf_s = perf.wall_s if perf.was_stopped else perf.cpu_s
    perf_name = f"perf report, stopped at {TIME_LIMIT_S} s" if perf.was_stopped else "perf report"
    contenders = {"regprof report --by line": cpu_of([REGPROF, "report", "-i", "large.data", "--by", "line"]),
                  perf_name: lambda: perf_s}
    if parser := hotspot_parser():
        contenders["hotspot-perfparser"] = cpu_of([parser, "--input", "large.data", "--output", "/dev/null"])
    side_by_side(contenders, runs)
