"""Stand-ins for real models, so that the guides run anywhere without a download."""

import numpy as np

from music_eval import Encoder


def answer(request):
    """Answer the genre question by how square the waveform is."""
    audio = request.audio()
    if audio is None:
        return "I cannot hear any audio."
    steps = np.abs(np.diff(audio.samples[:, 0]))
    roughness = np.sqrt(np.mean(steps**2)) / steps.mean()
    return f"Based on the clip, it is {'synthwave' if roughness > 2 else 'folk'}."


class Octaves(Encoder):
    """The level in each of eight octaves."""

    name, version, rate_hz = "octaves", "1", 16_000

    def embed(self, clips):
        spectra = (np.abs(np.fft.rfft(clip, 1 << 17)) ** 2 for clip in clips)
        return [np.log10(np.add.reduceat(power, 256 << np.arange(8)) + 1e-9) for power in spectra]
