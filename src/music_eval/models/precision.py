"""Holding torch to the precision that was asked for, whatever the calling program allows itself.

Torch has two sets of switches for TF32, and reading the older raises once the two disagree. So
the older are set where they can still be read, and the newer always.
"""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from functools import partial
from typing import Any

_OPERATIONS = {"cuda": ("matmul",), "cudnn": ("conv", "rnn"), "mkldnn": ("matmul", "conv", "rnn")}
PRECISIONS = ("float32", "bfloat16", "float16")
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


def _without_autocast(forward: Any, tensor: Any) -> Any:
    import torch

    with torch.autocast(tensor.device.type, enabled=False):
        return forward(tensor.float())


def lower_weights(model: Any, precision: str) -> Any:
    """Store the weights of products and convolutions in a precision; norms stay in float32.

    Autocast alone would keep both copies, and convert them again at every call.
    """
    import torch

    nn = torch.nn
    for layer in model.modules() if precision != "float32" else ():
        if isinstance(layer, nn.Conv1d) and layer.in_channels == 1:
            # It hears the samples themselves, of which bfloat16 would keep only 8 bits.
            layer.forward = partial(_without_autocast, layer.forward)
        # A layer under weight norm computes its weight, and must do that exactly.
        elif isinstance(layer, nn.Linear | nn.Conv1d | nn.Conv2d) and "weight" in layer._parameters:
            layer.to(getattr(torch, precision))
    return model


def computing_in(precision: str, device: str) -> contextlib.AbstractContextManager[object]:
    """Return the context in which to call a model that went through `lower_weights`."""
    import torch

    if precision == "float32":
        return contextlib.nullcontext()
    return torch.autocast(device.partition(":")[0], getattr(torch, precision))
