"""A metric that measures mains hum, and a probe that adds some."""

import numpy as np

from music_eval import AudioProbe, Finding, Measure, Metric, Missing, Option, Value, open_audio


class Hum(Metric):
    """The level of a steady tone at the mains frequency."""

    name = "hum"
    version = "1"
    reads = ()
    measures = (
        Measure(
            "level_dbfs",
            "amplitude at the mains frequency",
            "dBFS",
            "lower",
            caveat="a held bass note at that pitch counts too",
        ),
    )

    mains_hz = Option(50.0, "50 in Europe, 60 in North America", above=0)

    def measure(self, case):
        audio = case.load("audio", open_audio)
        audio.check_measurable()
        if audio.duration_seconds < 1:
            yield Missing("level_dbfs", "hum needs 1 s of audio")
            return
        total = 0j
        for start, block in audio.blocks():
            seconds = (start + np.arange(block.shape[1])) / audio.sample_rate
            total += block.mean(axis=0) @ np.exp(-2j * np.pi * self.mains_hz * seconds)
        level = 20 * np.log10(max(2 * abs(total) / audio.frames, 1e-10))
        yield Value("level_dbfs", level)
        if level > -50:
            yield Finding("hum", "warning", f"{self.mains_hz:g} Hz hum at {level:.0f} dBFS")


class MainsHum(AudioProbe):
    name = "mains_hum"
    meaning = "50 Hz at this level in dBFS"
    doses = (-50, -40, -30)

    def change(self, samples, rate, dose, random):
        hum = np.sin(2 * np.pi * 50 * np.arange(len(samples)) / rate)
        return samples + 10 ** (dose / 20) * hum[:, None]
