"""Whether a profile holds the time that its target used."""

import json
import os
import shutil
from pathlib import Path

from measuring import GXX, REGPROF, WORKLOADS, output, run, side_by_side, spread

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def build_programs() -> dict[str, list[str]]:
    for name in ("calltree", "deep_stack", "shares"):
        output(["gcc", "-O2", "-pthread", str(WORKLOADS / f"{name}.c"), "-o", name])
    for index in range(60):
        Path(f"small{index}.c").write_text(f"int small{index}(int x) {{ return x * {index}; }}\n")
    Path("Makefile").write_text("all: $(patsubst %.c,%.o,$(wildcard small*.c))\n%.o: %.c\n\tcc -c $< -o /dev/null\n")
    for name in ("interpreter.py", "index_join.sql", "regex_compile.cpp"):
        shutil.copy(WORKLOADS / name, ".")
    return {"make -j2": ["make", "-j2"],
            "a shell loop": ["sh", "-c", "for i in $(seq 2000); do /bin/true; done"],
            "a thread for each request": ["./shares", "threads=1000"],
            "calltree": ["./calltree", "1000"],
            "deep_stack": ["./deep_stack", "1000"],
            "g++": [Path(word).name if word.endswith(".cpp") else word for word in GXX],
            "python3": ["/usr/bin/python3", "interpreter.py"],
            "sqlite3": ["sqlite3", ":memory:", ".read index_join.sql"]}


def shares_of_accounted_time(user: list[str], command: list[str]) -> tuple[float, float]:
    """The profile's total and its reported shortfall, in percent of what a shell's `times` says."""
    Path("ours.data").unlink(missing_ok=True)
    timed = ["bash", "-c", '"$@" >/dev/null; times', "bash", *command]
    times = output([*user, "./regprof", "record", "-o", "ours.data", *timed])
    used_s = sum(float(word.split("m")[1].rstrip("s").replace(",", ".")) for word in times.split())
    report = json.loads(output([REGPROF, "report", "-i", "ours.data", "--json", "--limit", "1"]))
    return report["events"][0]["weight"] / used_s / 1e7, report["cpu_time"]["unsampled_ns"] / used_s / 1e7


def conservation(runs: int) -> None:
    """The profile's total, and that plus its reported shortfall, against the kernel's accounting"""
    programs = build_programs()
    shutil.copy(REGPROF, "regprof")
    os.chmod(".", 0o777)
    users: dict[str, list[str]] = {"as root": [], "as nobody": NOBODY} if os.geteuid() == 0 else {"as a user": []}
    for title, user in users.items():
        print(f"  {title}")
        for name, command in programs.items():
            shares = [shares_of_accounted_time(user, command) for _ in range(runs)]
            print(f"    {name:28}{spread([total for total, _ in shares], '%'):28}"
                  f"{spread([total + shortfall for total, shortfall in shares], '%')}", flush=True)


def deep(runs: int) -> None:
    """The CPU time of fixed work under a stack of 1 MB"""
    output(["gcc", "-O2", "-pthread", str(WORKLOADS / "shares.c"), "-o", "shares"])
    work = ["./shares", "deep_steps=1000"]

    def recorded_s() -> float:
        output([REGPROF, "record", "-o", "ours.data", *work])
        used = json.loads(output([REGPROF, "audit", "-i", "ours.data", "--json"]))["cpu_time"]
        return float(used["user_ns"] + used["system_ns"]) / 1e9

    side_by_side({"alone": lambda: run(work).cpu_s, "under regprof record": recorded_s}, runs)
