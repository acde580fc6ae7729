"""What a default run on audio leaves unimported, since most of a short run is its start."""

import subprocess
import sys

import numpy as np

from music_eval import Field, open_notes
from music_eval.core.declarations import builtin_fields
from music_eval.io.wav import write_wave

RUN = "import sys; from music_eval.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
NOT_NEEDED = (
    "numpy.ma",
    "statistics",
    "music_eval.kinds.notes.readers",
    "music_eval.kinds.annotations.readers",
    "music_eval.kinds.charts.readers.tja",
    "music_eval.kinds.audio.lyrics.formats",
    "music_eval.kinds.audio.requests.readers",
)


def test_a_run_on_a_wave_file_imports_no_reader_of_other_files(tmp_path):
    write_wave(tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.1, (8000, 1)), 8000)
    command = [sys.executable, "-c", RUN, "evaluate", "a.wav", "--output", "report"]
    said = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stdout
    with_numpy = subprocess.check_output(  # numpy 1 imports numpy.ma itself
        [sys.executable, "-c", "import numpy, sys; print(*sys.modules)"], text=True
    )
    imported = set(said.splitlines()[-1].split()) - set(with_numpy.split())
    assert "music_eval.dsp.loudness" in imported
    assert not imported.intersection(NOT_NEEDED)


def test_a_reader_given_by_name_is_the_function_itself():
    assert builtin_fields()["notes"].reader is open_notes
    assert builtin_fields()["notes"].agrees_with(Field("notes", files="one", reader=open_notes))
