"""A clip's frames are, value by value, those that ffmpeg decodes from the start."""

import os

import numpy as np
import pytest
from PIL import Image
from video_files import FRAMES, HEIGHT, WIDTH, clip_in, config, decode_plainly, numbers_of

# Raise it for a longer search.
EPOCHS = int(os.environ.get("STOKER_VIDEO_EPOCHS", "1"))
SPREAD = {"frames": 5, "stride": "spread"}


def clip(**options):
    return [{"clip": options}]


def check_clips(stoker, path, frames, strides):
    views = {f"by{s}": clip(frames=3, stride=s) for s in strides} | {"spread": clip(**SPREAD)}
    batches = stoker.batches(config(path, views), f"--batches={EPOCHS * len(frames)}")
    assert len(batches) == EPOCHS * len(frames)
    for batch in batches:
        name = sorted(frames)[batch["_index"][0]]
        print(name)
        for stride in strides:
            first, *rest = numbers_of(clip_in(batch, f"by{stride}"), frames[name])
            assert rest == [first + stride, first + 2 * stride]
        count = len(frames[name])
        for i, number in enumerate(numbers_of(clip_in(batch, "spread"), frames[name])):
            assert i * count // 5 <= number <= (i + 1) * count // 5


def test_without_a_clip_a_video_gives_all_its_frames(stoker, videos, frames):
    assert [len(frames[name]) for name in ("plain.mp4", "edited.mp4", "two-edits.mp4")] == [
        50,
        32,
        35,
    ]
    assert not np.array_equal(frames["bt709.mp4"], frames["bt709-full.mp4"])
    assert not np.array_equal(frames["bt709.mp4"], frames["plain.mp4"])
    assert len({f.tobytes() for name, f in frames.items() if name.startswith("turned")}) == 7
    batches = stoker.batches(config(videos, {"video": []}))
    for batch, name in zip(batches, sorted(frames), strict=True):
        np.testing.assert_array_equal(clip_in(batch, "video"), frames[name], name)


def test_random_clips_are_frames_of_a_plain_decode(stoker, videos, frames):
    check_clips(stoker, videos, frames, [1, 3, 14])


def test_clips_of_one_size_are_stacked(stoker, videos):
    for names, shape in [
        (["mpeg4-b.mp4"] * 2, (2, 2, HEIGHT, WIDTH, 3)),
        (["turned-4.mp4"] * 2, (2, 2, WIDTH, HEIGHT, 3)),
        (["open.ts", "turned-4.mp4"], (2 * 2 * HEIGHT * WIDTH * 3,)),
    ]:
        job = config([videos / name for name in names], {"video": clip(frames=2)}, batch_size=2)
        assert stoker.batches(job)[0]["video"].shape == shape


def test_every_frame_of_an_open_group_can_come_first(stoker, videos, frames):
    names = ["hevc.mp4", "open.mkv", "open.mp4", "two-edits.mp4"]
    views = {f"at{start}": clip(frames=2, stride=2, start=start) for start in range(8, 26)}
    batches = stoker.batches(config([videos / name for name in names], views))
    for batch, name in zip(batches, names, strict=True):
        for start in range(8, 26):
            assert numbers_of(clip_in(batch, f"at{start}"), frames[name]) == [start, start + 2]


@pytest.mark.usefixtures("videos")
def test_real_files(stoker, real_data):
    files = sorted(
        set((real_data / "video").iterdir()) - {real_data / "video/bottle-detection.mp4"}
    )
    frames = decode_plainly(files, stoker.folder)
    assert frames["discard_first_keyframe.mp4"].shape[0] == 25
    assert frames["nasa_13013_rotated.mp4"].shape[1:] == (480, 270, 3)
    views = {"spread": clip(**SPREAD, start=0), "late": clip(frames=2, start=13, stride=2)}
    for batch, file in zip(stoker.batches(config(files, views)), files, strict=True):
        plain = frames[file.name]
        spread = np.linspace(0, len(plain) - 1, 5).astype(int)
        np.testing.assert_array_equal(clip_in(batch, "spread"), plain[spread], file.name)
        np.testing.assert_array_equal(clip_in(batch, "late"), plain[[13, 15]], file.name)


def test_each_way_to_choose_frames(stoker, videos, frames):
    cases = [
        ({"frames": 4, "stride": 3, "start": "center"}, [20, 23, 26, 29]),
        ({"frames": 4, "stride": 3, "start": 40}, [40, 43, 46, 49]),
        ({"frames": 4, "stride": 20, "pad": "last"}, [0, 20, 40, 49]),
        ({"frames": 4, "stride": 20, "start": 5, "pad": "loop"}, [5, 25, 45, 15]),
        ({**SPREAD, "start": "center"}, [5, 15, 25, 35, 45]),
        ({**SPREAD, "start": 1}, [1, 13, 25, 37, 49]),
        ({"frames": 100, "stride": "spread", "start": "center"}, sorted(2 * [*range(FRAMES)])),
        ({"frames": 4, "fps": 10, "start": 3}, [3, 5, 8, 10]),
        ({"frames": 4, "fps": 50, "start": 48}, [48, 48, 49, 49]),
        ({"frames": 3, "fps": 5, "start": "center"}, [19, 24, 29]),
        ({"frames": 4, "fps": 1.25, "pad": "loop"}, [0, 20, 40, 10]),
        ({"frames": 4, "fps": 1.25, "pad": "last"}, [0, 20, 40, 49]),
    ]
    names = ["mpeg4.avi", "open.mkv", "plain.h264", "plain.mp4"]
    views = {f"case{i}": clip(**options) for i, (options, _) in enumerate(cases)}
    batches = stoker.batches(config([videos / name for name in names], views))
    for batch, name in zip(batches, names, strict=True):
        for i, (options, expected) in enumerate(cases):
            assert numbers_of(clip_in(batch, f"case{i}"), frames[name]) == expected, (name, options)


def test_a_rate_goes_by_the_times_of_uneven_frames(stoker, videos, frames):
    names = ["uneven.mkv", "uneven.mp4"]
    ticks = [n + n // 7 * 3 for n in range(FRAMES)]
    expected = [np.searchsorted(ticks, 2 + 2 * i, "right") - 1 for i in range(30)]
    views = {"video": clip(frames=30, fps=12.5, start=2)}
    batches = stoker.batches(config([videos / name for name in names], views))
    for batch, name in zip(batches, names, strict=True):
        assert numbers_of(clip_in(batch, "video"), frames[name]) == expected


def test_a_random_start_takes_every_place_that_fits(stoker, videos, frames):
    views = {"stride": clip(frames=2, stride=46), "rate": clip(frames=2, fps=25 / 47)}
    batches = stoker.batches(config([videos / "mjpeg.mov"], views), "--batches=30")
    for name, places in ("stride", 4), ("rate", 3):
        starts = {numbers_of(clip_in(batch, name), frames["mjpeg.mov"])[0] for batch in batches}
        assert starts == set(range(places))


def test_steps_give_what_they_give_for_each_frame_as_an_image(stoker, videos, frames):
    """Only the part that they keep is converted, so its edges are at stake."""
    names = ["444.mp4", "bt709.mp4", "turned-4.mp4"]
    steps = [
        {"center_crop": [37, 43]},
        {"resize": [20, 30]},
        {"normalize": {"mean": 0.4, "std": 0.2}},
        {"output": {"layout": "chw"}},
    ]
    views = {"video": [*clip(frames=2, stride=5, start=14), *steps]}
    batches = stoker.batches(config([videos / name for name in names], views))
    (stoker.folder / "frames").mkdir()
    for i, frame in enumerate(frames[name][n] for name in names for n in (14, 19)):
        Image.fromarray(frame).save(stoker.folder / f"frames/{i}.bmp")
    images = {"type": "images", "path": "frames"}
    expected = stoker.batches({"dataset": images, "transforms": {"image": steps}, "batch_size": 2})
    for batch, each in zip(batches, expected, strict=True):
        np.testing.assert_array_equal(batch["video"][0], each["image"])


def test_all_frames_get_one_random_choice(stoker, videos, frames):
    steps = [*clip(frames=3, stride=9, start=4), {"random_crop": [21, 33]}, "random_flip"]
    plain = frames["plain.mp4"][[4, 13, 22]]
    parts = {
        plain[:, y : y + 21, x : x + 33][:, :, ::way].tobytes(): (y, x, way)
        for y in range(HEIGHT - 20)
        for x in range(WIDTH - 32)
        for way in (1, -1)
    }
    batches = stoker.batches(config([videos / "plain.mp4"], {"video": steps}), "--batches=12")
    choices = {parts[batch["video"].tobytes()] for batch in batches}
    assert len(choices) > 9 and {way for _, _, way in choices} == {1, -1}


def test_an_array_of_frames_takes_the_same_steps(stoker, videos, frames):
    np.save(stoker.folder / "frames.npy", frames["plain.mp4"][None])
    steps = [*clip(frames=4, stride=2), {"random_resized_crop": 16}, "trivial_augment"]
    from_file = config([videos / "plain.mp4"], {"video": steps})
    from_array = from_file | {"dataset": {"type": "arrays", "fields": {"video": "frames.npy"}}}
    (first,), (second,) = stoker.batches(from_file), stoker.batches(from_array)
    np.testing.assert_array_equal(first["video"], second["video"])
