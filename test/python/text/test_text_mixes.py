"""Mixes of text that is tokenized and packed as it is read, with every document counted."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import stoker

COUNT = 600  # documents in each source; one is its own number, three times


@pytest.fixture
def open_mix(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    vocab = {str(n): n for n in range(2 * COUNT + 1)}
    model = {"type": "WordLevel", "vocab": vocab, "unk_token": "0"}
    parts = {"model": model, "pre_tokenizer": {"type": "WhitespaceSplit"}}
    (tmp_path / "tokenizer.json").write_text(json.dumps(parts))
    for name, first in {"web": 1, "code": COUNT + 1}.items():
        texts = [f"{n} {n} {n}" for n in range(first, first + COUNT)]
        pq.write_table(pa.table({"text": texts}), f"{name}.parquet")
        lines = "".join(json.dumps({"text": text}) + "\n" for text in texts)
        (tmp_path / f"{name}.jsonl").write_text(lines)

    def open_loader(*sources, step=(), weigh="tokens", **options):
        common = {"type": "table", "fields": {"text": {"as": "text"}}, "weight": 1}
        dataset = {"type": "mix", "weigh": weigh, "datasets": [common | s for s in sources]}
        steps = [{"tokenize": {"tokenizer": "tokenizer.json", **dict(step)}}]
        usual = {"pack": {"length": 12}, "epoch_steps": 10, "batch_size": 4, "workers": 0}
        return stoker.Loader(
            dataset=dataset, transforms={"text": steps}, shuffle=True, **usual | options
        )

    return open_loader


WEB, CODE = {"path": "web.parquet"}, {"path": "code.parquet"}


def run(loader, state=None):
    with loader:
        if state:
            loader.load_state_dict(state)
        documents = read(loader) or read(loader)  # a state may be from an epoch's end
        return documents, loader.state_dict()


def read(loader):
    return [n for batch in loader for n in batch["input"][:, ::3].ravel().tolist() if n]


@pytest.mark.parametrize("web", [WEB, {"path": "web.jsonl", "stream": True}])
def test_a_source_that_is_named_or_renamed_goes_on_where_it_was(open_mix, web):
    _, state = run(open_mix(web, CODE | {"name": "code"}))
    unbroken, _ = run(open_mix(web, CODE | {"name": "code"}), state)
    renamed, _ = run(open_mix(web | {"name": "web"}, CODE | {"name": "python"}), state)
    assert len(unbroken) == 160
    assert renamed == unbroken


def test_a_source_that_comes_back_repeats_nothing(open_mix):
    first, state = run(open_mix(WEB, CODE))
    second, state = run(open_mix(CODE), [state, state])
    third, _ = run(open_mix(CODE, WEB), state)
    documents = first + second + third
    assert len(set(documents)) == len(documents) > 470


def test_a_refusal_names_the_file_or_the_option(open_mix):
    _, state = run(open_mix(WEB, CODE))
    with pytest.raises(stoker.StateError, match=r"`split\.validation` was not set and is now 0\.1"):
        run(open_mix(WEB, CODE, split={"validation": 0.1}), state)
    with pytest.raises(stoker.StateError, match=r"tokenize\.eos` was not set and is now 0"):
        run(open_mix(WEB, CODE, step={"eos": 0}), state)
    pq.write_table(pa.table({"text": ["1"] * 200}), "web.parquet")
    with pytest.raises(stoker.StateError, match=r"web\.parquet had \d+ bytes and now has"):
        run(open_mix(WEB, CODE), state)


def test_passes_count_within_a_window(open_mix):
    with open_mix(WEB, CODE) as loader:
        read(loader)
        for source in loader.stats["sources"].values():
            assert source["passes"] == pytest.approx(source["samples"] / COUNT, rel=0.2)


def test_weights_of_samples_are_not_taken_for_weights_of_tokens(open_mix):
    with pytest.raises(stoker.ConfigError, match="shares of the tokens"):
        open_mix(WEB, CODE, weigh="samples")


def test_two_ends_to_a_document_are_warned_of(open_mix):
    with pytest.warns(Warning, match="both set `eos`"):
        open_mix(WEB, step={"eos": 0}, pack={"length": 12, "eos": 0}).close()
