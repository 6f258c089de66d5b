"""Checks a build against what is frozen, or freezes what it adds."""

import argparse
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import c_interface
import kept_loaders
import kept_resumes
import python_interface
import sample_data
import text_interface

HERE = Path(__file__).resolve().parent
HEADER = HERE.parents[1] / "include/stoker.h"
PYTHON_SOURCE = HERE.parents[1] / "python"


def prepare(work):
    sample_data.write_all(work)
    shutil.copytree(HERE / "loaders", work, dirs_exist_ok=True)


def facts_of(build, work):
    listing = c_interface.output_of(build / "test/compatibility/list_options")
    return (
        c_interface.symbol_facts(build / "lib/libstoker.so")
        | c_interface.header_facts(HEADER)
        | python_interface.package_facts(PYTHON_SOURCE)
        | text_interface.option_facts(listing)
        | text_interface.command_facts([build / "bin/stoker"], work / "defaults.yaml")
    )


def broken_facts(frozen, facts):
    lost = [f"no longer so: {f}" for f in frozen if not text_interface.still_holds(f, facts)]
    new = [f"newly so: {f}" for f in facts - frozen if text_interface.is_new_demand(f, frozen)]
    return sorted(lost + new)


def config_of(name, work):
    return work / f"{name.partition('.')[0]}.yaml"


def broken_loaders(folder, stoker, work):
    for file in sorted(folder.glob("*.json")):
        config = config_of(file.stem, work)
        if fault := kept_loaders.fault(stoker, config, json.loads(file.read_text())):
            yield f"loaders/{config.name}, as in {file.name}: {fault}"


def frozen_facts(folder):
    file = folder / "interface.txt"
    return set(file.read_text().splitlines()) if file.exists() else set()


def new_loaders(folder, work):
    names = [*sorted(config.stem for config in work.glob("*.yaml")), *kept_resumes.RESUMES]
    return [name for name in names if not (folder / f"{name}.json").exists()]


def freeze_loader(folder, name, stoker, work):
    config = config_of(name, work)
    if name in kept_resumes.RESUMES:
        record = kept_resumes.record(stoker, config, name)
    else:
        record = kept_loaders.record(stoker, config)
    if fault := kept_loaders.fault(stoker, config, record):
        sys.exit(f"the loader {name} does not repeat itself, {fault}")
    batches = ",\n".join(map(json.dumps, record.pop("batches")))
    head = json.dumps(record).removesuffix("}")
    (folder / f"{name}.json").write_text(f'{head},\n"batches": [\n{batches}]}}\n')


def freeze(folder, facts, stoker, work):
    folder.mkdir(exist_ok=True)
    for name in new_loaders(folder, work):
        freeze_loader(folder, name, stoker, work)
    lines = sorted(frozen_facts(folder) | facts)
    (folder / "interface.txt").write_text("".join(f"{line}\n" for line in lines))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "freeze"])
    parser.add_argument("build", type=Path)
    parser.add_argument("--frozen", type=Path, default=HERE / "frozen")
    parser.add_argument("--emulator", help="runs a cross build, of which only loaders are checked")
    options = parser.parse_args()
    folder, build = options.frozen, options.build.resolve()
    stoker = [*shlex.split(options.emulator or ""), build / "bin/stoker"]
    frozen = frozen_facts(folder)
    if not frozen and options.action == "check":
        sys.exit(f"{folder} holds nothing to check; `make freeze` fills it")
    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        prepare(work)
        facts = frozen if options.emulator else facts_of(build, work)
        if broken := [*broken_facts(frozen, facts), *broken_loaders(folder, stoker, work)]:
            sys.exit("\n".join(["What a release promised has changed:", *broken]))
        news = f"{len(facts - frozen)} facts and {len(new_loaders(folder, work))} loaders"
        if options.action == "freeze":
            freeze(folder, facts, stoker, work)
            print(f"Added {news}.")
        else:
            print(f"All that is frozen still works; `make freeze` would add {news}.")


if __name__ == "__main__":
    main()
