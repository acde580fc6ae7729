"""PaSST, an AudioSet tagger, through the hear21passt package."""

from __future__ import annotations

import contextlib
import io
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.extras import require
from music_eval.models.checkpoints import Checkpoint, loading
from music_eval.models.state_files import read_state
from music_eval.models.windows import Clip

RATE_HZ = 32_000
# The longest input in seconds → the package's name for that model, and its frames.
_ARCHITECTURES = {10: ("passt_s_swa_p16_128_ap476", 998), 20: ("passt_20sec", 2000)}
_HIGHEST_HZ = 15_000


@contextlib.contextmanager
def _quiet() -> Iterator[None]:
    """The package prints its layers and shapes, and warns of every input's size."""
    with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


class Passt:
    def __init__(self, checkpoint: Checkpoint, seconds: int, device: str) -> None:
        architecture, frames = _ARCHITECTURES[seconds]
        with _quiet():
            networks = require("hear21passt.models.passt", "passt", "PaSST")
            features = require("hear21passt.models.preprocess", "passt", "PaSST")
            # Its ready-made models would fetch weights unrecorded.
            self.network = networks.get_model(architecture, pretrained=False, input_tdim=frames)
            self.mel = features.AugmentMelSTFT(fmax=_HIGHEST_HZ)
        with loading(checkpoint.path):
            self.network.load_state_dict(read_state(checkpoint.path), strict=True)
        self.network.to(device).eval()
        # Before macOS 15.1, MPS refuses a convolution over more than 65,536 samples.
        self._mel_device = "cpu" if device == "mps" else device
        self.mel.to(self._mel_device).eval()
        self.device = device

    def logits(self, clips: Sequence[Clip]) -> list[Any]:
        """Return each clip's 527 logits. Padding would move them, so lengths are not mixed."""
        import torch

        found: dict[int, Any] = {}
        for length in {len(clip) for clip in clips}:
            places = [at for at, clip in enumerate(clips) if len(clip) == length]
            waves = torch.from_numpy(np.stack([clips[at] for at in places])).to(self._mel_device)
            with _quiet():
                logits, _ = self.network(self.mel(waves).to(self.device)[:, None])
            found.update(zip(places, logits.cpu().numpy(), strict=True))
        return [found[at] for at in range(len(clips))]
