"""Lets Hugging Face's Trainer take a stoker.Loader for a dataset, and resume it exactly.

The Trainer would put the loader inside a DataLoader, and it resumes by counting batches, which
cannot bring a stream back. It has no hook for either, so four of its methods are wrapped. They do
nothing more than before for other datasets and loaders.
"""

import functools
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import stoker
from stoker import _accelerate, _accelerate_loaders
from stoker._accelerate_loaders import Resumed
from stoker._errors import StateError
from stoker._events import warn

Method = Callable[..., Any]


def _get_dataloader(original: Method, trainer: Any, dataset: Any, *args: Any, **more: Any) -> Any:
    is_ours = isinstance(dataset, stoker.Loader)
    return dataset if is_ours else original(trainer, dataset, *args, **more)


def _evaluation_loop(
    original: Method, trainer: Any, dataloader: Any, *args: Any, **more: Any
) -> Any:
    if isinstance(dataloader, stoker.Loader):  # it may hold the method from before that was wrapped
        trainer.gather_function = functools.partial(
            trainer.accelerator.gather_for_metrics,
            use_gather_object=trainer.args.eval_use_gather_object,
        )
    return original(trainer, dataloader, *args, **more)


def _state_file(trainer: Any, checkpoint: str) -> Path:
    return Path(
        checkpoint, f"stoker-{trainer.args.process_index}-of-{trainer.args.world_size}.json"
    )


def _save_rng_state(original: Method, trainer: Any, output_dir: str) -> None:
    original(trainer, output_dir)
    loader = trainer.callback_handler.train_dataloader
    if isinstance(loader, stoker.Loader):
        loader.save_state(_state_file(trainer, output_dir))


def _has_length(loader: "stoker.Loader") -> bool:
    try:
        return len(loader) >= 0
    except TypeError:
        return False


def _run_epoch(original: Method, trainer: Any, *args: Any, **given: Any) -> Any:
    loader, checkpoint = given.get("train_dataloader"), given.get("resume_from_checkpoint")
    if not isinstance(loader, stoker.Loader) or not checkpoint or trainer.args.ignore_data_skip:
        return original(trainer, *args, **given)
    if given["epoch"] == given["epochs_trained"]:
        trainer._stoker_resumed = _load(loader, _state_file(trainer, checkpoint))
    if trainer._stoker_resumed and not _has_length(loader):  # the Trainer counts from 0 again
        given["train_dataloader"] = Resumed(loader)
    return original(trainer, *args, **given)


def _load(loader: "stoker.Loader", file: Path) -> bool:
    try:
        if file.exists():
            loader.load_state(file)
            return True
        reason = f"{file} does not exist"
    except StateError as error:
        reason = str(error)
    warn(f"{reason}. The loader goes on from the Trainer's count of steps")
    return False


_WRAPPERS: dict[str, Method] = {
    "_get_dataloader": _get_dataloader,
    "evaluation_loop": _evaluation_loop,
    "_save_rng_state": _save_rng_state,
    "_run_epoch": _run_epoch,
}


def _wrapped(original: Method, wrapper: Method) -> Method:
    return functools.wraps(original)(lambda *args, **more: wrapper(original, *args, **more))


def join() -> None:
    """With Accelerate too, on which it stands. Each only if the program has imported it."""
    _accelerate.join()
    _accelerate_loaders.join()
    kind: Any = getattr(sys.modules.get("transformers.trainer"), "Trainer", None)
    if kind is None or hasattr(kind, "_stoker_joined"):
        return
    kind._stoker_joined = True
    for name, wrapper in _WRAPPERS.items():
        if hasattr(kind, name):
            setattr(kind, name, _wrapped(getattr(kind, name), wrapper))
