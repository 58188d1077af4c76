"""How often `diff --fail-above 5` is right."""

import subprocess

from measuring import REGPROF, WORKLOADS, output

# Millions of steps in the four functions of workloads/fixed_work.c.
USUAL = [200, 100, 100, 100]


def fails(steps: list[int], runs: int) -> bool:
    """Records the two sides in turns, and applies the gate."""
    sides = []
    for turn in range(runs):
        for side, amounts in (("old", USUAL), ("new", steps)):
            output([REGPROF, "record", "-o", f"{side}{turn}.data", "./fixed_work", *map(str, amounts)])
            sides += [f"--{side}", f"{side}{turn}.data"]
    verdict = subprocess.run([REGPROF, "diff", *sides, "--fail-above", "5"], capture_output=True, text=True)
    if "The gate" not in verdict.stdout:
        raise SystemExit(verdict.stderr)
    return verdict.returncode != 0


def gate(_runs: int) -> None:
    """How many comparisons fail a gate at 5%"""
    output(["gcc", "-O2", str(WORKLOADS / "fixed_work.c"), "-o", "fixed_work"])
    for title, steps, runs, tries in (("all 40% slower, one run a side", [280, 140, 140, 140], 1, 10),
                                      ("14% slower by one function, three a side", [200, 170, 100, 100], 3, 10),
                                      ("5.6% slower by one function, three a side", [228, 100, 100, 100], 3, 10),
                                      ("equal, one run a side", USUAL, 1, 30),
                                      ("equal, three a side", USUAL, 3, 30)):
        print(f"  {title:44}{sum(fails(steps, runs) for _ in range(tries))} of {tries}", flush=True)
