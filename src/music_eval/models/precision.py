"""Holding torch to plain float32, whatever the calling program has allowed itself.

Torch has two sets of switches for TF32, and reading the older raises once the two disagree. So
the older are set where they can still be read, and the newer always.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

_OPERATIONS = {"cuda": ("matmul",), "cudnn": ("conv", "rnn"), "mkldnn": ("matmul", "conv", "rnn")}
_FULL = ("ieee", "none")


def _newer_switches(torch: Any) -> list[Any]:
    """Return what has an ``fp32_precision``: nothing before torch 2.9."""
    if not hasattr(torch.backends, "fp32_precision"):
        return []
    return [
        getattr(getattr(torch.backends, backend), operation)
        for backend, operations in _OPERATIONS.items()
        for operation in operations
    ]


def _restore(switch: Any, precision: str) -> None:
    # A switch that followed a more general one should go on following it.
    for candidate in ("none", precision):
        if switch.fp32_precision != precision:
            switch.fp32_precision = candidate


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Turn off TF32, bfloat16 products and autocast, and make cuDNN deterministic."""
    import torch

    cudnn, switches = torch.backends.cudnn, _newer_switches(torch)
    with contextlib.ExitStack() as undo:
        for switch in switches:
            undo.callback(_restore, switch, switch.fp32_precision)
        with contextlib.suppress(RuntimeError):
            if (matmul := torch.get_float32_matmul_precision()) != "highest":
                undo.callback(torch.set_float32_matmul_precision, matmul)
                torch.set_float32_matmul_precision("highest")
        wanted = {"enabled": True, "benchmark": False, "deterministic": True, "allow_tf32": False}
        for name, value in wanted.items():
            with contextlib.suppress(RuntimeError):
                undo.callback(setattr, cudnn, name, getattr(cudnn, name))
                setattr(cudnn, name, value)
        for switch in switches:
            if switch.fp32_precision not in _FULL:
                switch.fp32_precision = "ieee"
        for kind in ("cpu", "cuda", "mps", "xpu"):
            if torch.is_autocast_enabled(kind):
                undo.enter_context(torch.autocast(kind, enabled=False))
        yield
