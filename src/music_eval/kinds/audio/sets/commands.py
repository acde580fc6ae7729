"""The commands that embed audio and compare sets of embeddings."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from music_eval.core.command import OPTIONS, Command, Keywords, OutputFile, Parameter
from music_eval.core.late import late
from music_eval.core.terminal import note, say
from music_eval.core.value_types import named_manifests, named_paths, positive_float, positive_int
from music_eval.core.wording import counted
from music_eval.run.parameters import (
    EXECUTION,
    JOBS,
    METRIC_OPTIONS,
    PROGRESS,
    output_folder,
)

_EMBEDDINGS = OutputFile(
    "--output",
    "FILE",
    "default: embeddings.jsonl",
    is_path=True,
    default="embeddings.jsonl",
    opening=rb'\{"schema_version": \d+, "id": "[^\n]*", "system": "[^\n]*", "source": ',
)


class Embed(Command):
    """Write embeddings of audio, for compare-distributions.

    example:
      music-eval embed real=songs/ model=outputs/ --encoder clap --output embeddings.jsonl
      music-eval compare-distributions embeddings.jsonl --reference-system real
    """

    name, group = "embed", "Compare"
    summary = "write embeddings of audio for compare-distributions"
    function = late(".embedding:embed")
    parameters = (
        Parameter(
            "systems",
            "NAME=FOLDER",
            "folders of audio, or manifests",
            nargs="+",
            collect=named_manifests,
        ),
        Parameter(
            "--encoder",
            "ENCODER",
            "clap (default), muq, audiobox, fadtk-vggish and its like, or a plugin's",
        ),
        Parameter(
            "--pooling",
            "",
            "one vector a clip, or one a window (default: the encoder's own)",
            choices=("mean", "window"),
            keyword=OPTIONS,
            collect=lambda value: {"*.pooling": value},
        ),
        _EMBEDDINGS,
        *METRIC_OPTIONS,
        *EXECUTION,
    )

    def run(self, given: Keywords) -> Any:
        from music_eval.run.cache import FOLDER_IN_OUTPUT

        output = Path(_EMBEDDINGS.place(given.pop("output")))
        given.setdefault("cache", output.parent / FOLDER_IN_OUTPUT)
        embedded = self.function(**given, output=output)
        failures = embedded.failures
        done = len(embedded.report.results) - len(failures)
        say(
            f"embedded {counted(done, 'file')}, {len(failures)} failed" + f": {output}" * bool(done)
        )
        for name, reason in list(failures.items())[:20]:
            say(f"FAIL {name}: {reason}", "bad")
        for file in embedded.report.head["skipped"]:
            note(f"music-eval: skipped {file['path']}: {file['reason']}")
        return not failures


class CompareDistributions(Command):
    """Measure how far systems' embeddings lie from a reference's: Fréchet distance, KAD and PRDC.

    examples:
      music-eval compare-distributions embeddings.jsonl --reference-system real
      music-eval compare-distributions embeddings.jsonl --reference-system real --measures fad \\
          --gate 'frechet_embedding_distance<=0.3'
      music-eval compare-distributions real=fma_pop.npz model=outputs/ --reference-system real \\
          --model clap-laion-music
    """

    name, group = "compare-distributions", "Compare"
    summary = "measure how far systems' embeddings lie from a reference's"
    function = late(".comparing:compare_distributions")
    parameters = (
        Parameter(
            "inputs",
            "[NAME=]PATH",
            "JSON Lines from embed, a folder of .npy files, or stored statistics",
            nargs="+",
            collect=named_paths,
        ),
        Parameter("--reference-system", "NAME", "the system to compare with", required=True),
        Parameter("--neighbors", "K", "default: 3", type=positive_int),
        Parameter(
            "--bandwidth", "BANDWIDTH", "of KAD (default: from the reference)", type=positive_float
        ),
        Parameter("--model", "MODEL", "which of fadtk's models to read, where there are several"),
        Parameter(
            "--measures",
            "A,B",
            "among fad, fad_interval, fad_infinity, kad, prdc, manifold and reference_floor "
            "(default: all)",
            repeats=True,
        ),
        Parameter(
            "--gate",
            "GATE",
            "such as 'frechet_embedding_distance<=0.3', for each system; repeatable",
            repeats=True,
            keyword="gates",
            adds_up=True,
        ),
        output_folder("distribution-report"),
    )


class CheckRecipe(Command):
    """Check that your weights give fadtk's published score on its 23 sample clips, within its 5 %.

    It fetches the weights, and fadtk's wheel for the clips, unless you name your copies.

    examples:
      music-eval check-recipe fadtk-vggish
      music-eval check-recipe fadtk-clap-laion-music --checkpoint music.pt --fadtk fadtk/
    """

    name, group = "check-recipe", "Compare"
    summary = "check that your weights give fadtk's published sample scores"
    function = late(".recipe_check:check_recipe")
    tolerance = late(".recipe_check:TOLERANCE")
    parameters = (
        Parameter(
            "encoder", "encoder", "fadtk-vggish, fadtk-clap-laion-music or fadtk-clap-laion-audio"
        ),
        Parameter("--checkpoint", "WEIGHTS", "a file, address or hub id (default: the encoder's)"),
        Parameter(
            "--fadtk",
            "PATH",
            "fadtk's wheel or folder (default: an installed fadtk, or else pip fetches the wheel)",
            is_path=True,
        ),
        Parameter("--device", "DEVICE", "where the model runs (default: auto)"),
        JOBS,
        PROGRESS,
    )

    def run(self, given: Keywords) -> Any:
        found = self.function(**given)
        say(
            f"{found.encoder}: FAD {found.measured:.4f} against the published "
            f"{found.published:.4f} ({found.deviation:+.2%}; {self.tolerance:.0%} is allowed)"
        )
        if found.passed:
            say("PASS: these weights reproduce fadtk's score", "good")
        else:
            say("FAIL: distances from these weights do not compare with fadtk's", "bad")
        return found.passed


COMMANDS = (Embed, CompareDistributions, CheckRecipe)
