"""Checks that the peers found the same stacks as regprof, so that the times are for the same work."""

import json
import re
import subprocess
from pathlib import Path

from measuring import REGPROF, output

# By the sample's time in microseconds: each user frame's offset in its file, leaf first.
Stacks = dict[int, list[int]]


def regprof_stacks(recording: str) -> Stacks:
    stacks: Stacks = {}
    command = [REGPROF, "script", "-i", recording, "--format", "jsonl", "--no-inline"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as script:
        for line in script.stdout or []:
            sample = json.loads(line)
            frames = [frame for frame in sample["frames"] if frame["mode"] == "user"]
            stacks[sample["time_ns"] // 1000] = [int(frame["module_offset"] or "0", 16) for frame in frames]
    return stacks


def perf_stacks(recording: str) -> Stacks:
    stacks: Stacks = {}
    text = output(["perf", "script", "-i", recording, "--no-inline", "--max-stack", "1000", "-F", "time,ip"])
    for entry in text.strip().split("\n\n"):
        time, *addresses = entry.split()
        stacks[int(re.sub(r"\D", "", time))] = [int(text, 16) for text in addresses if len(text) < 16]
    return stacks


def samply_depths(profile: Path) -> list[int]:
    depths: list[int] = []
    for thread in json.loads(profile.read_text())["threads"]:
        depth: list[int] = []
        for prefix in thread["stackTable"]["prefix"]:
            depth.append(1 if prefix is None else depth[prefix] + 1)
        depths += [0 if stack is None else depth[stack] for stack in thread["samples"]["stack"]]
    return depths


def check_perf(ours: Stacks, recording: str) -> None:
    theirs = perf_stacks(recording)
    # perf moves a return address back into its call, and either tool can stop before the other.
    agreeing = sum(time in theirs and all(0 <= our - their <= 1 for our, their in zip(stack, theirs[time]))
                   for time, stack in ours.items())
    our_frames, their_frames = (sum(map(len, stacks.values())) for stacks in (ours, theirs))
    print(f"  perf agrees on {agreeing:,} of {len(ours):,} stacks; user frames: {our_frames:,} to its {their_frames:,}")
    if agreeing < 0.99 * len(ours) or our_frames < 0.99 * their_frames:
        raise SystemExit("regprof's stacks differ from perf's")


def check_samply(ours: Stacks, profile: Path) -> None:
    depths = samply_depths(profile)
    print(f"  samply has {len(depths):,} samples and {sum(depths):,} frames, the kernel's included")
    if abs(len(depths) - len(ours)) > 0.01 * len(ours):
        raise SystemExit("regprof's samples differ from samply's")


def check_hotspot(ours: Stacks, parser: str, recording: str) -> None:
    count = int(re.findall(r"samples: (\d+)", output([parser, "--input", recording, "--print-stats"]))[0])
    print(f"  hotspot has {count:,} samples")
    if abs(count - len(ours)) > 0.01 * len(ours):
        raise SystemExit("regprof's samples differ from hotspot's")
