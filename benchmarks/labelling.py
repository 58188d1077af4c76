"""What --var costs the target."""

from pathlib import Path

from measuring import REGPROF, WORKLOADS, output, run, spread

RECORD = [REGPROF, "record", "-e", "cpu-clock"]


def lost_share(options: list[str], program: str) -> float:
    """The share of the target's time that interrupts took, as it measures that itself."""
    run([*RECORD, *options, "--", "sh", "-c", '"$0" >gaps', program])
    return float(Path("gaps").read_text())


def variables(runs: int) -> None:
    """The time that a sample at 999 Hz takes from a busy thread, with each kind of variable"""
    output(["gcc", "-O2", "-g", str(WORKLOADS / "interrupted.c"), "-o", "interrupted"])
    kinds: dict[str, list[str]] = {
        "no variable": [], "a global": ["--var", "current->path"], "a thread-local": ["--var", "tenant"],
        "a parameter": ["--var", "req->path in handle"], "a local pointer": ["--var", "own->path in handle"]}
    shares: dict[str, list[float]] = {name: [] for name in kinds}
    for _ in range(runs):
        for name, options in kinds.items():
            shares[name].append(lost_share(options, "./interrupted"))
    for name, own in shares.items():
        slowdowns = [(1 - plain) / (1 - share) for share, plain in zip(own, shares["no variable"])]
        print(f"  {name:20}{spread([100 * share for share in own], '% of its time'):40}"
              f"{spread([100 * (slowdown - 1) for slowdown in slowdowns], '% slower')}")
