"""What can be timed: the stoker command, a bare C loop, or a peer in a process that is kept."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from peer_process import BATCHES_DESCRIBED, describe

HERE = Path(__file__).resolve().parent
PATIENCE = 600  # seconds; FFCV first converts the data
TOLERANCE = 0.15  # of a deviation: chance gives about 0.04, and swapped channels over 0.25


class CannotRun(Exception):
    pass


class Contender:
    note = ""  # its version and setting

    def start(self, expected: dict[str, Any] | None, seconds: float) -> None:
        """`expected` describes stoker's batches, which a peer's must be like."""

    def measure(self, seconds: float) -> float:
        raise NotImplementedError

    def stop(self) -> None:
        pass


@dataclass
class Suite:
    contenders: dict[str, Contender]  # the first is stoker's
    field: str = ""  # of its batches, which the peers' must be like
    data: Path | None = None  # the files that they read have names that begin with this
    resources: contextlib.ExitStack | None = None  # what they need, such as a server
    rounds: int | None = None  # for figures that are no timings
    least_seconds: float = 0  # of a round, for work that takes a while to become steady


@dataclass
class Figure(Contender):
    """A number that is not a rate."""

    take: Callable[[float], float]

    def measure(self, seconds: float) -> float:
        return self.take(seconds)


def output_of(command: Sequence[object]) -> str:
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise CannotRun(last_line(result.stderr) or f"exit status {result.returncode}")
    return result.stdout


def last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


@dataclass
class Stoker(Contender):
    program: Path
    arguments: Sequence[object]  # a config and its settings
    flags: Sequence[str] = ()

    def command(self, seconds: float) -> list[str]:
        words = [self.program, "bench", *self.arguments, *self.flags, f"--seconds={seconds}"]
        return [*map(str, words), "--json"]

    def report(self, seconds: float) -> dict[str, Any]:
        return dict(json.loads(output_of(self.command(seconds))))

    def measure(self, seconds: float) -> float:
        return float(self.report(seconds)["samples_per_s"])

    def describe(self, field: str) -> dict[str, Any]:
        with tempfile.TemporaryDirectory() as out:
            flags = [f"--batches={BATCHES_DESCRIBED}", f"--out={out}"]
            output_of([self.program, "dump", *self.arguments, *flags])
            return describe(map(np.load, Path(out).glob(f"*/{field}.npy")))


@dataclass
class Loop(Contender):
    command: Sequence[object]  # all but the seconds

    def measure(self, seconds: float) -> float:
        return float(output_of([*self.command, seconds]))


class PeerProcess:
    """Frozen between its turns, so that it neither disturbs the others nor gets ahead."""

    def __init__(self, command: list[str], environment: dict[str, str], setting: str) -> None:
        self.setting = setting
        self.log = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*command, setting],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self.log,
            env=environment,
            bufsize=0,
            process_group=0,
        )

    def send(self, number: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def answer(self) -> Any:
        assert self.process.stdout
        if not select.select([self.process.stdout], [], [], PATIENCE)[0]:
            raise CannotRun(f"no answer in {PATIENCE} s")
        if not (line := self.process.stdout.readline()):
            self.log.seek(0)
            raise CannotRun(last_line(self.log.read()) or "it ended without a word")
        self.send(signal.SIGSTOP)
        return json.loads(line)

    def ask(self, line: object) -> Any:
        assert self.process.stdin
        self.send(signal.SIGCONT)
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(f"{line}\n".encode())
        return self.answer()

    def measure(self, seconds: float) -> float:
        return float(self.ask(seconds))

    def stop(self) -> None:
        """Python's resource tracker outlives SIGTERM, and frees the others' shared memory."""
        self.send(signal.SIGTERM)
        self.send(signal.SIGCONT)
        try:
            self.process.wait(timeout=5)
        except subprocess.TimeoutExpired:
            self.send(signal.SIGKILL)
        self.process.communicate()
        self.log.close()


def check_alike(found: dict[str, Any], expected: dict[str, Any]) -> None:
    if found["type"] != expected["type"]:
        raise CannotRun(f"it gives {found['type']}, not {expected['type']}")
    for key in "mean", "deviation":
        limit = TOLERANCE * np.array(expected["deviation"])
        if not np.all(np.abs(np.subtract(found[key], expected[key])) < limit):
            values = np.round([found[key], expected[key]], 2)
            raise CannotRun(f"its {key} is {values[0]}, and stoker's {values[1]}")


@dataclass
class Peer(Contender):
    """Of its settings, the one that is fastest in a trial run stays."""

    environment: Path
    arguments: Sequence[object]  # for peer_process.py, all but the setting
    settings: Sequence[str] = ("",)
    libraries: Path | None = None
    best: PeerProcess | None = None

    def launch(self, setting: str) -> PeerProcess:
        if not (self.environment / "ready").exists():
            raise CannotRun("it is not installed")
        command = [self.environment / "bin/python", "-B", HERE / "peer_process.py", *self.arguments]
        extra = {"LD_LIBRARY_PATH": str(self.libraries)} if self.libraries else {}
        return PeerProcess(list(map(str, command)), {**os.environ, **extra}, setting)

    def start(self, expected: dict[str, Any] | None, seconds: float) -> None:
        assert expected
        with contextlib.ExitStack() as losers:
            trials = []
            for setting in self.settings:
                process = self.launch(setting)
                losers.callback(lambda p=process: p is self.best or p.stop())  # type: ignore[misc]
                description = process.answer()
                check_alike(description, expected)
                rate = process.measure(seconds) if len(self.settings) > 1 else 0
                trials.append((rate, process))
                if rate:
                    print(f"    with {setting}: {rate:,.0f}", file=sys.stderr)
            self.best = max(trials, key=lambda trial: trial[0])[1]
        self.note = "; ".join(filter(None, [description["version"], self.best.setting]))

    def measure(self, seconds: float) -> float:
        assert self.best
        return self.best.measure(seconds)

    def stop(self) -> None:
        if self.best:
            self.best.stop()
            self.best = None
