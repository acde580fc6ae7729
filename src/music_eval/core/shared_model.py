"""A model that a run loads once per device and feeds with batches from all of its cases."""

from __future__ import annotations

import contextlib
import hashlib
import pickle
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Protocol

from music_eval.core.batches import Batcher, Failure, Output

GPU_BATCH = 8
_SPARE_MODELS = 2


@dataclass(frozen=True)
class SharedModel:
    """How to load a model. Equal descriptions share one copy on each device, across metrics.

    Making one loads nothing. This class knows no framework; `TorchModel` is the one for torch.

    Parameters
    ----------
    load : a class or function at the top level of a module, called as
        ``load(*arguments, device)``. Each method of what it returns takes a list of items and
        gives one output for each. An output must depend on its own item alone.
    arguments : texts, numbers, a `Checkpoint`, or other values that hash and compare by content
    device : one name, or several with commas between them
    batch_size : the most items at once; 0 is 1 on ``cpu`` and 8 elsewhere
    threads : CPU threads for one batch, where the framework can be told
    identity : what decides the outputs besides `load` and `arguments`, such as a version, and the
        hash of any file that an argument only names. With it, outputs that are small numpy arrays
        are kept in the run's cache.

    Examples
    --------
    >>> class Doubler:
    ...     def __init__(self, device): ...
    ...     def double(self, numbers):
    ...         return [2 * number for number in numbers]
    >>> SharedModel(Doubler).run("double", [1, 2])
    [2, 4]
    """

    load: Callable[..., Any]
    arguments: tuple[Hashable, ...] = ()
    device: str = "cpu"
    batch_size: int = 0
    threads: int = 1
    identity: str | None = field(default=None, compare=False)

    def run(self, method: str, items: Iterable[Any]) -> list[Any]:
        """Return the output of the model's `method` for each item, wherever the model runs.

        Parameters
        ----------
        method : the name of a method of the loaded model
        items : data that can be pickled, such as arrays and texts. A run computes equal ones once.

        Returns
        -------
        One output for each item, in order.

        Raises
        ------
        Unmeasurable : if the method raised that for one of these items
        MusicEvalError : if the model cannot be loaded, or raised or crashed on one of these items
        """
        pickled = [pickle.dumps(item) for item in items]
        keys = [hashlib.sha256(item).digest() for item in pickled]
        outputs = _service().run(self, method, dict(zip(keys, pickled, strict=True)))
        found = []
        for key in keys:
            output = outputs[key]
            if isinstance(output, Failure):
                raise output.as_error()
            found.append(pickle.loads(output))
        return found

    def devices(self) -> tuple[str, ...]:
        """Return the devices that `device` stands for, as the model's process sees them."""
        return _service().devices(self)

    # A subclass for a framework overrides what follows.

    def find_devices(self) -> tuple[str, ...]:
        """Return the devices that `device` stands for. It may import the framework."""
        return tuple(name.strip() for name in self.device.split(","))

    def running(self, device: str) -> contextlib.AbstractContextManager[object]:
        """Return the context in which the model is loaded and run."""
        return contextlib.nullcontext()

    def is_out_of_memory(self, error: BaseException) -> bool:
        """Return whether a smaller batch might have avoided an error."""
        return isinstance(error, MemoryError)

    def recover(self, device: str) -> None:
        """Free memory after an error, or raise if only a new process can use the device again."""

    def can_fork(self, device: str) -> bool:
        """Return whether processes forked from the loaded model can run it side by side."""
        return False


def batch_limit(batch_size: int, device: str) -> int:
    """Return the most items at once. A CPU gains nothing from batches, and they move roundings."""
    return batch_size or (1 if device == "cpu" else GPU_BATCH)


def load_on(model: SharedModel, device: str) -> Batcher:
    """Load a model into this process."""
    # With one thread, no pool of threads is started that a fork would leave broken.
    with replace(model, threads=1).running(device):
        loaded = model.load(*model.arguments, device)
    return Batcher(loaded, model.is_out_of_memory, partial(model.recover, device))


class Service(Protocol):
    """Whatever runs the shared models of the case that is being measured."""

    def devices(self, model: SharedModel) -> tuple[str, ...]: ...

    def run(
        self, model: SharedModel, method: str, items: Mapping[bytes, bytes]
    ) -> dict[bytes, Output]:
        """Return the output of each pickled item, under the item's hash."""


class Memo:
    """The outputs that were used most recently, up to a total size."""

    def __init__(self, most_bytes: int = 128 << 20) -> None:
        self._room = most_bytes
        self._outputs: dict[Hashable, bytes] = {}

    def get(self, key: Hashable) -> bytes | None:
        output = self._outputs.pop(key, None)
        if output is not None:
            self._outputs[key] = output
        return output

    def put(self, key: Hashable, output: Output) -> None:
        if isinstance(output, Failure) or key in self._outputs:
            return
        self._outputs[key] = output
        self._room -= len(output)
        while self._room < 0:
            self._room += len(self._outputs.pop(next(iter(self._outputs))))


# A notebook calls `evaluate` again and again, so the last few models outlive their run.
_loaded_here: dict[SharedModel, Batcher] = {}


class InProcess:
    """Runs each model in this process, on the first of its devices, one case at a time."""

    def __init__(self) -> None:
        self._devices: dict[SharedModel, tuple[str, ...]] = {}
        self._in_use: dict[SharedModel, Batcher | Failure] = {}
        self._memo = Memo()

    def devices(self, model: SharedModel) -> tuple[str, ...]:
        if model not in self._devices:
            self._devices[model] = model.find_devices()
        return self._devices[model]

    def _batcher(self, model: SharedModel) -> Batcher | Failure:
        if model not in self._in_use:
            try:
                batcher = _loaded_here.pop(model, None) or load_on(model, self.devices(model)[0])
            except (Exception, SystemExit) as error:
                self._in_use[model] = Failure.of(error)
            else:
                self._in_use[model] = _loaded_here[model] = batcher
                for stale in list(_loaded_here)[:-_SPARE_MODELS]:
                    del _loaded_here[stale]
        return self._in_use[model]

    def run(
        self, model: SharedModel, method: str, items: Mapping[bytes, bytes]
    ) -> dict[bytes, Output]:
        outputs: dict[bytes, Output] = {
            key: known for key in items if (known := self._memo.get((model, method, key)))
        }
        new = [key for key in items if key not in outputs]
        if not new:
            return outputs
        batcher = self._batcher(model)
        if isinstance(batcher, Failure):
            return dict.fromkeys(items, batcher)
        device = self.devices(model)[0]
        with model.running(device):
            found = batcher.run(
                method, [items[key] for key in new], batch_limit(model.batch_size, device)
            )
        for key, output in zip(new, found, strict=True):
            outputs[key] = output
            self._memo.put((model, method, key), output)
        return outputs


_current: ContextVar[Service | None] = ContextVar("service", default=None)


def _service() -> Service:
    return _current.get() or InProcess()


@contextlib.contextmanager
def served_by(service: Service) -> Iterator[None]:
    """Send the calls of `SharedModel.run` to a service. For the runner."""
    token = _current.set(service)
    try:
        yield
    finally:
        _current.reset(token)
