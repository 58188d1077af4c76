"""Runs regprof and each installed peer on the same input, and prints medians and ratios with their range."""

import argparse
import os
import tempfile

import always_on
import calling
import conserving
import gating
import growing
import heaps
import labelling
import optimizing
import reading
import recording
import scripting
import virtual_machines

CASES = {case.__name__: case for case in (
    reading.folded, reading.cores, reading.pipe, reading.dwarf,
    growing.millions, growing.rotated, growing.distinct, growing.growth,
    recording.stacks, recording.whole, recording.overhead, recording.total, recording.startup, always_on.continuous,
    calling.calls, conserving.conservation, conserving.deep, gating.gate, labelling.variables,
    scripting.python, scripting.spy, virtual_machines.java, virtual_machines.jfr, virtual_machines.node,
    heaps.heap, heaps.exact, optimizing.pgo)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/compare", description=__doc__)
    parser.add_argument("--runs", type=int, default=5, help="how often each contender runs (default 5)")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default all)")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(CASES):
        parser.error(f"there is no case {', '.join(unknown)}")

    # A peer that fetched debug files would be timed for the network.
    os.environ.pop("DEBUGINFOD_URLS", None)
    for name in arguments.cases or CASES:
        print(f"{name}: {CASES[name].__doc__}", flush=True)
        with tempfile.TemporaryDirectory(prefix="regprof-benchmark-") as folder:
            os.chdir(folder)
            CASES[name](arguments.runs)


if __name__ == "__main__":
    main()
