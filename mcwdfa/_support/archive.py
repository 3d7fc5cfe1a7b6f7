"""The container of a model file: an uncompressed ZIP of a JSON header and named ``.npy`` arrays."""

import io
import json
import os
import secrets
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .permissions import create_like
from .records import Floats, Indices

FORMAT, VERSION = "mcwdfa-model", 2
POSITIVE = float(np.finfo(float).smallest_subnormal)  # as the least value allowed
_HEADER = "header.json"

Shape = tuple[int | None, ...]  # None is any length


@dataclass(frozen=True)
class Contents:
    """Some of a file's plain values and arrays, by name."""

    header: dict[str, Any] = field(default_factory=dict)
    arrays: dict[str, Any] = field(default_factory=dict)

    def __or__(self, other: "Contents") -> "Contents":
        return Contents(self.header | other.header, self.arrays | other.arrays)

    def under(self, key: str) -> "Contents":
        """Return the same, with the plain values as one entry of the header."""
        return Contents({key: self.header}, self.arrays)


def write_archive(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, ArrayLike]
) -> None:
    """Write the whole file, or else leave whatever is at `path` as it was."""
    target = Path(path).resolve()  # write through a link, not over it
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise FileExistsError(f"Cannot save to {path}: it exists, and is not a regular file.")
    text = json.dumps({"format": FORMAT, "version": VERSION, **header}, indent=1, allow_nan=False)
    # Not from tempfile, whose files only their owner can read.
    temporary = target.with_name(f".mcwdfa-{secrets.token_hex(8)}.tmp")
    try:
        with create_like(temporary, target) as file:
            with zipfile.ZipFile(file, "w") as members:
                members.writestr(zipfile.ZipInfo(_HEADER), text)  # undated, so saves are repeatable
                for name, values in arrays.items():
                    with members.open(f"{name}.npy", "w", force_zip64=True) as member:
                        np.save(member, values, allow_pickle=False)
            file.flush()
            os.fsync(file.fileno())
        os.replace(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def entry(record: Any, name: str, *types: type) -> Any:
    """Return a value of the header, which must have one of the types."""
    if not isinstance(record, dict) or name not in record:
        raise ValueError(f"its header has no {name!r}.")
    if type(record[name]) not in types:
        raise ValueError(f"{name!r} in its header is of the wrong type.")
    return record[name]


class Archive:
    """An open model file. Whatever is read from it is checked first."""

    def __init__(self, file: IO[bytes]) -> None:
        is_zip = file.read(2) == b"PK"
        try:
            self._members = zipfile.ZipFile(file)
        except zipfile.BadZipFile:
            problem = "truncated or damaged" if is_zip else "not an mcwdfa model file"
            raise ValueError(f"it is {problem}.") from None
        header = json.loads(self._read(_HEADER)) if _HEADER in self._members.namelist() else None
        if not isinstance(header, dict) or header.get("format") != FORMAT:
            raise ValueError("it is not an mcwdfa model file.")
        version = entry(header, "version", int)
        if version > VERSION:
            raise ValueError(
                f"its format, version {version}, is newer than the version {VERSION} that this "
                "release reads. Upgrade mcwdfa."
            )
        if version < 1:
            raise ValueError(f"there is no format version {version}.")
        self.header: dict[str, Any] = header
        self.version: int = version

    def array(self, name: str, shape: Shape, kinds: str) -> NDArray[Any]:
        """Return an array of the given shape, whose dtype is of one of the kinds."""
        if f"{name}.npy" not in self._members.namelist():
            raise ValueError(f"it has no array {name!r}.")
        content = self._read(f"{name}.npy")
        if _claimed_bytes(content) > len(content):  # NumPy would allocate them before it noticed
            raise ValueError(f"its array {name!r} is shorter than its shape.")
        values = np.lib.format.read_array(io.BytesIO(content), allow_pickle=False)
        if values.dtype.kind not in kinds:
            raise ValueError(f"its array {name!r} has the wrong type, {values.dtype}.")
        if values.ndim != len(shape) or any(
            wanted not in (None, found) for wanted, found in zip(shape, values.shape, strict=True)
        ):
            expected = str(shape).replace("None", "any")
            raise ValueError(f"its array {name!r} has shape {values.shape}, not {expected}.")
        return values

    def floats(self, name: str, *shape: int | None, least: float = -np.inf) -> Floats:
        """Return finite numbers, none below `least`."""
        values = np.asarray(self.array(name, shape, "f"), float, order="C")
        if not (np.isfinite(values) & (values >= least)).all():
            raise ValueError(f"its array {name!r} holds impossible values.")
        return values

    def indices(self, name: str, *shape: int | None, within: range) -> Indices:
        """Return whole numbers that lie within a range."""
        values = self.array(name, shape, "i")
        if not ((values >= within.start) & (values < within.stop)).all():
            raise ValueError(
                f"its array {name!r} holds values outside {within.start} to {within.stop - 1}."
            )
        return np.asarray(values, np.intp, order="C")

    def _read(self, name: str) -> bytes:
        """Return a whole member, so that its checksum is verified before it is parsed."""
        if self._members.getinfo(name).compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"its member {name!r} is compressed, which the format does not allow.")
        return self._members.read(name)


def _claimed_bytes(content: bytes) -> int:
    """Return the size of the array that the header of an ``.npy`` file describes."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, _, dtype = np.lib.format.read_array_header_1_0(stream)
    return prod(shape) * dtype.itemsize
