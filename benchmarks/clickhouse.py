"""A local ClickHouse server, for the scripts that try a fleet."""

import json
import os
import subprocess
import time
import urllib.error
import urllib.request
from pathlib import Path
from typing import Any, Optional, Sequence

from measuring import PROJECT, REGPROF


def own_address(number: int) -> str:
    """A loopback address that no other run has."""
    return f"127.{200 + number}.{os.getpid() >> 8 & 255}.{os.getpid() & 255}"


class Server:
    def __init__(self, folder: Path, number: int = 0, shards: Sequence[int] = ()):
        self.address = own_address(number)
        self.url = f"clickhouse://{self.address}:18123/profiles"
        self.log = folder / f"server-{number}.log"
        self.command = [str(PROJECT / "scripts/run-clickhouse"), str(folder / f"server-{number}"), self.address,
                        *map(own_address, shards)]
        self.process: Optional[subprocess.Popen[bytes]] = None

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log)
        while b"Ready for connections" not in self.log.read_bytes():
            if self.process.poll() is not None:
                raise SystemExit(f"ClickHouse did not start:\n{self.log.read_text()}")
            time.sleep(0.02)

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
        self.process = None

    def sql(self, statement: str) -> str:
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(f"http://{self.address}:18123/?wait_end_of_query=1", statement.encode()) as answer:
                return str(answer.read().decode().strip())
        except urllib.error.HTTPError as error:
            raise SystemExit(error.read().decode()) from error


def regprof(*arguments: object) -> "subprocess.CompletedProcess[str]":
    result = subprocess.run([REGPROF, *map(str, arguments)], capture_output=True, text=True)
    if result.returncode != 0:
        raise SystemExit(f"regprof {arguments[0]} failed:\n{result.stderr}")
    return result


def regprof_json(*arguments: object) -> Any:
    return json.loads(regprof(*arguments, "--json").stdout)
