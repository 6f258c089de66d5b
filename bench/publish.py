"""Turns the results into the tables and the chart of docs/performance.md."""

import json
import re
import statistics
from collections.abc import Iterable
from pathlib import Path

import chart
from results import Results, entry, figures, median, ratios
from targets import IMAGE_PEERS, IMAGE_SETS, LIMITS, OURS, RATIOS, Limit, Ratio

BEGIN, END = "<!-- make bench: begin -->", "<!-- make bench: end -->"


def compact_json(results: Results) -> str:
    """With each list of figures on one line."""
    text = json.dumps(results, indent=1)
    return re.sub(r"\[\n[^\]]*\]", lambda m: json.dumps(json.loads(m[0])), text) + "\n"


def table(heads: list[str], rows: Iterable[list[str]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines) if lines[2:] else ""


def rate(results: Results, suite: str, name: str) -> str:
    value = median(results, suite, name)
    return f"{value:,.0f}" if value else "did not run"


def number(value: float) -> str:
    return f"{value:.{2 if value < 10 else 1 if value < 100 else 0}f}"


def ratio_row(results: Results, row: Ratio) -> list[str]:
    peer = max(row.against, key=lambda name: median(results, row.suite, name))
    name = f"next fastest: {peer}" if len(row.against) > 1 else peer
    rates = [rate(results, row.suite, row.ours), name, rate(results, row.suite, peer)]
    target = f"{row.least:g}x" if row.least else ""
    if not (found := ratios(results, row.suite, row.ours, peer)):
        return [row.work, *rates, "", target]
    middle = statistics.median(found)
    spread = f"**{number(middle)}x** ({number(found[0])} to {number(found[-1])})"
    return [row.work, *rates, spread, target + (", **missed**" * (middle < (row.least or 0)))]


def limit_row(results: Results, row: Limit) -> list[str]:
    found = figures(results, row.suite, row.contender)
    if row.divisor:
        found = ratios(results, row.suite, row.contender, row.divisor)
    target = f"{'at least' if row.is_floor else 'at most'} {row.bound:g}{row.unit}"
    if not found:
        return [row.what, "did not run", target]
    middle = statistics.median(found)
    missed = middle < row.bound if row.is_floor else middle > row.bound
    shown = number(middle) + row.unit if row.unit else f"{middle:g}"
    return [row.what, shown, target + ", **missed**" * missed]


def peer_row(results: Results, suite: str, peer: str) -> list[str]:
    found = [ratios(results, suite, ours, peer) for ours in OURS]
    cells = [f"{number(statistics.median(r))}x" if r else "" for r in found]
    return [peer, entry(results, suite, peer).get("note", ""), rate(results, suite, peer), *cells]


def peer_table(results: Results, suite: str) -> str:
    peers = sorted(IMAGE_PEERS, key=lambda name: -median(results, suite, name))
    heads = [IMAGE_SETS[suite], "version; best setting", "images/s", *OURS]
    return table(heads, (peer_row(results, suite, peer) for peer in peers))


def method(results: Results) -> str:
    """One line with the conditions, and with the versions that no table gives."""
    suites: dict[str, list[str]] = {}
    rounds: set[int] = set()
    versions: set[str] = set()
    for suite, result in results.items():
        parts = re.fullmatch(r"(.*), (\d+) rounds of (.*), [\d-]+", result["conditions"])
        assert parts, "compare.py writes the conditions so"
        suites.setdefault(f"{parts[1]}, in rounds of {parts[3]}", []).append(f"`{suite}`")
        rounds.add(int(parts[2]))
        if suite not in IMAGE_SETS:
            versions.update(c["note"] for c in result["contenders"].values() if c.get("note"))
    if not rounds:
        return ""
    setups = [f"{text} ({', '.join(names)})" for text, names in suites.items()]
    count = " to ".join(map(str, sorted({min(rounds), max(rounds)})))
    peers = ", ".join(re.sub(r"; (.*)", r" (\1)", version) for version in sorted(versions))
    return (
        f"These figures are from {'; and '.join(setups if len(setups) > 1 else suites)}. "
        f"Each suite ran {count} rounds." + (f" The other peers were {peers}." if peers else "")
    )


def failures(results: Results) -> str:
    return "\n".join(
        f"- In `{suite}`, {name} did not run: {contender['failed']}"
        for suite, result in results.items()
        for name, contender in result["contenders"].items()
        if "failed" in contender
    )


def markdown(results: Results) -> str:
    sets = [suite for suite in IMAGE_SETS if suite in results]
    heads = ["work", "stoker, samples/s", "against", "samples/s", "ratio (range)", "target"]
    limits = (limit_row(results, row) for row in LIMITS if row.suite in results)
    parts = [
        "![Images a second, for stoker and each peer](performance.svg)" if sets else "",
        table(heads, (ratio_row(results, row) for row in RATIOS if row.suite in results)),
        table(["cost", "measured", "target"], limits),
        "The last three columns below are stoker's rate over the peer's." if sets else "",
        *(peer_table(results, suite) for suite in sets),
        method(results),
        failures(results),
    ]
    return "\n\n".join(filter(None, parts))


def write(results: Results, page: Path, folder: Path) -> str:
    """Writes the page and its chart into the folder, and returns the part that was made."""
    before, _, rest = page.read_text().partition(BEGIN)
    _, end, after = rest.partition(END)
    if not end:
        raise SystemExit(f"{page} lacks the lines {BEGIN} and {END}")
    text = markdown(results)
    (folder / page.name).write_text(f"{before}{BEGIN}\n\n{text}\n\n{END}{after}")
    if IMAGE_SETS.keys() & results.keys():
        (folder / "performance.svg").write_text(chart.svg(results))
    return text
