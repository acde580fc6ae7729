"""CLAP's log-mel input, made on the model's device.

Transformers' extractor works frame by frame on the CPU, which would leave a GPU idle. It also
marks a random clip of each batch as long, and draws the crops of all clips from one generator.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from music_eval.models.windows import Clip

_LEAST_POWER = 1e-10
_FRAMES_AT_ONCE = 256
_CROPS = 3


class ClapFeatures:
    """Takes its settings and mel filters from a ``ClapFeatureExtractor``."""

    def __init__(self, extractor: Any, fused: bool, device: str) -> None:
        import torch

        self.extractor, self.fused, self.device = extractor, fused, device
        # Single precision would fill empty bands with rounding noise, and MPS has no other.
        self._place = "cpu" if device == "mps" else device
        filters = extractor.mel_filters if fused else extractor.mel_filters_slaney
        self._filters = torch.tensor(filters, dtype=torch.float64, device=self._place)
        self._window = torch.hann_window(
            extractor.fft_window_size, dtype=torch.float64, device=self._place
        )

    def _log_mel(self, clip: Clip) -> Any:
        """Return decibels of shape (frames, bands)."""
        import torch

        size = self.extractor.fft_window_size
        samples = torch.from_numpy(np.pad(clip, size // 2, mode="reflect")).to(self._place)
        bands = []
        for frames in samples.unfold(0, size, self.extractor.hop_length).split(_FRAMES_AT_ONCE):
            spectra = torch.fft.rfft(frames * self._window)
            bands.append((spectra.real**2 + spectra.imag**2) @ self._filters)
        return (10 * torch.cat(bands).clamp(min=_LEAST_POWER).log10()).float()

    def _filled(self, clip: Clip) -> Clip:
        length = self.extractor.nb_max_samples
        if self.extractor.padding == "repeat":
            return np.resize(clip, length)
        if self.extractor.padding == "repeatpad":
            clip = np.tile(clip, length // len(clip))
        return np.pad(clip, (0, length - len(clip)))

    def _one(self, clip: Clip) -> tuple[Any, bool]:
        """Return a clip's channels, and whether they hold more than one window of it."""
        import torch

        length = self.extractor.nb_max_samples
        draws = np.random.RandomState(0)  # as both libraries draw after numpy.random.seed(0)
        if len(clip) > length and not self.fused:
            clip = clip[draws.randint(len(clip) - length + 1) :][:length]
        mel = self._log_mel(self._filled(clip) if len(clip) < length else clip)
        frames = length // self.extractor.hop_length + 1
        if len(mel) == frames:
            return mel.expand(1 + _CROPS if self.fused else 1, -1, -1), False
        thirds = np.array_split(np.arange(len(mel) - frames + 1), _CROPS)
        starts = [draws.choice(third) if len(third) else 0 for third in thirds]
        shrunk = torch.nn.functional.interpolate(
            mel[None, None], (frames, mel.shape[1]), mode="bilinear"
        )
        return torch.stack([shrunk[0, 0], *(mel[at : at + frames] for at in starts)]), True

    def __call__(self, clips: Sequence[Clip]) -> dict[str, Any]:
        """Return the arguments of CLAP's audio model."""
        import torch

        channels, longer = zip(*map(self._one, clips), strict=True)
        return {
            "input_features": torch.stack(channels).to(self.device),
            "is_longer": torch.tensor(longer, device=self.device)[:, None],
        }
