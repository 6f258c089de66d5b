"""Datasets at URLs, against their local copies."""

import json
import os

import pytest
import remote_data
from remote_data import COUNT, configs

CASES = list(configs(""))


@pytest.fixture
def local(stoker, tmp_path):
    stoker.needs("CURL")
    remote_data.write_all(tmp_path / "data")
    return configs(tmp_path / "data")


@pytest.fixture
def remote(server):
    return configs("s3://data")


@pytest.mark.parametrize("case", CASES)
def test_batches_and_states_are_those_of_a_local_copy(stoker, local, remote, case):
    expected = stoker.lines(local[case])
    assert len(expected) > 3
    assert stoker.lines(remote[case], "--batches=2", "--save-state=state") == expected[:2]
    assert stoker.lines(local[case], "--resume=state", "--batches=1", "--save-state=state")
    assert stoker.lines(remote[case], "--resume=state", "disk_cache=off") == expected[3:]


@pytest.mark.parametrize("option", ["workers=2", "workers=0", "start=spawn"])
def test_a_stream_goes_on_in_the_lanes_of_its_state(stoker, local, remote, option):
    options = "job_lanes=auto", "epoch_steps=20", option
    for here, there in (local, remote), (remote, local):
        expected = stoker.lines(here["tar stream"], *options)
        stoker.lines(here["tar stream"], *options, "--batches=3", "--save-state=state")
        assert stoker.lines(there["tar stream"], *options, "--resume=state") == expected[3:]


def test_shards_that_are_streamed_only_at_a_url_say_so(stoker, local, remote):
    here, there = local["tar"], remote["tar"]
    del here["dataset"]["stream"], there["dataset"]["stream"]
    for saver, loader, advice in (here, there, "false"), (there, here, "true"):
        stoker.lines(saver, "--batches=1", "--save-state=state")
        assert f"`dataset.stream: {advice}`" in stoker.error(loader, "--resume=state")
        assert stoker.lines(loader, "--resume=state", f"dataset.stream={advice}")
    assert "`dataset.index`" in stoker.error(there, "rank=0", "world_size=2")


@pytest.mark.parametrize(
    ("case", "option", "message"),
    [
        ("images", "dataset.path=az://data/photos", "az://data/photos: stoker reads URLs that"),
        ("table", "dataset.path=s3a://data/table.csv", "begin with s3://"),
        ("packs", "dataset.path=s3://data/web9", "s3://data/web9: there is no such file"),
        ("npy", "cache_dir=s3://data/cache", "not a URL"),
        ("npy", "trace=s3://data/trace", "on this machine"),
        ("npy", "--save-state=s3://data/state", "use a local path"),
        ("npy", "--resume=s3://data/state", "use a local path"),
    ],
)
def test_a_url_is_never_taken_for_a_local_path(stoker, local, remote, case, option, message):
    assert message in stoker.error(remote[case], option)
    assert not (stoker.folder / "s3:").exists()


def test_a_real_s3_server_gives_every_type(stoker, local, bucket, tmp_path):
    remote = configs(bucket.upload(tmp_path / "data"))
    for case in "images", "tar", "table", "npz", "packs":
        assert stoker.lines(remote[case]) == stoker.lines(local[case])


@pytest.mark.parametrize("option", ["workers=0", "start=spawn"])
def test_a_web_server_gives_the_files_that_a_table_names(stoker, local, server, option):
    config = configs(f"{server.url}/data")["table"]
    config["dataset"]["path"] += "?signature=a/b"
    assert stoker.lines(config, option) == stoker.lines(local["table"])


def test_a_local_table_may_name_urls(stoker, local, server, tmp_path):
    expected = stoker.lines(local["table"])
    table = tmp_path / "data/table.csv"
    table.write_text(table.read_text().replace("./", "s3://data/"))
    server.set(delay_ms=10)
    assert stoker.lines(local["table"]) == expected
    assert server.counters()["most_in_flight"] > 16


@pytest.mark.parametrize("pattern", ["*.tar", "**/[0-2].tar", "*/?.tar", "a/**", "{1,0}*.tar"])
def test_wildcards_match_as_on_a_disk(stoker, local, remote, tmp_path, pattern):
    for number, name in enumerate(["a/0.tar", "a/b/1.tar", "a-b/2.tar", ".a/1.tar", ".1.tar"]):
        (tmp_path / "data" / name).parent.mkdir(exist_ok=True)
        remote_data.write_shard(tmp_path / "data" / name, [100 + number])
    found = stoker.lines(remote["tar"], f"dataset.path=s3://data/{pattern}")
    assert found == stoker.lines(local["tar"], f"dataset.path=data/{pattern}")


def test_a_folder_takes_one_listing_and_one_request_an_image(stoker, local, remote, server):
    stoker.lines(remote["weights"], "weights=null")
    counted = server.counters()
    assert (counted["lists"], counted["heads"], counted["gets"]) == (1, 0, COUNT)
    server.clear()
    stoker.lines(remote["weights"], "weights=null")
    assert server.counters()["requests"] == 1


def test_a_name_with_brackets_comes_before_the_pattern(stoker, local, remote, tmp_path):
    remote_data.write_shard(tmp_path / "data/a[1].tar", [1, 2, 3])
    remote_data.write_shard(tmp_path / "data/a1.tar", [4])
    named = stoker.lines(local["tar"], f"dataset.path={tmp_path}/data/a[1].tar")
    matched = stoker.lines(local["tar"], f"dataset.path={tmp_path}/data/a[12].tar")
    assert stoker.lines(remote["tar"], "dataset.path=s3://data/a[1].tar") == named != matched
    assert stoker.lines(remote["tar"], "dataset.path=s3://data/a[12].tar") == matched


def test_many_names_take_a_listing_in_place_of_a_look_each(stoker, local, remote, server, tmp_path):
    for number in range(70):
        remote_data.write_shard(tmp_path / f"data/part-{number:02}.tar", [number])
    assert stoker.lines(remote["tar"], "dataset.path=s3://data/part-{00..69}.tar")
    assert server.counters()["heads"] == 0
    assert "part-70.tar" in stoker.error(remote["tar"], "dataset.path=s3://data/part-{00..70}.tar")


@pytest.mark.parametrize("option", ["workers=0", "workers=2", "disk_cache=off"])
def test_reads_overlap_across_batches_under_weights(stoker, local, remote, server, option):
    server.set(delay_ms=20)
    stoker.lines(remote["weights"], option, "batch_size=2")
    assert server.counters()["most_in_flight"] > 16


def test_workers_fetch_for_themselves_once_the_cache_refuses(stoker, server, tmp_path):
    """Otherwise one worker asks for a sample in vain, and another must ask again and wait."""
    count, content = 2000, remote_data.jpeg(0)
    (tmp_path / "data/many/a").mkdir(parents=True)
    for n in range(count):
        (tmp_path / f"data/many/a/{n}.jpg").write_bytes(content)
    cache = tmp_path / f"cache/remote-{os.geteuid()}"
    cache.mkdir(parents=True, mode=0o700)
    for shelf in range(256):
        (cache / f"{shelf:02x}").write_text("a file in the folder's place")
    stoker.needs("CURL")
    options = {"cache_dir": "cache", "workers": 4, "batch_size": 10, "prefetch": 8, "shuffle": True}
    configs = [{"dataset": {"type": "images", "path": f"{at}data/many"}} for at in ("", "s3://")]
    local, remote = (stoker.lines(config | options, "--batches=50") for config in configs)
    assert local == remote
    # A slow request is sent twice. The server counts both, and the loader only the first reply.
    result = stoker.run("bench", configs[1] | options, "--epochs=1", "--json")
    assert result.returncode == 0, result.stderr
    # What was planned before the first batch came, and the next epoch's start, add about 600.
    assert count <= json.loads(result.stdout)["fetched_bytes"] / len(content) < count + 900


def test_shards_with_no_index_are_streamed_and_fetched_once(
    stoker, local, remote, server, tmp_path
):
    del remote["tar"]["dataset"]["stream"]
    assert stoker.lines(remote["tar"]) == stoker.lines(local["tar stream"])
    size = sum(shard.stat().st_size for shard in tmp_path.glob("data/*.tar"))
    assert server.counters()["body_bytes"] <= 1.1 * size
    assert len(stoker.lines(remote["tar"], "subset={stop: 16}", "job_lanes=off")) == 2


@pytest.mark.parametrize("disk_cache", ["1TiB", "1GiB", "off"])
def test_a_stream_of_large_members_is_the_same_wherever_they_wait(
    stoker, local, remote, server, tmp_path, disk_cache
):
    """In the disk cache if that is roomy, and else in memory. The last shard is cut short."""
    for shard in range(4):
        numbers = range(24 * shard, 24 * shard + 24)
        remote_data.write_shard(tmp_path / f"data/{shard}.tar", numbers, 20_000)
    os.truncate(tmp_path / "data/3.tar", 300_000)
    options = "dataset.shuffle_bytes=600KiB", "job_lanes=2", "on_error=replace", "batch_size=4"
    expected = stoker.lines(local["tar stream"], *options)
    options += (f"disk_cache={disk_cache}",)
    assert stoker.lines(remote["tar stream"], *options) == expected
    size = sum(shard.stat().st_size for shard in tmp_path.glob("data/*.tar"))
    assert server.counters()["body_bytes"] <= 1.5 * size
    stoker.lines(remote["tar stream"], *options, "--batches=7", "--save-state=state")
    assert stoker.lines(remote["tar stream"], *options, "--resume=state") == expected[7:]


@pytest.mark.parametrize("case", ["images", "tar", "tar stream", "table", "packs"])
def test_faults_change_no_batch(stoker, local, remote, server, case):
    server.set(faults="reset,short,429,500,503", fault_share=0.2)
    assert stoker.lines(remote[case]) == stoker.lines(local[case])
    assert server.counters()["faults"] > 0


@pytest.mark.parametrize("case", ["weights", "table", "table stream"])
def test_an_outage_is_no_bad_sample(stoker, local, remote, server, case):
    server.set(faults="503", fault_share=1, match="41")
    options = "on_error=replace", "max_errors=100", "retry_for=100ms", "--batches=50"
    message = stoker.error(remote[case], *options)
    assert "s3://data/photos/class 2/41+#.jpg" in message
    assert "503" in message
    assert "replaced" not in message


@pytest.mark.parametrize(
    ("path", "advice"),
    [("*.tar", "name them with braces"), ("9.tar", "404"), ("photos", "`stoker index`")],
)
def test_what_a_web_server_cannot_do_is_said(stoker, local, server, path, advice):
    config = local["images" if path == "photos" else "tar"]
    assert advice in stoker.error(config, f"dataset.path={server.url}/data/{path}")


def test_bench_counts_requests_and_blames_the_network(stoker, local, remote, server):
    server.set(delay_ms=5)
    options = "read_ahead=false", "workers=0", "--epochs=1"
    figures = json.loads(stoker.run("bench", remote["tar"], *options, "--json").stdout)
    assert figures["requests"] == server.counters()["requests"]
    assert figures["fetched_bytes"] == server.counters()["body_bytes"]
    report = stoker.run("bench", remote["table"], *options).stdout
    assert "The network is the limit" in report
    assert "0 retries" in report
