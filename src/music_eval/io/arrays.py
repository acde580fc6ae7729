"""numpy's own files, read without running code or trusting a stated size."""

from __future__ import annotations

import math
import zipfile
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError, os_cause
from music_eval.core.text import StrPath, file_size, is_path


def _read(file: IO[bytes], size: int) -> NDArray[Any]:
    version = npy.read_magic(file)  # type: ignore[no-untyped-call]
    read_header: Any = npy.read_array_header_1_0 if version == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    if dtype.hasobject:
        raise ValueError("it holds Python objects")
    if math.prod(shape) * dtype.itemsize > size:
        raise ValueError("it is shorter than its header says")
    file.seek(0)
    return np.load(file, allow_pickle=False)


def read_arrays(path: StrPath) -> dict[str, NDArray[Any]]:
    """Return the arrays of an .npz file by name, or that of an .npy file under ``""``."""
    size = file_size(path)
    try:
        if not zipfile.is_zipfile(path):
            with open(path, "rb") as file:
                return {"": _read(file, size)}
        with zipfile.ZipFile(path) as archive:
            if sum(item.file_size for item in archive.infolist()) > limits.ARRAY_FILE_BYTES:
                raise ValueError(f"it unpacks to more than {limits.ARRAY_FILE_BYTES:,} bytes")
            return {
                i.filename.removesuffix(".npy"): _read(archive.open(i), i.file_size)
                for i in archive.infolist()
            }
    except OSError as error:
        raise InputError(os_cause(error), path) from None
    except Exception as error:  # numpy's header parser and zipfile raise many types
        raise InputError(
            f"is no readable numpy file ({error}); save it with numpy.save", path
        ) from None


def open_array(source: Any) -> NDArray[Any]:
    """Return the one array of numbers in a file, or the array given."""
    path = source if is_path(source) else None
    arrays = [np.asarray(source)] if path is None else list(read_arrays(path).values())
    if len(arrays) != 1 or arrays[0].dtype.kind not in "fiu":
        raise InputError("expected one array of numbers", path)
    return arrays[0]
