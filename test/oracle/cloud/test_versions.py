"""Files that a table names have no listed version, and branches move. Neither may mix data."""

import itertools

import pytest
from servers.stand_in import file_answer


def table_naming(stoker, urls, **options):
    (stoker.folder / "t.csv").write_text("file\n" + "".join(f"{url}\n" for url in urls))
    dataset = {"type": "table", "path": "t.csv", "fields": {"x": {"from": "file", "as": "bytes"}}}
    return {"dataset": dataset, "batch_size": 1, "shuffle": False, **options}


def contents(stoker, config):
    return {batch["x"].tobytes() for batch in stoker.batches(config)}


def test_workers_agree_on_the_version_of_a_named_file(stoker, stand_in):
    numbers = itertools.count()
    web = stand_in(lambda request: file_answer(request, b"%d" % (n := next(numbers) % 10), n))
    config = table_naming(stoker, [f"{web.url}/x"] * 40, workers=2, disk_cache="off")
    assert "/x: it has changed since" in stoker.error(config)


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("table", ["local", "on the hub"])
def test_all_processes_read_one_commit(stoker, hub, start, table):
    numbers = itertools.count()

    def push():
        files = dict.fromkeys((f"{n}.txt" for n in range(16)), b"%d" % next(numbers))
        return hub.commit("owner/name", {**files, "t.csv": "\n".join(["file", *files]).encode()})

    def push_after_each_question(request):
        answer = usual(request)
        if "/revision/" in request.path:
            push()
        return answer

    url = push()
    usual, hub.api.answer = hub.api.answer, push_after_each_question
    config = table_naming(stoker, [f"{url}/{n}.txt" for n in range(16)], workers=2, start=start)
    if table == "on the hub":
        config["dataset"]["path"] = f"{url}/t.csv"
    found = contents(stoker, config)
    assert len(found) == 1 and (table == "local" or found == {b"0"})


def test_the_cache_gives_nothing_of_another_loaders_commit(stoker, hub):
    url = hub.commit("owner/name", {"a.txt": b"old", "b.txt": b"old"})
    config = table_naming(stoker, [f"{url}/a.txt", f"{url}/b.txt"], workers=0, read_ahead=False)

    def run_another_after_a_push(request):
        if "/resolve/" in request.path:
            hub.api.answer = usual
            hub.commit("owner/name", {"a.txt": b"new", "b.txt": b"new"})
            others.append(stoker.run("dump", config, "subset=[1]").returncode)
        return usual(request)

    usual, hub.api.answer, others = hub.api.answer, run_another_after_a_push, []
    assert contents(stoker, config) == {b"old"}
    assert others == [0]


def test_ranks_are_told_to_name_the_commit(stoker, hub):
    url = hub.commit("owner/name", {"t.csv": b"n\n1\n2\n"})
    dataset = {"type": "table", "path": f"{url}/t.csv", "fields": {"n": {"as": "int"}}}
    config = {"dataset": dataset, "batch_size": 1, "workers": 0, "rank": 0}
    assert f"write @{hub.last_commit} into" in stoker.run("dump", config, "world_size=2").stderr
    assert not stoker.run("dump", config).stderr
    dataset["path"] = f"{url}@{hub.last_commit}/t.csv"
    assert not stoker.run("dump", config, "world_size=2").stderr
