"""Compares the output and exit status of every reading command between the released program and the present one.

A JSON field that only the present program prints is listed, and so is a changed message on standard error. Any other
difference is a failure.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import contents

PROJECT = Path(__file__).resolve().parent.parent.parent
TEST_DATA = Path(os.environ.get("REGPROF_TEST_DATA", PROJECT.parent / "shared"))
TIME_LIMIT_S = 300

# FUNCTION stands for the recording's hottest function, and FILE for the recording. The others get it by -i.
WITH_AND_WITHOUT_JSON = (
    "report", "report --by line", "report --by module", "report --by thread", "report --by process",
    "report --sort total --no-inline", "report --function FUNCTION", "report --wall", "report --off-cpu",
    "report --weight arg1", "audit", "values --value sp", "values --value arg1", "annotate FUNCTION", "diff FILE FILE",
    "info")
COMMANDS = (
    *(command + flag for command in WITH_AND_WITHOUT_JSON for flag in ("", " --json")),
    "report --tree", "report --limit 0 -n", "audit --all", "info --build-ids", "script", "script --raw",
    "script --header --ns -F +srcline,+uregs,+iregs,+notes", "script --format jsonl",
    *(f"export --format {name}" for name in ("folded", "svg", "html", "pprof", "firefox", "speedscope", "perf")))


@dataclass
class Findings:
    runs: int = 0
    differences: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    added_fields: set[str] = field(default_factory=set)


def all_recordings() -> list[Path]:
    rows = (TEST_DATA / "corpus/manifest.tsv").read_text().splitlines()[1:]
    return [TEST_DATA / "corpus" / row.split("\t")[0] for row in rows] + recordings_with_names()


def recordings_with_names() -> list[Path]:
    return sorted(TEST_DATA.glob("recordings/*/perf.data")) + sorted(PROJECT.glob("tests/fixtures/**/*.data"))


def run(program: str, arguments: list[str], stdin: bytes = b"") -> "subprocess.CompletedProcess[bytes]":
    environment = {name: value for name, value in os.environ.items() if name != "DEBUGINFOD_URLS"}
    return subprocess.run(["regprof", *arguments], executable=program, input=stdin, capture_output=True,
                          env=environment, timeout=TIME_LIMIT_S)


@cache
def version_pattern(program: str) -> re.Pattern[str]:
    number = run(program, ["--version"]).stdout.decode().split()[-1]
    return re.compile("(?<=regprof[ @])" + re.escape(number))


def decoder(program: str, words: list[str], sysroot: list[str]) -> Callable[[bytes], Any]:
    def samples_of_recording(output: bytes) -> Any:
        return contents.json_lines(run(program, ["script", "--format", "jsonl", "-i", "-", *sysroot], output).stdout)

    by_last_word: dict[str, Callable[[bytes], Any]] = {
        "--json": contents.json_document, "firefox": contents.json_document, "speedscope": contents.json_document,
        "jsonl": contents.json_lines, "svg": contents.svg, "html": contents.html, "pprof": contents.pprof,
        "perf": samples_of_recording}
    return by_last_word.get(words[-1], contents.text)


class Comparison:
    """Walks two outputs side by side."""

    def __init__(self, released: str, present: str) -> None:
        self.versions = version_pattern(released), version_pattern(present)
        self.added_fields: set[str] = set()

    def differences(self, old: Any, new: Any, path: str = "") -> Iterator[str]:
        if isinstance(old, dict) and isinstance(new, dict):
            self.added_fields.update(re.sub(r"\[\d+]", "[]", f"{path}.{key}") for key in new.keys() - old.keys())
            for key in old:
                if key in new:
                    yield from self.differences(old[key], new[key], f"{path}.{key}")
                else:
                    yield f"{path}.{key} is gone"
        elif isinstance(old, list) and isinstance(new, list):
            for index, pair in enumerate(zip(old, new)):
                yield from self.differences(pair[0], pair[1], f"{path}[{index}]")
            if len(old) != len(new):
                yield f"{path or 'the output'} had {len(old)} items and has {len(new)}"
        elif (old != new or isinstance(old, bool) != isinstance(new, bool)) and not self.differ_in_version(old, new):
            yield f"{path}\n      was {old!r:.300}\n      is  {new!r:.300}"

    def differ_in_version(self, old: Any, new: Any) -> bool:
        both_are_text = isinstance(old, str) and isinstance(new, str)
        return both_are_text and self.versions[0].sub("", old) == self.versions[1].sub("", new)


def hottest_function(program: str, source: list[str]) -> str:
    report = run(program, ["report", "--json", "--limit", "1", *source])
    events = json.loads(report.stdout)["events"] if report.returncode == 0 else []
    return next((entry["name"] for event in events for entry in event["entries"]), "main")


def is_of_a_later_format(released: str, present: str, path: Path) -> bool:
    old, new = (run(program, ["info", "--json", "-i", str(path)]) for program in (released, present))
    return old.returncode == 1 and new.returncode == 0 and (json.loads(new.stdout)["regprof_format"] or 0) > 1


def compare_recording(released: str, present: str, commands: list[str], path: Path) -> Findings:
    findings = Findings()
    name = os.path.relpath(path)
    if is_of_a_later_format(released, present, path):
        findings.remarks.append(f"{name}: left out, since its format is newer than the release")
        return findings
    sysroot = ["--sysroot", str(path.parent / "sysroot")] if (path.parent / "sysroot").is_dir() else []
    source = ["-i", str(path), *sysroot]
    stand_ins = {"FILE": str(path), "FUNCTION": hottest_function(released, source)}
    for command in commands:
        words = command.split()
        arguments = [stand_ins.get(word, word) for word in words] + (sysroot if "FILE" in words else source)
        old, new = run(released, arguments), run(present, arguments)
        findings.runs += 1
        comparison = Comparison(released, present)
        if old.returncode != new.returncode:
            found = [f"the exit status was {old.returncode} and is {new.returncode}: {new.stderr[-300:]!r}"]
        elif old.stdout == new.stdout and words[-1] != "perf":
            found = []
        else:
            try:
                found = list(comparison.differences(decoder(released, words, sysroot)(old.stdout),
                                                    decoder(present, words, sysroot)(new.stdout)))
            except (ValueError, LookupError, OSError, EOFError) as error:
                found = [f"the output cannot be decoded: {error!r}"]
        if found:
            findings.differences.append(f"regprof {shlex.join(arguments)}\n    1 of {len(found)}: {found[0]}")
        label = " ".join(word for word in words if word == words[0] or "--format" in words)
        findings.added_fields.update(f"{label}: {added}" for added in comparison.added_fields)
        message = next(comparison.differences(contents.text(old.stderr), contents.text(new.stderr)), None)
        if message and not any(remark.endswith(message) for remark in findings.remarks):
            findings.remarks.append(f"{name}: standard error of {command}: {message}")
    return findings


def main() -> int:
    parser = argparse.ArgumentParser(prog="compare-release", description=__doc__)
    parser.add_argument("--released", required=True, help="the released program")
    parser.add_argument("--present", required=True, help="the program under test")
    parser.add_argument("--only", default="", metavar="PATTERN", help="only commands that match, such as 'json|pprof'")
    parser.add_argument("--quick", action="store_true", help="leave out the corpus")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("recordings", nargs="*", type=Path, help="by default the public recordings and the fixtures")
    options = parser.parse_args()
    if not options.recordings and not (TEST_DATA / "corpus/manifest.tsv").is_file():
        parser.error(f"there are no public recordings in {TEST_DATA}; set REGPROF_TEST_DATA to their folder")
    paths = options.recordings or (recordings_with_names() if options.quick else all_recordings())
    for path in [*paths, Path(options.released), Path(options.present)]:
        if not path.exists():
            parser.error(f"there is no {path}")
    commands = [command for command in COMMANDS if re.search(options.only, command)]
    if not commands:
        parser.error(f"no command matches {options.only}")

    total = Findings()
    added: Counter[str] = Counter()
    with ProcessPoolExecutor(options.jobs) as pool:
        for findings in pool.map(partial(compare_recording, options.released, options.present, commands), paths):
            for line in [f"differs: {each}" for each in findings.differences] + findings.remarks:
                print(line, flush=True)
            total.runs += findings.runs
            total.differences += findings.differences
            added.update(findings.added_fields)
    for added_field, count in sorted(added.items()):
        print(f"added to {added_field} (in {count} recordings)")
    print(f"{len(total.differences)} of {total.runs} runs over {len(paths)} recordings differ.")
    return 1 if total.differences else 0


if __name__ == "__main__":
    sys.exit(main())
