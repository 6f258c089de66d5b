"""`log_mel` against transformers' Whisper extractor and kaldi-native-fbank."""

import kaldi_native_fbank as knf
import numpy as np
import pytest
from speech_rig import batches, dataset_of, recordings, samples, voice
from transformers import WhisperFeatureExtractor

WHISPER = ["mono", {"resample": 16000}, {"fixed_length": {"seconds": 30, "lengths": True}}]


def check_whisper(folder, sounds, mels):
    wanted = WhisperFeatureExtractor(mels)(
        sounds, sampling_rate=16000, return_attention_mask=True, return_tensors="np"
    )
    steps = [*WHISPER, {"log_mel": {"preset": "whisper", "mels": mels}}]
    [batch] = batches(dataset_of(folder, sounds), steps, batch_size=len(sounds))
    assert batch["audio"].dtype == np.float32
    np.testing.assert_allclose(batch["audio"], wanted.input_features, 0, 1e-3)
    np.testing.assert_array_equal(batch["audio_lengths"], wanted.attention_mask.sum(1))


@pytest.mark.parametrize("mels", [80, 128])
def test_whisper_on_recordings(tmp_path, mels):
    check_whisper(tmp_path, recordings(), mels)


def test_whisper_at_the_edges(tmp_path):
    sounds = [voice(frames, frames) for frames in (1, 20_000, 479_700, 490_000)]
    tone = np.sin(np.arange(9000, dtype=np.float32))
    check_whisper(tmp_path, [*sounds, np.zeros(500, np.float32), tone, tone * 1e-4], 80)


def test_whisper_without_padding(tmp_path):
    sounds = [voice(frames, frames) for frames in (201, 319, 320, 2560, 2719, 5000)]
    sounds += [np.pad(voice(3000), (0, zeros)) for zeros in (255, 400, 513, 777, 3000)]
    extract = WhisperFeatureExtractor()
    for sound, got in zip(sounds, samples(dataset_of(tmp_path, sounds), ["log_mel"]), strict=True):
        wanted = extract(sound, sampling_rate=16000, padding="longest").input_features[0]
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, 0, 1e-3)


def fbank(sound, rate, given):
    options = knf.FbankOptions()
    frames, mels = options.frame_opts, options.mel_opts
    frames.dither, frames.samp_freq = 0, rate
    frames.snip_edges = given.get("snip_edges", True)
    frames.window_type = given.get("window", "povey")
    frames.frame_length_ms = given.get("frame_ms", 25)
    frames.frame_shift_ms = given.get("hop_ms", 10)
    mels.num_bins = given.get("mels", 80)
    mels.low_freq, mels.high_freq = given.get("low_hz", 20), given.get("high_hz", 0)
    online = knf.OnlineFbank(options)
    online.accept_waveform(rate, (sound * given.get("scale", 32768)).tolist())
    online.input_finished()
    rows = [online.get_frame(i) for i in range(online.num_frames_ready)]
    return np.array(rows, np.float32).reshape(-1, mels.num_bins)


def check_kaldi(folder, sounds, rate, given):
    steps = [{"log_mel": {"preset": "kaldi", **given}}]
    for sound, got in zip(sounds, samples(dataset_of(folder, sounds, rate), steps), strict=True):
        wanted = fbank(sound, rate, given)
        assert got.shape == wanted.shape
        np.testing.assert_allclose(got, wanted, 0, 1e-2)


LHOTSE = {"snip_edges": False, "high_hz": -400, "scale": 1}


@pytest.mark.parametrize("given", [{}, LHOTSE, {"mels": 23}])
def test_kaldi_on_recordings(tmp_path, given):
    check_kaldi(tmp_path, recordings(), 16000, given)


@pytest.mark.parametrize(
    ("rate", "given"),
    [
        (16000, {}),
        (16000, LHOTSE),
        (16000, {"mels": 64, "window": "hanning", "scale": 1}),
        (16000, {"frame_ms": 32, "hop_ms": 32, "window": "hamming", "low_hz": 0}),
        (8000, {"mels": 40, "high_hz": 3400}),
        (22050, {"snip_edges": False}),
        (44100, {"mels": 64, "hop_ms": 2.5}),
    ],
)
def test_kaldi_with_options(tmp_path, rate, given):
    sounds = [voice(frames, frames, rate) for frames in (90, 399, 400, 560, 7001)]
    sounds.append(np.pad(voice(2000), (0, 4000)))
    check_kaldi(tmp_path, sounds, rate, given)


@pytest.mark.parametrize("preset", ["whisper", "kaldi"])
def test_the_layouts_hold_the_same(tmp_path, preset):
    dataset = dataset_of(tmp_path, [np.pad(voice(4000), (0, 3000))])
    [one], [other] = (
        samples(dataset, [{"log_mel": {"preset": preset, "layout": layout}}])
        for layout in ("mels_first", "frames_first")
    )
    assert one.shape[0] == 80
    np.testing.assert_array_equal(one, other.T)
