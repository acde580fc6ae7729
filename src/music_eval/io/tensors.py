"""Audio as a training loop holds it: tensors, channels first, batches and Hugging Face's dicts.

Tensors are recognised by their methods, so torch is never imported.
"""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from music_eval.core import limits
from music_eval.core.errors import InputError

Clip = tuple[NDArray[Any], Any]

# Hugging Face's data sets use the first key for the samples, and its pipelines the second.
SAMPLE_KEYS = ("array", "audio")
# Up to so many columns are channels, however few the rows.
_USUAL_CHANNELS = 8


def is_tensor(value: object) -> bool:
    return hasattr(value, "detach") and hasattr(value, "cpu")


def is_array(value: object) -> bool:
    """Return whether a value is an array or a tensor, of numpy or of any other library."""
    return is_tensor(value) or (hasattr(value, "__array__") and hasattr(value, "shape"))


def as_array(samples: Any) -> NDArray[Any]:
    """Return samples as numpy holds them. A tensor is copied, since training may change it."""
    try:
        if is_tensor(samples):
            tensor = samples.detach().cpu()
            if tensor.is_floating_point() and tensor.element_size() < 4:  # numpy has no bfloat16
                tensor = tensor.float()
            return np.array(tensor.numpy())
        array = np.asarray(samples)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(
            f"the samples cannot be read as an array ({error}); pass one dense array, or a list "
            "such as [(clip, rate) for clip in clips]"
        ) from None
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def samples_and_rate(data: object) -> tuple[Any, Any] | None:
    """Return the two parts of ``(samples, rate)`` or of Hugging Face's dict; else None."""
    if isinstance(data, Mapping):
        keys = [key for key in SAMPLE_KEYS if key in data and "sampling_rate" in data]
        data = (data[keys[0]], data["sampling_rate"]) if keys else None
    if not (isinstance(data, tuple) and len(data) == 2):
        return None
    samples, rate = data
    if is_array(rate) and tuple(rate.shape) in ((), (1,)):
        rate = rate.item()
    return (samples, rate) if isinstance(rate, Real) else None


def _of_matrix(matrix: NDArray[Any]) -> NDArray[Any]:
    rows, columns = matrix.shape
    if not 0 < rows < columns or columns <= _USUAL_CHANNELS:
        return matrix
    if rows <= 2:
        return matrix.T
    raise InputError(
        f"samples of shape {matrix.shape} may be {rows} mono clips or one clip of {rows} "
        "channels; pass samples[:, None] for a batch, or pass samples.T for one clip"
    )


def _of_batch(batch: NDArray[Any]) -> list[NDArray[Any]]:
    _, first, second = batch.shape
    if min(first, second) > limits.AUDIO_CHANNELS or max(first, second) <= _USUAL_CHANNELS:
        raise InputError(
            f"cannot tell channels from frames in a batch of shape {batch.shape}; pass audio of "
            "shape (clips, channels, frames), or a list of (samples, rate)"
        )
    return [clip.T if first < second else clip for clip in batch]


def clips_of(samples: Any, rate: Any) -> list[Clip]:
    """Return each clip of an array or a batch as ``(frames, channels)`` with its rate."""
    first: Any = samples[0] if isinstance(samples, list | tuple) and samples else None
    if is_tensor(first) or (is_array(first) and np.size(first) > _USUAL_CHANNELS):
        kind = "tensor" if is_tensor(first) else "array"
        raise InputError(
            f"a list of {kind}s may be clips or channels; pass [(clip, rate) for clip in clips], "
            f"or stack the channels into one {kind}"
        )
    array = as_array(samples)
    if array.ndim > 3:
        raise InputError(
            f"samples of shape {array.shape} have too many axes; pass (frames,), "
            "(channels, frames) or (clips, channels, frames)"
        )
    if array.ndim == 3:
        if not len(array):
            raise InputError("the batch holds no clips")
        return [(clip, rate) for clip in _of_batch(array)]
    return [(_of_matrix(array) if array.ndim == 2 else array, rate)]
