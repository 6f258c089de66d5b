"""stoker.Loader: the native pipeline as an iterable of batches."""

import atexit
import functools
import json
import os
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

from stoker import _accelerate, _lightning, _native, _pytrees, _state_files, _trainer
from stoker._batch import Batch, BatchMaker, Field
from stoker._dataset import DatasetInfo, warn_of_twins
from stoker._errors import Error, StateError
from stoker._events import Listener
from stoker._frameworks import FrameworkName, make_framework
from stoker._options import ConfigLike, as_indices, follow_torch, make_config
from stoker._own.arguments import Arguments, Map
from stoker._own.failures import Failures
from stoker._own.planning import Planner
from stoker._tuples import tuple_maker

_open_loaders: "weakref.WeakSet[Loader]" = weakref.WeakSet()


@atexit.register
def _close_all() -> None:
    for loader in list(_open_loaders):
        loader.close()


# A thread of the parent may have held a loader's lock, and no loader is the child's to close.
os.register_at_fork(after_in_child=_open_loaders.clear)


class Loader:
    """Reads what a config describes, in worker processes that start at once.

    `config` is a YAML or JSON file's path, or a dict, and keywords override its options.
    `dataset` may also be any object with `__len__` and `__getitem__`, and a step may be a function.
    `framework` is whose arrays the batches hold. `map` is a function of the whole sample, or one
    for each of some fields, which the workers apply after the transforms. With `as_tuple`, the
    loader yields tuples of those fields.
    """

    def __init__(
        self,
        config: ConfigLike = None,
        *,
        framework: FrameworkName = "numpy",
        round_ragged: bool | None = None,
        map: Mapping[str, Callable[[Any], Any] | Map] | Callable[[Any], Any] | Map | None = None,
        as_tuple: Sequence[str] | bool | None = None,
        **options: Any,
    ) -> None:
        self._framework_name = framework
        self._framework = make_framework(framework, round_ragged)
        arguments = Arguments()
        config = arguments.take(config) if isinstance(config, Mapping) else config
        options = arguments.take(options)
        settings = make_config(config, options, Listener())
        follow_torch(settings)
        tree = settings.tree()
        validates = tree.get("part") == "validation"
        if validates and isinstance(overrides := tree.get("validation"), dict):
            tree |= overrides
        self._pads = tree.get("tail") == "pad"
        self._failures = Failures()
        anew = functools.partial(make_config, config, options)
        calls = Planner(arguments, anew, framework, self._failures).plan(settings, map)
        self._native = _native.Loader(settings, Listener(), calls)
        self._lock = threading.RLock()
        self._iterators = 0  # made so far; only the last may go on
        self._epoch_begun = False
        self._closed = False
        self._watch: _accelerate.Watch | None = None
        self._next_iter_counts = False  # as the epoch's, even if it is never advanced
        self._keeps_last_state = False
        self._last_state: dict[str, Any] | None = None  # from before the newest batch
        try:
            self._learn_schema()
            self._to_tuple = tuple_maker(as_tuple, self._maker.schema)
            self.dataset = DatasetInfo(self._native, self._lock, calls)
            if validates:
                self.dataset._compare_classes(arguments.main_dataset(config, options))
        except BaseException:
            self.close()
            raise
        _open_loaders.add(self)
        _trainer.join()

    def _learn_schema(self) -> None:
        self._info = self._native.info()
        tensors = {name: Field(*field) for name, field in self._native.schema().items()}
        pinned = self._info["pin"] != "off" or self.device != "cpu"
        self._maker = BatchMaker(tensors, self._framework, self.device, pinned)

    def __iter__(self) -> Iterator[Any]:
        """Starts the next epoch, unless no batch was asked for since the position was last set."""
        # Here, since a framework may be imported after the loader is opened.
        _pytrees.register(Batch)
        _lightning.join()
        _trainer.join()
        with self._lock:
            epoch = self.epoch
            if self._epoch_begun:
                self.seek(epoch + 1)
            self._epoch_begun, self._next_iter_counts = self._next_iter_counts, False
            self._iterators += 1
            iterator = _EpochIterator(self, self._iterators)
            self._watch = _accelerate.watch(iterator, self.world_size)
            return iterator

    def _next(self, iterator: int) -> Batch | None:
        """With the lock held."""
        if iterator != self._iterators:
            raise RuntimeError("this iterator is over, since iter() has made the loader another")
        if self._keeps_last_state:
            self._last_state = self.state_dict()
        self._epoch_begun = True
        try:
            parts = self._native.next()
        except Error as error:
            self._failures.raise_original(error)
        self._epoch_begun = parts is not None
        batch = self._maker.make(*parts) if parts else None
        if self._watch:
            self._watch.note(batch)
        return batch

    def __len__(self) -> int:
        """The batches of a whole epoch, the same on every rank."""
        _trainer.join()  # which asks this before anything else
        with self._lock:
            length = self._native.length()
        if length < 0:
            raise TypeError(
                "a stream has no len() unless `epoch_steps` is set, and nor has data that is "
                "packed or bucketed as it is read; there, `job_lanes: off` measures it first"
            )
        return length

    def __bool__(self) -> bool:
        return True

    def set_epoch(self, epoch: int) -> None:
        """Chooses the epoch that comes next. A position just loaded in that epoch is kept."""
        _trainer.join()
        with self._lock:
            if self._epoch_begun or epoch != self.epoch:
                self.seek(epoch)

    def seek(self, epoch: int, step: int = 0) -> None:
        """Chooses the batch that comes next."""
        self._move(self._native.seek, epoch, step)

    def set_indices(self, indices: Any) -> None:
        """Draws from these dataset indices from now on, and starts the current epoch again."""
        self._move(self._native.set_indices, as_indices(indices))

    def set_batch_size(self, rows: int) -> None:
        """Gives the next batches this many rows. An iterator goes on, with the same samples."""
        with self._lock:
            self._native.set_batch_size(rows)
            self._learn_schema()

    def _move(self, method: Callable[..., None], *arguments: object) -> None:
        with self._lock:
            method(*arguments)
            self._epoch_begun, self._next_iter_counts, self._last_state = False, False, None

    def _load(self, method: Callable[[bytes], None], argument: bytes) -> None:
        with self._lock:
            self._move(method, argument)
            if self._native.info()["batch_size"] != self.batch_size:
                self._learn_schema()
            place = self.state_dict()["place"]
            # zip() never advances its later iterators when the first has nothing left.
            self._next_iter_counts = place["ended"]
            warn_of_twins(place.get("sources", []))

    def state_dict(self) -> dict[str, Any]:
        """Says which batch comes next, in plain values."""
        with self._lock:
            state: dict[str, Any] = json.loads(self._native.save_state())
        return state

    def load_state_dict(self, state: Mapping[str, Any] | list[Mapping[str, Any]]) -> None:
        """Goes on from a state, or a list of all ranks': iter() yields the rest of its epoch."""
        try:
            text = json.dumps([*map(dict, state)] if isinstance(state, list) else dict(state))
        except (TypeError, ValueError) as error:
            raise StateError(f"cannot resume from this state: it is not one ({error})") from None
        self._load(self._native.load_state, text.encode())

    def save_state(self, file: Any) -> None:
        """Writes the state to a file object, or replaces the file at a path atomically."""
        with self._lock:
            if isinstance(file, str | bytes | os.PathLike):
                self._native.save_state_file(os.fsencode(file))
            else:
                _state_files.write_all(file, self._native.save_state())

    def load_state(self, file: Any) -> None:
        """As load_state_dict, from a path or from all that is left of a file object."""
        if isinstance(file, str | bytes | os.PathLike):
            self._load(self._native.load_state_file, os.fsencode(file))
        else:
            self._load(self._native.load_state, _state_files.read_all(file))

    def begin_report(self) -> None:
        """Makes `report` count from now, as after a warm-up."""
        with self._lock:
            self._native.begin_report()

    def report(self) -> dict[str, Any]:
        """Where the time went, with a "verdict" on what to change, as in `stoker_report`."""
        with self._lock:
            return self._native.report()

    @property
    def stats(self) -> dict[str, Any]:
        """Counts and times since the loader opened, as in `stoker_stats`; and a mix's "sources"."""
        with self._lock:
            sources = self._native.sources()
            return self._native.stats() | ({"sources": sources} if sources else {})

    @property
    def info(self) -> dict[str, Any]:
        """What the loader settled on, as in `stoker_info`."""
        return dict(self._info)

    @property
    def schema(self) -> dict[str, Field]:
        """What a full batch holds."""
        return dict(self._maker.schema)

    @property
    def epoch(self) -> int:
        """The epoch in which the loader stands."""
        with self._lock:
            return int(self._native.stats()["epoch"])

    @property
    def rank(self) -> int:
        return int(self._info["rank"])

    @property
    def world_size(self) -> int:
        return int(self._info["world_size"])

    @property
    def batch_size(self) -> int:
        return int(self._info["batch_size"])

    @property
    def device(self) -> str:
        return str(self._info["device"])

    @property
    def worker_pids(self) -> list[int]:
        """A process for each worker, or 0 while one is being started."""
        with self._lock:
            return [self._native.worker_pid(worker) for worker in range(self._info["workers"])]

    def class_names(self, field: str = "label") -> list[str] | None:
        """What a label's values stand for, if they have names."""
        with self._lock:
            return self._native.class_names(field)

    def close(self) -> None:
        """Ends the workers, and any wait for a batch. Arrays that you hold stay valid."""
        self._closed, self._watch = True, None
        self._native.close()
        with self._lock:  # by now another thread's call is over
            self._native.close()
            self._framework.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> str:
        raise TypeError("a stoker.Loader belongs to its process; open one in each")

    def __repr__(self) -> str:
        names = ("batch_size", "workers", "rank", "world_size", "device", "pin")
        shown = ", ".join(f"{name}={self._info[name]!r}" for name in names)
        closed = ", closed" if self._closed else ""
        return f"<stoker.Loader framework={self._framework_name!r}, {shown}{closed}>"


class _Resumable:
    """A loader, as Lightning's loop needs it."""

    def __init__(self, loader: Loader) -> None:
        self._loader = loader

    def begin_at(self, epoch: int) -> None:
        if self._loader.epoch == self._loader.stats["step"] == 0:
            self._loader.set_epoch(epoch)

    def differs_by_rank(self) -> bool:
        return bool(self._loader.info["lanes"])

    def choose(self, states: list[dict[str, Any]], rank: int, ranks: int) -> Any:
        return states

    def resume(self, state: Any, epoch_is_over: bool) -> None:
        self._loader.load_state_dict(state)
        if not epoch_is_over:  # Lightning may only finish its validation, and fetch nothing
            self._loader._next_iter_counts = True
        elif self._loader.stats["step"] > 0:
            self._loader.seek(self._loader.epoch + 1)

    def expect_lookahead(self) -> None:
        self._loader._keeps_last_state = True

    def state_before_lookahead(self, fetched_ahead: bool) -> dict[str, Any]:
        return self._loader._last_state or self._loader.state_dict()


_lightning.finders.append(lambda loader: _Resumable(loader) if isinstance(loader, Loader) else None)


class _EpochIterator(Iterator[Any]):
    """Not a generator, so that it can go on after a bad batch or a timeout."""

    def __init__(self, loader: Loader, number: int) -> None:
        self._loader, self._number = loader, number
        self._finished = False
        self._newest: Batch | None = (
            None  # what a tuple was made from, which frameworks may ask for
        )

    def __next__(self) -> Any:
        with self._loader._lock:
            batch = None if self._finished else self._loader._next(self._number)
            if batch is None:
                self._finished, self._newest = True, None
                raise StopIteration
            if self._loader._to_tuple is None:
                return batch
            self._newest = batch
            return self._loader._to_tuple(batch)
