"""Checking a user's weights against the scores that fadtk publishes for its sample clips."""

from __future__ import annotations

import importlib.util
import os
import subprocess
import sys
import tempfile
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from music_eval.core.errors import InputError, MusicEvalError, UsageError, quoted, suggestion
from music_eval.core.text import StrPath
from music_eval.models.checkpoints import check_local
from music_eval.models.runtime import device_names
from music_eval.run.evaluation import evaluate

# From fadtk 1.1.0: its 23 sample clips against its fma_pop statistics, and what its test allows.
PUBLISHED = {
    "fadtk-vggish": 5.1219,
    "fadtk-clap-laion-music": 0.5387,
    "fadtk-clap-laion-audio": 0.4634,
}
TOLERANCE = 0.05
_RELEASE = "fadtk==1.1.0"
_SAMPLES, _STATISTICS, _CLIPS = "test/samples", "stats/fma_pop.npz", 23
_DISTANCE = "distributions.frechet_embedding_distance"


@dataclass(frozen=True)
class RecipeCheck:
    """An encoder's Fréchet distance on fadtk's sample clips, beside the published one."""

    encoder: str
    measured: float
    published: float

    @property
    def deviation(self) -> float:
        """The difference as a share of the published score."""
        return self.measured / self.published - 1

    @property
    def passed(self) -> bool:
        """Whether it is within the 5 % that fadtk's own test allows."""
        return abs(self.deviation) <= TOLERANCE


def _fetch_wheel(folder: Path) -> Path:
    flags = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--dest", str(folder)]
    done = subprocess.run(
        [sys.executable, "-m", "pip", "download", *flags, _RELEASE],
        capture_output=True,
        text=True,
        errors="replace",
        check=False,
    )
    if done.returncode:
        cause = done.stderr.strip().rpartition("\n")[2]
        raise MusicEvalError(f"pip cannot fetch {_RELEASE} ({cause}); give its wheel with --fadtk")
    return next(folder.glob("*.whl"))


def _package_folder(given: StrPath | None, scratch: Path) -> Path:
    """Return the folder with fadtk's data. Nothing of the package is imported or run."""
    installed = importlib.util.find_spec("fadtk") if given is None else None
    if installed and installed.origin:
        given = Path(installed.origin).parent
    source = Path(given or _fetch_wheel(scratch))
    folder = source
    if zipfile.is_zipfile(source):
        wanted = (f"fadtk/{_SAMPLES}/", f"fadtk/{_STATISTICS}")
        try:
            with zipfile.ZipFile(source) as wheel:
                wheel.extractall(scratch, [n for n in wheel.namelist() if n.startswith(wanted)])
        except (zipfile.BadZipFile, zlib.error, EOFError):
            raise InputError("this wheel is damaged; fetch it again", source) from None
        folder = scratch
    for place in (folder, folder / "fadtk"):
        clips = list(place.glob(f"{_SAMPLES}/*.opus"))
        if len(clips) == _CLIPS and (place / _STATISTICS).is_file():
            return place
    raise InputError(
        f"expected the wheel or folder of {_RELEASE}, with {_STATISTICS} and the {_CLIPS} clips "
        f"of {_SAMPLES}",
        source,
    )


def check_recipe(
    encoder: str,
    *,
    checkpoint: StrPath | None = None,
    fadtk: StrPath | None = None,
    device: str = "auto",
    **execution: Any,
) -> RecipeCheck:
    """Score fadtk's sample clips with your weights, to learn whether your FAD compares with theirs.

    Parameters
    ----------
    encoder : ``fadtk-vggish``, ``fadtk-clap-laion-music`` or ``fadtk-clap-laion-audio``
    checkpoint : a file, an address or a hub id; by default the encoder's own weights
    fadtk : fadtk's wheel or folder, which holds the clips and statistics. By default an installed
        fadtk is used, or else pip fetches the wheel (83 MB) without installing it.
    device : where the model runs
    execution : `jobs`, `cache` and the other such keywords of `evaluate`

    Returns
    -------
    A `RecipeCheck`, whose `passed` says whether the two scores agree.

    Raises
    ------
    MusicEvalError : if the clips or the weights cannot be had, or a clip cannot be embedded
    """
    if encoder not in PUBLISHED:
        hint = suggestion(encoder, PUBLISHED) or f"; there is for {', '.join(PUBLISHED)}"
        raise UsageError(f"there is no published score for {quoted(encoder)}{hint}")
    options: dict[str, object] = {"encoder": encoder, "distances": "fad", "device": device}
    if checkpoint is not None:
        check_local(os.fspath(checkpoint))  # before the wheel is fetched
        options["checkpoint"] = checkpoint
    device_names(device)
    with tempfile.TemporaryDirectory() as scratch:
        package = _package_folder(fadtk, Path(scratch))
        report = evaluate(
            sorted(package.glob(f"{_SAMPLES}/*.opus")),
            metrics="distributions",
            reference_set=package / _STATISTICS,
            options={f"distributions.{name}": value for name, value in options.items()},
            **execution,
        )
    for result in report.results:
        for finding in result["findings"]:
            if finding["severity"] == "failure":
                raise MusicEvalError(f"cannot embed {result['id']}: {finding['message']}")
    distance = report.set_measures[_DISTANCE]
    if distance["value"] is None:
        raise MusicEvalError(f"the distance cannot be measured: {distance.get('reason')}")
    return RecipeCheck(encoder, distance["value"], PUBLISHED[encoder])
