"""What a run of several systems opens with, and which columns tables show unasked."""

import numpy as np

from music_eval import Finding, Measure, Metric, Value, evaluate, tabulate_runs
from music_eval.reports.default_columns import case_paths, telling_paths
from music_eval.reports.overview import shown_interval
from music_eval.reports.system_table import system_sections
from tests.signals import melody

SYSTEMS = ("Alpha", "beta", "gamma")


class Traits(Metric):
    name, version, needs = "traits", "1", ("extra",)
    measures = (
        Measure("length", "the same everywhere", "s", headline=True, title="Length"),
        Measure("level", "differs by system", "dB", headline=True, title="Level"),
        Measure("minor", "is shown only if gated", title="Minor"),
    )

    def measure(self, case):
        system, n = case.extra["system"], case.extra["n"]
        yield from (Value("length", 10.0), Value("level", -10.0 * system), Value("minor", system))
        yield Finding("cut_ending", "notice", "as in every clip")
        if n < 2 * system:
            yield Finding("steady_tone", "warning", "a tone")


def run(**arguments):
    cases = [
        {"id": f"{name}/{n}", "transcript": "", "labels": {"system": name},
         "extra": {"system": at, "n": n}}
        for at, name in enumerate(SYSTEMS)
        for n in range(4)
    ]  # fmt: skip
    return evaluate(cases, metrics=[Traits], **arguments)


def test_each_system_has_a_row_without_what_all_share():
    report = run(gates="traits.minor<=5")
    ((table,),) = (section.blocks for section in system_sections(report))
    assert table.columns == ["System", "Cases", "Steady tone (warning)", "Minor", "Level (dB)"]
    assert table.rows == [
        ["Alpha", 4, 0, 0, 0],
        ["beta", 4, 0.5, 1, -10],
        ["gamma", 4, 1, 2, -20],
    ]
    assert table.caption.endswith("The systems do not differ in cut ending (notice, 100 %).")
    assert "| gamma | 4 | 100 % |" in report.markdown().partition("<details>")[0]


def test_a_table_of_runs_leaves_out_what_is_the_same_for_all():
    def columns(report):
        return list(dict.fromkeys(row["measure"] for row in tabulate_runs({"r": report}).rows()))

    assert columns(run()) == ["traits.level"]
    assert columns(run(gates="traits.minor<=5")) == ["traits.minor", "traits.level"]


def test_a_request_leads_and_a_rare_fault_does_not():
    cases = [
        {"id": str(n), "audio": (melody(4, 8000, seed=n) / (n + 1), 8000), "tempo_bpm": 100 + n}
        for n in range(6)
    ]
    cases[0]["audio"][0][8800:16800] = 0
    paths = case_paths(evaluate(cases))
    assert paths[0].startswith("tempo_adherence.")
    assert "integrity.duration_seconds" not in paths
    gap, level = "integrity.longest_interruption_seconds", "integrity.rms_dbfs"
    assert paths.index(level) < paths.index(gap)


def test_a_missing_file_is_told_once_however_many_gates_it_leaves_unchecked(tmp_path):
    gates = ["integrity.peak_dbfs<=0", "integrity.rms_dbfs<=0"]
    cases = [{"id": "a", "audio": tmp_path / "gone.wav"}, {"id": "b", "audio": (melody(1), 48_000)}]
    report = evaluate(cases, gates=gates)
    assert not report.passed
    assert "cannot be checked" not in report.markdown()
    assert "gone.wav: no such file" in report.markdown()


def test_the_interval_of_a_range_never_starts_below_zero_but_that_of_a_level_may():
    summary = {"ci95": [-3.0, 10.0], "min": 0.5}
    assert shown_interval(Measure("loudness_range_lu", unit="LU"), summary) == (0, 10)
    for signed in (Measure("sdr_db", unit="dB"), Measure("lag_seconds", unit="s")):
        assert shown_interval(signed, summary) == [-3, 10]


def test_a_slight_difference_that_every_clip_of_a_system_shares_does_not_lead():
    values = {
        "length": [np.full(4, 10.0), np.full(4, 10.24)],
        "level": [np.array([-18.0, -20, -22, -24]), np.array([-22.0, -24, -26, -28])],
    }
    assert telling_paths(values, ()) == ["level", "length"]
    assert telling_paths(values, ("length",)) == ["length", "level"]


def test_a_table_of_unpaired_systems_says_so_once_and_explains_no_absent_brackets():
    text = tabulate_runs({"r": run()}).attachments["table.md"]
    assert "beta and gamma share no source with Alpha" in text
    assert "[" not in text
    assert "Brackets" not in text
