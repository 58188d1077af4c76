"""A simulated day of 100 hosts in a local ClickHouse: its size, and the time of some reports.

Four real programs are recorded. Each recording is dealt out into "minutes" that have as many samples
as two busy cores give at 19 Hz, and these are pushed. The engine then copies their rows to each host and minute."""

import argparse
import random
import re
import shlex
import statistics
import sys
import tempfile
import time
from pathlib import Path

from clickhouse import Server, regprof, regprof_json
from measuring import GXX, WORKLOADS

HOSTS = 100
SAMPLES_PER_MINUTE = 2 * 19 * 60
# So many that none is repeated within the 64 KB over which the engine compresses a column.
MINUTES = 11
RUN = 10
DAY_START = 1_700_006_400
RATE_HZ = 9973
SERVICES = {
    "compiler": shlex.join(GXX),
    "database": f"sqlite3 :memory: < {shlex.quote(str(WORKLOADS / 'index_join.sql'))}",
    "python": shlex.join(["/usr/bin/python3", str(WORKLOADS / "interpreter.py")]),
    "node": shlex.join(["node", str(WORKLOADS / "jit.js")]),
}


def record(path: Path, service: str, command: str) -> list[str]:
    """Runs the command as often as it takes to fill all the minutes. Returns the samples' times."""
    repeats = 1
    while True:
        regprof("record", "-o", path, "-F", RATE_HZ, "--label", f"service={service}", "--", "sh", "-c",
                "; ".join([command] * repeats))
        times = re.findall(r" (\d+\.\d{9}): ", regprof("script", "-i", path, "-G", "--ns").stdout)
        needed = MINUTES * SAMPLES_PER_MINUTE + 2 * RUN
        if len(times) >= needed:
            return times
        repeats = repeats * needed // len(times) + 1


def push_minutes(server: Server, folder: Path) -> list[int]:
    """Returns their batches, service by service."""
    batches: list[int] = []
    for service, command in SERVICES.items():
        whole = folder / f"{service}.data"
        times = record(whole, service, command)
        # Each minute gets short runs of samples from all over the recording, and so all of the program's phases.
        runs = [f"{times[at]},{times[at + RUN - 1]}" for at in range(0, len(times) - RUN, RUN)]
        random.Random(1).shuffle(runs)
        runs_per_minute = SAMPLES_PER_MINUTE // RUN
        for minute in range(MINUTES):
            part = folder / "minute.data"
            regprof("export", "-i", whole, "--time", " ".join(runs[minute::MINUTES][:runs_per_minute]), "-o", part)
            regprof("push", server.url + "_real", part)
            stored = map(int, server.sql("SELECT batch FROM profiles_real.recordings").split())
            batches += set(stored) - set(batches)
    return batches


def assign_slots(server: Server, batches: list[int]) -> None:
    """A slot is one minute of an hour on one host. Host n runs service n % 4, and goes round that service's minutes."""
    slots: dict[int, list[int]] = {batch: [] for batch in batches}
    for slot in range(60 * HOSTS):
        minute, host = divmod(slot, HOSTS)
        slots[batches[host % len(SERVICES) * MINUTES + (host + minute) % MINUTES]].append(slot)
    server.sql("CREATE TABLE profiles_real.slots (batch UInt64, slots Array(UInt32)) ENGINE = Memory")
    server.sql("INSERT INTO profiles_real.slots VALUES " + ", ".join(map(str, slots.items())))


def copy_hour(server: Server, hour: int) -> None:
    second = f"toUInt64({DAY_START + hour * 3600} + intDiv(slot, {HOSTS}) * 60)"
    host = f"concat('host-', toString(slot % {HOSTS}))"

    def copy(table: str, columns: str) -> None:
        server.sql(f"INSERT INTO profiles.{table} SELECT {columns} FROM (SELECT * FROM profiles_real.{table} "
                   "ANY INNER JOIN profiles_real.slots USING batch) ARRAY JOIN slots AS slot")

    copy("sums", f"cityHash64(batch, slot, {hour}), part, toDateTime({second}), {host}, event, event_id, "
         f"comm, pid, cityHash64(label_set, slot % {HOSTS}), ['host', 'service'], "
         f"[{host}, label_values[indexOf(label_keys, 'service')]], "
         "tids, function_stacks, line_stacks, samples, weights")
    copy("recordings", f"cityHash64(id, slot, {hour}), cityHash64(batch, slot, {hour}), toDateTime({second}), "
         f"toDateTime({second} + 59), pushed, {second} * 1000000000, {second} * 1000000000 + 59999999999, {host}, "
         "is_dropped, samples, parts, lost, throttles, skipped_guests, time_account, description")


def load_day(server: Server, folder: Path, hours: int) -> None:
    assign_slots(server, push_minutes(server, folder))
    for statement in regprof("push", server.url, "--print-schema").stdout.splitlines():
        server.sql(statement)
    for table in ("names", "frames", "stacks"):
        server.sql(f"INSERT INTO profiles.{table} SELECT * FROM profiles_real.{table}")
    # They would only take CPU time from the reports.
    server.sql("SYSTEM STOP MERGES")
    for hour in range(hours):
        copy_hour(server, hour)


def print_sizes(server: Server, hours: int) -> None:
    def size(*tables: str) -> int:
        return int(server.sql("SELECT sum(bytes_on_disk) FROM system.parts WHERE active AND database = 'profiles' AND "
                              f"has({list(tables)}, table)"))

    samples = int(server.sql("SELECT sum(samples) FROM profiles.recordings"))
    stacks = int(server.sql("SELECT uniqExact(id) FROM profiles.stacks"))
    growing = size("sums", "recordings")
    print(f"{HOSTS} hosts for {hours} h: {samples:,} samples, {samples // (HOSTS * hours * 60):,} a host and minute")
    print(f"{growing / HOSTS / hours * 24 / 1e6:.1f} MB a host and day, {growing / samples:.1f} bytes a sample")
    print(f"{size('names', 'frames', 'stacks') / 1e6:.1f} MB for {stacks:,} distinct stacks, with frames and names")


def print_times(server: Server, hours: int) -> None:
    start = DAY_START + hours // 2 * 3600
    hour = ["-i", server.url, "--since", f"@{start}", "--until", f"@{start + 3600}"]
    expected = int(server.sql(f"SELECT sum(samples) FROM profiles.recordings WHERE intDiv(toUInt32(started), 3600) = "
                              f"{start // 3600}"))
    found = 0
    choices = {service: ["--label", f"service={service}"] for service in SERVICES}
    choices["all hosts"] = []
    for name, filters in choices.items():
        seconds = []
        for _ in range(3):
            began = time.monotonic()
            regprof("report", *hour, *filters)
            seconds.append(time.monotonic() - began)
        samples = regprof_json("audit", *hour, *filters)["samples"]
        found += samples
        print(f"report of an hour of {name}: {statistics.median(seconds):.2f} s, {samples:,} samples")
    if found != 2 * expected:
        sys.exit(f"The reports lack samples: the hour has {expected:,}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=int, default=24)
    hours = parser.parse_args().hours
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        try:
            server.start()
            load_day(server, Path(scratch), hours)
            print_sizes(server, hours)
            print_times(server, hours)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
