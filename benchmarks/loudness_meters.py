"""The loudness meter alone, beside libebur128 and pyloudnorm, on 4 minutes of real music."""

import harness  # first, since it limits numpy's threads
import numpy as np
import pyebur128
import pyloudnorm

from music_eval import open_audio
from music_eval.dsp.loudness import measure_loudness
from music_eval.dsp.true_peak import true_peaks

RATE = 44_100


def ours(samples):
    audio = open_audio((samples, RATE))
    loudness = measure_loudness(audio)
    peak = true_peaks(audio, np.abs(audio.read(0, audio.frames)).max(axis=1)).max()
    return loudness.integrated_lufs, loudness.loudness_range_lu, 20 * np.log10(peak)


def libebur128(samples):
    mode = pyebur128.MeasurementMode
    state = pyebur128.R128State(2, RATE, mode.MODE_I | mode.MODE_LRA | mode.MODE_TRUE_PEAK)
    state.add_frames(samples.ravel(), len(samples))
    peak = max(pyebur128.get_true_peak(state, channel) for channel in range(2))
    loudness = pyebur128.get_loudness_global(state), pyebur128.get_loudness_range(state)
    return *loudness, 20 * np.log10(peak)


def by_pyloudnorm(samples):
    """It has no true peak."""
    meter = pyloudnorm.Meter(RATE)
    return meter.integrated_loudness(samples), meter.loudness_range(samples)


def rows():
    names = ("jazz-vibe-ace", "song-lets-go-fishin", "orchestral-sugar-plum")
    pieces = [open_audio(harness.DATA / f"music/{name}.ogg").samples for name in names]
    samples = np.ascontiguousarray(np.vstack(pieces)[: 240 * RATE], np.float32)
    for name, meter in (("ours", ours), ("libebur128", libebur128), ("pyloudnorm", by_pyloudnorm)):
        seconds = harness.cpu_seconds(lambda meter=meter: meter(samples), repeats=3)
        values = zip(meter(samples), ("LUFS", "LU", "dBTP"), strict=False)
        shown = ", ".join(f"{value:.3f} {unit}" for value, unit in values)
        yield name, f"{seconds:.2f} s CPU; {shown}", "", None


if __name__ == "__main__":
    harness.print_table(rows())
