"""Reads seeded mutations of real recordings, each under a cap on memory and time. Fails on a crash or a hang."""

import argparse
import os
import random
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

PROJECT = Path(__file__).resolve().parent.parent
REGPROF = os.environ.get("REGPROF", str(PROJECT / "build/release/regprof"))
TEST_DATA = Path(os.environ.get("REGPROF_TEST_DATA", PROJECT.parent / "shared"))
MEMORY_BYTES = 10**9
TIME_LIMIT_S = 5
COMMANDS = (["report"], ["script"], ["script", "--format", "jsonl"], ["audit"], ["info"], ["script", "--raw"],
            *(["export", "--format", name] for name in ("folded", "svg", "html", "pprof", "firefox", "perf")))
EXTREMES = (0, 1, 8, 0x7f, 0xffff, 2**31, 2**32 - 1, 2**32, 2**63, 2**64 - 512, 2**64 - 8, 2**64 - 1)


def recordings() -> list[Path]:
    rows = (TEST_DATA / "corpus/manifest.tsv").read_text().splitlines()[1:]
    paths = [TEST_DATA / "corpus" / row.split("\t")[0] for row in rows]
    # Only these come with their binaries, and so reach the unwinder.
    paths += 4 * sorted(TEST_DATA.glob("recordings/*/perf.data")) + 2 * sorted(PROJECT.glob("tests/fixtures/**/*.data"))
    return [path for path in paths if path.is_file() and path.stat().st_size < 8_000_000]


def damage(data: bytearray, choose: random.Random) -> None:
    for _ in range(choose.choice((1, 2, 8, 64))):
        # The header and the feature sections are small, and decide the most.
        edge = choose.randrange(min(len(data), 2048))
        at = choose.choice((edge, len(data) - 1 - edge, choose.randrange(len(data)), choose.randrange(len(data))))
        kind = choose.random()
        if kind < 0.45:
            data[at] ^= 1 << choose.randrange(8)
        elif kind < 0.9:
            width = choose.choice((2, 4, 8))
            at -= at % width
            data[at:at + width] = (choose.choice(EXTREMES) % 256**width).to_bytes(width, "little")
        elif kind < 0.99:
            source = choose.randrange(len(data))
            piece = data[source:source + choose.choice((8, 64, 512))]
            data[at:at + len(piece)] = piece
        else:
            del data[at + 1:]


def read_mutation(originals: list[Path], seed: int) -> str:
    choose = random.Random(seed)
    original = choose.choice(originals)
    data = bytearray(original.read_bytes())
    damage(data, choose)
    command = [REGPROF, *choose.choice(COMMANDS)]
    if (original.parent / "sysroot").is_dir():
        command += ["--sysroot", str(original.parent / "sysroot")]

    with tempfile.NamedTemporaryFile() as file:
        file.write(data)
        file.flush()
        try:
            result = subprocess.run([*command, "-i", file.name], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE,
                                    timeout=TIME_LIMIT_S, preexec_fn=cap_memory)
            outcome = {0: "read", 1: "refused"}.get(result.returncode, "crashed")
            if b"out of memory" in result.stderr:
                outcome = "ran out of memory"
        except subprocess.TimeoutExpired:
            outcome = "hung"
    if outcome not in ("read", "refused"):
        kept = PROJECT / f"build/mutation-{seed}.data"
        kept.write_bytes(data)
        print(f"{outcome}: {' '.join(command)} -i {kept}", flush=True)
    return outcome


def cap_memory() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/mutate", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=10_000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    os.environ.pop("DEBUGINFOD_URLS", None)
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.count)
    with ProcessPoolExecutor() as pool:
        outcomes = Counter(pool.map(partial(read_mutation, recordings()), seeds, chunksize=50))
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.most_common()))
    return 0 if set(outcomes) <= {"read", "refused"} else 1


if __name__ == "__main__":
    sys.exit(main())
