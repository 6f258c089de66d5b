"""The steps for speech, among Python's functions, buckets and other kinds of dataset."""

import io

import numpy as np
import pytest
import soundfile
import stoker
from speech_rig import batches, copied, dataset_of, open_loader, samples, table_of, voice

AT_16K = ["mono", {"resample": 16000}]
KALDI = {"log_mel": {"preset": "kaldi"}}
LENGTHS = [3000, 8000, 9001, 500]


@pytest.fixture
def dataset(tmp_path):
    return dataset_of(tmp_path, [voice(frames, frames) for frames in LENGTHS])


def with_lengths(frames, **options):
    return {"fixed_length": {"frames": frames, "lengths": True, **options}}


def lengths(dataset, steps):
    [batch] = batches(dataset, steps, batch_size=4)
    return batch["audio_lengths"].tolist() if "audio_lengths" in batch else None


@pytest.mark.parametrize("format", ["NIST", "CAF", "AU", "W64"])
def test_rarer_sounds_from_a_python_dataset_are_recognised(format):
    file = io.BytesIO()
    soundfile.write(file, voice(500), 16000, "PCM_16", format=format)
    [batch] = batches([{"audio": file.getvalue()}], ["mono"], collate={"audio": "pad"})
    np.testing.assert_allclose(batch["audio"][0], voice(500), atol=1e-4)


def test_true_lengths_follow_the_steps(dataset):
    fixed = [*AT_16K, with_lengths(8000)]
    assert lengths(dataset, fixed) == [3000, 8000, 8000, 500]
    assert lengths(dataset, [*fixed, {"resample": 8000}]) == [1500, 4000, 4000, 250]
    assert lengths(dataset, [*fixed, "log_mel"]) == [19, 50, 50, 4]
    assert lengths(dataset, [*fixed, KALDI]) == [17, 48, 48, 1]
    assert lengths(dataset, [KALDI, with_lengths(50)]) == [17, 48, 50, 1]
    middle = with_lengths(6000, crop="center")
    assert lengths(dataset, [*fixed, middle]) == [2000, 6000, 6000, 0]
    assert lengths(dataset, [*fixed, {"fixed_length": 4000}]) == [3000, 4000, 4000, 500]
    assert lengths(dataset, ["mono", {"fixed_length": 9}]) is None


def test_true_lengths_pass_functions_that_keep_the_frames(dataset):
    fixed = [*AT_16K, with_lengths(8000)]
    steps = [*fixed, lambda x: x / 2, "log_mel", np.negative, "spec_augment", np.abs]
    assert lengths(dataset, steps) == [19, 50, 50, 4]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [
        ([with_lengths(8000)], "shape still varies"),
        (["mono", {"fixed_length": {"seconds": 1, "lengths": True}}], "shape still varies"),
        (["mono", with_lengths(8000), {"speed": [0.9, 1.1]}], "shape still varies"),
        (["mono", with_lengths(8000), lambda x: x[::2]], "changes the number"),
        (["mono", with_lengths(8000), lambda x: x[::2], {"fixed_length": 9}], "changes the number"),
        (["mono", with_lengths(8000), lambda x: {"a": x, "b": x}], "several fields"),
        ({"from": "audio", "count": 2, "steps": ["mono", with_lengths(8000)]}, "has a `count`"),
    ],
)
def test_true_lengths_that_cannot_be_given_are_refused(dataset, steps, reason):
    with pytest.raises(stoker.ConfigError, match=f"`lengths: true` cannot .*{reason}"):
        open_loader(dataset, steps)


def test_true_lengths_among_views(dataset):
    views = {"a": {"from": "audio", "steps": ["mono", with_lengths(8000)]}}
    views["b"] = {"from": "a", "steps": [{"speed": [0.9, 1.1]}]}
    with stoker.Loader(dataset=dataset, transforms=views, batch_size=4, workers=0) as loader:
        assert next(iter(loader))["a_lengths"].tolist() == [3000, 8000, 8000, 500]
    with pytest.raises(stoker.ConfigError, match="'a_lengths', and another field has that name"):
        stoker.Loader(dataset=dataset, transforms={"a": views["a"], "a_lengths": views["b"]})


@pytest.mark.parametrize("layout", ["mels_first", "frames_first"])
def test_features_are_normalized_cut_and_converted(dataset, layout):
    mel = {"log_mel": {"preset": "kaldi", "mels": 3, "layout": layout}}
    turned = np.transpose if layout == "mels_first" else np.asarray
    mean, std = [1, 2, 3], 4
    steps = [mel, {"normalize": {"mean": mean, "std": std}}, {"fixed_length": 20}]
    got = samples(dataset, [*steps, {"output": {"dtype": "float16"}}])
    for plain, result in zip(samples(dataset, [mel]), got, strict=True):
        wanted = ((turned(plain) - np.float32(mean)) / std)[:20]
        wanted = np.pad(wanted, ((0, 20 - len(wanted)), (0, 0))).astype(np.float16)
        np.testing.assert_array_equal(turned(result), wanted)


def test_a_channel_is_chosen(tmp_path):
    sound = np.stack([voice(300, seed) for seed in range(3)], 1)
    dataset = dataset_of(tmp_path, [sound] * 30)
    np.testing.assert_array_equal(samples(dataset, [{"channel": 2}])[0], sound[:, 2])
    drawn = {got.tobytes() for got in samples(dataset, [{"channel": "random"}])}
    assert drawn == {channel.tobytes() for channel in sound.T}
    with pytest.raises(stoker.Error, match=r"0\.wav.*no channel 3: the sound has 3"):
        samples(dataset, [{"channel": 3}])


def test_speed_moves_the_length_and_the_pitch(tmp_path):
    tone = np.sin(2 * np.pi * 500 * np.arange(9900) / 16000)
    got = samples(dataset_of(tmp_path, [tone] * 24), ["mono", "speed"])
    assert {len(sound) for sound in got} == {11000, 9900, 9000}
    for sound in got:
        wanted = np.sin(2 * np.pi * 500 * np.arange(len(sound)) * (9900 / len(sound)) / 16000)
        np.testing.assert_allclose(sound[20:-20], wanted[20:-20], 0, 2e-3)


@pytest.mark.parametrize("layout", ["mels_first", "frames_first"])
def test_masks_are_bands_within_their_bounds(tmp_path, layout):
    dataset = dataset_of(tmp_path, [voice(3200)] * 150)
    start = [*AT_16K, {"fixed_length": 4800}, {"log_mel": {"mels": 10, "layout": layout}}]
    turned = np.asarray if layout == "mels_first" else np.transpose
    plain = turned(samples(dataset, start)[0])
    masks = {"freq_masks": 1, "freq_width": 3, "time_masks": 1, "time_share": 0.25, "fill": "mean"}
    bands, runs = [], []
    for got in map(turned, samples(dataset, [*start, {"spec_augment": masks}])):
        masked = got != plain
        np.testing.assert_allclose(got[masked], plain[:, :20].mean(), 0, 1e-6)
        mels, frames = masked[:, :20].all(1), masked[:, :20].all(0)
        np.testing.assert_array_equal(masked, np.pad(mels[:, None] | frames, ((0, 0), (0, 10))))
        bands.append(np.flatnonzero(mels))
        runs.append(np.flatnonzero(frames))
    for drawn, widest, extent in (bands, 3, 10), (runs, 5, 20):
        assert all((np.diff(places) == 1).all() for places in drawn)
        assert set(map(len, drawn)) == set(range(widest + 1))
        assert set(np.concatenate(drawn)) == set(range(extent))


def test_arrays_take_the_steps_once_they_have_a_rate(tmp_path):
    sounds = [voice(frames, 1, 8000) for frames in (900, 1700)]
    arrays = [{"audio": sound.astype(np.float64)} for sound in sounds]
    wanted = samples(dataset_of(tmp_path, sounds, 8000), [{"resample": 16000}, "log_mel"])
    got = samples(arrays, [{"resample": {"from": 8000, "rate": 16000}}, "log_mel"])
    for one, other in zip(got, wanted, strict=True):
        np.testing.assert_array_equal(one, other)
    with pytest.raises(stoker.ConfigError, match="has no sample rate"):
        samples(arrays, ["log_mel"])
    ones = [{"audio": np.ones((frames, 40), np.float32)} for frames in (30, 50)]
    masks = {"freq_masks": 5, "time_masks": 0, "layout": "frames_first"}
    for got in samples(ones, [{"spec_augment": masks}]):
        assert (got == got[0]).all() and set(got[0]) == {0, 1}
    with pytest.raises(stoker.ConfigError, match="which axis"):
        samples(ones, ["spec_augment"])


@pytest.fixture
def segments(tmp_path):
    soundfile.write(tmp_path / "long.flac", voice(40000), 16000)
    rows = [{"file": "long.flac", "at": i / 16, "for": 0.1 + i % 7 / 16} for i in range(30)]
    return table_of(tmp_path, rows, offset="at", duration="for")


def test_buckets_of_augmented_segments_are_the_same_for_any_workers_and_resume(segments):
    steps = [*AT_16K, "speed", "log_mel", "spec_augment"]
    options = {"bucket": {"budget": 120}, "shuffle": True, "batch_size": 8}
    wanted = batches(segments, steps, **options)
    assert sum(len(batch["audio"]) for batch in wanted) == 30
    for batch in wanted:
        rows, mels, frames = batch["audio"].shape
        assert mels == 80 and rows * frames <= 120 and batch["audio_lengths"].max() == frames
    with open_loader(segments, steps, workers=2, **options) as loader:
        each = iter(loader)
        got = [copied(next(each)) for _ in range(3)]
        state = loader.state_dict()
    with open_loader(segments, steps, workers=1, start="spawn", **options) as loader:
        loader.load_state_dict(state)
        got += map(copied, loader)
    np.testing.assert_equal(got, wanted)


def test_a_function_of_the_whole_sample_gets_the_segment_as_a_file(segments):
    def measure(sample):
        return {**sample, "frames": soundfile.info(io.BytesIO(sample["audio"])).frames}

    steps = ["mono", with_lengths(8000)]
    [wanted] = batches(segments, steps, batch_size=30)
    [got] = batches(segments, steps, batch_size=30, map=stoker.Map(measure, first=True))
    np.testing.assert_array_equal(got["audio"], wanted["audio"])
    np.testing.assert_array_equal(got["frames"], wanted["audio_lengths"])


@pytest.mark.parametrize("held", [False, True])
def test_segments_in_parquet(tmp_path, held):
    import pyarrow as pa
    import pyarrow.parquet as pq

    soundfile.write(tmp_path / "a.flac", voice(22050), 22050)
    whole = soundfile.read(tmp_path / "a.flac", dtype="float32")[0]
    file = {"bytes": (tmp_path / "a.flac").read_bytes() if held else None, "path": "a.flac"}
    audio = pa.array([file] * 4, pa.struct({"bytes": pa.binary(), "path": pa.string()}))
    columns = {"audio": audio, "start": [0.2, None, 0.5, 0.1], "stop": [0.4, 0.6, None, 0.1]}
    pq.write_table(pa.table(columns), tmp_path / "t.parquet")
    fields = {"audio": {"as": "audio", "offset": "start", "end": "stop"}}
    dataset = {"type": "table", "path": str(tmp_path / "t.parquet"), "fields": fields}
    with open_loader(dataset, ["mono"], collate={"audio": "pad"}) as loader:
        each = iter(loader)
        for wanted in whole[4410:8820], whole[:13230], whole[11025:]:
            batch = next(each)
            assert set(batch) == {"audio", "audio_lengths"}
            np.testing.assert_array_equal(batch["audio"][0], wanted)
        with pytest.raises(stoker.Error, match=r"row 3.*column 'stop' leaves nothing"):
            next(each)
    fields["audio"]["end"] = "stpo"
    with pytest.raises(stoker.ConfigError, match="stpo"):
        open_loader(dataset, [])


def test_hugging_face_audio_columns_give_features_at_their_rate(tmp_path):
    import datasets

    wanted = samples(dataset_of(tmp_path, [voice(4000)], 8000), [*AT_16K, "log_mel"])
    file = {"bytes": (tmp_path / "0.wav").read_bytes(), "path": None}
    rows = datasets.Dataset.from_dict({"audio": [file]})
    rows = rows.cast_column("audio", datasets.Audio(sampling_rate=16000))
    rows.to_parquet(tmp_path / "t.parquet")
    for dataset in rows, {"type": "table", "path": str(tmp_path / "t.parquet")}:
        np.testing.assert_equal(samples(dataset, ["log_mel"]), wanted)


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([{"resample": 8000}, "log_mel"], "put `resample: 16000` before"),
        (["spec_augment"], "put `log_mel` before it"),
        (["log_mel", "mono"], "move it before `log_mel`"),
        (["log_mel", {"fixed_length": {"seconds": 30}}], "features are cut to `frames`"),
        ([{"log_mel": {"hop_ms": 5}}], "only for `preset: kaldi`"),
        ([*AT_16K, {"log_mel": {"preset": "kaldi", "high_hz": 9000}}], "ends at 8000"),
        (["log_mel", {"spec_augment": {"fill": "zero"}}], "a number, or mean"),
        (["log_mel", {"spec_augment": {"layout": "frames_first"}}], "the other layout"),
        (["log_mel", {"normalize": {"mean": [1, 2], "std": 1}}], "each of the 80 mels"),
        (["log_mel", {"output": {"dtype": "float16"}}, "spec_augment"], "must be the last"),
        ([{"speed": [0.9, 110]}], "0.1 to 10"),
        ([{"resample": {"from": 8000, "rate": 16000}}], "a file tells its own rate"),
    ],
)
def test_wrong_steps_are_explained(dataset, steps, words):
    with pytest.raises(stoker.ConfigError, match=words):
        open_loader(dataset, steps)


@pytest.mark.parametrize(
    ("sound", "rate", "words"),
    [
        (np.zeros((800, 2)), 16000, "has 2 channels"),
        (np.zeros(800), 8000, "the sound has 8000"),
        (np.append(voice(800), np.nan), 16000, "NaN, infinite"),
        (np.append(-np.inf, voice(800)), 16000, "NaN, infinite"),
    ],
)
def test_a_sound_that_does_not_suit_is_a_bad_sample(tmp_path, sound, rate, words):
    with pytest.raises(stoker.Error, match=rf"0\.wav.*{words}"):
        samples(dataset_of(tmp_path, [sound], rate), ["log_mel"])
