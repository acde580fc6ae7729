"""Questions about music, and the replies of a model."""

from __future__ import annotations

from music_eval.core import rules
from music_eval.core.fields import Field
from music_eval.core.kind import Kind
from music_eval.core.late import classes_in, late
from music_eval.kinds.questions.commands import CollectQaAudio, PrepareQa, RunQa, ScoreQa


class Questions(Kind):
    name = "questions"
    fields = (
        Field("question", rule=rules.json_object, context=("audio",)),
        Field("response", rule=rules.any_text),
    )
    metrics = classes_in(".{}", "qa qa_clapscore")
    summaries = {
        "qa": "replies to questions about music, as the benchmark reads them and as we do",
        "qa_clapscore": "whether a description fits its audio, by CLAP",
    }
    defaults = {"qa": "question"}
    commands = (ScoreQa, PrepareQa, CollectQaAudio, RunQa)
    codes = (
        *("placeholder_replies", "replies_unfinished"),
        *("rows_lacking", "rows_repeated", "rows_unscored"),
    )
    tables = late(".scoring:tables")
