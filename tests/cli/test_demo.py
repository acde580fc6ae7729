"""The demo shows each planted fault in its own clip, and none in the sound system."""

from music_eval import load_report


def test_each_fault_is_found_where_it_was_planted(cli, tmp_path):
    assert cli("demo").returncode == 0
    found = {
        result["id"]: {own["source"] for own in result["findings"]}
        for result in load_report(tmp_path / "music-eval-demo").results
        if result["findings"]
    }
    assert found == {
        "tuned/folk": {"integrity"},
        "tuned/ballad": {"integrity"},
        "tuned/synthwave": {"chord_adherence"},
        "tuned/lullaby": {"copies"},
    }
    assert cli("demo").returncode == 0
