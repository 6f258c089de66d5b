"""What goes into a function, and how what comes out of one or of a dataset becomes fields."""

import importlib
import sys
from collections.abc import Iterator, Mapping
from typing import Any, TypeAlias

import numpy as np

from stoker._batch import Field
from stoker._errors import ConfigError
from stoker._frameworks import BEYOND_NUMPY, numpy_dtype

Array: TypeAlias = np.ndarray[Any, Any]
FILES = ("image", "audio")  # bytes that the library decodes
# PIL's modes that become RGB among RGB images.
OTHER_COLOURS = ("1", "L", "LA", "P", "PA", "RGBA", "CMYK")
BYTE_STRINGS = ("text", "bytes", *FILES)


def argument_from(data: bytearray, dtype: str, shape: tuple[int, ...], for_torch: bool) -> Any:
    if dtype in BYTE_STRINGS:
        return data.decode(errors="replace") if dtype == "text" else bytes(data)
    if for_torch and dtype in BEYOND_NUMPY:
        torch = sys.modules["torch"]
        bits = np.frombuffer(data, "int16" if dtype == "bfloat16" else "uint8").reshape(shape)
        tensor = torch.from_numpy(bits).view(getattr(torch, dtype))
        return tensor if shape else tensor.item()
    array = np.frombuffer(data, numpy_dtype(dtype)).reshape(shape)
    if not shape:
        return array.item()
    return sys.modules["torch"].from_numpy(array) if for_torch else array


def nested(values: Mapping[str, Any]) -> dict[str, Any]:
    """By the dots in the names, as a batch is."""
    sample: dict[str, Any] = {}
    for name, value in values.items():
        *parents, key = name.split(".")
        node = sample
        for parent in parents:
            node = node.setdefault(parent, {})
        node[key] = value
    return sample


def declared_field(title: str, name: str, field: Any) -> Field:
    match field:
        case "text" | "bytes" | "image" | "audio":
            return Field(field, (None,))
        case Field(str(dtype), [*shape]):
            return Field(dtype, (None,) if dtype in BYTE_STRINGS else tuple(shape))
    raise ConfigError(
        f"{title}: '{name}' needs the like of stoker.Field(\"int64\", (None,)), and has {field!r}"
    )


def named_values(result: Any, field: str) -> dict[str, Any]:
    """A dict's entries become fields under their own names, and anything else keeps the field's."""

    def walk(mapping: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
        for key, value in mapping.items():
            if isinstance(value, Mapping):
                yield from walk(value, f"{prefix}{key}.")
            else:
                yield f"{prefix}{key}", value

    return dict(walk(result, "")) if isinstance(result, Mapping) else {field: result}


def picture_mode(value: Any) -> str:
    """That of a PIL image, and else nothing."""
    kind = getattr(sys.modules.get("PIL.Image"), "Image", ())
    return str(value.mode) if isinstance(value, kind) else ""


def as_corners(value: Any) -> Any:
    """torchvision's `BoundingBoxes` know their format. Anything else stays as it is."""
    tv_tensors = sys.modules.get("torchvision.tv_tensors")
    if not tv_tensors or not isinstance(value, tv_tensors.BoundingBoxes):
        return value
    functional = importlib.import_module("torchvision.transforms.v2.functional")
    return functional.convert_bounding_box_format(value, new_format="XYXY")


def _from_torch(torch: Any, tensor: Any) -> tuple[str, Array]:
    tensor = tensor.detach().resolve_conj().resolve_neg()
    dtype = str(tensor.dtype).removeprefix("torch.")
    if dtype in BEYOND_NUMPY:
        tensor = tensor.view(torch.int16 if tensor.element_size() == 2 else torch.uint8)
    return dtype, tensor.numpy()


def typed_array(name: str, value: Any) -> tuple[str, Array]:
    """The dtype's name, and the elements. A dtype that NumPy lacks may come as its bits."""
    if isinstance(value, str):
        return "text", np.frombuffer(value.encode(), np.uint8)
    if isinstance(value, bytes | bytearray | memoryview | np.void):
        return "bytes", np.frombuffer(bytes(value), np.uint8)  # type: ignore[arg-type]
    torch = sys.modules.get("torch")
    if torch and isinstance(value, torch.Tensor):
        return _from_torch(torch, value)
    array = np.asarray(value)
    if type(value) is list and array.dtype == np.float64 and set(map(type, value)) == {int}:
        array = np.array(value, np.uint64)  # NumPy rounds a list that has some beyond int64
    if array.dtype.kind not in "biufc" and array.dtype.name not in BEYOND_NUMPY:
        raise TypeError(
            f"'{name}' is {value!r:.60}; a field holds numbers, lists or arrays of them, "
            "a str or bytes"
        )
    return array.dtype.name, array


def field_of(name: str, value: Any) -> Field:
    """Python's floats are float32, as in torch and JAX. An empty list has no dtype."""
    dtype, array = typed_array(name, value)
    if not hasattr(value, "dtype"):
        dtype = {"float64": "float32", "complex128": "complex64"}.get(dtype, dtype)
    untyped = isinstance(value, list | tuple) and array.size == 0
    return Field("" if untyped else dtype, array.shape)


def _cast(name: str, dtype: str, array: Array, wanted: str) -> Array:
    if dtype not in BYTE_STRINGS and wanted not in BYTE_STRINGS:
        target = numpy_dtype(wanted)
        cast = array.view(numpy_dtype(dtype)) if dtype in BEYOND_NUMPY else array
        if target.kind not in "biu" and (cast.dtype.kind != "c" or target.kind == "c"):
            return cast.astype(target)
        if cast.dtype.kind in "biu" or not cast.size:
            narrow = cast.astype(target)
            if np.array_equal(narrow, cast):
                return narrow
    raise TypeError(f"'{name}' is {dtype} here, and does not fit the field's {wanted}")


def fitted(name: str, value: Any, field: Field) -> Array | bytes:
    """The value as the field's bytes, in C order."""
    holds_bytes = field.dtype == "bytes" or field.dtype in FILES
    if holds_bytes and type(value) is bytes:
        return value
    if type(value) is int and field.dtype == "int64" and not field.shape:
        return np.array(value, np.int64)
    if field.shape[2:] == (3,) and picture_mode(value) in OTHER_COLOURS:
        value = value.convert("RGB")
    dtype, array = typed_array(name, value)
    if holds_bytes and dtype in ("bytes", "uint8"):
        dtype = field.dtype
    if dtype != field.dtype or not array.dtype.isnative:
        array = _cast(name, dtype, array, field.dtype)
    if array.shape == (0,) and len(field.shape) > 1 and field.shape[0] is None:
        array = array.reshape([axis or 0 for axis in field.shape])
    if array.ndim != len(field.shape) or any(
        wanted not in (None, length)
        for length, wanted in zip(array.shape, field.shape, strict=True)
    ):
        raise ValueError(
            f"'{name}' has the shape {array.shape} here, and the field has {field.shape}; if its "
            "length varies, name it under `collate`, or declare it with a stoker.Field"
        )
    if field.dtype in BEYOND_NUMPY:  # they have no buffer format
        array = array.view(f"u{array.itemsize}")
    return np.asarray(array, order="C")
