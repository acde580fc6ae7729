"""Running torch so that results repeat: full precision, a fixed thread count, seeded draws."""

from __future__ import annotations

import contextlib
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from music_eval.core.errors import UsageError, quoted
from music_eval.core.shared_model import SharedModel
from music_eval.core.wording import agreeing
from music_eval.models.checkpoints import ModelError
from music_eval.models.precision import full_precision

# Set for a process that sees every GPU, but is one of several that each own their first.
FIRST_GPU_ONLY = "MUSIC_EVAL_FIRST_GPU_ONLY"
DEVICE_CHOICES = "auto, cpu, mps, cuda (every GPU), or a list such as cuda:0,cuda:2"
_DEVICE = re.compile(r"cpu|mps|(cuda|xpu)(:\d+)?")
_OUT_OF_MEMORY = re.compile(r"out of memory|can't allocate memory|not enough memory|ALLOC_FAILED")


def device_names(device: str) -> list[str]:
    """Return the entries of a ``device`` option, or raise if one is misspelt. Imports nothing."""
    names = [name.strip() for name in device.split(",")]
    if names != ["auto"] and not all(map(_DEVICE.fullmatch, names)):
        raise UsageError(f"device is {DEVICE_CHOICES}, found {quoted(device)}")
    return names


def choose_device(name: str) -> str:
    """Return the one device for a model that a metric loads itself.

    Parameters
    ----------
    name : ``auto``, a device of torch's, or a list with commas, of which the first is taken

    Returns
    -------
    For ``auto``, the first of ``cuda``, ``mps`` and ``cpu`` that is here; else the one named.

    Raises
    ------
    MusicEvalError : if the device does not work here
    """
    import torch

    name = name.partition(",")[0].strip()
    if name == "auto":
        if torch.cuda.is_available():
            return "cuda"
        return "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(f"the device {quoted(name)} does not work here: {error}") from None
    return name


@contextlib.contextmanager
def inference(threads: int) -> Iterator[None]:
    """Run torch without gradients, TF32 or autocast, and restore the caller's settings after.

    Parameters
    ----------
    threads : CPU threads; a fixed count fixes the order of sums

    Returns
    -------
    A context manager.

    Raises
    ------
    ImportError : if torch is not installed
    """
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.no_grad(), full_precision():
            yield
    finally:
        torch.set_num_threads(before)


@dataclass(frozen=True)
class TorchModel(SharedModel):
    """A `SharedModel` in torch, which runs under `inference`. It has the same parameters.

    `device` may also be ``auto``, and ``cuda`` stands for every visible GPU.
    """

    device: str = "auto"

    def find_devices(self) -> tuple[str, ...]:
        import torch

        names = device_names(self.device)
        found = []
        for name in [choose_device("auto")] if names == ["auto"] else names:
            if not name.startswith("cuda"):
                found.append(choose_device(name))
                continue
            # Only counted: trying a card would take some of its memory for this process.
            visible = [f"cuda:{index}" for index in range(torch.cuda.device_count())]
            own = visible[:1] if os.environ.get(FIRST_GPU_ONLY) else visible
            chosen = own if name == "cuda" else [card for card in visible if card == name]
            if not chosen:
                raise ModelError(
                    f"the device {quoted(name)} does not work here: torch sees {len(visible)} "
                    f"{agreeing(len(visible), 'GPU')}; music-eval doctor lists the devices"
                )
            found += chosen
        return tuple(found)

    @contextlib.contextmanager
    def running(self, device: str) -> Iterator[None]:
        import torch

        card = torch.cuda.device(device) if device.startswith("cuda") else contextlib.nullcontext()
        with inference(self.threads), card:
            yield

    def is_out_of_memory(self, error: BaseException) -> bool:
        said = isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
        return said or super().is_out_of_memory(error)

    def recover(self, device: str) -> None:
        import torch

        if device.startswith("cuda"):
            torch.cuda.synchronize()  # after a failed assertion on the card, this raises
            torch.cuda.empty_cache()
        elif device == "mps":
            torch.mps.empty_cache()

    def can_fork(self, device: str) -> bool:
        return device == "cpu" and sys.platform == "linux"


@contextlib.contextmanager
def fixed_draws() -> Iterator[None]:
    """Seed the global generator, from which some libraries draw, and restore it afterwards."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


def quiet_transformers() -> Any:
    """Return the library without its progress bars and advice, which would flood a run's log."""
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")  # else it warns after each fork
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def whole_model(builder: Any, source: object, **options: Any) -> Any:
    """Return a Transformers model; one with weights left at random is refused."""
    model, report = builder.from_pretrained(source, output_loading_info=True, **options)
    if report["missing_keys"]:
        raise ValueError(f"it lacks weights such as {min(report['missing_keys'])}")
    return model


def unit_rows(vectors: Any) -> Any:
    """Return a tensor or array as float64 rows of length 1."""
    rows = np.asarray(vectors.cpu().double() if hasattr(vectors, "cpu") else vectors, np.float64)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
