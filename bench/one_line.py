"""The suites that change one line of a PyTorch script, to stoker's DataLoader with native=True."""

import contextlib
import os
import sys
from dataclasses import dataclass, field
from typing import Any

from contenders import HERE, CannotRun, Contender, Figure, PeerProcess, Suite, check_alike

FILES, BATCH_SIZE = 4096, 64


@dataclass
class Epochs(Contender):
    """A new loader for each round. Its first epoch is the figure, and a second may be kept."""

    script: PeerProcess
    recipe: str
    kind: str
    count: int
    note: str = ""
    unused: dict[int, dict[str, float]] = field(default_factory=dict)

    def start(self, expected: dict[str, Any] | None, seconds: float) -> None:
        if self.kind != "torch":
            theirs = self.script.ask(f"{self.recipe} torch 0")
            check_alike(self.script.ask(f"{self.recipe} {self.kind} 0"), theirs)

    def figure(self, which: int) -> float:
        """The epochs of a round are from one loader, whichever is asked for first."""
        if which not in self.unused:
            epochs = self.script.ask(f"{self.recipe} {self.kind} {self.count}")
            self.unused = dict(enumerate(epochs))
        epoch = self.unused.pop(which)
        print(f"    for a second of CPU: {epoch['per_cpu_second']:,.0f}", file=sys.stderr)
        return epoch["rate"]

    def measure(self, seconds: float) -> float:
        return self.figure(0)

    def second_epoch(self, seconds: float) -> float:
        return self.figure(1)


def one_line(suites: Any, recipe: str) -> Suite:
    environment = suites.options.peers.resolve() / "timm"
    if not (environment / "ready").exists():
        raise CannotRun("the peer timm is not installed")
    folder, count = suites.photo_folder(FILES), 2 if recipe == "imagenet" else 1
    command = [environment / "bin/python", "-B", HERE / "one_line_script.py", folder, BATCH_SIZE]
    variables = {**os.environ, "PYTHONPATH": str(HERE.parent / "python")}
    with contextlib.ExitStack() as running:
        script = PeerProcess(list(map(str, command)), variables, str(suites.workers))
        running.callback(script.stop)
        ours = Epochs(script, recipe, "stoker", count)
        theirs = Epochs(script, recipe, "torch", count, note=script.answer())
        contenders: dict[str, Contender] = {"stoker": ours, "PyTorch": theirs}
        if count == 2:
            contenders["stoker, later"] = Figure(ours.second_epoch)
            contenders["PyTorch, later"] = Figure(theirs.second_epoch)
        return Suite(contenders, data=folder, resources=running.pop_all())
