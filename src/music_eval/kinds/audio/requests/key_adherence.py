"""Whether audio is in the key that was asked for."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from music_eval.core.case import Case
from music_eval.core.errors import InputError
from music_eval.core.evidence import Evidence, Finding, values
from music_eval.core.manifest import case_error
from music_eval.core.measure import Measure
from music_eval.dsp.key import FEWEST_SECONDS, estimate_key, relation
from music_eval.io.keys import parse_key
from music_eval.kinds.audio.measurable import measurable_audio
from music_eval.kinds.audio.requests.request import Abstention, RequestMetric, hearing_of

_MIREX_SCORES = {"same": 1.0, "fifth": 0.5, "relative": 0.3, "parallel": 0.2, "other": 0.0}
# An unrelated key is a clear miss only if it fits this much better than the requested one.
_CLEAR_MISS = 0.3


class KeyAdherence(RequestMetric):
    """An estimate against ``key``, aware of related keys. It abstains on a drone or noise."""

    name = "key_adherence"
    version = "2"
    needs = ("key", "audio")
    codes = ("abstained", "key_mismatch")
    measures = (
        Measure(
            "estimated_key",
            "the major or minor key that fits best",
            type=str,
            caveat="one key for the whole track; no modes",
            title="Key",
        ),
        Measure(
            "relation",
            "the estimated key against the request: same, fifth, relative, parallel or other",
            type=str,
            title="Key relation",
        ),
        Measure(
            "matches",
            "the estimated key is the requested one",
            direction="higher",
            type=bool,
            headline=True,
            title="Key matches",
        ),
        Measure(
            "matches_related",
            "the estimated key is the requested one or related to it",
            direction="higher",
            type=bool,
            title="Related key matches",
        ),
        Measure(
            "weighted_score",
            "1 for the requested key, 0.5 a fifth away, 0.3 relative, 0.2 parallel",
            direction="higher",
            headline=True,
            title="Weighted key score",
        ),
        Measure(
            "requested_key_fit",
            "correlation of the pitch classes with the requested key",
            direction="higher",
            title="Fit of the requested key",
        ),
        Measure(
            "estimated_key_fit",
            "correlation of the pitch classes with the estimated key",
            title="Fit of the estimated key",
        ),
    )

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        for case in cases:
            try:
                parse_key(case["key"])
            except InputError as error:
                raise case_error(case, error.cause) from None

    def verify(self, case: Case) -> Iterator[Evidence]:
        seconds, asked = measurable_audio(case).duration_seconds, parse_key(case["key"])
        if seconds < FEWEST_SECONDS:
            raise Abstention(f"a key needs {FEWEST_SECONDS:g} s of audio")
        heard = estimate_key(hearing_of(case))
        if heard.key is None:
            raise Abstention(heard.doubt)
        related = relation(asked, heard.key)
        if related == "other" and heard.fits[heard.key] - heard.fits[asked] >= _CLEAR_MISS:
            message = f"{asked} was requested, and {heard.key} is heard"
            yield Finding(
                "key_mismatch", "warning", message, start_seconds=0.0, end_seconds=seconds
            )
        yield from values(
            {
                "estimated_key": str(heard.key),
                "relation": related,
                "matches": related == "same",
                "matches_related": related != "other",
                "weighted_score": _MIREX_SCORES[related],
                "requested_key_fit": heard.fits[asked],
                "estimated_key_fit": heard.fits[heard.key],
            }
        )
