"""What raters are asked. The presets follow TIMMY, MusicPrefs and SongEval."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.core.errors import UsageError, quoted, suggestion

QUESTIONS = {
    "overall_preference": "All things considered, which clip do you like more?",
    "prompt_alignment": "Which clip is closer to what the description asks for?",
    "musicality_structure": (
        "Which clip is the better composition, in its ideas and how they unfold?"
    ),
    "production_quality": "Which clip has the cleaner mix, with fewer artefacts?",
    "fidelity": "Judging only the sound, which clip is the better recording?",
    "musicality": "Judging only the music, which clip is the better piece?",
    "overall_coherence": "Which clip holds together better from start to end?",
    "memorability": "Which clip would you remember more easily?",
    "vocal_naturalness": "In which clip do the singing and breathing sound more natural?",
    "structure_clarity": "In which clip are the sections easier to follow?",
    "overall_musicality": "Which clip is more enjoyable as music?",
}
_SONGEVAL = (
    "overall_coherence",
    "memorability",
    "vocal_naturalness",
    "structure_clarity",
    "overall_musicality",
)
PRESETS = {
    "timmy": (
        "overall_preference",
        "prompt_alignment",
        "musicality_structure",
        "production_quality",
    ),
    "musicprefs": ("fidelity", "musicality"),
    "songeval": _SONGEVAL,
    "songeval-instrumental": tuple(name for name in _SONGEVAL if name != "vocal_naturalness"),
}


def choose_criteria(own: Sequence[str] | None, preset: str | None) -> list[str]:
    if own is not None and preset is not None:
        raise UsageError("give your own criteria or a preset, not both")
    if own is None:
        if (preset := preset or "timmy") not in PRESETS:
            raise UsageError(
                f"unknown criteria preset {quoted(preset)}{suggestion(preset, PRESETS)}"
            )
        return list(PRESETS[preset])
    if not own or len(set(own)) < len(own) or not all(re.fullmatch(r"\w+", name) for name in own):
        raise UsageError("criteria must be distinct names of letters, digits and underscores")
    return list(own)
