"""What a first-time organiser is told, and whether following it works."""

import shlex

import numpy as np
import pytest
import soundfile

from music_eval import InputError, analyze_listening_study

HEADER = "session_test_id,nickname,session_uuid,trial_id,rating_stimulus,rating_score\n"


def test_a_folder_in_place_of_a_manifest_names_a_command_that_works(cli, tmp_path):
    (tmp_path / "my takes").mkdir()
    soundfile.write(tmp_path / "my takes/a.wav", 0.3 * np.sin(np.arange(16_000) / 5), 16_000)
    refused = cli("init-listening-study", "new=my takes", "--method", "mos")
    assert refused.returncode == 2
    assert cli(*shlex.split(refused.stderr.partition("with: music-eval ")[2])).returncode == 0
    assert cli("init-listening-study", "new=new.jsonl", "--method", "mos").returncode == 0


def test_an_empty_session_uuid_asks_for_another_column(tmp_path):
    (path := tmp_path / "mushra.csv").write_text(HEADER + "t,r1,,p,C1,40\nt,r1,,p,C2,70\n")
    with pytest.raises(InputError, match=r"give --rater-column with one of: nickname$"):
        analyze_listening_study(path)
    analysis = analyze_listening_study(path, rater_column="nickname")
    assert analysis["ratings"]["quality"]["C2"]["mean"] == 70
    assert any("one rater gives no intervals" in told for told in analysis["warnings"])
