"""How loud a generated part is against the backing track that it was to accompany."""

import numpy as np

from music_eval import Field, Measure, Metric, Missing, Value, measurable_audio, open_audio

BACKING = Field("backing", files="one", reader=open_audio)


def mean_square(audio):
    total = sum(np.square(block, dtype=np.float64).sum() for _, block in audio.blocks())
    return total / (audio.frames * audio.channels)


class Balance(Metric):
    """The level of a generated part against its backing track."""

    name = "balance"
    version = "1"
    needs = (BACKING, "audio")
    reads = ()
    measures = (Measure("level_db", "RMS level of the audio minus that of the backing", "dB"),)

    def measure(self, case):
        part = mean_square(measurable_audio(case))
        backing = mean_square(measurable_audio(case, BACKING))
        if part and backing:
            yield Value("level_db", 10 * np.log10(part / backing))
        else:
            yield Missing("level_db", "one side is digital silence")
