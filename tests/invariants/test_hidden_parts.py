"""Parts that a format, a short file or another stem's rest would hide from a score."""

from __future__ import annotations

import numpy as np
import pytest

from music_eval import Finding, Metric, compare_runs, evaluate, open_audio
from music_eval.dsp.conversion import converted, share_lost
from music_eval.kinds.audio.learned.musecp_preservation import beyond_first_minute
from tests.evidence import codes

RATE = 4000
VOICE, BAND, NOISE = np.random.default_rng(0).normal(0, 0.1, (3, 10 * RATE))


def until(seconds, samples, then=0.0):
    return np.where(np.arange(len(samples)) < seconds * RATE, samples, then)


def song(vocals=VOICE + NOISE / 10, other=BAND + NOISE / 10, true_vocals=VOICE, true_other=BAND):
    case = {
        "id": "song",
        "stems": {"vocals": (vocals, RATE), "bass": (other, RATE)},
        "reference_stems": {"vocals": (true_vocals, RATE), "bass": (true_other, RATE)},
    }
    options = {"separation.filters": False}
    return evaluate(case, options=options, gates="separation.vocals.sdr_db>=15")


def why(report):
    return report.results[0]["missing"]["separation.vocals.sdr_db"]


@pytest.mark.parametrize("cut", ["true_vocals", "true_other"])
def test_a_true_stem_that_is_cut_short_fails_the_medians_of_all(cut):
    report = song(**{cut: {"true_vocals": VOICE, "true_other": BAND}[cut][: 2 * RATE]})
    assert not report
    assert float(why(report).split()[0]) == pytest.approx(80, abs=1)
    assert "the medians stop at 2.000 s" in why(report)


def test_a_stem_whose_file_ends_with_its_instrument_draws_no_warning():
    report = song(other=until(2, BAND) + NOISE / 100, true_other=BAND[: 2 * RATE])
    assert (report.passed, codes(report.results[0])) == (True, [])


@pytest.mark.parametrize(("error", "passed"), [(0.9, True), (1.1, False)])
def test_another_stems_rest_cannot_hide_an_estimate_that_is_worse_than_none(error, passed):
    report = song(VOICE + until(3, NOISE / 10, error * NOISE), true_other=until(3, BAND))
    assert report.passed is passed
    assert passed or float(why(report).split()[0]) == pytest.approx(70, abs=1)


def test_an_estimate_that_is_poor_throughout_keeps_its_median():
    report = song(VOICE + 2 * NOISE, true_other=until(3, BAND))
    assert report.rows()[0]["separation.vocals.sdr_db"] == pytest.approx(-6, abs=0.2)


@pytest.mark.parametrize(("side", "passed"), [(0, True), (1, False)])
def test_a_fold_to_mono_cannot_hide_noise(side, passed):
    wide = np.column_stack([VOICE + side * NOISE, VOICE - side * NOISE])
    case = {"id": "a", "audio": (wide, RATE), "reference": (VOICE, RATE)}
    assert evaluate(case, metrics="fidelity", gates="fidelity.sdr_db>=60").passed is passed
    assert song(wide).passed is passed


@pytest.mark.parametrize(("high", "share"), [(0, 0), (0.5, 0.2), (1, 0.5)])
def test_a_lower_rate_loses_the_energy_above_it(high, share):
    phase = 2 * np.pi * np.arange(16_000) / 16_000
    audio = open_audio((0.3 * (np.sin(440 * phase) + high * np.sin(7000 * phase)), 16_000))
    lower = converted(audio, 8000, audio.speakers, 8000)
    assert share_lost(audio, lower) == pytest.approx(share, abs=0.003)


@pytest.mark.parametrize(("seconds", "shares"), [(60, []), (80, [0.25]), (240, [0.75])])
def test_musecp_declares_what_follows_the_first_minute(seconds, shares):
    sides = [open_audio((np.resize(VOICE, own * RATE), RATE)) for own in (30, seconds)]
    found = list(beyond_first_minute(sides))
    assert [own.share for own in found] == pytest.approx(shares)
    assert all(own.paths == ("facets.melodic_content", "facets.timbre_texture") for own in found)


@pytest.mark.parametrize("gate", ["values.ms_*<=9", "max(values.*)<=9"])
@pytest.mark.parametrize(("second", "passed"), [({"MS_B": 1}, True), ({}, False)])
def test_a_star_asks_each_case_for_the_values_that_any_has(gate, second, passed):
    values = [{"ms_a": 1, "ms_b": 1}, {"ms_a": 1, **second}]
    cases = [{"id": str(n), "audio": (VOICE, RATE), "values": v} for n, v in enumerate(values)]
    assert evaluate(cases, metrics="values", gates=gate).passed is passed


class Remarks(Metric):
    """Makes the findings that a case's ``extra`` lists, as code → level."""

    name, version, needs, codes, measures = "remarks", "1", ("extra",), ("mild", "grave"), ()

    def measure(self, case):
        yield from (Finding(code, level, "planted") for code, level in case.extra.items())


def remarks(found, **keywords):
    return evaluate([{"id": "a", "transcript": "", "extra": found}], metrics=[Remarks], **keywords)


@pytest.mark.parametrize("strict_side", [0, 1])
@pytest.mark.parametrize(
    ("found", "strict", "lenient", "fails"),
    [
        ({"mild": "notice"}, {"warn": "mild"}, {}, True),
        ({"grave": "warning"}, {}, {"ignore": "grave"}, True),
        ({"mild": "notice"}, {}, {"ignore": "mild"}, False),
        ({"grave": "warning"}, {"ignore": "grave", "warn": "mild"}, {"ignore": "grave"}, False),
    ],
)
def test_both_runs_are_judged_by_the_levels_of_both(strict_side, found, strict, lenient, fails):
    old, new = [lenient, {**strict, "fail_on_warning": True}][:: 1 if strict_side else -1]
    same = compare_runs(remarks(found, **old), remarks(found, **new), fail_on_new_failures=True)
    assert (same.passed, same.data["finding_changes"], same.data["cases"]["fixed"]) == (
        True,
        [],
        [],
    )
    worse = compare_runs(remarks({}, **old), remarks(found, **new), fail_on_new_failures=True)
    assert worse.data["cases"]["newly_failing"] == ["a"] * fails
