"""Lets Hugging Face's Trainer take a stoker.Loader for a dataset, and resume it exactly.

The Trainer would put the loader inside a DataLoader, and it resumes by counting batches, which
cannot bring a stream back. It has no hook for either, so four of its methods are wrapped. They do
nothing more than before for other datasets and loaders.
"""

import contextlib
import functools
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import stoker
from stoker import _accelerate, _accelerate_loaders
from stoker._accelerate_loaders import Resumed
from stoker._errors import StateError
from stoker._events import warn

Method = Callable[..., Any]


def _get_dataloader(original: Method, trainer: Any, dataset: Any, *args: Any, **more: Any) -> Any:
    if not isinstance(dataset, stoker.Loader):
        return original(trainer, dataset, *args, **more)
    if dataset._pads:
        warn(
            "the Trainer does not read `valid`, so it takes the blank rows of `tail: pad` for "
            "samples; train with `tail: drop`, and evaluate with `tail: keep`"
        )
    return dataset


class _BatchLoss(NamedTuple):
    """The Trainer would count it `eval_batch_size` times, whatever rows the batch has."""

    loss: Any
    rows: int

    def repeat(self, _: int) -> Any:
        return self.loss.repeat(self.rows)


def _weighing_losses(original: Method) -> Method:
    def prediction_step(model: Any, inputs: Any, *args: Any, **more: Any) -> Any:
        loss, *rest = original(model, inputs, *args, **more)
        return loss if loss is None else _BatchLoss(loss, len(inputs.valid)), *rest

    return prediction_step


def _ending_metrics(original: Method, loader: "stoker.Loader") -> Method:
    """The Trainer asks Accelerate which batch is the last, and that knows only its own loaders."""
    steps = len(loader)
    return lambda results, compute_result: original(
        results, compute_result=loader.stats["step"] == steps
    )


@contextlib.contextmanager
def _changed(trainer: Any, changes: dict[str, Method]) -> Iterator[None]:
    before = {name: vars(trainer)[name] for name in changes.keys() & vars(trainer).keys()}
    vars(trainer).update(changes)
    try:
        yield
    finally:
        for name in changes:
            del vars(trainer)[name]
        vars(trainer).update(before)


def _evaluation_loop(
    original: Method, trainer: Any, dataloader: Any, *args: Any, **more: Any
) -> Any:
    if not isinstance(dataloader, stoker.Loader):
        return original(trainer, dataloader, *args, **more)
    # It may hold the method from before that was wrapped.
    trainer.gather_function = functools.partial(
        trainer.accelerator.gather_for_metrics,
        use_gather_object=trainer.args.eval_use_gather_object,
    )
    changes = {"prediction_step": _weighing_losses(trainer.prediction_step)}
    if trainer.args.batch_eval_metrics and trainer.compute_metrics:
        changes["compute_metrics"] = _ending_metrics(trainer.compute_metrics, dataloader)
    with _changed(trainer, changes):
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
