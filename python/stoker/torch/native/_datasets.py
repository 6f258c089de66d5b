"""The datasets that can be read natively, and the stand-ins that do it."""

import copy
import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from torch.utils.data import Subset

from stoker.torch.native._chain import Chain, Undecoded
from stoker.torch.native._draft import require
from stoker.torch.native._rows import Rows
from stoker.torch.native._stock import NotNative, identify, is_foreign, name_of

_WRAPPERS = ("torch.Subset", "torch.ConcatDataset")
_FOLDERS = (
    "torchvision.ImageFolder",
    "torchvision.ImageNet",
    "torchvision.DatasetFolder",
    "timm.ImageDataset",
)

logger = logging.getLogger("stoker")


def _check_torchvision(folder: Any) -> Any:
    module = sys.modules["torchvision.datasets.folder"]
    is_pillow = folder.loader is module.pil_loader or (
        folder.loader is module.default_loader
        and sys.modules["torchvision"].get_image_backend() == "PIL"
    )
    is_own = is_pillow and not (is_foreign(folder.loader) or is_foreign(module.pil_loader))
    require(is_own, f"it reads its files with {name_of(folder.loader)}, not as torchvision does")
    return folder


def _check_timm(dataset: Any) -> Any:
    try:
        identify(dataset.reader, ["timm.ReaderImageFolder"])
    except NotNative as reason:
        raise NotNative(f"as for its {name_of(dataset.reader)}, {reason}") from None
    is_rgb = not dataset.load_bytes and getattr(dataset, "input_img_mode", None) == "RGB"
    require(is_rgb, "it does not decode its files to RGB")
    require(getattr(dataset, "additional_features", None) is None, "it has additional features")
    return dataset.reader


def listing_of(dataset: Any) -> Any:
    """The object whose `samples` are the dataset's paths and labels. Raises NotNative."""
    name = identify(dataset, _FOLDERS + _WRAPPERS)
    require(not hasattr(dataset, "__getitems__"), "it has a `__getitems__`")
    return _check_timm(dataset) if name.startswith("timm.") else _check_torchvision(dataset)


def reason_against(leaf: Any) -> str:
    try:
        listing_of(leaf)
    except NotNative as reason:
        return str(reason)
    return ""


def _wrapped_in(dataset: Any) -> list[Any] | None:
    try:
        is_subset = identify(dataset, _WRAPPERS) == "torch.Subset"
    except NotNative:
        return None
    return [dataset.dataset] if is_subset else list(dataset.datasets)


def leaves_of(dataset: Any) -> Iterator[Any]:
    """The datasets inside all Subsets and ConcatDatasets."""
    if (inner := _wrapped_in(dataset)) is None:
        yield dataset
    for each in inner or ():
        yield from leaves_of(each)


class _Folder:
    def __init__(self, dataset: Any, listing: Any, chains: "Chains") -> None:
        self._dataset, self._listing, self._chains = dataset, listing, chains

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: Any) -> Any:
        dataset = self._dataset
        path, target = self._listing.samples[index]
        if target is None:  # which each library treats in its own way
            return dataset[index]
        try:
            image = self._chains.of(dataset.transform).read(path)
        except Undecoded as reason:
            logger.info("%s is left to Pillow: %s", path, reason)
        else:
            relabel = dataset.target_transform
            return image, target if relabel is None else relabel(target)
        return dataset[index]


class Chains:
    """One for each transform, however many folders have it."""

    def __init__(self, rows: Rows, caches: Any) -> None:
        self._rows, self._caches = rows, caches
        self._chains: dict[int, Chain] = {}  # each keeps its transform, and so its id

    def of(self, transform: Any) -> Chain:
        if id(transform) not in self._chains:
            self._chains[id(transform)] = Chain(transform, self._rows, self._caches)
        return self._chains[id(transform)]


class _Paths:
    def __init__(self, dataset: Any) -> None:
        self._dataset = dataset
        self._listing = None if reason_against(dataset) else listing_of(dataset)

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: Any) -> Any:
        return None if self._listing is None else self._listing.samples[index][0]


def _with_leaves(dataset: Any, replace: Callable[[Any], Any]) -> Any:
    """It is `dataset` itself if each leaf is its own replacement."""
    if (inner := _wrapped_in(dataset)) is None:
        return replace(dataset)
    parts = [_with_leaves(each, replace) for each in inner]
    if all(part is each for part, each in zip(parts, inner, strict=True)):
        return dataset
    twin = copy.copy(dataset)
    if type(dataset) is Subset:
        twin.dataset = parts[0]
    else:
        twin.datasets = parts
    return twin


def stand_in(dataset: Any, chains: Chains) -> Any:
    """Gives the samples that `dataset` would. It is `dataset` itself if nothing is native."""

    def replace(leaf: Any) -> Any:
        return leaf if reason_against(leaf) else _Folder(leaf, listing_of(leaf), chains)

    return _with_leaves(dataset, replace)


def paths_of(dataset: Any) -> Any:
    """Gives the file of each sample that is read natively, and None for the others."""
    return _with_leaves(dataset, _Paths)


def wrapping_of(dataset: Any) -> Iterator[Iterable[Any]]:
    """What the two above have copied from Subsets and ConcatDatasets, for a Watch."""
    if (inner := _wrapped_in(dataset)) is not None:
        yield vars(dataset).values()
        yield getattr(dataset, "datasets", ())
        for each in inner:
            yield from wrapping_of(each)
