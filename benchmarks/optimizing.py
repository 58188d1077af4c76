"""What a compiler gains from our profile."""

import functools

from measuring import REGPROF, WORKLOADS, output, run, side_by_side

DUKTAPE = "/usr/share/duktape"
SCRIPT = str(WORKLOADS / "orders.js")
TRAINING_SEED = "1"
MEASURED_SEED = "2"


def build(name: str, flags: list[str]) -> None:
    output(["clang-19", "-O2", *flags, "-I", DUKTAPE, f"{DUKTAPE}/duktape.c", str(WORKLOADS / "run_javascript.c"),
            "-lm", "-o", name])


def cpu_seconds(program: str) -> float:
    return run([f"./{program}", SCRIPT, MEASURED_SEED]).cpu_s


def pgo(runs: int) -> None:
    """CPU time of the Duktape JavaScript engine, built plainly, with our profile and with an instrumented one"""
    debug_info = ["-gline-tables-only", "-fdebug-info-for-profiling"]
    build("plain", debug_info)
    output([REGPROF, "record", "-e", "cpu-clock:u", "-F", "10000", "--", "./plain", SCRIPT, TRAINING_SEED])
    output([REGPROF, "export", "--format", "llvm-sample", "-o", "sampled.prof"])
    build("sampled", [*debug_info, "-fprofile-sample-use=sampled.prof"])

    build("counting", ["-fprofile-generate=counts"])
    output(["./counting", SCRIPT, TRAINING_SEED])
    output(["llvm-profdata-19", "merge", "counts", "-o", "counted.profdata"])
    build("instrumented", ["-fprofile-use=counted.profdata"])

    programs = ["plain", "sampled", "instrumented"]
    if len({output([f"./{program}", SCRIPT, MEASURED_SEED]) for program in programs}) != 1:
        raise SystemExit("the builds give different results")
    side_by_side({program: functools.partial(cpu_seconds, program) for program in programs}, runs)
