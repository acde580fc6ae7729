"""The command that builds an index."""

from __future__ import annotations

from typing import Any

from music_eval.core.command import Command, Keywords, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import note, say
from music_eval.core.wording import counted
from music_eval.run.commands import shard_parameter
from music_eval.run.parameters import EXECUTION

_MOST_LISTED = 20


class IndexAudio(Command):
    """Fingerprint a corpus, so that `evaluate --corpus` can find passages that were copied from it.

    An index that exists is added to, and a run that was stopped goes on where it was.

    examples:
      music-eval index-audio training/ --output training.index
      music-eval index-audio 'shards/train-{000..003}.tar' --shard 1/2 --output part-1.index
      music-eval index-audio part-1.index part-2.index --output training.index
    """

    name, group = "index-audio", "Evaluate"
    summary = "fingerprint a corpus, to search it for copied passages"
    function = late(".building:index_audio")
    parameters = (
        Parameter("source", "INPUT", "audio as evaluate takes it, or indexes to join", nargs="+"),
        Parameter(
            "--output",
            "FILE",
            "the index (default: corpus.index)",
            is_path=True,
            default="corpus.index",
        ),
        shard_parameter("index part I (from 1) of N; index-audio joins the parts"),
        *(flag for flag in EXECUTION if flag.python_name != "cache"),
    )

    def run(self, given: Keywords) -> Any:
        indexed = self.function(**given)
        for skipped in indexed.skipped[:_MOST_LISTED]:
            note(f"music-eval: {skipped}")
        for name, cause in list(indexed.damaged.items())[:_MOST_LISTED]:
            say(f"WARN {name}: {cause}", "warn")
        for name, cause in indexed.failures.items():
            say(f"FAIL {name}: {cause}", "bad")
        say(str(indexed))
        if indexed.failures:
            say(f"It lacks {counted(len(indexed.failures), 'file')} that could not be read.", "bad")
        return not indexed.failures
