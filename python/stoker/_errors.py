"""The exceptions, one for each way in which the library can fail."""


class Error(Exception):
    """The base of stoker's exceptions."""

    sample: int | None = None
    """The dataset index concerned."""
    worker: int | None = None


class ConfigError(Error, ValueError):
    """A wrong option, path or argument."""


class DataError(Error):
    """A file or a sample is not what it should be."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class UnsupportedError(Error):
    """A format or a feature that this build lacks."""


class OutOfMemoryError(Error, MemoryError):
    """Out of memory, or the batches that are held have reached `memory_limit`."""


class WorkerError(Error, RuntimeError):
    """The loader has lost its workers for good."""


class BatchTimeoutError(Error, TimeoutError):
    """No batch came within `timeout`. Nothing is lost."""


class OutageError(Error, ConnectionError):
    """A store stayed down for `retry_for`. Nothing is lost."""


class DeviceError(Error, RuntimeError):
    """The GPU driver is missing or failed."""


class StateError(Error, ValueError):
    """A saved state is damaged, or belongs to other data."""


class LoaderWarning(UserWarning):
    """Probably a mistake in the options or the data."""


def from_native(class_name: str, message: str, errno: int, sample: int, worker: int) -> Error:
    error: Error = globals()[class_name](message)
    error.sample = sample if sample >= 0 else None
    error.worker = worker if worker >= 0 else None
    if errno and isinstance(error, OSError):
        error.errno = errno
    return error
