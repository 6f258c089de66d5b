import io
import json
import tarfile

import numpy as np
import pytest
import stoker
from native_rig import numbers, order


@pytest.fixture
def config(tmp_path):
    return numbers(tmp_path) | {"shuffle": True}


@pytest.fixture
def loader(config):
    with stoker.Loader(config) as loader:
        yield loader


def places(batches):
    return [(batch.epoch, batch.step) for batch in batches]


def whole(epoch, first=0):
    return [(epoch, step) for step in range(first, 5)]


def take(loader, count):
    batches = iter(loader)
    return [next(batches) for _ in range(count)]


def state_after(config, epoch, steps):
    with stoker.Loader(config) as other:
        other.set_epoch(epoch)
        take(other, steps)
        return other.state_dict()


def test_each_loop_is_the_next_epoch(loader):
    first, second = list(loader), list(loader)
    assert len(loader) == 5 and places(first + second) == whole(0) + whole(1)
    assert order(first) != order(second) and sorted(order(second)) == list(range(20))


@pytest.mark.parametrize("taken", [1, 5])
def test_also_after_a_break(loader, taken):
    take(loader, taken)
    assert places(loader) == whole(1)


def test_an_iterator_that_is_never_used_costs_no_epoch(loader):
    """Lightning makes one, to see whether it can."""
    iter(loader)
    assert places(loader) == whole(0)


def test_an_old_iterator_takes_nothing(loader):
    finished = iter(loader)
    list(finished)
    assert next(finished, None) is None
    abandoned = iter(loader)
    next(abandoned)
    current = iter(loader)
    with pytest.raises(RuntimeError, match="iterator is over"):
        next(abandoned)
    assert places(current) == whole(2)


def test_set_epoch_chooses_and_repeats(loader):
    loader.set_epoch(7)
    head = take(loader, 2)
    loader.set_epoch(7)
    again = list(loader)
    assert places(again) == whole(7) and order(again)[:8] == order(head)
    early = iter(loader)
    loader.set_epoch(3)
    assert places(early) == whole(3)


@pytest.mark.parametrize("steps", [0, 2, 5])
@pytest.mark.parametrize("set_epoch", [False, True])
def test_a_loaded_position_is_kept(config, loader, steps, set_epoch):
    loader.set_epoch(1)
    expected = order(loader)[4 * steps :]
    take(loader, 1)
    loader.load_state_dict(json.loads(json.dumps(state_after(config, 1, steps))))
    if set_epoch:
        loader.set_epoch(1)
    assert loader.epoch == 1 and order(loader) == expected
    assert places(loader) == whole(2)


def test_set_epoch_of_another_epoch_drops_a_loaded_position(config, loader):
    loader.load_state_dict(state_after(config, 1, 2))
    loader.set_epoch(2)
    assert places(loader) == whole(2)


def test_seek_and_set_indices(tmp_path):
    with stoker.Loader(numbers(tmp_path)) as loader:
        loader.seek(3, 4)
        assert places(loader) == [(3, 4)]
        loader.set_indices(range(9, 3, -1))
        assert len(loader) == 2 and order(loader) == [9, 8, 7, 6, 5, 4]


def test_a_stream_has_no_length_and_resumes(tmp_path):
    with tarfile.open(tmp_path / "a.tar", "w") as shard:
        for i in range(6):
            member = tarfile.TarInfo(f"{i}.txt")
            member.size = 2
            shard.addfile(member, io.BytesIO(b"%d\xff" % i))
    dataset = {"type": "tar", "path": tmp_path / "a.tar", "stream": True, "fields": {"t": "txt"}}
    with stoker.Loader(dataset=dataset, batch_size=2, workers=1) as loader:
        with pytest.raises(TypeError, match="epoch_steps"):
            len(loader)
        assert loader and take(loader, 1)[0]["t"] == ["0\ufffd", "1\ufffd"]
        state = loader.state_dict()
        assert places(list(loader)) == [(1, 0), (1, 1), (1, 2)]
        loader.load_state_dict(state)
        assert [text[0] for batch in loader for text in batch["t"]] == list("2345")


class Trickle:
    """Moves three bytes at a time."""

    def __init__(self):
        self.data = bytearray()

    def write(self, data):
        self.data += data[:3]
        return len(data[:3])

    def read(self, size):
        some = bytes(self.data[:3])
        del self.data[:3]
        return some


class TrickleInto(Trickle):
    read = None

    def readinto(self, buffer):
        some = Trickle.read(self, len(buffer))
        buffer[: len(some)] = some
        return len(some)


class RawWithOnlyRead(Trickle, io.RawIOBase):
    pass


class Silent(Trickle):
    def write(self, data):
        self.data += data


@pytest.mark.parametrize(
    "kind", [Trickle, TrickleInto, RawWithOnlyRead, Silent, io.BytesIO, io.StringIO, None]
)
def test_states_go_through_any_file(tmp_path, loader, kind):
    file = kind() if kind else tmp_path / "state.json"
    take(loader, 3)
    loader.save_state(file)
    list(loader)
    if kind in (io.BytesIO, io.StringIO):
        file.seek(0)
    loader.load_state(file)
    assert places(loader) == whole(0, 3)


def test_files_that_move_nothing_or_never_end_are_errors(loader):
    class Stuck(io.RawIOBase):
        def __init__(self, answer):
            self.write = self.readinto = lambda _: answer

    with pytest.raises(OSError, match="returned 0"):
        loader.save_state(Stuck(0))
    for use in loader.save_state, loader.load_state:
        with pytest.raises(BlockingIOError):
            use(Stuck(None))
    with pytest.raises(stoker.StateError, match="too large"):
        loader.load_state(Stuck(1000))


def test_a_wrong_state_changes_nothing(tmp_path, config, loader):
    batches = iter(loader)
    next(batches)
    with pytest.raises(stoker.StateError, match="seed"):
        loader.load_state_dict(state_after(config | {"seed": 1}, 0, 1))
    for junk in {}, {"a": object()}, "text", None, loader.state_dict() | {"errors": 1}:
        with pytest.raises(stoker.StateError):
            loader.load_state_dict(junk)
    with pytest.raises(stoker.FileError, match="absent.json") as caught:
        loader.load_state(tmp_path / "absent.json")
    assert caught.value.errno == 2
    assert places(batches) == whole(0, 1)


def test_zipped_loaders_resume_together_from_an_epochs_end(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(8))
    options = {"dataset": {"type": "arrays", "fields": {"x": tmp_path / "x.npy"}}, "batch_size": 4}
    with stoker.Loader(**options) as first, stoker.Loader(**options) as second:
        states = [first.state_dict() for _ in first]
        first.load_state_dict(states[-1])
        second.load_state_dict(states[-1])
        pairs = [
            [(a.epoch, b.epoch) for a, b in zip(first, second, strict=False)] for _ in range(3)
        ]
    assert pairs == [[], [(1, 1)] * 2, [(2, 2)] * 2]
