"""Model files: named arrays and a JSON header, under one checksum. Never pickle."""

import json
import zlib
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from askance.errors import InputError
from askance.io.outputs import replacing

FORMAT_VERSION = 2  # adds `seen` to the header of version 1
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Header:
    """What a model file says of itself."""

    method: str
    classes: list[Any]
    settings: dict[str, Any]
    name: str
    version: str
    trained_on: str
    seen: dict[str, str] = field(default_factory=dict)
    format: int = FORMAT_VERSION

    def class_array(self) -> np.ndarray:
        """The classes, once they are known to be a list of two or more."""
        classes = np.array(self.classes)
        if classes.ndim != 1 or len(classes) < 2:
            raise InputError("it must name at least two classes")
        return classes

    def to_metadata(self, content: Iterable[bytes]) -> dict[str, str]:
        """The text entries that safetensors and ONNX files both carry beside their `content`."""
        header = json.dumps(
            asdict(self) | {"format": FORMAT_VERSION}, default=lambda number: number.tolist()
        )
        return {
            "askance_format": str(FORMAT_VERSION),
            "askance_header": header,
            "askance_checksum": _checksum(header, content),
        }

    @classmethod
    def from_metadata(cls, metadata: dict[str, str], content: Iterable[bytes]) -> "Header":
        """Read the entries back, refusing a foreign, newer or altered file."""
        version = metadata.get("askance_format")
        if version is None:
            raise InputError("it is not an askance model")
        if version not in map(str, range(1, FORMAT_VERSION + 1)):
            raise InputError(
                f"it has format version {version} and this askance reads up to {FORMAT_VERSION}: "
                "upgrade askance"
            )
        header = metadata.get("askance_header", "")
        if metadata.get("askance_checksum") != _checksum(header, content):
            raise InputError("it was altered after it was written (wrong checksum)")
        try:
            return cls(**json.loads(header) | {"format": int(version)})
        except (TypeError, ValueError) as error:
            raise InputError(f"its header is malformed: {error}") from error


def write_arrays(path: Path, header: Header, arrays: Arrays) -> None:
    """Write a safetensors model file, atomically."""
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with replacing(path) as partial:
        partial.write_bytes(safetensors.numpy.save(arrays, header.to_metadata(_content(arrays))))


def read_arrays(path: Path) -> tuple[Header, Arrays]:
    """Read and verify a safetensors model file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, TypeError, ValueError, AttributeError) as error:
        raise InputError(f"it is cut off or is not a model file ({error})") from error
    return Header.from_metadata(metadata, _content(arrays)), arrays


def checked(arrays: Arrays, name: str, dtype: type, *shape: int | None) -> np.ndarray:
    """An array from a model file, once its type, shape (None: any length) and values are sound."""
    array = arrays.get(name)
    if (
        array is None
        or array.dtype != dtype
        or array.ndim != len(shape)
        or any(wanted not in (None, got) for wanted, got in zip(shape, array.shape, strict=True))
        or not np.isfinite(array).all()
    ):
        raise InputError(f"its array '{name}' is missing or malformed")
    return array


def _content(arrays: Arrays) -> Iterable[bytes]:
    return (arrays[name].tobytes() for name in sorted(arrays))


def _checksum(header: str, content: Iterable[bytes]) -> str:
    checksum = zlib.crc32(header.encode())
    for piece in content:
        checksum = zlib.crc32(piece, checksum)
    return f"{checksum:08x}"
