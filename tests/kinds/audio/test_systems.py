"""What a system's clips share is told once, names the system, and survives workers and shards."""

import numpy as np
import pytest

from music_eval import evaluate, merge_reports
from tests.music import RATE, hiss, plucks, sine

CLIPS = [plucks(10, seed) + hiss(10, 1e-3, seed) for seed in range(8)]
SECONDS = np.arange(10 * RATE) / RATE


def cases(system, clips, **fields):
    return [
        {"id": f"{system}{n}", "audio": (clip, RATE), "labels": {"system": system}, **fields}
        for n, clip in enumerate(clips)
    ]


def said(report, code):
    return [found for found in report.findings if found["code"] == code]


def brightened(clip, at):
    return clip + hiss(10, 0.01, int(1e6 * abs(clip[999]))) * (at < SECONDS)


def clicked(clip, at):
    return clip + 0.5 * (np.arange(len(clip)) == round(at * RATE))


@pytest.mark.parametrize(("fault", "words"), [(brightened, "change abruptly"), (clicked, "click")])
def test_a_seam_is_shared_only_at_the_same_second(fault, words):
    joined = cases("joined", [fault(clip, 6.1) for clip in CLIPS])
    varied = cases("varied", [fault(clip, 2 + 0.8 * n) for n, clip in enumerate(CLIPS)])
    [seam] = said(evaluate(joined + varied + cases("clean", CLIPS)), "shared_seam")
    assert seam["severity"] == "warning"
    assert seam["message"].startswith(f'in the system "joined", all 8 clips {words}')
    assert seam["start_seconds"] == pytest.approx(6.1, abs=0.3)


def test_one_piece_in_many_qualities_shares_no_seam():
    piece = brightened(CLIPS[0], 6.1)
    versions = [piece + hiss(10, 2e-4, seed) for seed in range(8)]
    assert not said(evaluate(cases("codec", versions)), "shared_seam")


@pytest.mark.parametrize(("size", "severity"), [(0.005, "warning"), (0.0001, "notice")])
def test_a_tone_is_shared_only_at_the_same_frequency(size, severity):
    same = cases("same", [clip + sine(10, 6500, size) for clip in CLIPS])
    varied = cases("varied", [c + sine(10, 4000 + 321 * n, size) for n, c in enumerate(CLIPS)])
    [tone] = said(evaluate(same + varied), "shared_tone")
    assert tone["message"] == 'in the system "same", all 8 clips have a steady tone at 6,500 Hz'
    assert tone["severity"] == severity


@pytest.mark.parametrize(
    ("second", "request_", "warns"),
    [
        (CLIPS[0], {"prompt": "rock", "seed": 1}, True),
        (0.5 * CLIPS[0] + hiss(10, 1e-5), {"prompt": "jazz", "seed": 2}, True),
        (CLIPS[0], {"prompt": "jazz", "seed": 1}, False),
        (CLIPS[1], {"prompt": "rock", "seed": 1}, False),
        (CLIPS[0], {"prompt": "rock", "labels": {"system": "b"}}, False),
    ],
)
def test_the_same_audio_for_another_request(second, request_, warns):
    first, other = cases("a", [CLIPS[0], second], prompt="jazz", seed=1)
    report = evaluate([first, {**other, **request_}], fail_on_warning=True)
    assert report.passed != warns
    assert [f["message"].endswith('"a1" has that of "a0"') for f in said(report, "same_audio")] == [
        True
    ] * warns


def test_a_fixed_length_and_normalising_are_told_once():
    alike = cases("alike", [0.5 * clip / np.abs(clip).max() for clip in CLIPS])
    free = cases("free", [clip[: (3 + n) * RATE] for n, clip in enumerate(CLIPS)])
    assert [
        (f["code"], f["message"].partition(" so ")[0]) for f in evaluate(alike + free).findings
    ] == [
        (
            "fixed_length",
            'in the system "alike", all 8 clips last 10.00 s; this fixed length cuts 8 of them '
            "off while the music sounds",
        ),
        ("peak_normalised", 'in the system "alike", all 8 clips peak at -6.0 dBFS,'),
    ]


def test_workers_and_shards_find_the_same_and_levels_apply():
    clips = [brightened(clip, 6.1) + sine(10, 6500, 0.005) for clip in CLIPS]
    source = [{**case, "seed": n} for n, case in enumerate(cases("a", [*clips, clips[0]]))]
    whole = evaluate(source).findings
    assert {"shared_seam", "shared_tone", "same_audio"} <= {found["code"] for found in whole}
    assert evaluate(source, jobs=2).findings == whole
    assert merge_reports([evaluate(source, shard=(n, 3)) for n in (1, 2, 3)]).findings == whole
    assert said(evaluate(source, ignore="shared_seam"), "shared_seam")[0]["severity"] == "notice"
