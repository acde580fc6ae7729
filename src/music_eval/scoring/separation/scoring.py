"""`score_separation`: from true and estimated stems to a report with a paper's table."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from music_eval.core.errors import UsageError, quoted
from music_eval.core.evidence import Finding
from music_eval.core.files import make_folder
from music_eval.core.gates import Gate
from music_eval.core.project_keywords import takes_project_file
from music_eval.core.text import StrPath
from music_eval.reports.report import Report
from music_eval.reports.sections import Notice
from music_eval.run.evaluation import plan_evaluation, run_plan
from music_eval.run.execution import Execution, execution_from
from music_eval.scoring.separation.museval_json import museval_files
from music_eval.scoring.separation.tables import Systems
from music_eval.separation.folders import MIXTURE_NAME, Paired, pair_songs
from music_eval.separation.song import expected_stems, possible_stems, stem_name


def _stems(files: Mapping[str, Any]) -> dict[str, Any]:
    return {name: file for name, file in files.items() if name != MIXTURE_NAME}


def _case(paired: Paired, song: str, system: str, source: Any) -> dict[str, Any]:
    references = paired.references[song]
    estimates = paired.systems[system].get(song)
    if estimates is None:  # name the files that should be there, so that the case fails as missing
        folder = Path(source if isinstance(source, str | os.PathLike) else system, song)
        usual = next(iter(paired.systems[system].values()))
        estimates = {name: (folder / f"{name}.wav").as_posix() for name in usual}
    return {
        "id": f"{system}/{song}" if len(paired.systems) > 1 else song,
        "stems": _stems(estimates),
        "reference_stems": _stems(references),
        "mixture": references.get(MIXTURE_NAME),
        "source": song,
        "labels": {"system": system},
    }


def _check_gated_stems(paired: Paired, gates: Iterable[Gate]) -> None:
    """Refuse a gate on a stem that a system need not give, which would leave it unjudged."""
    gated = {stem_name(gate.measure.partition(".")[0]): gate for gate in gates}
    for system, songs in paired.systems.items():
        for song, files in songs.items():
            true, given = (
                {stem_name(name) for name in _stems(side)}
                for side in (paired.references[song], files)
            )
            spared = possible_stems(true).difference(given, expected_stems(true, given))
            if stem := min(spared.intersection(gated), default=None):
                raise UsageError(
                    f"the gate {gated[stem]} cannot judge {quoted(system)}, which has no estimate "
                    f"of {quoted(stem)} for {quoted(song)}; gate a stem that every system gives, "
                    "or score that system by itself"
                )


@takes_project_file("score-separation")
def score_separation(
    reference: Any,
    estimate: Any,
    *,
    options: Mapping[str, Any] | None = None,
    gates: str | Iterable[str] = (),
    warn: str | Iterable[str] = (),
    ignore: str | Iterable[str] = (),
    output: StrPath | None = None,
    museval_json: bool = False,
    fail_on_warning: bool = False,
    config: StrPath | bool | None = None,
    **execution: Any,
) -> Report:
    """Score one or more systems' stems against the true ones. Nothing is written by default.

    Parameters
    ----------
    reference : a folder of songs, each a folder of stems or a ``.stem.mp4`` file; one such song;
        or ``{song: {stem: file or (samples, rate)}}``. The stem ``mixture`` is the mixture.
    estimate : a folder laid out in the same way, or ``{system: folder or such a dict}``
    options : of the ``separation`` metric, such as ``{"filters": False}``
    gates : as for `evaluate`; a ``mean(…)`` must hold for each system
    output : a folder for the reports, table.csv and table.tex
    museval_json : also write each song's windows in museval's format, under ``museval/``
    **execution : ``jobs``, ``timeout``, ``cache``, ``scheduler`` and ``progress``, as for
        `evaluate`
    warn, ignore, fail_on_warning, config : as for `evaluate`

    Returns
    -------
    The `Report`, with one case for each song and system. Its ``head["separation"]`` holds each
    system's median and mean over songs.

    Raises
    ------
    MusicEvalError : for bad arguments, folders that cannot be paired, or a gate on a stem that a
        system does not separate. A bad or absent file fails only its own song.

    Examples
    --------
    >>> import numpy as np
    >>> voice, band = np.random.default_rng(0).normal(0, 0.1, (2, 16_000))
    >>> truth = {"song": {"vocals": (voice, 8000), "other": (band, 8000)}}
    >>> ours = {"song": {"vocals": (0.9 * voice, 8000), "other": (band + 0.1 * voice, 8000)}}
    >>> report = score_separation(truth, {"ours": ours})
    >>> round(report.rows()[0]["separation.vocals.sdr_db"], 2)
    20.0
    """
    report = separation_report(
        reference,
        estimate,
        options=options,
        gates=gates,
        warn=warn,
        ignore=ignore,
        output=output,
        museval_json=museval_json,
        execution=execution_from(execution, "score_separation"),
    )
    if fail_on_warning:
        report.fail_on_warning()
    if output is not None:
        report.write(output)
    return report


def separation_report(
    reference: Any,
    estimate: Any,
    *,
    options: Mapping[str, Any] | None,
    gates: str | Iterable[str],
    warn: str | Iterable[str],
    ignore: str | Iterable[str],
    output: StrPath | None,
    museval_json: bool,
    execution: Execution,
) -> Report:
    """Return the report of `score_separation`, which is yet to be written to `output`."""
    sources = estimate if isinstance(estimate, Mapping) else {"estimate": estimate}
    if not sources:
        raise UsageError("give at least one system's estimates")
    paired = pair_songs(reference, sources, output)
    cases = [
        _case(paired, song, system, sources[system])
        for song in paired.references
        for system in sources
    ]
    settings = {k if "." in k else f"separation.{k}": v for k, v in (options or {}).items()}
    plan = plan_evaluation(
        cases, metrics="separation", options=settings, gates=gates, warn=warn, ignore=ignore
    )
    _check_gated_stems(paired, plan.gates)
    several = len(sources) > 1
    suspects = [Finding("skipped", "warning", str(item)) for item in paired.skipped if item.suspect]
    plan = replace(
        plan, gate_by=["system"] if several else [], skipped=paired.skipped, findings=suspects
    )
    if output is not None:
        make_folder(output)
    report = run_plan(plan, execution, output)
    if several:
        report.keep_apart("system")
    rows = {system: range(at, len(cases), len(sources)) for at, system in enumerate(sources)}
    systems = Systems(report, rows)
    report.title = "music-eval separation report"
    report.add_part("separation", {"aggregates": systems.aggregates})
    report.sections += systems.sections([Notice(found.message) for found in suspects[:20]])
    report.attachments = {"table.csv": systems.csv(), "table.tex": systems.latex()}
    if museval_json:
        report.attachments.update(museval_files(report, rows))
    return report
