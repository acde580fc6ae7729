"""Fuzz one of our parsers with atheris, outside CI. Only our own error type may come out.

python -m tests.fuzz wav|midi|tja|osu|manifest CORPUS_FOLDER -max_total_time=180
"""

import contextlib
import sys
import tempfile
import warnings
from pathlib import Path

if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["music_eval"]):
        from music_eval import MusicEvalError, load_manifest, open_notes, profile_chart
        from music_eval.io import wav
        from music_eval.kinds.charts.readers.reading import chart_parts

    def read_wave(path):
        with open(path, "rb") as file, contextlib.suppress(wav.CompressedWave):
            if wav.is_wave(file.read(12)):
                stream = wav.read_wave(file)
                file.seek(stream.offset)
                size = stream.frames * len(stream.speakers) * stream.encoding.width_bytes
                stream.encoding.decode(file.read(size), len(stream.speakers), float)

    def read_chart(path):
        return [profile_chart(part.chart()) for part in chart_parts(path)]

    kind = sys.argv.pop(1)
    readers = {
        "wav": read_wave,
        "midi": lambda path: open_notes(path, pedal=True),
        "manifest": load_manifest,
    }
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:

        def one_input(content):
            (path := Path(scratch, f"input.{kind}")).write_bytes(content)
            with contextlib.suppress(MusicEvalError):
                readers.get(kind, read_chart)(path)

        atheris.Setup(sys.argv, one_input)
        atheris.Fuzz()
