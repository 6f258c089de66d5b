"""Readers who follow a page from top to bottom. docs/internals/contributing.md has the rules."""

import contextlib
import io
import re
import shlex
import subprocess
import sys
from pathlib import Path

import stoker
from manual_pages import BUILD

DATASET = re.compile(r"^dataset:.*\n(?: .*\n)*", re.MULTILINE)
FILE_NAME = re.compile(r"(?:#|/\*) (\w+\.(?:yaml|py|c))\b")
NUMBER = re.compile(r"\d[\d,.]*")


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


class Reader:
    """Has a method for each language of block, and remembers what the last one printed."""

    def __init__(self):
        self.names = {}
        self.printed = ""

    def follow(self, language, code):
        getattr(self, language.replace(" ", "_"))(code)

    def python(self, code):
        with contextlib.redirect_stdout(io.StringIO()) as out:
            exec(code, self.names)
        self.printed = out.getvalue()

    def python_gpu(self, code):
        compile(code, "block", "exec")

    def text(self, shown):
        assert self.printed == shown

    def text_varies(self, shown):
        assert NUMBER.sub("#", self.printed) == NUMBER.sub("#", shown)

    def text_timed(self, shown):
        """Even the wording of a report follows the timings."""
        assert self.printed.split()[0] == shown.split()[0]

    def close(self):
        for value in self.names.values():
            if isinstance(value, stoker.Loader):
                value.close()
        if "stoker.torch" in sys.modules:
            stoker.torch.uninstall()


class GuideReader(Reader):
    """Starts in an empty folder, and does all that the page says and nothing else."""

    def follow(self, language, code):
        if name := FILE_NAME.match(code):
            Path(name[1]).write_text(code)
        else:
            super().follow(language, code)

    def sh(self, code):
        self.printed = run("bash", "-euc", code).replace(str(Path.cwd()), "/data")


class ReferenceReader(Reader):
    """Starts among the files of manual_data.py, and supplies what a fragment takes for granted."""

    def __init__(self):
        super().__init__()
        self.dataset = "dataset: {type: images, path: data/train}\n"

    def c(self, code):
        Path("block.c").write_text(code)
        fragment = [Path(__file__).parent / "fragment.c", '-DFRAGMENT="block.c"', "-I."]
        source = ["block.c"] if "int main(" in code else fragment
        library = [f"-L{BUILD}/lib", "-lstoker", f"-Wl,-rpath,{BUILD}/lib"]
        run("cc", "-std=c11", "-Wall", "-Werror", "-Iinclude", *source, *library, "-o", "block")
        self.printed = run("./block")

    def yaml(self, code):
        if own := DATASET.search(code):
            self.dataset = own[0]
        Path("block.yaml").write_text(code if own else self.dataset + code)
        assert run("stoker", "dump", "block.yaml", "--batches=1").startswith("0 0 ")

    def yaml_gpu(self, code):
        self.yaml(code.replace("device: cuda", "device: cpu"))

    def python(self, code):
        if not self.names:
            from torch import arange, utils

            dataset = utils.data.TensorDataset(arange(64.0).view(16, 4), arange(16))
            self.names = {"step": lambda *values: None, "dataset": dataset}
        super().python(code)

    def sh(self, code):
        self.printed = ""
        for line in code.replace("\\\n", " ").splitlines():
            if re.match(r" *(build/bin/)?(stoker|cc) ", line):
                words = shlex.split(line.replace("build/bin/", ""), comments=True)
                self.printed += run(*words, *(["--seconds=0.01"] if words[1] == "bench" else []))

    def diagram(self, drawing):
        """There is nothing to run."""

    output = diagram
