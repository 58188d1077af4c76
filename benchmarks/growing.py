"""How the cost of reading grows with the input."""

import struct
from pathlib import Path

from measuring import GXX, REGPROF, TIME_LIMIT_S, WORKLOADS, cpu_of, output, peak_private_mib, run, side_by_side

PIPE_HEADER_BYTES = 16
PERF_RECORD_SAMPLE = 9
PERF_RECORD_HEADER_ATTR = 64
PERF_RECORD_FINISHED_ROUND = 68


def build_growth_program() -> None:
    output(["gcc", "-O2", "-g", "-pthread", str(WORKLOADS / "growth.c"), "-o", "growth"])


def records_in(pipe: bytes) -> list[tuple[int, bytes]]:
    """Each with its type."""
    records = []
    offset = PIPE_HEADER_BYTES
    while offset < len(pipe):
        kind, _, size = struct.unpack_from("IHH", pipe, offset)
        records.append((kind, pipe[offset:offset + size]))
        offset += size
    return records


def repeat_samples(source: Path, target: Path, least_samples: int) -> int:
    """Copies a recording in pipe mode, with its samples again and again, each time later. Returns their number."""
    pipe = source.read_bytes()
    records = records_in(pipe)
    places = [place for place, (kind, _) in enumerate(records) if kind == PERF_RECORD_SAMPLE]
    # The first and the last are of other processes than the compiler.
    places = places[len(places) // 50:-len(places) // 50]
    samples = [bytearray(records[place][1]) for place in places]
    # The time follows the header, the event's id if there are several events, the IP, and the task's ids.
    at = 24 if sum(kind == PERF_RECORD_HEADER_ATTR for kind, _ in records) == 1 else 32
    times = [memoryview(sample)[at:at + 8].cast("Q") for sample in samples]
    span = times[-1][0] - times[0][0] + 1
    copies = least_samples // len(samples)
    with target.open("wb") as file:
        file.write(pipe[:PIPE_HEADER_BYTES])
        file.writelines(record for _, record in records[:places[-1] + 1])
        for _ in range(copies):
            for time in times:
                time[0] += span
            for first in range(0, len(samples), 5000):
                file.writelines([*samples[first:first + 5000], struct.pack("IHH", PERF_RECORD_FINISHED_ROUND, 0, 8)])
        # These carry the names.
        file.writelines(record for kind, record in records[places[-1] + 1:] if kind == PERF_RECORD_FINISHED_ROUND)
    return (copies + 1) * len(samples)


def millions(runs: int) -> None:
    """A report on ten million samples in regprof's format, made by repeating those of g++: CPU time"""
    output([REGPROF, "record", "-F", "10000", "-o", "gxx.data", "--", *GXX])
    output(["sh", "-c", '"$0" export -i gxx.data --format perf | cat >gxx.pipe', REGPROF])
    print(f"  {repeat_samples(Path('gxx.pipe'), Path('many.data'), 10_000_000):,} samples")
    ours = [REGPROF, "report", "-i", "many.data"]
    hottest = output([*ours, "--by", "module", "--limit", "1"])
    if "  cc1plus\n" not in hottest:
        raise SystemExit(f"The repeated samples are not the compiler's:\n{hottest}")
    perf = run(["perf", "report", "-i", "many.data", "--stdio", "--no-inline"])
    perf_name = f"perf report, stopped at {TIME_LIMIT_S} s" if perf.was_stopped else "perf report"
    side_by_side({"regprof report": cpu_of(ours), perf_name: lambda: perf.cpu_s}, runs)
    print(f"  {Path('many.data').stat().st_size / 1e9:.1f} GB read in {peak_private_mib(ours):.0f} MiB")


def record_rotated(folder: str, files: int) -> list[str]:
    """A report on that many files of one Python process, which are cut as often as the recorder can."""
    Path(folder).mkdir()
    busy = f"""if True:
        import json, os, time
        while len(os.listdir('{folder}')) <= {files}:
            for _ in range(100):
                json.loads(json.dumps({{str(number): [number] for number in range(100)}}))
            time.sleep(0.04)"""
    output([REGPROF, "record", "--rotate", "100ms", "-o", f"{folder}/r", "--", "/usr/bin/python3", "-c", busy])
    return [REGPROF, "report", *(word for path in sorted(Path(folder).iterdir())[:files] for word in ("-i", str(path)))]


def rotated(runs: int) -> None:
    """Merging a day's 1,440 rotated files of one Python process, and a tenth of them: CPU time"""
    day = record_rotated("day", 1440)
    tenth = day[:2 + 2 * 144]
    side_by_side({"144 files": cpu_of(tenth), "1,440 files": cpu_of(day)}, runs)
    print(f"  memory: {peak_private_mib(tenth):.0f} MiB, then {peak_private_mib(day):.0f} MiB")


def distinct(runs: int) -> None:
    """`report` and `diff` on 100,000 distinct stacks: CPU time"""
    build_growth_program()
    for name in ("old.data", "new.data"):
        output([REGPROF, "record", "-F", "10000", "-o", name, "--", "./growth", "stacks", "10000"])
    commands = {"report": [REGPROF, "report", "-i", "old.data"], "diff": [REGPROF, "diff", "old.data", "new.data"]}
    side_by_side({name: cpu_of(command) for name, command in commands.items()}, runs)
    print("  memory: " + ", ".join(f"{name} {peak_private_mib(command):.0f} MiB" for name, command in commands.items()))


def growth(runs: int) -> None:
    """Ten times the JIT entries at reused addresses, the mappings, or the threads: CPU time of `report`"""
    build_growth_program()
    for kind, count in (("jit", 20_000), ("mappings", 6_000), ("threads", 2_000)):
        reports = {}
        for size in (count, 10 * count):
            made = output([REGPROF, "record", "-F", "5000", "-o", f"{size}.data", "--", "./growth", kind, str(size)])
            if kind == "jit":
                Path(made.strip()).unlink()
            reports[f"{size:,} {kind}"] = cpu_of([REGPROF, "report", "-i", f"{size}.data"])
        side_by_side(reports, runs)
