"""Compares stoker with its peers in alternating runs, and writes the results into the manual."""

import argparse
import contextlib
import datetime
import json
import os
import platform
import re
import sys
import time
from pathlib import Path
from typing import Any

import publish
import workloads
from contenders import CannotRun, Stoker, Suite, output_of
from suites import SUITES, Suites

DOCS = Path(__file__).resolve().parents[1] / "docs"
TEXTS = "/usr/share/doc/python3.11/html/_sources:/usr/share/perl/5.36.0/pod"


def machine() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    kernel = re.split(r"[^\d.]", platform.release())[0]
    processor = model[1] if model else platform.machine()
    return f"{len(os.sched_getaffinity(0))} cores of {processor}, {memory:.0f} GiB, Linux {kernel}"


def seconds_of(suite: Suite, options: argparse.Namespace) -> float:
    return float(max(options.seconds, suite.least_seconds))


def run_suite(suite: Suite, options: argparse.Namespace) -> dict[str, Any]:
    """For each contender, its `figures` by round or else why it `failed`, and a `note`."""
    first = next(iter(suite.contenders.values()))
    expected = first.describe(suite.field) if suite.field and isinstance(first, Stoker) else None
    results: dict[str, Any] = {name: {"figures": []} for name in suite.contenders}
    with suite.resources or contextlib.ExitStack() as running:
        for turn in range(suite.rounds or options.rounds):
            if suite.data:
                workloads.read_into_page_cache(suite.data)
            # Back and forth, so that a drift of the machine's speed favours no one.
            for name, contender in list(suite.contenders.items())[:: -1 if turn % 2 else 1]:
                if "failed" in results[name]:
                    continue
                try:
                    if turn == 0:
                        running.callback(contender.stop)
                        contender.start(expected, seconds_of(suite, options))
                        results[name]["note"] = contender.note
                    figure = float(f"{contender.measure(seconds_of(suite, options)):.5g}")
                    results[name]["figures"].append(figure)
                    print(f"  {name}: {figure:,}", file=sys.stderr)
                except CannotRun as error:
                    results[name] = {"failed": str(error)}
                    print(f"  {name} did not run: {error}", file=sys.stderr)
    return results


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--build", type=Path, default=Path("build"))
    add("--peers", type=Path, default=Path("build/peers"), help="what `make bench-peers` made")
    add("--photos", type=Path, required=True, help="a folder of JPEG photographs")
    add("--web-shard", type=Path, required=True, help="a tar of JPEG photographs from the web")
    add("--texts", default=TEXTS, help="folders of .txt and .pod files, with colons between")
    add("--data", type=Path, help="where the generated data is kept; about 18 GB")
    add("--real-data", type=Path, default=Path("../shared/data"), help="for text and a tokenizer")
    add("--out", type=Path, default=DOCS, help="the folder of the page, the chart and the results")
    add("--only", nargs="*", choices=list(SUITES), default=list(SUITES), help="keep the others")
    add("--rounds", type=int, default=5)
    add("--seconds", type=float, default=1.25, help="of each run")
    add("--scale", type=float, default=1, help="of the data's size, for a quick trial")
    add("--workers", type=int, default=2)
    return parser.parse_args()


def main() -> None:
    options, started = parse_options(), time.monotonic()
    suites = Suites(options)
    options.out.mkdir(parents=True, exist_ok=True)
    file = options.out / "performance.json"
    results = json.loads(file.read_text()) if file.exists() else {}
    conditions = (
        f"{output_of([options.build / 'bin/stoker', '--version']).strip()} on {machine()}, "
        f"{options.workers} workers, {{rounds}} rounds of {{seconds:g}} s"
        + (f", data scaled by {options.scale:g}" if options.scale != 1 else "")
        + f", {datetime.date.today()}"
    )
    stopped = []
    for name in options.only:
        print(f"{name} (at {time.monotonic() - started:.0f} s)", file=sys.stderr)
        try:
            suite = SUITES[name](suites)
            contenders = run_suite(suite, options)
        except (CannotRun, FileNotFoundError) as error:
            stopped.append(f"{name} was not run: {error}")
            continue
        results[name] = {
            "conditions": conditions.format(
                rounds=suite.rounds or options.rounds, seconds=seconds_of(suite, options)
            ),
            "contenders": contenders,
        }
        file.write_text(publish.compact_json(results))
    print(publish.write(results, DOCS / "performance.md", options.out))
    print(f"Done in {time.monotonic() - started:.0f} s.", file=sys.stderr)
    sys.exit("\n".join(stopped) or None)


if __name__ == "__main__":
    main()
