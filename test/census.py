"""Compares the tests that ran with those that the source holds, and prints the totals.

A RESULTS path is a report, or a build's `results` folder of them: TAP from a C program, and JUnit
XML from pytest. A test counts as skipped if its file ran without it, whatever the cause.
"""

import argparse
import ast
import re
import sys
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

C_TEST = re.compile(r"^\s*START_TEST\((\w+)\)|^int (LLVMFuzzerTestOneInput)\(", re.MULTILINE)
TAP_LINE = re.compile(r"^(ok|not ok) \d+ - [^:]*:[^:]*:(\w+):", re.MULTILINE)
EVERY = "every"  # in place of a build: the tests need rights that the machine may not give
ABSENT = "not in this build, or not for this machine"


class Result(NamedTuple):
    file: str
    test: str
    outcome: str  # passed, failed or skipped
    reason: str = ""


def tests_in(file):
    text = file.read_text()
    if file.suffix == ".c":
        return {check or fuzzer for check, fuzzer in C_TEST.findall(text)}
    module = ast.parse(text)
    classes = [node for node in module.body if isinstance(node, ast.ClassDef)]
    return {
        node.name
        for scope in [module, *classes]
        for node in scope.body
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
        and node.name.startswith("test_")
    }


def source_folders():
    return [path for path in Path().iterdir() if not path.name.startswith((".", "build"))]


def files_in(folders, suffixes):
    return sorted(path for f in folders for path in f.rglob("*") if path.suffix in suffixes)


def tests_by_file(folders):
    """Goes by what a file holds, since a wrong name or place is one way for tests to get lost."""
    found = {file: tests_in(file) for file in files_in(folders, (".c", ".py"))}
    return {str(f): tests for f, tests in found.items() if tests or f.name.startswith("test_")}


def read_tap(report, source):
    """results/test/base/test_io.tap is that of test/base/test_io.c."""
    file = str(report.with_suffix(".c")).rpartition("results/")[2]
    results = [
        Result(file, test, "passed" if verdict == "ok" else "failed")
        for verdict, test in TAP_LINE.findall(report.read_text(errors="replace"))
    ]
    return results + absent(file, results, source)


def read_junit(report, source):
    results, reasons = [], {}
    for case in ElementTree.parse(report).iter("testcase"):
        file, test, skip = case.get("file", ""), case.get("name"), case.find("skipped")
        reasons.setdefault(file, ABSENT)
        if case.find("failure") is not None or case.find("error") is not None:
            results.append(Result(file, test, "failed"))
        elif skip is None:
            results.append(Result(file, test, "passed"))
        elif case.get("classname"):
            results.append(Result(file, test, "skipped", skip.get("message", "")))
        else:  # the whole module
            reasons[file] = skip.text
    return results + [r for file in reasons for r in absent(file, results, source, reasons[file])]


def function_of(result):
    return result.test.partition("[")[0]


def absent(file, results, source, reason=ABSENT):
    seen = {function_of(result) for result in results if result.file == file}
    return [
        Result(file, test, "skipped", reason) for test in sorted(source.get(file, set()) - seen)
    ]


def read_results(path, source):
    readers = {".tap": read_tap, ".xml": read_junit}
    reports = [path] if path.is_file() else sorted(path.rglob("*.*"))
    return [result for report in reports for result in readers[report.suffix](report, source)]


def describe(result):
    return f"{result.file}::{result.test}" + (f": {result.reason}" if result.reason else "")


def read_rules(rules_file):
    """Each line of the file has a pattern for the build's folder, and one for what it may skip."""
    lines = [line for line in rules_file.read_text().splitlines() if line and line[0] != "#"]
    return [line.split(maxsplit=1) for line in lines]


def undeclared_skips(runs, rules_file):
    rules = [("*" if build == EVERY else build, tests) for build, tests in read_rules(rules_file)]
    for path, results in runs.items():
        allowed = [tests for build, tests in rules if fnmatchcase(str(path.parent), build)]
        for skip in (describe(result) for result in results if result.outcome == "skipped"):
            if not any(fnmatchcase(skip, tests + "*") for tests in allowed):
                yield f"{path.parent} skipped what {rules_file} does not allow: {skip}"


def lost_tests(runs, source, rules_file):
    excused = [tests + "*" for build, tests in read_rules(rules_file) if build == EVERY]
    yield from (f"{path} holds no result" for path, results in runs.items() if not results)
    ran = {(r.file, function_of(r)) for run in runs.values() for r in run if r.outcome != "skipped"}
    for file, tests in source.items():
        if not tests:
            yield f"{file} holds no test"
        for name in (f"{file}::{t}" for t in sorted(tests) if (file, t) not in ran):
            if not any(fnmatchcase(name, pattern) for pattern in excused):
                yield f"{name} ran in no build"


def missing_libraries(build):
    """Some tests lose only a case, and not their name, when a library is missing."""
    product = [folder for folder in source_folders() if folder.name != "test"]
    text = "".join(file.read_text() for file in files_in(product, (".c",)))
    found = set(re.findall(r"-D(\w+)", (build / "flags").read_text()))
    wanted = set(re.findall(r"\bHAVE_\w+", text))
    return [f"{build} was made without {name}" for name in sorted(wanted - found)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", nargs="+", type=Path, metavar="RESULTS")
    parser.add_argument(
        "--strict",
        type=Path,
        metavar="MAY_SKIP",
        help="fail unless every test ran somewhere, this file allows every skip, and the first "
        "build has every library",
    )
    arguments = parser.parse_args()
    # A user's tree may hold other people's code, such as a virtual environment.
    source = tests_by_file(source_folders() if arguments.strict else [Path("test")])
    runs = {path: read_results(path, source) for path in arguments.results}
    results = [result for run in runs.values() for result in run]
    faults = [f"failed: {describe(r)}" for r in results if r.outcome == "failed"]
    if arguments.strict:
        faults += undeclared_skips(runs, arguments.strict)
        faults += lost_tests(runs, source, arguments.strict)
        faults += missing_libraries(arguments.results[0].parent)
        skips = []
    else:
        skips = [f"skipped: {describe(r)}" for r in results if r.outcome == "skipped"]
    counts = Counter(result.outcome for result in results)
    totals = f"{counts['passed']} passed, {len(faults)} failed, {counts['skipped']} skipped"
    print(*skips, *faults, totals, sep="\n")
    return bool(faults)


if __name__ == "__main__":
    sys.exit(main())
