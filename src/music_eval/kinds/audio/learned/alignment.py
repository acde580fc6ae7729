"""How well audio matches its prompt, against hard negatives, for any joint text-audio model."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from music_eval.core.arrays import FloatArray
from music_eval.core.case import Case
from music_eval.core.errors import Unmeasurable, quoted
from music_eval.core.evidence import Evidence, Finding, Table, values
from music_eval.core.measure import Measure
from music_eval.core.shared_model import SharedModel
from music_eval.core.views import Curve, Series
from music_eval.kinds.audio.learned.base import (
    WINDOW_COLUMNS,
    WINDOW_MEASURES,
    LearnedMetric,
    summary_measures,
)
from music_eval.models.windows import Windows

_NO_NEGATIVES = 'the case has no "negative_prompts"'
_RANKING = (
    "positive_similarity",
    "negative_similarities",
    "best_negative_similarity",
    "margin",
    "positive_rank",
    "positive_tied",
)


def alignment_measures(metric: str, model: str) -> tuple[Measure, ...]:
    caveat = "cosines compare only under one checkpoint, and say nothing of quality"
    return (
        Measure(
            "track.positive_similarity",
            "cosine of the audio and the prompt",
            direction="higher",
            caveat=caveat,
            headline=True,
            title=f"{model} score",
        ),
        Measure(
            "track.best_negative_similarity",
            "the highest cosine of the audio and a negative prompt",
            title="Best negative's cosine",
        ),
        Measure(
            "track.margin",
            "the prompt's cosine minus the highest cosine of a negative prompt",
            direction="higher",
            caveat="easy negatives inflate it",
            headline=True,
            title=f"{model} margin",
        ),
        Measure(
            "track.positive_rank",
            "1 plus the number of negative prompts that score higher than the prompt",
            direction="lower",
            type=int,
            title="Prompt's rank",
        ),
        Measure(
            "track.positive_tied",
            "a negative prompt scores exactly as the prompt does",
            type=bool,
            title="Prompt tied",
        ),
        Measure(
            "track.positive_top1",
            "the prompt beats every negative prompt",
            direction="higher",
            type=bool,
            title="Prompt ranked first",
        ),
        Measure("track.candidate_count", "texts compared", type=int, title="Texts compared"),
        Measure(
            "track.negative_similarities",
            "each negative prompt's cosine",
            type=list,
            columns=("text", "similarity"),
            title="Negatives' cosines",
        ),
        *summary_measures(
            "summary.positive_similarity",
            "the prompt's cosine",
            f"{model} score",
            "higher",
            f"{metric}.track.positive_similarity",
        ),
        *summary_measures("summary.margin", "the margin", f"{model} margin", "higher"),
        Measure(
            "windows",
            "the cosines, margin and rank of each window",
            type=list,
            columns=(*WINDOW_COLUMNS, *_RANKING),
            by_window=True,
            title="Windows",
        ),
        Measure("prompt", "the text that was embedded", type=str, title="Prompt"),
        Measure(
            "negative_prompts",
            "the texts that the prompt was held against",
            type=list,
            title="Negative prompts",
        ),
        *WINDOW_MEASURES,
    )


def _ranking(cosines: FloatArray, negatives: Sequence[str]) -> dict[str, Any]:
    positive, *others = cosines.tolist()
    best = max(others, default=None)
    return {
        "positive_similarity": positive,
        "negative_similarities": [
            {"text": text, "similarity": cosine}
            for text, cosine in zip(negatives, others, strict=True)
        ],
        "best_negative_similarity": best,
        "margin": None if best is None else positive - best,
        "positive_rank": 1 + sum(other > positive for other in others),
        "positive_tied": positive in others,
    }


class AlignmentMetric(LearnedMetric):
    """A subclass gives `model`: one with the methods ``audio``, ``texts`` and ``are_cut``."""

    needs: Sequence[str] = ("audio", "prompt")
    reads: Sequence[str] | None = ("negative_prompts",)

    def model(self) -> SharedModel:
        raise NotImplementedError

    def embedded(self, case: Case, model: SharedModel) -> Windows:
        """Return the unit vectors of a case's audio."""
        return self.shared_windows(case, model, "audio")

    def measure(self, case: Case) -> Iterator[Evidence]:
        prompt, negatives = (case.prompt or "").strip(), case.negative_prompts
        if not prompt:
            raise Unmeasurable("the prompt is blank")
        model, candidates = self.model(), (prompt, *negatives)
        texts = model.run("texts", candidates)
        windows = self.embedded(case, model)
        # One dot product each, so that equal texts get exactly equal cosines.
        cosines = np.column_stack([windows.outputs @ text for text in texts])
        track = _ranking(np.array([windows.mean(column) for column in cosines.T]), negatives)
        track.update(
            candidate_count=len(texts), positive_top1=track["margin"] > 0 if negatives else None
        )
        summary: dict[str, Any] = {"positive_similarity": windows.summary(cosines[:, 0])}
        centres = (windows.starts + windows.ends) / 2
        series = [Series("prompt", centres, cosines[:, 0], style="line+points")]
        if negatives:
            best = cosines[:, 1:].max(axis=1)
            summary["margin"] = windows.summary(cosines[:, 0] - best)
            series.append(Series("best negative", centres, best, style="line+points"))
        else:  # first among one is no evidence
            track["positive_rank"] = None
            summary["margin"] = dict.fromkeys(summary["positive_similarity"])
        yield from values(
            {"prompt": prompt, "negative_prompts": negatives, "track": track, "summary": summary},
            reason=_NO_NEGATIVES,
        )
        rows = zip(windows.rows(), cosines, strict=True)
        yield Table("windows", [row | _ranking(of_window, negatives) for row, of_window in rows])
        yield from self.window_evidence(case, windows)
        for text in itertools.compress(candidates, model.run("are_cut", candidates)):
            yield Finding(
                "text_cut", "warning", f"the model reads only the start of {quoted(text)}"
            )
        yield Curve(f"Prompt match ({self.name})", series, y_label="cosine", timeline=True)
