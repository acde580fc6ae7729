"""Google's VGGish, in the layout of torchvggish's weights."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from music_eval.core.arrays import FloatArray
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.state_files import read_state

RATE_HZ = 16_000
_WINDOW, _HOP, _FFT = 400, 160, 512
_BANDS, _LOWEST_HZ, _HIGHEST_HZ = 64, 125.0, 7500.0
_LOG_OFFSET = 0.01
_PATCH_FRAMES = 96
# In samples: the distance between two patches, and what one of them covers.
PATCH_HOP = _PATCH_FRAMES * _HOP
PATCH_LENGTH = PATCH_HOP - _HOP + _WINDOW
# The channels of the convolutions in each block. A pooling ends every block.
_BLOCKS = ((64,), (128,), (256, 256), (512, 512))
_DENSE = (512 * 6 * 4, 4096, 4096, 128)


def _htk_mel(hertz: Any) -> Any:
    return 1127.0 * np.log1p(hertz / 700.0)


@cache
def _filters() -> FloatArray:
    """Return triangles of height 1 on the mel scale, of shape (bins, bands)."""
    edges = np.linspace(_htk_mel(_LOWEST_HZ), _htk_mel(_HIGHEST_HZ), _BANDS + 2)
    bins = _htk_mel(np.fft.rfftfreq(_FFT, 1 / RATE_HZ))[:, None]
    return np.maximum(0.0, 1 - np.abs(bins - edges[1:-1]) / (edges[1] - edges[0]))


def log_mel_patches(samples: FloatArray) -> NDArray[np.float32]:
    """Return the network's input for each whole 0.96 s, of shape (patches, frames, bands)."""
    frames = sliding_window_view(samples, _WINDOW)[::_HOP]
    frames = frames[: len(frames) // _PATCH_FRAMES * _PATCH_FRAMES]
    magnitudes = np.abs(np.fft.rfft(frames * np.hanning(_WINDOW + 1)[:-1], _FFT))
    mel = np.log(magnitudes @ _filters() + _LOG_OFFSET)
    return mel.reshape(-1, _PATCH_FRAMES, _BANDS).astype(np.float32)


def network() -> Any:
    """Return the layers, without the last ReLU."""
    from torch import nn

    features, channels = [], 1
    for block in _BLOCKS:
        for width in block:
            features += [nn.Conv2d(channels, width, 3, padding=1), nn.ReLU()]
            channels = width
        features.append(nn.MaxPool2d(2))
    dense = []
    for inputs, outputs in pairwise(_DENSE):
        dense += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.ModuleDict(
        {"features": nn.Sequential(*features), "embeddings": nn.Sequential(*dense[:-1])}
    )


class Vggish:
    def __init__(self, checkpoint: Checkpoint, device: str) -> None:
        import torch

        with torch.device("meta"):  # saves drawing 72 million random weights
            self.network = network()
        with loading(checkpoint.path):
            self.network.load_state_dict(read_state(checkpoint.path), strict=True, assign=True)
        self.network.float().to(device).eval()
        self.device = device

    def embed(self, groups: Sequence[NDArray[np.float32]]) -> list[Any]:
        """Return (patches, 128) for each group of patches."""
        import torch

        patches = torch.from_numpy(np.concatenate(groups)).to(self.device)
        maps = self.network["features"](patches[:, None])
        vectors = self.network["embeddings"](maps.permute(0, 2, 3, 1).flatten(1)).cpu().numpy()
        return np.split(vectors, np.cumsum([len(group) for group in groups])[:-1])
