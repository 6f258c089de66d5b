"""Facts about the options and the command, one a line, that configs and scripts rely on."""

import json
import re
import subprocess
import sys

RANGE = re.compile(r"(option .*) ranges from (\S+) to (\S+)")
REQUIRED = re.compile(r"((?:option|python) .*): (\S+) is required")


def row_facts(section, name, required, default, words, least, most):
    option = f"option {section}: {name}"
    yield f"{option} exists"
    yield f"{option} is required" if required == "1" else f"{option} defaults to '{default}'"
    yield from (f"{option} takes {word}" for word in words.split("|") if word)
    if (float(least), float(most)) != (0, sys.float_info.max):
        yield f"{option} ranges from {least} to {most}"


def option_facts(listing):
    """From what list_options prints."""
    facts, chapter, section, takes_short_form = set(), "", "", False
    for line in listing.splitlines():
        if line.startswith("## "):
            section = chapter = line[3:].lower()
        elif line.startswith("### "):
            section = f"{chapter} {line[4:].replace('`', '')}"
            facts.add(f"option {section} exists")
            takes_short_form = chapter.endswith("transforms")
        elif line.startswith("row\t"):
            facts.update(row_facts(section, *line.split("\t")[1:]))
            if takes_short_form:
                facts.add(f"option {section}: a bare value is its {line.split()[1]}")
            takes_short_form = False
    return facts


def range_of(option, facts):
    ranges = [m for fact in facts if (m := RANGE.fullmatch(fact)) and m[1] == option]
    return (float(ranges[0][2]), float(ranges[0][3])) if ranges else (0, sys.float_info.max)


def still_holds(fact, facts):
    """A range may widen, and a required key may get a default."""
    if match := RANGE.fullmatch(fact):
        least, most = range_of(match[1], facts)
        return least <= float(match[2]) and most >= float(match[3])
    return fact in facts or bool(REQUIRED.fullmatch(fact))


def is_new_demand(fact, frozen):
    """Whether a fact that is not frozen asks something of configs that were fine without it."""
    if match := RANGE.fullmatch(fact):
        was_open = f"{match[1]} exists" in frozen and not any(
            old.startswith(f"{match[1]} ranges") for old in frozen
        )
        return was_open and (float(match[2]) > 0 or float(match[3]) < sys.float_info.max)
    match = REQUIRED.fullmatch(fact)
    return bool(match) and (match[1] == "option top level" or f"{match[1]} exists" in frozen)


def answer(stoker, *arguments):
    result = subprocess.run([*stoker, *arguments], capture_output=True, text=True, check=False)
    return result.stdout + result.stderr


def knows(stoker, *words):
    """Whether the command answers the last word otherwise than it does nonsense."""
    nonsense = words[-1] + "-nonsense"
    refusal = answer(stoker, *words[:-1], nonsense).replace(nonsense, words[-1])
    return answer(stoker, *words) != refusal


def command_facts(stoker, config):
    """The commands and flags that --help names and that are understood, and their JSON keys."""
    facts = {f"flag {flag}" for flag in ("--help", "--version") if knows(stoker, flag)}
    usages = re.findall(
        r"^  stoker (\w+)(.*(?:\n {7,}.*)*)", answer(stoker, "--help"), re.MULTILINE
    )
    for name, usage in usages:
        if knows(stoker, name):
            facts.add(f"command {name}")
        for flag, value in re.findall(r"(--[\w-]+)( [A-Z])?", usage):
            if knows(stoker, name, flag):
                facts.add(f"flag {name} {flag}{' VALUE' if value else ''}")
    for name, *flags in ["bench", "--seconds=0.01"], ["check"]:
        report = subprocess.check_output([*stoker, name, config, *flags, "--json"])
        facts.update(f"{name} --json gives {key}" for key in json.loads(report))
    return facts
