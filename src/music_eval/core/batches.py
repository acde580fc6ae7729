"""Running one batch through a loaded model, so that a bad item costs only itself."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.errors import MusicEvalError, Unmeasurable, traced
from music_eval.core.wording import counted


class DeviceLost(MusicEvalError):
    """After an error, only a new process can use the device again."""


@dataclass(frozen=True)
class Failure:
    """Why an item has no output. Unlike an exception, it can always be sent to another process."""

    message: str
    unmeasurable: bool = False

    @classmethod
    def of(cls, error: BaseException) -> Failure:
        if isinstance(error, MusicEvalError):
            return cls(str(error), isinstance(error, Unmeasurable))
        return cls(traced(error))

    def as_error(self) -> MusicEvalError:
        return (Unmeasurable if self.unmeasurable else MusicEvalError)(self.message)


# Items and outputs travel pickled, so that no model or metric can change another's copy.
Output = bytes | Failure

_TOO_LARGE = Failure(
    "the model ran out of memory on this input alone; free some, or choose another device"
)


def _one_each(returned: Any, method: str, count: int) -> list[Any]:
    rule = "it must return a list with one output for each item"
    # A dict's keys, or a text's letters, would pass for outputs whenever their count fits.
    if isinstance(returned, Mapping | Set | str | bytes) or not np.iterable(returned):
        raise MusicEvalError(f"the model's {method} gave a {type(returned).__name__}; {rule}")
    outputs = list(returned)
    if len(outputs) != count:
        raise MusicEvalError(
            f"the model's {method} gave {counted(len(outputs), 'output')} for "
            f"{counted(count, 'item')}; {rule}"
        )
    return outputs


class Batcher:
    """Feeds a loaded model, and halves the size of its batches whenever memory runs out.

    Parameters
    ----------
    loaded : the object whose methods are called
    is_out_of_memory : tells that kind of error from the others
    recover : called after any error; it raises if the model can no longer be used
    """

    def __init__(
        self,
        loaded: Any,
        is_out_of_memory: Callable[[BaseException], bool],
        recover: Callable[[], None],
    ) -> None:
        self._loaded, self._is_out_of_memory, self._recover = loaded, is_out_of_memory, recover
        self._limits: dict[str, int] = {}

    def _call(self, method: str, items: Sequence[bytes]) -> list[Output] | Failure:
        try:
            call = getattr(self._loaded, method)
            outputs = _one_each(call([pickle.loads(item) for item in items]), method, len(items))
            return [pickle.dumps(output) for output in outputs]
        except (Exception, SystemExit) as error:
            failure = _TOO_LARGE if self._is_out_of_memory(error) else Failure.of(error)
        try:
            self._recover()  # only now has the traceback let go of the batch's memory
        except Exception:  # a broken GPU raises at every call, but only the first says why
            raise DeviceLost(f"the model's device stopped working: {failure.message}") from None
        return failure

    def run(self, method: str, items: Sequence[bytes], batch_size: int) -> list[Output]:
        """Return an output or a failure for each item."""
        outputs: list[Output] = []
        limits_before = dict(self._limits)
        while len(outputs) < len(items):
            size = min(batch_size, self._limits.get(method, batch_size))
            batch = items[len(outputs) : len(outputs) + size]
            found = self._call(method, batch)
            if not isinstance(found, Failure):
                outputs += found
            elif len(batch) == 1:
                outputs.append(found)
                if found is _TOO_LARGE:  # this item was the cause, so others keep their batches
                    self._limits = dict(limits_before)
            elif found is _TOO_LARGE:
                self._limits[method] = len(batch) // 2
            else:
                outputs += self.run(method, batch, 1)
        return outputs
