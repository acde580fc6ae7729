"""How long raters listened, as their pages recorded it."""

from __future__ import annotations

import math
from collections.abc import Sequence

from music_eval.listening.study import Data, Study

# Responses stored before 2.0 may count 90 % of a clip as all of it.
_REQUIRED_SHARE = 0.9
# Listening times are stored to a tenth of a second.
_ROUNDING_SECONDS = 0.1


def listened_seconds(answers: Sequence[Data]) -> float | None:
    """Return the time spent listening, or None if no answer records it."""
    heard = [sum(own["listened_seconds"].values()) for own in answers if "listened_seconds" in own]
    return round(sum(heard), 1) if heard else None


def _required_seconds(key: Study, trial: Data) -> float:
    if "seconds" in trial:
        return _REQUIRED_SHARE * key.seconds_to_hear(trial["seconds"])
    # Without a clip's length, only what the shortest of clips would need can be asked.
    return min(1, key.seconds_to_hear(math.inf) / 2)


def unheard_trials(key: Study, answers: Sequence[Data]) -> int:
    """Return the trials in which some clip was never played, or for less than the study asks."""
    count = 0
    for answer in answers:
        trial = key.trial(answer["trial_id"])
        if "listened_seconds" in answer and not trial.get("practice"):
            least = min(answer["listened_seconds"].values())
            count += least <= 0 or least + _ROUNDING_SECONDS < _required_seconds(key, trial)
    return count
