"""Running torch so that results repeat: one device, a fixed thread count, seeded draws."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from music_eval.core.errors import quoted
from music_eval.models.checkpoints import Checkpoint, ModelError, loading


def choose_device(name: str) -> str:
    """Return the device that ``auto`` stands for here, or the one named if it works."""
    import torch

    if name == "auto":
        return (
            "cuda"
            if torch.cuda.is_available()
            else "mps"
            if torch.backends.mps.is_available()
            else "cpu"
        )
    try:
        torch.zeros(1, device=name)
    except (RuntimeError, AssertionError) as error:
        raise ModelError(f"the device {quoted(name)} does not work here: {error}") from None
    return name


@contextlib.contextmanager
def inference(threads: int) -> Iterator[None]:
    """Run without gradients, in full precision, on a thread count that fixes the order of sums."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with (
            torch.no_grad(),
            torch.backends.cudnn.flags(enabled=True, deterministic=True, allow_tf32=False),
        ):
            yield
    finally:
        torch.set_num_threads(before)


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


def load_strictly(builder: Any, checkpoint: Checkpoint, device: str) -> Any:
    """Return a `whole_model` in fp32, ready to run on a device."""
    with loading(checkpoint.path):
        return whole_model(builder, checkpoint.path).float().to(device).eval()


def unit_rows(vectors: Any) -> Any:
    """Return a tensor or array as float64 rows of length 1."""
    rows = np.asarray(vectors.cpu() if hasattr(vectors, "cpu") else vectors, np.float64)
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
