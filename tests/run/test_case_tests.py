import subprocess
import sys
from xml.etree import ElementTree

import numpy as np

from music_eval.io.wav import write_wave

TESTS = """
from music_eval.testing import case_tests
test_clips = case_tests("clips", "integrity.peak_dbfs<=-3", metrics="integrity")
test_mean = case_tests("clips", "mean(integrity.peak_dbfs)<=-30", metrics="integrity")
test_misspelt = case_tests("clips/quiet.wav", "integrity.peek<=0")
"""


def test_each_case_is_a_test_whose_message_is_its_findings(tmp_path):
    for name, level in (("loud", 0.9), ("quiet", 0.1)):
        write_wave(tmp_path / f"clips/{name}.wav", level * np.sin(np.arange(16_000) / 7), 16_000)
    (tmp_path / "test_music.py").write_text(TESTS)
    words = [sys.executable, "-m", "pytest", "--junitxml=out.xml", "-p", "no:hypothesispytest"]
    subprocess.run(words, cwd=tmp_path, capture_output=True, check=False)
    tests = ElementTree.parse(tmp_path / "out.xml").iter("testcase")
    said = {test.get("name"): "".join(test.itertext()) for test in tests}
    assert {name for name in said if not said[name]} == {
        "test_clips[quiet.wav]",
        "test_mean[loud.wav]",
        "test_mean[quiet.wav]",
    }
    assert "exceeds limit -3" in said["test_clips[loud.wav]"]
    assert "limit -30" in said["test_mean[the whole run]"]
    assert "unknown measure" in said["test_misspelt[quiet.wav]"]
