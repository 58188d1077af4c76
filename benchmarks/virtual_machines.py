"""What it costs to record Java and Node, and whether the answer is JFR's."""

import collections
import functools
import json
import re
import subprocess
import time

from measuring import REGPROF, WORKLOADS, output, side_by_side, spread
from recording import cpu_s_of_process

SERVER = ["-cp", ".", "Server"]
WORKERS = "pool-"


def printed_s(command: list[str]) -> float:
    return float(output(command).split("took ")[1].split()[0])


def recorders_percent(endless: list[str]) -> float:
    """Of a core, for each core that the program keeps busy, since each gives 999 samples a second"""
    with subprocess.Popen([REGPROF, "record", "-q", "--duration", "14s", "--", *endless],
                          stdout=subprocess.DEVNULL) as recorder:
        time.sleep(8)
        with open(f"/proc/{recorder.pid}/task/{recorder.pid}/children") as children:
            pids = [recorder.pid, int(children.read().split()[0])]
        before = [cpu_s_of_process(pid) for pid in pids]
        time.sleep(5)
        ours, theirs = (cpu_s_of_process(pid) - start for pid, start in zip(pids, before))
        return 100 * ours / theirs


def costs(timed: list[str], endless: list[str], runs: int) -> None:
    recorders: dict[str, list[str]] = {"alone": [], "regprof at 999 Hz": [REGPROF, "record", "-o", "vm.data", "--"]}
    side_by_side({name: functools.partial(printed_s, recorder + timed) for name, recorder in recorders.items()}, runs)
    audit = json.loads(output([REGPROF, "audit", "-i", "vm.data", "--json"]))
    with_stacks = audit["samples"] - audit["stack_ends"].get("no-user-state", 0)
    print(f"  {'Whole stacks':34}{audit['stack_ends']['root'] / with_stacks:.2%} of {with_stacks:,}")
    print(f"  {'The recorder, once warm':34}{spread([recorders_percent(endless) for _ in range(runs)], '% of a core')}")


def java(runs: int) -> None:
    """The time that a threaded Java server takes for fixed work, and the recorder's own cost"""
    output(["javac", "-d", ".", str(WORKLOADS / "Server.java")])
    costs(["java", *SERVER, "20000"], ["java", *SERVER, "2000000000"], runs)


def node(runs: int) -> None:
    """The same for a Node server with worker threads"""
    server = ["node", str(WORKLOADS / "server.js")]
    costs([*server, "20000"], [*server, "2000000000"], runs)


def jfr(_runs: int) -> None:
    """The self time of the top methods in that Java server's workers, beside that by JFR in the same run"""
    output(["javac", "-d", ".", str(WORKLOADS / "Server.java")])
    recording = "-XX:StartFlightRecording=filename=vm.jfr,settings=profile,+jdk.ExecutionSample#period=2ms"
    exact = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+DebugNonSafepoints"]
    output([REGPROF, "record", "-o", "vm.data", "--", "java", recording, *exact, *SERVER, "40000"])

    # JFR samples a thread only while it runs Java code, and misses most of the VM's stubs.
    ours: collections.Counter[str] = collections.Counter()
    with subprocess.Popen([REGPROF, "script", "--format", "jsonl", "-i", "vm.data"], stdout=subprocess.PIPE) as script:
        for line in script.stdout or ():
            sample = json.loads(line)
            frames = sample["frames"]
            if frames and frames[0]["runtime"] == "jvm" and (sample["comm"] or "").startswith(WORKERS):
                ours[frames[0]["function"]] += 1
    theirs: collections.Counter[str] = collections.Counter()
    events = output(["jfr", "print", "--json", "--stack-depth", "1", "--events", "ExecutionSample", "vm.jfr"])
    for event in json.loads(events)["recording"]["events"]:
        method = event["values"]["stackTrace"]["frames"][0]["method"]
        holder = re.sub(r"(\$\$Lambda).*", r"\1", method["type"]["name"].replace("/", "."))
        if event["values"]["sampledThread"]["javaName"].startswith(WORKERS):
            theirs[f"{holder}.{method['name']}"] += 1

    print(f"  {ours.total():,} and {theirs.total():,} samples in Java code")
    for name in dict.fromkeys(name for counts in (ours, theirs) for name, _ in counts.most_common(8)):
        print(f"    {name:64}{ours[name] / ours.total():7.1%}{theirs[name] / theirs.total():7.1%}")
