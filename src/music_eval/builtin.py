"""Where the built-in kinds and commands are declared. Importing them loads none of their code."""

from __future__ import annotations

# In the order in which they take files from a folder: a chart owns the audio beside it.
KINDS = {
    "charts": "music_eval.kinds.charts.kind:Charts",
    "notes": "music_eval.kinds.notes.kind:NoteCases",
    "annotations": "music_eval.kinds.annotations.kind:Annotations",
    "questions": "music_eval.kinds.questions.kind:Questions",
    "stems": "music_eval.kinds.stems.kind:StemCases",
    "audio": "music_eval.kinds.audio.kind:AudioCases",
}

# The packages whose commands belong to no kind. Each lists them as ``commands.COMMANDS``.
COMMAND_PACKAGES = (
    "start",
    "run",
    "compare",
    "tabulate",
    "manifests",
    "generate",
    "listening",
    "audit",
)
