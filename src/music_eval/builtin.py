"""Where the built-in plugins live, so that they can be listed and chosen without importing them.

pyproject.toml publishes the same metrics as entry points.
"""

from __future__ import annotations

MIR_TASKS = (
    "beat",
    "downbeat",
    "onset",
    "tempo",
    "key",
    "chord",
    "melody",
    "multipitch",
    "segment",
)

# In the order in which they take files from a folder: a chart owns the audio beside it.
BUILTIN_KINDS = {
    "charts": "music_eval.charts.kind:Charts",
    "notes": "music_eval.transcription.kind:NoteCases",
    "annotations": "music_eval.mir.kind:Annotations",
    "questions": "music_eval.qa.kind:Questions",
    "stems": "music_eval.separation.kind:StemCases",
    "audio": "music_eval.audio.kind:AudioCases",
}

# Name → the field whose presence makes it a default; None for one that must be named.
DEFAULT_FIELD: dict[str, str | None] = {
    "integrity": "audio",
    "pairwise": "audio",
    "fidelity": "reference",
    "spectral_distances": None,
    "separation": "stems",
    "temporal_consistency": "audio",
    "production_quality": "audio",
    "tempo_adherence": "tempo_bpm",
    "key_adherence": "key",
    "lyrics_adherence": "lyrics",
    "audiobox_aesthetics": None,
    "clap_alignment": None,
    "passt_kl": None,
    "muq_mulan_alignment": None,
    "songeval": None,
    "songbench": None,
    "musecp_preservation": None,
    "distributions": None,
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

# The metric mir_beat is the class MirBeat in metrics/mir_beat.py.
BUILTIN_METRICS = {
    name: f"music_eval.metrics.{name}:{name.title().replace('_', '')}" for name in DEFAULT_FIELD
}
