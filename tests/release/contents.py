"""Turns each kind of output into plain data, so that it is compared by what it says and not by how it is packed."""

import base64
import gzip
import json
import re
from collections import defaultdict
from typing import Any


def text(output: bytes) -> list[str]:
    return output.decode(errors="backslashreplace").split("\n")


def json_document(output: bytes) -> Any:
    return json.loads(output)


def json_lines(output: bytes) -> list[Any]:
    return [json.loads(line) for line in output.splitlines()]


def svg(output: bytes) -> list[str]:
    """The picture, without the script that makes it interactive."""
    return text(re.sub(rb"<script>.*</script>", b"", output, flags=re.DOTALL))


def html(output: bytes) -> Any:
    """What the page says of the recording. How it stores samples and stacks is between it and its own viewer."""
    packed = re.search(rb'<script id="data"[^>]*>([^<]*)</script>', output)
    if packed is None:
        raise ValueError("the page holds no data")
    data = json.loads(gzip.decompress(base64.b64decode(packed[1], validate=True)))
    kept = ("title", "facts", "audit", "measures", "events", "threads", "modules", "files", "functions", "frames",
            "sources", "registers")
    return {key: data.get("profile", data)[key] for key in kept}


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The number, and where the next thing starts."""
    value = shift = 0
    while data[at] & 0x80:
        value |= (data[at] & 0x7f) << shift
        at, shift = at + 1, shift + 7
    return value | data[at] << shift, at + 1


class Message:
    """A protobuf message's fields by number. profile.proto has only varints and length-delimited fields."""

    def __init__(self, data: bytes) -> None:
        self.fields: dict[int, list[Any]] = defaultdict(list)
        at = 0
        while at < len(data):
            tag, at = read_varint(data, at)
            value, at = read_varint(data, at)
            is_delimited = tag & 7 == 2
            self.fields[tag >> 3].append(data[at:at + value] if is_delimited else value)
            at += value if is_delimited else 0

    def numbers(self, field: int) -> list[int]:
        numbers = []
        for value in self.fields[field]:
            if isinstance(value, int):
                numbers.append(value)
                continue
            at = 0
            while at < len(value):
                number, at = read_varint(value, at)
                numbers.append(number)
        return numbers

    def number(self, field: int) -> int:
        return (self.numbers(field) or [0])[-1]

    def messages(self, field: int) -> list["Message"]:
        return [Message(data) for data in self.fields[field]]


def pprof(output: bytes) -> dict[str, Any]:
    """With every id and string index replaced by what it stands for. The field numbers are profile.proto's."""
    profile = Message(gzip.decompress(output))
    strings: list[str] = [data.decode() for data in profile.fields[6]]

    def string(message: Message, field: int) -> str:
        return strings[message.number(field)]

    def value_types(field: int) -> list[str]:
        return [f"{string(kind, 1)}/{string(kind, 2)}" for kind in profile.messages(field)]

    mappings = {each.number(1): {"start": each.number(2), "limit": each.number(3), "offset": each.number(4),
                                 "file": string(each, 5), "build_id": string(each, 6),
                                 "has": [each.number(field) for field in range(7, 11)]}
                for each in profile.messages(3)}
    functions = {each.number(1): {"name": string(each, 2), "file": string(each, 4)} for each in profile.messages(5)}
    locations = {each.number(1): {"mapping": mappings.get(each.number(2)), "address": each.number(3),
                                  "lines": [functions[line.number(1)] | {"line": line.number(2)}
                                            for line in each.messages(4)]}
                 for each in profile.messages(4)}
    samples = [{"stack": [locations[location] for location in each.numbers(1)], "values": each.numbers(2),
                "labels": {string(label, 1): string(label, 2) or label.number(3) for label in each.messages(3)}}
               for each in profile.messages(2)]
    return {"sample_types": value_types(1), "samples": samples, "mappings": list(mappings.values()),
            "duration_nanos": profile.number(10), "period_type": value_types(11), "period": profile.number(12),
            "comments": [strings[index] for index in profile.numbers(13)], "default_sample_type": string(profile, 14)}
