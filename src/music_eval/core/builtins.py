"""Where the built-in metrics live, so that they can be listed and chosen without importing them.

pyproject.toml publishes the same names as entry points.
"""

from __future__ import annotations

from music_eval.core.fields import MIR_TASKS

# Name → the field whose presence makes it a default; None for one that must be named.
DEFAULT_FIELD: dict[str, str | None] = {
    "integrity": "audio",
    "pairwise": "audio",
    "temporal_consistency": "audio",
    "production_quality": "audio",
    "tempo_adherence": "tempo_bpm",
    "key_adherence": "key",
    "lyrics_adherence": "lyrics",
    "audiobox_aesthetics": None,
    "clap_alignment": None,
    "muq_mulan_alignment": None,
    "musecp_preservation": None,
    "transcription": "notes",
    **{f"mir_{task}": "annotation" for task in MIR_TASKS},
    "chart_features": "chart",
    "chart_timing": "chart",
    "chart_grammar": "chart",
    "chart_structure": "chart",
    "chart_coupling": "chart",
    "chart_gap": "chart",
    "chart_constraints": "chart",
    "qa": "question",
    "qa_clapscore": None,
}


def builtin_target(name: str) -> str:
    """Return ``module:Class`` for a built-in: ``mir_beat`` is ``metrics.mir_beat:MirBeat``."""
    return f"music_eval.metrics.{name}:{name.title().replace('_', '')}"


BUILTIN_METRICS = {name: builtin_target(name) for name in DEFAULT_FIELD}
