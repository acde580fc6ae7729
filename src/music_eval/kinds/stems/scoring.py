"""`score_separation`: from true and estimated stems to a report with a paper's table."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from music_eval.core.errors import UsageError, quoted
from music_eval.core.gates import SYSTEM, Gate, parse_gates
from music_eval.core.project_keywords import takes
from music_eval.core.text import is_path
from music_eval.kinds.stems.commands import ScoreSeparation
from music_eval.kinds.stems.file_names import MIXTURE_NAME
from music_eval.kinds.stems.folders import Paired, pair_songs
from music_eval.kinds.stems.names import expected_stems, possible_stems, rest_named_other, stem_name
from music_eval.kinds.stems.tables import Wanted
from music_eval.reports.report import Report
from music_eval.run.catalog import options_of
from music_eval.run.discovery import Gathered
from music_eval.run.evaluation import evaluate


def _stems(files: Mapping[str, object]) -> dict[str, object]:
    return {name: file for name, file in files.items() if name != MIXTURE_NAME}


def _case(paired: Paired, song: str, system: str, source: Any) -> dict[str, object]:
    references = paired.references[song]
    estimates = paired.systems[system].get(song)
    if estimates is None:  # name the files that should be there, so that the case fails as missing
        folder = Path(source if is_path(source) else system, song)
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
            if rest := rest_named_other(true, given):
                given.add(rest)
            spared = possible_stems(true).difference(given, expected_stems(true, given))
            if stem := min(spared.intersection(gated), default=None):
                raise UsageError(
                    f"the gate {gated[stem]} cannot judge {quoted(system)}, which has no estimate "
                    f"of {quoted(stem)} for {quoted(song)}; gate a stem that every system gives, "
                    "or score that system by itself"
                )


@takes(ScoreSeparation)
def score_separation(
    reference: Any,
    estimate: Any,
    *,
    options: Mapping[str, Any] | None = None,
    museval_json: bool = False,
    **run: Any,
) -> Report:
    """Score one or more systems' stems against the true ones. Nothing is written by default.

    Parameters
    ----------
    reference : a folder of songs, each a folder of stems or a ``.stem.mp4`` file; one such song;
        or ``{song: {stem: file or (samples, rate)}}``. The stem ``mixture`` is the mixture.
    estimate : a folder laid out in the same way, or ``{system: folder or such a dict}``
    options : of the ``separation`` metric, such as ``{"filters": False}``
    museval_json : also write each song's windows in museval's format, under ``museval/``
    **run : the keywords of `evaluate` that gate, deliver and execute, and ``config``. A
        ``mean(…)`` gate must hold for each system, and ``output`` gets table.csv and table.tex too.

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
    sources = estimate if isinstance(estimate, Mapping) else {"estimate": estimate}
    if not sources:
        raise UsageError("give at least one system's estimates")
    paired = pair_songs(reference, sources, run.get("output"))
    _check_gated_stems(paired, parse_gates(run.get("gates", ())))
    gathered = Gathered(
        [
            _case(paired, song, name, sources[name])
            for song in paired.references
            for name in sources
        ],
        list(paired.skipped),
        paired.findings,
        apart_by=SYSTEM if len(sources) > 1 else None,
        given={"stems": Wanted(list(sources), museval_json)},
    )
    return evaluate(
        gathered, metrics="separation", options=options_of("separation", options), **run
    )
