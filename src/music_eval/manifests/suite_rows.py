"""Manifest rows for a suite: every prompt under every seed, at one length or at several."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from music_eval.core.errors import UsageError, quoted, suggestion
from music_eval.core.records import Record
from music_eval.core.text import StrPath
from music_eval.manifests.suites import DEFAULT_SUITE, Suite, load_suite
from music_eval.reports.duration_plots import DURATION_LABEL, GROUP_LABEL

DEFAULT_SEEDS = (9, 17)
DEFAULT_DURATION_SECONDS = 16.0
LONGFORM_DURATIONS_SECONDS = (30.0, 120.0, 240.0, 480.0)
MOST_ROWS = 1_000_000
DURATION_TOLERANCE_SECONDS = 0.25


@dataclass(frozen=True)
class _RowWriter:
    suite: Suite
    audio_directory: str
    sample_rate: int | None
    channels: int | None

    def __post_init__(self) -> None:
        if not self.audio_directory.strip():
            raise UsageError("the audio directory must not be blank; write . for the same folder")
        for name, value in (("sample rate", self.sample_rate), ("channel count", self.channels)):
            if value is not None and value <= 0:
                raise UsageError(f"the {name} must be above 0, found {value}")

    def row(
        self, case: Record, row_id: str, seed: int, seconds: float, labels: dict[str, str]
    ) -> Record:
        if self.suite.revision:
            labels = {**labels, "suite_revision": self.suite.revision}
        own = {k: v for k, v in case.get("labels", {}).items() if k.strip().lower() not in labels}
        layout = {"sample_rate": self.sample_rate, "channels": self.channels}
        directory = self.audio_directory.strip().rstrip("/\\")
        return {
            "id": row_id,
            "audio": f"{directory}/{row_id}.wav",
            **{k: v for k, v in case.items() if k not in ("id", "labels", "expectations")},
            "seed": seed,
            "labels": {**own, **labels},
            "expectations": {
                "duration_tolerance_seconds": DURATION_TOLERANCE_SECONDS,
                **case.get("expectations", {}),
                "duration_seconds": float(seconds),
                **{name: value for name, value in layout.items() if value is not None},
            },
        }


def _check_plan(cases: int, seeds: Sequence[int], durations: Sequence[float]) -> None:
    if not seeds or len(set(seeds)) < len(seeds):
        raise UsageError(f"give at least one seed, and each only once; found {quoted(list(seeds))}")
    if not durations or not all(math.isfinite(seconds) and seconds > 0 for seconds in durations):
        raise UsageError(f"a duration must be above 0 seconds, found {quoted(list(durations))}")
    if any(float(_seconds_text(b)) <= float(_seconds_text(a)) for a, b in pairwise(durations)):
        raise UsageError(f"durations must increase strictly, found {quoted(list(durations))}")
    rows = cases * len(seeds) * len(durations)
    if rows > MOST_ROWS:
        raise UsageError(f"that makes {rows:,} cases; the limit is {MOST_ROWS:,}")


def _chosen_cases(suite: Suite, case_ids: Sequence[str] | None) -> list[dict[str, object]]:
    by_id = {case["id"]: case for case in suite.cases}
    if case_ids is None:
        return list(suite.cases)
    for case_id in case_ids:
        if case_id not in by_id:
            hint = suggestion(case_id, by_id) or "; see music-eval list-suites --verbose"
            raise UsageError(f"{suite.name} has no case {quoted(case_id)}{hint}")
    if not case_ids or len(set(case_ids)) < len(case_ids):
        raise UsageError("give at least one case id, and each only once")
    return [by_id[case_id] for case_id in case_ids]


def _seconds_text(seconds: float) -> str:
    return str(int(seconds)) if float(seconds).is_integer() else f"{seconds:.12g}"


def suite_manifest(
    suite: StrPath | Suite = DEFAULT_SUITE,
    *,
    seeds: Sequence[int] = DEFAULT_SEEDS,
    duration_seconds: float = DEFAULT_DURATION_SECONDS,
    case_ids: Sequence[str] | None = None,
    audio_directory: str = "outputs",
    sample_rate: int | None = None,
    channels: int | None = None,
) -> list[Record]:
    """Plan a case for each prompt and seed, naming the audio that you then generate.

    Parameters
    ----------
    suite : a built-in suite's name, a file or a `Suite`
    seeds : the seeds to generate each prompt with
    duration_seconds : the length to generate
    case_ids : only these prompts, in this order
    audio_directory : where you will put the audio, relative to the manifest
    sample_rate, channels : the format that the audio is gated on, if any

    Returns
    -------
    The manifest's rows, as dicts.

    Raises
    ------
    UsageError : for an unknown suite or case, or unusable seeds or lengths

    Examples
    --------
    >>> suite_manifest(seeds=[1])[0]["audio"]
    'outputs/jpop-bright-band-seed1.wav'
    """
    writer = _RowWriter(load_suite(suite), audio_directory, sample_rate, channels)
    cases = _chosen_cases(writer.suite, case_ids)
    _check_plan(len(cases), seeds, [duration_seconds])
    bucket = "short" if duration_seconds < 30 else "medium" if duration_seconds < 120 else "long"
    labels = {"duration_bucket": bucket}
    return [
        writer.row(case, f"{case['id']}-seed{seed}", seed, duration_seconds, labels)
        for case in cases
        for seed in seeds
    ]


def longform_manifest(
    suite: StrPath | Suite = DEFAULT_SUITE,
    *,
    seeds: Sequence[int] = DEFAULT_SEEDS,
    durations_seconds: Sequence[float] = LONGFORM_DURATIONS_SECONDS,
    case_ids: Sequence[str] | None = None,
    audio_directory: str = "outputs",
    sample_rate: int | None = None,
    channels: int | None = None,
) -> list[Record]:
    """Plan a case for each prompt, seed and length. Its report plots measures against length.

    Parameters
    ----------
    suite : a built-in suite's name, a file or a `Suite`
    seeds : the seeds to generate each prompt with
    durations_seconds : the lengths to generate, in rising order
    case_ids : only these prompts, in this order
    audio_directory : where you will put the audio, relative to the manifest
    sample_rate, channels : the format that the audio is gated on, if any

    Returns
    -------
    The manifest's rows, as dicts.

    Raises
    ------
    UsageError : for an unknown suite or case, or unusable seeds or lengths
    """
    writer = _RowWriter(load_suite(suite), audio_directory, sample_rate, channels)
    cases = _chosen_cases(writer.suite, case_ids)
    _check_plan(len(cases), seeds, durations_seconds)
    rows = []
    for case in cases:
        for seed in seeds:
            group = f"{case['id']}-seed{seed}"
            for seconds in durations_seconds:
                text = _seconds_text(seconds)
                labels = {
                    "protocol": "matched-longform-v1",
                    GROUP_LABEL: group,
                    DURATION_LABEL: text,
                }
                row_id = f"{group}-d{text.replace('.', 'p')}s"
                rows.append(writer.row(case, row_id, seed, seconds, labels))
    return rows
