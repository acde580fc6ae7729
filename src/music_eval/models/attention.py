"""Attention over a whole song, in memory that grows with its length and not with the square."""

from __future__ import annotations

from typing import Any

_QUERIES_AT_ONCE = 1024


def attend(queries: Any, keys: Any, values: Any, heads: int) -> Any:
    """Return multi-head attention of tensors of shape (batch, frames, width), in that shape."""
    import torch

    queries, keys, values = (
        tensor.unflatten(-1, (heads, -1)).transpose(1, 2).contiguous()
        for tensor in (queries, keys, values)
    )
    # Some devices' kernels build the whole matrix of weights, so they get a few rows at a time.
    rows = [
        torch.nn.functional.scaled_dot_product_attention(block, keys, values)
        for block in queries.split(_QUERIES_AT_ONCE, dim=2)
    ]
    return torch.cat(rows, dim=2).transpose(1, 2).flatten(2)
