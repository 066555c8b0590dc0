"""The model file: a `.npz` of plain arrays and a JSON header. See docs/model-format.md."""

import json
import math
import os
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ...errors import InputError
from ...io.atomic import write_atomically
from ...kernels.models.comparison import ENVELOPES
from ...kernels.runtime.arrays import Floats

FORMAT = "fastsimi twin HMM"
VERSION = 1
MAX_BYTES = 1 << 30

Contents = tuple[dict[str, Any], dict[str, NDArray[Any]]]


@dataclass(frozen=True)
class ModelFile:
    """What a file holds, with the checks that each kind of model makes of it."""

    path: str
    header: dict[str, Any]
    arrays: dict[str, NDArray[Any]]

    def require(self, holds: object, fault: str) -> None:
        if not holds:
            raise _damaged(self.path, fault)

    def array(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...]) -> NDArray[Any]:
        """An array of this type and shape, all finite. None stands for any length."""
        self.require(name in self.arrays, f"it lacks the array {name!r}")
        array = self.arrays[name]
        self.require(
            array.dtype.newbyteorder("=") == dtype
            and array.ndim == len(shape)
            and all(size in (None, found) for size, found in zip(shape, array.shape, strict=True)),
            f"{name!r} is {array.dtype} {array.shape}, not {np.dtype(dtype)} {shape}",
        )
        self.require(np.isfinite(array).all(), f"{name!r} holds NaN or infinity")
        return np.array(array, dtype, order="C")

    def names(self, field: str) -> tuple[str, ...]:
        """A list of distinct strings in the header."""
        names: Any = self.header.get(field)
        self.require(
            isinstance(names, list)
            and all(isinstance(name, str) and name for name in names)
            and 0 < len(set(names)) == len(names),
            f"{field!r} is not a list of distinct names",
        )
        return tuple(names)

    def syn(self, states: int) -> Floats:
        syn = self.array("syn", np.float32, (states, ENVELOPES))
        self.require(((syn >= 0) & (syn < 1e6)).all(), "a SYN mean is out of range")
        return syn

    def training(self) -> dict[str, Any]:
        self.require(isinstance(self.header.get("training"), dict), "it lacks its training record")
        return dict(self.header["training"])


def write_model(
    path: str | os.PathLike[str], header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]
) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, **header})
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **arrays}
    with write_atomically(path) as file:
        np.savez(file, **members)


def read_model(path: str | os.PathLike[str]) -> ModelFile:
    name = os.fspath(path)
    foreign = InputError(f"{name} is not a fastsimi model: make one with `fastsimi train`")
    with Path(path).open("rb") as stream:
        if stream.read(2) != b"PK":
            raise foreign
        try:
            with zipfile.ZipFile(stream) as archive:
                arrays = _read_arrays(archive) if "header.npy" in archive.namelist() else {}
            header = json.loads(arrays.pop("header").tobytes()) if arrays else None
        # On damaged bytes, the zip, compression and array readers raise errors of a dozen types.
        except Exception as error:
            raise _damaged(name, str(error) or "it ends early") from error
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise foreign
    file, version = ModelFile(name, header, arrays), header.get("version")
    if isinstance(version, int) and version > VERSION:
        raise InputError(
            f"{name} has format version {version}, and this release reads up to version "
            f"{VERSION}: upgrade fastsimi"
        )
    file.require(version == VERSION, f"its version is {version!r}")
    return file


def _read_arrays(archive: zipfile.ZipFile) -> dict[str, NDArray[Any]]:
    """Unlike `numpy.load`, this allocates nothing on the word of an array's own header."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError(f"it unpacks to more than {MAX_BYTES >> 20} MB")
    arrays = {}
    for member in archive.infolist():
        with archive.open(member) as stream:
            np.lib.format.read_magic(stream)
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(stream)
            data = stream.read(member.file_size)
        if dtype.kind not in "fiu" or len(data) != math.prod(shape) * dtype.itemsize:
            raise ValueError(f"{member.filename!r} is not a whole array of numbers")
        array = np.frombuffer(data, dtype).reshape(shape, order="F" if fortran else "C")
        arrays[member.filename.removesuffix(".npy")] = array
    return arrays


def _damaged(path: str, fault: str) -> InputError:
    return InputError(f"the model {path} is damaged ({fault}): copy or train it again")
