"""The values stored for the regular tests are those of auraloss, torchmetrics and DAC."""

import numpy as np
import pytest

from tests.peer_signals import CODEC_CLIPS, codec_pair, stored


def peer_values(audio, reference, rate):
    import auraloss
    import torch
    from audiotools import AudioSignal
    from dac.nn import loss
    from torchmetrics.functional import audio as torchmetrics

    ours, theirs = (torch.from_numpy(np.ascontiguousarray(x.T))[None] for x in (audio, reference))
    signals = AudioSignal(ours, rate), AudioSignal(theirs, rate)
    training = loss.MelSpectrogramLoss(
        n_mels=[5, 10, 20, 40, 80, 160, 320],
        window_lengths=[32, 64, 128, 256, 512, 1024, 2048],
        mel_fmin=[0] * 7,
        mel_fmax=[None] * 7,
        pow=1.0,
        mag_weight=0.0,
    )
    joined = ours.flatten().double(), theirs.flatten().double()
    found = {
        "mel_distance": loss.MelSpectrogramLoss()(*signals),
        "si_sdr_db": torchmetrics.scale_invariant_signal_distortion_ratio(*joined, zero_mean=True),
        "sdr_db": torchmetrics.signal_noise_ratio(*joined),
        "mrstft": auraloss.freq.MultiResolutionSTFTLoss()(ours, theirs),
        "stft": loss.MultiScaleSTFTLoss()(*signals),
        "mel_multiscale": training(*signals),
    }
    return {name: float(value) for name, value in found.items()}


@pytest.mark.parametrize("clip", CODEC_CLIPS)
def test_the_stored_distances_are_the_peers(conflicting, clip):
    for package in ("auraloss", "dac", "torchmetrics"):
        conflicting(package)
    assert stored("codec")[clip] == pytest.approx(peer_values(*codec_pair(clip)), rel=1e-5)
