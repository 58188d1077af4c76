"""Three recorders push to two shards while all five are killed and restarted at random, and a fourth process pushes
their folders again. In the end the store's total for each label must equal that of the files."""

import argparse
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Optional

from clickhouse import Server, regprof, regprof_json
from measuring import REGPROF

# A tenth of a core, in which it makes new stacks all the time.
WORKLOAD = """
import random, time
def descend(depth):
    return sum(range(20000)) if depth == 0 else random.choice([descend, lambda d: descend(d)])(depth - 1)
while True:
    end = time.process_time() + 0.01
    while time.process_time() < end: descend(random.randrange(6))
    time.sleep(0.09)
"""


class Recorder:
    def __init__(self, folder: Path, number: int, url: str):
        self.folder = folder / f"host-{number}"
        self.folder.mkdir()
        self.workload = subprocess.Popen([sys.executable, "-c", WORKLOAD])
        self.command = [REGPROF, "record", "-q", "-p", str(self.workload.pid), "-F", "499", "--rotate", "2s", "-o",
                        f"{self.folder}/", "--push", url, "--label", f"host=host-{number}", "--label",
                        f"zone={number % 2}"]
        self.number = number
        self.runs = 0
        self.process: Optional[subprocess.Popen[bytes]] = None

    def next_command(self) -> list[str]:
        self.runs += 1
        return [*self.command, "--label", f"run={self.number}.{self.runs}"]

    def start(self) -> None:
        self.process = subprocess.Popen(self.next_command(), stderr=subprocess.DEVNULL)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None


def totals(inputs: list[str], key: str) -> dict[str, tuple[int, int]]:
    report = regprof_json("report", "--by", f"label:{key}", *(f"--input={each}" for each in inputs))
    return {entry["name"]: (entry["total_samples"], entry["total_weight"])
            for event in report["events"] for entry in event["entries"]}


def make_trouble(servers: list[Server], recorders: list[Recorder], seconds: float, chance: random.Random) -> None:
    victims: list[Server | Recorder] = [*servers, *recorders]
    kills: Counter[str] = Counter()
    repeater: Optional[subprocess.Popen[bytes]] = None
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        time.sleep(chance.uniform(0.2, 1.5))
        for victim in victims:
            if not victim.process and chance.random() < 0.7:
                victim.start()
        victim = chance.choice(victims)
        kills[type(victim).__name__] += victim.process is not None
        victim.kill()
        if repeater:
            repeater.kill()
            repeater.wait()
        # The newest files are those that their recorder is about to push too.
        newest = sorted(chance.choice(recorders).folder.glob("regprof.data.*"))[-3:]
        repeater = subprocess.Popen([REGPROF, "push", chance.choice(servers).url, *newest], stderr=subprocess.DEVNULL)
    if repeater:
        repeater.wait()
    print(f"Killed a server {kills['Server']} times and a recorder {kills['Recorder']} times.")


def compare(servers: list[Server], recorders: list[Recorder]) -> bool:
    rows, distinct = servers[0].sql("SELECT count(), uniqExact(batch, part) FROM profiles.sums").split()
    files = sum(len(list(recorder.folder.glob("regprof.data.*"))) for recorder in recorders)
    print(f"There are {files} files. The store has {rows} rows of sums, of which {distinct} are distinct.")
    is_equal = True
    for key in ("host", "zone", "run"):
        in_files = totals([str(recorder.folder) for recorder in recorders], key)
        agrees = bool(in_files) and all(totals([server.url], key) == in_files for server in servers)
        samples = sum(count for count, _ in in_files.values())
        print(f"label {key}: {len(in_files)} values, {samples} samples, {'equal' if agrees else 'NOT EQUAL'}")
        is_equal &= agrees
    warnings = regprof("audit", "-i", servers[0].url).stderr
    print(warnings, end="")
    return is_equal and not warnings


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=random.randrange(10**6))
    options = parser.parse_args()
    print(f"Seed {options.seed}")
    with tempfile.TemporaryDirectory() as scratch:
        servers = [Server(Path(scratch), number, shards=(0, 1)) for number in (0, 1)]
        recorders: list[Recorder] = []
        try:
            for server in servers:
                server.start()
                regprof("push", server.url, "--cluster", "fleet")
            for number in range(3):
                recorders.append(Recorder(Path(scratch), number, servers[number % 2].url))
                recorders[-1].start()
            make_trouble(servers, recorders, options.seconds, random.Random(options.seed))

            for server in servers:
                if not server.process:
                    server.start()
            for recorder in recorders:
                recorder.kill()
            for recorder in recorders:
                subprocess.run([*recorder.next_command(), "--duration", "300ms"], check=True)
            return 0 if compare(servers, recorders) else 1
        finally:
            for server in servers:
                server.kill()
            for recorder in recorders:
                recorder.kill()
                recorder.workload.kill()


if __name__ == "__main__":
    sys.exit(main())
