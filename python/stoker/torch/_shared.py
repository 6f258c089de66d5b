"""Storages that the user's code has put in shared memory. They stay shared, and the descriptor of
each crosses once."""

import os
from typing import Any

import torch
from torch.multiprocessing import reductions
from torch.multiprocessing.reductions import StorageWeakRef

from stoker.torch import _wire

# For each worker, unless one batch has more. Torch keeps a descriptor open for each storage that
# the trainer remembers; but so does each batch in flight for those that are not.
_MOST_REMEMBERED = 32

Key = tuple[int, int]


def descriptor_of(storage: torch.UntypedStorage) -> int | None:
    if not storage.is_shared() or storage.nbytes() == 0:
        return None
    try:
        fd = storage._get_shared_fd()  # type: ignore[attr-defined]
    except RuntimeError:
        return None
    return fd if fd >= 0 else None


def _map_descriptor(fd: int, size: int) -> Any:
    kind: Any = torch.UntypedStorage
    return kind._new_shared_fd_cpu(fd, size)


class SharedSender:
    def __init__(self) -> None:
        self._sent: dict[Key, StorageWeakRef] = {}  # the latest last

    @property
    def is_idle(self) -> bool:
        """Whether the trainer holds nothing that it may have to be told to forget."""
        return not self._sent

    @staticmethod
    def lives_on(piece: Any) -> bool:
        """Whether a piece's storage is shared, and outlives its batch in this worker. One that was
        made for the batch is better copied: kept in the trainer, it would hold a descriptor."""
        fd = descriptor_of(piece.content)
        if fd is None:
            return False
        size, original = piece.content.nbytes(), StorageWeakRef(piece.content)
        fd = os.dup(fd)
        try:
            piece.content = None
            storage = torch.UntypedStorage._new_with_weak_ptr(original.cdata)
            lives = storage is not None
            piece.content = storage if lives else _map_descriptor(fd, size)
        finally:
            os.close(fd)
        return lives

    def send(self, storages: list[Any], task: Any) -> tuple[list[tuple[Any, ...]], list[Key]]:
        if not storages and not self._sent:
            return [], []
        entries = []
        sent = {key: storage for key, storage in self._sent.items() if not storage.expired()}
        for storage in storages:
            fd = storage._get_shared_fd()
            key = reductions.fd_id(fd)
            fd_index = None if sent.pop(key, None) is not None else task.attach(os.dup(fd))
            sent[key] = StorageWeakRef(storage)
            entries.append((_wire.SHARED, key, storage.nbytes(), fd_index))
        self._sent = dict(list(sent.items())[-max(_MOST_REMEMBERED, len(storages)) :])
        return entries, list(self._sent)


class _Borrowed:
    """A descriptor, as torch's rebuild_storage_fd wants it."""

    def __init__(self, fd: int) -> None:
        self._fd = fd

    def detach(self) -> int:
        return os.dup(self._fd)


class SharedReceiver:
    """Mirrors one worker's SharedSender."""

    def __init__(self) -> None:
        self._storages: dict[Key, torch.UntypedStorage] = {}

    def receive(self, key: Key, size: int, fd: int | None) -> torch.UntypedStorage:
        if fd is not None:
            storage = reductions.rebuild_storage_fd(torch.UntypedStorage, _Borrowed(fd), size)
            self._storages[key] = storage
        return self._storages[key]

    def keep_only(self, keys: list[Key]) -> None:
        if self._storages:
            self._storages = {key: self._storages[key] for key in keys}
