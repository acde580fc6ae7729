"""`list-metrics` and `doctor` answer quickly, and say what is there."""

from music_eval import describe_metrics
from music_eval.core.registry import metric_registry


def test_each_metric_has_one_line_that_says_what_it_is_for(cli):
    lines = [line.split(maxsplit=1) for line in cli("list-metrics").stdout.splitlines()]
    assert [name for name, _ in lines] == metric_registry().names()
    assert cli("list-metrics", "--quiet").stdout.split() == metric_registry().names()


def test_a_search_keeps_the_measures_that_have_every_word(cli):
    found = describe_metrics(search="Loudness RANGE")
    assert list(found) == ["production_quality"]
    assert "loudness.loudness_range_lu" in found["production_quality"]["measures"]
    assert "loudness.integrated_lufs" not in found["production_quality"]["measures"]
    assert cli("list-metrics", "--search", "true", "peak").stdout.startswith("production_quality.")
    assert list(describe_metrics(search="WER")) == ["lyrics_adherence"]
    assert "No measure mentions" in cli("list-metrics", "--search", "zzz").stdout


def test_doctor_imports_an_extra_only_when_asked_to_try_it(tmp_path, monkeypatch):
    from music_eval.start import doctor

    (tmp_path / "rotten.py").write_text("raise OSError('no native library')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(doctor, "EXTRAS", {"audio": ("rotten",)})
    monkeypatch.setattr(doctor, "_DEVICES", "print('cuda:0')")
    quick, tried = (
        {own.name: own for own in doctor.diagnose(try_models=asked)} for asked in (False, True)
    )
    assert (quick["audio"].state, tried["audio"].state) == ("ok", "broken")
    assert "no native library" in tried["audio"].detail
