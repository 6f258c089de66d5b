"""The suites that change only the import of a PyTorch script, to stoker's DataLoader."""

import contextlib
import os
import sys
from dataclasses import dataclass, field
from typing import Any

from contenders import HERE, CannotRun, Contender, Figure, PeerProcess, Suite


@dataclass
class Runs(Contender):
    """A round's two rates are from one run, whichever is asked for first."""

    script: PeerProcess
    kind: str
    note: str = ""
    unused: dict[str, float] = field(default_factory=dict)

    def rate(self, which: str) -> float:
        if which not in self.unused:
            self.unused = self.script.ask(self.kind)
            print(f"    for a second of CPU: {self.unused['per_cpu_second']:,.0f}", file=sys.stderr)
        return self.unused.pop(which)

    def measure(self, seconds: float) -> float:
        return self.rate("steady")

    def whole_run(self, seconds: float) -> float:
        return self.rate("whole")


def replacement(case: str, suites: Any) -> Suite:
    environment = suites.options.peers.resolve() / "pytorch"
    if not (environment / "ready").exists():
        raise CannotRun("the peer pytorch is not installed")
    command = [environment / "bin/python", "-B", HERE / "replacement_script.py", case]
    variables = {**os.environ, "PYTHONPATH": str(HERE.parent / "python")}
    with contextlib.ExitStack() as running:
        script = PeerProcess(list(map(str, command)), variables, str(suites.workers))
        running.callback(script.stop)
        ours, theirs = Runs(script, "stoker"), Runs(script, "torch", note=script.answer())
        contenders: dict[str, Contender] = {
            "stoker": ours,
            "PyTorch": theirs,
            "stoker, whole run": Figure(ours.whole_run),
            "PyTorch, whole run": Figure(theirs.whole_run),
        }
        return Suite(contenders, resources=running.pop_all())
