"""An encoder and clips whose embeddings are known exactly, for the tests of set metrics."""

import numpy as np

from music_eval import Encoder, Measure, SetMetric, Value, evaluate
from music_eval.io.wav import write_wave

RATE = 16_000
FAD, KAD = "distributions.frechet_embedding_distance", "distributions.kernel_audio_distance"


class Samples(Encoder):
    """A clip's embedding is its samples."""

    name, version = "samples", "1"

    def measure(self, case):
        yield Value("vectors", case.load("audio").samples.T)


class Centre(SetMetric):
    """The mean of the clips' first samples."""

    name, version, reads = "centre", "1", ()
    measures = (Measure("mean", "the mean first sample", direction="higher"),)

    def features(self, case):
        return case.load("audio").samples[:1, 0]

    def reduce(self, features, reference):
        return {"mean": features.vectors.mean()}


def vectors(seed, rows, shift=0.0, columns=4):
    """Return normal rows that a 16-bit file holds exactly."""
    drawn = 0.1 * (np.random.default_rng(seed).normal(size=(rows, columns)) + shift)
    return np.round(drawn * 32_768) / 32_768


def cases(rows, prefix="", **labels):
    return [
        {
            "id": f"{prefix}{n}",
            "audio": (row, RATE),
            "source": f"p{n}",
            "labels": {
                name: values if isinstance(values, str) else values[n % len(values)]
                for name, values in labels.items()
            },
        }
        for n, row in enumerate(rows)
    ]


def folder_of(path, rows):
    path.mkdir(parents=True)
    for n, row in enumerate(rows):
        write_wave(path / f"{n:03}.wav", row, RATE)
    return path


def distances(source, reference_set, options=None, **arguments):
    options = {"distributions.encoder": Samples, **(options or {})}
    arguments.setdefault("metrics", "distributions")
    return evaluate(source, reference_set=reference_set, options=options, **arguments)
