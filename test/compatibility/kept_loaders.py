"""What a config's loader gives from its start, a state saved there, and what follows that state."""

import hashlib
import shutil
import subprocess
import tempfile
from pathlib import Path

import numpy as np

BEFORE, AFTER = 3, 6  # batches; enough to cross the end of an epoch


class Stopped(Exception):
    pass


def describe(file):
    """Decoded pixels and computed floats are promised only within one build."""
    array = np.load(file)
    text = f"{file.stem} {array.dtype}{list(array.shape)}"
    if file.stem.startswith("image") or array.dtype.kind not in "biu":
        return text
    return f"{text} {hashlib.sha256(array.tobytes()).hexdigest()[:12]}"


def dump(stoker, config, count, *flags):
    """For each batch, a list: its `epoch step rows`, and then its fields."""
    out = Path(tempfile.mkdtemp(dir=config.parent))
    command = [*stoker, "dump", config, "cache_dir=off", f"--batches={count}", "--out", out, *flags]
    result = subprocess.run(
        command, cwd=config.parent, capture_output=True, text=True, timeout=120, check=False
    )
    if result.returncode != 0:
        raise Stopped(result.stderr.strip())
    places = [line.rsplit(" ", 1)[0] for line in result.stdout.splitlines()]
    batches = [sorted(map(describe, folder.iterdir())) for folder in sorted(out.iterdir())]
    shutil.rmtree(out)
    return [[place, *fields] for place, fields in zip(places, batches, strict=True)]


def record(stoker, config):
    state = config.with_suffix(".state")
    dump(stoker, config, BEFORE, "--save-state", state)
    return {"state": state.read_text(), "batches": dump(stoker, config, BEFORE + AFTER)}


def difference(kept, now):
    """A batch may gain fields."""
    for old, new in zip(kept, now, strict=True):
        if lost := [item for item in old if item not in new]:
            return f"batch '{old[0]}' had {lost}, and now has {new}"
    return None


def fault(stoker, config, kept):
    """Why the record no longer holds, or None."""
    if not config.exists():
        return "the config is gone"
    state = config.with_suffix(".state")
    state.write_text(kept["state"])
    runs = {"from the start": (0, []), "from the state": (BEFORE, ["--resume", state])}
    if "options" in kept:  # one of kept_resumes, whose batches all follow its state
        runs = {"from the state": (0, [*kept["options"], "--resume", state])}
    for name, (first, flags) in runs.items():
        batches = kept["batches"][first:]
        try:
            found = difference(batches, dump(stoker, config, len(batches), *flags))
        except Stopped as error:
            found = str(error)
        if found:
            return f"{name}: {found}"
    return None
