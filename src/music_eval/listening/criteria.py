"""What raters are asked. The presets follow TIMMY, MusicPrefs and SongEval."""

from __future__ import annotations

import re
from collections.abc import Sequence

from music_eval.core.errors import UsageError, quoted, suggestion

# Criterion → the question that compares two clips, and the one that rates a single clip.
_QUESTIONS = {
    "overall_preference": (
        "All things considered, which clip do you like more?",
        "All things considered, how do you find this clip?",
    ),
    "overall_quality": (
        "Which clip has the better overall quality?",
        "How good is the overall quality of this clip?",
    ),
    "prompt_alignment": (
        "Which clip is closer to what the description asks for?",
        "How good is the match between the clip and the description?",
    ),
    "lyrics_alignment": (
        "In which clip are the sung words closer to the lyrics?",
        "How good is the match between the sung words and the lyrics?",
    ),
    "musicality_structure": (
        "Which clip is the better composition, in its ideas and how they unfold?",
        "How good is the composition, in its ideas and how they unfold?",
    ),
    "production_quality": (
        "Which clip has the cleaner mix, with fewer artefacts?",
        "How good is the mix? A good one is clean and free of artefacts.",
    ),
    "fidelity": (
        "Judging only the sound, which clip is the better recording?",
        "Judging only the sound, how good is the recording?",
    ),
    "musicality": (
        "Judging only the music, which clip is the better piece?",
        "Judging only the music, how good is the piece?",
    ),
    "overall_coherence": (
        "Which clip holds together better from start to end?",
        "How good is the clip at holding together from start to end?",
    ),
    "memorability": (
        "Which clip would you remember more easily?",
        "How good is the clip at staying in your memory?",
    ),
    "vocal_naturalness": (
        "In which clip do the singing and breathing sound more natural?",
        "How good are the singing and breathing? Good ones sound natural.",
    ),
    "structure_clarity": (
        "In which clip are the sections easier to follow?",
        "How good is the structure? In a good one the sections are easy to follow.",
    ),
    "overall_musicality": (
        "Which clip is more enjoyable as music?",
        "How good is the clip as music to enjoy?",
    ),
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
DEFAULTS = {
    "ab": PRESETS["timmy"],
    "mos": ("overall_quality", "prompt_alignment"),
    "mushra": ("quality",),
}
# Criterion → the text of a trial without which it cannot be asked.
NEEDED_TEXT = {"prompt_alignment": "prompt", "lyrics_alignment": "lyrics"}
QUALITY_LABELS = ("Bad", "Poor", "Fair", "Good", "Excellent")


def question(method: str, criterion: str) -> str:
    """Return the words in which a study of this method asks about a criterion."""
    words = criterion.replace("_", " ")
    comparing, rating = _QUESTIONS.get(
        criterion, (f"Which clip is better in {words}?", f"How good is this clip in {words}?")
    )
    return comparing if method == "ab" else rating


def choose_criteria(method: str, own: Sequence[str] | None, preset: str | None) -> list[str]:
    """Return the user's own criteria, a preset's, or the method's usual ones."""
    if own is not None and preset is not None:
        raise UsageError("give your own criteria or a preset, not both")
    if own is None:
        if preset and preset not in PRESETS:
            raise UsageError(
                f"unknown criteria preset {quoted(preset)}{suggestion(preset, PRESETS)}"
            )
        return list(PRESETS[preset] if preset else DEFAULTS[method])
    if not own or len(set(own)) < len(own) or not all(re.fullmatch(r"\w+", name) for name in own):
        raise UsageError("criteria must be distinct names of letters, digits and underscores")
    return list(own)
