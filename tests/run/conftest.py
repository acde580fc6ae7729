import pytest

from music_eval.core.files import write_records
from music_eval.io.wav import write_wave
from tests.plugins import install
from tests.signals import tone

ENTRY_POINTS = """[music_eval.metrics]
trouble = tests.troublemakers:Trouble
legacy = tests.troublemakers:ForTimmy
broken = tests.no_such_module:Broken
"""


@pytest.fixture
def manifest(tmp_path):
    """Write a case for each prompt; every call of the trouble metric is logged in calls.log."""

    def write(*prompts):
        rows = []
        for number, prompt in enumerate(prompts):
            write_wave(tmp_path / f"{number}.wav", tone(0.5 + number / 10), 48_000)
            rows.append(
                {
                    "id": f"c{number}",
                    "audio": f"{number}.wav",
                    "prompt": prompt,
                    # Not a bare path: a file that extra names is hashed, and this one grows.
                    "extra": {"log": f"file:{tmp_path / 'calls.log'}"},
                }
            )
        write_records(tmp_path / "m.jsonl", rows)
        return tmp_path / "m.jsonl"

    return write


@pytest.fixture
def calls(tmp_path):
    """Return the ids measured since the last call."""

    def take():
        log = tmp_path / "calls.log"
        lines = log.read_text().splitlines() if log.exists() else []
        log.unlink(missing_ok=True)
        return sorted(line.split()[0] for line in lines)

    return take


@pytest.fixture
def plugins(tmp_path):
    """The environment of a process in which the troublemakers are installed."""
    return install(tmp_path, ENTRY_POINTS, "trouble")
