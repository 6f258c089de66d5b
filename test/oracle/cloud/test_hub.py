"""hf://, against a stand-in."""

import numpy as np
import pytest
from cloud_rig import ROWS, config_of, npy, refusal, report, rows_of, write

PARTS = {f"data/part {i}/x.npy": npy(part) for i, part in enumerate(np.split(ROWS, 5))}


@pytest.mark.parametrize("pattern", ["data/*/x.npy", "**/*.npy", "data/part {0..4}/x.npy"])
def test_files_are_listed_by_pages_and_read_at_one_commit(stoker, hub, pattern):
    url = hub.commit("owner/name", {**PARTS, "README.md": b"words"})
    hub.page_size = 2
    assert np.array_equal(rows_of(stoker, f"{url}/{pattern}", workers=2), ROWS)
    pinning, *rest = (request.path for request in hub.api.requests)
    assert pinning.endswith("/revision/main") and all(hub.last_commit in path for path in rest)


@pytest.mark.parametrize(
    ("revision", "written"),
    [
        ("v1.0", "v1.0"),
        ("refs/pr/7", "refs/pr/7"),
        ("refs/convert/parquet", "~parquet"),
        ("team/topic", "team%2Ftopic"),
    ],
)
def test_revisions(stoker, hub, revision, written):
    hub.commit("owner/name", {"x.npy": npy(ROWS + 1)})
    url = hub.commit("owner/name", {"x.npy": npy()}, revision)
    assert np.array_equal(rows_of(stoker, f"{url}@{written}/x.npy"), ROWS)


def test_a_renamed_repository_and_a_model_with_no_owner(stoker, hub, setenv):
    hub.commit("owner/gpt", {"tokenizer.json": b"{}"}, kind="models")
    hub.renamed["gpt"], hub.tokens["models/owner/gpt"] = "owner/gpt", "hf_secret"
    setenv(HF_TOKEN="hf_secret")
    assert f"commit: {hub.last_commit}" in report(stoker, "hf://gpt@main/tokenizer.json")


def test_the_token_goes_to_the_hub_alone(stoker, hub, setenv):
    url = hub.commit("owner/name", PARTS)
    hub.tokens["datasets/owner/name"] = "hf_secret"
    assert "that an anonymous user may read; check the name, or set HF_TOKEN" in refusal(
        stoker, url
    )
    write(stoker.folder / ".huggingface/token", "hf_secret\r\n")
    assert "as: the token in " in report(stoker, url)
    assert hub.cdn.requests and not any("hf_secret" in str(r.headers) for r in hub.cdn.requests)
    setenv(HF_TOKEN="other-secret")
    assert "that the token in HF_TOKEN may read" in refusal(stoker, url)


def test_mistakes_say_what_to_do(stoker, hub, setenv):
    url = hub.commit("owner/name", {"x.npy": npy()})
    assert "a dataset's begins with hf://datasets/" in refusal(stoker, "hf://owner/name/x.npy")
    assert "has no branch, tag or commit 'v9'" in refusal(stoker, f"{url}@v9/x.npy")
    assert "no such file" in refusal(stoker, f"{url}/y.npy")
    assert "expected hf://datasets/OWNER/NAME" in refusal(stoker, "hf://datasets/name")
    assert "the hub has no owner/nmae" in stoker.error(config_of("hf://datasets/owner/nmae/*.npy"))
    hub.tokens["datasets/owner/name"] = "hf_secret"
    hub.gated.add("datasets/owner/name")
    assert f"accept its terms at {hub.url}/datasets/owner/name" in stoker.error(
        config_of(f"{url}/*")
    )
    setenv(HF_HUB_OFFLINE="1")
    assert "HF_HUB_OFFLINE is set" in refusal(stoker, url)


def test_the_rate_limit_is_waited_out_without_asking_meanwhile(stoker, hub):
    url = hub.commit("owner/name", PARTS)
    hub.limited = 1
    assert np.array_equal(rows_of(stoker, f"{url}/data/part {{0..4}}/x.npy"), ROWS)
    refused, again = hub.api.requests[:2]
    assert again.time - refused.time >= 1


def test_a_link_is_reused_until_it_expires_and_a_push_changes_nothing(stoker, hub):
    url = hub.commit("owner/name", {"x": bytes(12 << 20), "x.npy": npy()})

    def resolves():
        return sum("/resolve/" in request.path for request in hub.api.requests)

    report(stoker, f"{url}/x")
    assert resolves() == 1 and len(hub.cdn.requests) > 5

    def push_and_expire(request):
        answer, hub.cdn.answer = usual(request), usual
        hub.commit("owner/name", {"x.npy": npy(ROWS + 1)})
        hub.signature += 1
        return answer

    usual, hub.cdn.answer = hub.cdn.answer, push_and_expire
    assert np.array_equal(rows_of(stoker, f"{url}/x.npy", workers=1), ROWS)
    assert resolves() >= 3
