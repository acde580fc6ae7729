"""What the metrics with model weights share: options, identity, windows and their flags."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from music_eval.core.case import Case
from music_eval.core.errors import UsageError
from music_eval.core.evidence import Evidence, Finding, Value, values
from music_eval.core.extras import package_version
from music_eval.core.measure import Direction, Measure
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.shared_model import GPU_BATCH, SharedModel, batch_limit
from music_eval.core.wording import with_verb
from music_eval.dsp.resample import Kernel
from music_eval.dsp.windows import true_runs
from music_eval.kinds.audio.measurable import levels_of, measurable_audio
from music_eval.models.checkpoints import Checkpoint, check_local, find_checkpoint
from music_eval.models.precision import PRECISIONS
from music_eval.models.runtime import DEVICE_CHOICES, TorchModel, choose_device, device_names
from music_eval.models.windows import SHORT_SECONDS, Windows, run_on_windows

WINDOW_CODES = ("downmix_cancelled", "short_window", "silent_window")
WINDOW_COLUMNS = ("start_seconds", "end_seconds", "silent", "short")
_SETTINGS = {
    "checkpoint": ("Weights", "the weights that were used"),
    "device": ("Device", "where the model ran"),
    "preprocessing.model_sample_rate_hz": ("Model's rate", "the sample rate that the model hears"),
    "preprocessing.channels": ("Channels heard", "what the model hears of the channels"),
    "preprocessing.resampler": ("Resampler", "the low-pass kernel used to reach the model's rate"),
    "preprocessing.window_seconds": ("Window", "length of a window"),
    "preprocessing.hop_seconds": ("Hop", "distance between windows"),
    "preprocessing.inference_batch_windows": ("Batch size", "the most windows run at once"),
    "preprocessing.aggregation": ("Aggregation", "how windows become a track's value"),
}
WINDOW_MEASURES = (
    Measure(
        "silent_windows",
        "windows in which the model heard silence",
        type=int,
        title="Silent windows",
    ),
    *(
        Measure(path, meaning, type=object, setting=True, title=title)
        for path, (title, meaning) in _SETTINGS.items()
    ),
)
_KERNELS = {"best": "Kaiser-windowed sinc"}
_UNKNOWN_WEIGHTS = (None, "unknown: see the checkpoint's source")
_WINDOW_SECONDS = 10.0


def checkpoint_option(default: str, meaning: str = "a hub id or a local folder") -> Option[str]:
    return Option(default, meaning, in_signature=False)


class RecipeCheckpoint(Option[str]):
    """A ``checkpoint`` option whose default follows the metric's ``recipe``."""

    def __init__(self, default: str, meaning: str, by_recipe: Mapping[str, str]) -> None:
        super().__init__(default, f"{meaning}; a recipe has its own default", in_signature=False)
        self._by_recipe = by_recipe

    def __get__(self, instance: Any, owner: Any) -> Any:
        return self if instance is None else self._by_recipe.get(instance.recipe, self.default)


def summary_measures(
    prefix: str, subject: str, title: str, direction: Direction, alias_of: str = ""
) -> Iterator[Measure]:
    yield Measure(
        f"{prefix}.mean",
        f"{subject}, averaged over the windows by their length",
        direction=direction,
        alias_of=alias_of,
        title=f"{title}, mean of windows",
    )
    yield Measure(
        f"{prefix}.p10",
        f"10th percentile of {subject} over the windows",
        direction=direction,
        title=f"{title}, 10th percentile",
    )
    yield Measure(
        f"{prefix}.minimum",
        f"{subject} in the window where it is lowest, a short tail aside",
        direction=direction,
        title=f"{title}, lowest window",
    )
    yield Measure(
        f"{prefix}.worst_window_start_seconds",
        f"start of the window in which {subject} is lowest",
        unit="s",
        title=f"{title}, start of lowest window",
    )


def downmix_findings(case: Case) -> Iterator[Finding]:
    if levels_of(case).downmix_cancels:
        message = "the channels cancel in the mono that the model hears"
        yield Finding("downmix_cancelled", "warning", message)


def _shared_windows(
    case: Case, model: SharedModel, method: str, rate_hz: int, kernel: Kernel
) -> Windows:
    return run_on_windows(
        measurable_audio(case),
        partial(model.run, method),
        rate_hz,
        seconds=_WINDOW_SECONDS,
        batch_size=max(model.batch_size, GPU_BATCH),
        kernel=kernel,
    )


class LearnedMetric(Metric):
    """A metric with model weights. Through `shared`, they load once per device for a whole run.

    Attributes
    ----------
    known_weights : checkpoint → (its pinned commit or None, its licence)
    packages : distributions whose versions go into the report
    """

    version = "1"
    revision_of_findings = 2
    reads: Sequence[str] | None = ()
    misleading_codes: Sequence[str] = ("silent_window",)
    known_weights: ClassVar[Mapping[str, tuple[str | None, str]]] = {}
    packages: Sequence[str] = ("torch", "transformers")
    rate_hz = 0
    kernel: Kernel = "best"

    checkpoint = checkpoint_option("")
    revision: Option[str | None] = Option(
        None, "a hub commit, in place of the pinned or latest one", in_signature=False
    )
    device = Option("auto", DEVICE_CHOICES, in_signature=False)
    threads = Option(
        1,
        "CPU threads for one batch; a change can move the last digits",
        minimum=1,
        in_signature=False,
    )
    batch_size = Option(
        0,
        "the most windows at once; 0 is 1 on a CPU and 8 on a GPU",
        minimum=0,
        maximum=256,
        in_signature=False,
    )

    def weights(self) -> Checkpoint:
        pinned, _ = self.known_weights.get(self.checkpoint, _UNKNOWN_WEIGHTS)
        # Our models read weights and settings. A plugin's may read anything in its folder.
        is_plugin = not type(self).__module__.startswith("music_eval.")
        return find_checkpoint(
            self.checkpoint, self.revision or pinned, self.extra, whole_folder=is_plugin
        )

    def check(self, cases: Sequence[Case]) -> None:
        super().check(cases)
        if not self.checkpoint:
            raise UsageError(f"{self.name} needs weights; name them as {self.name}.checkpoint")
        check_local(self.checkpoint)
        device_names(self.device)

    def identity(self) -> Mapping[str, str]:
        return {"checkpoint": self.weights().sha256[:16]}

    def provenance(self) -> Mapping[str, Any]:
        weights = self.weights()
        _, licence = self.known_weights.get(self.checkpoint, _UNKNOWN_WEIGHTS)
        return {
            "checkpoint_name": self.checkpoint,
            "revision": weights.revision,
            "weights_sha256": weights.weights_sha256,
            "weights_license": licence,
            **{f"{package}_version": package_version(package) for package in self.packages},
        }

    def shared(
        self, load: Callable[..., Any], *arguments: Hashable, batch_size: int | None = None
    ) -> TorchModel:
        """Describe a model that the run loads once on each of this metric's devices.

        Parameters
        ----------
        load : a class or function at the top level of a module, called as
            ``load(*arguments, device)``
        arguments : all that decides the outputs, such as ``self.weights()``
        batch_size : in place of the option of that name; 1 suits whole songs

        Returns
        -------
        A `TorchModel`. Call its ``run(method, items)`` in `measure`.
        """
        return TorchModel(
            load,
            arguments,
            self.device,
            self.batch_size if batch_size is None else batch_size,
            self.threads,
            self.version,
        )

    def device_name(self, model: SharedModel) -> str:
        """Return where a shared model runs. Which card took a case is chance, so it is not said."""
        return model.devices()[0].partition(":")[0] if self.device == "auto" else self.device

    def shared_windows(self, case: Case, model: SharedModel, method: str) -> Windows:
        """Return a shared model's outputs on a case's 10 s windows, made once for all metrics."""
        windows = case.derive(_shared_windows, model, method, self.rate_hz, self.kernel)
        return replace(windows, device=self.device_name(model))

    def preprocessing(self) -> dict[str, object]:
        """Return how audio becomes the model's input, for the report."""
        return {
            "model_sample_rate_hz": self.rate_hz,
            "channels": "mono",
            "resampler": _KERNELS.get(self.kernel, "Hann-windowed sinc, as in torchaudio"),
            "window_seconds": _WINDOW_SECONDS,
            "hop_seconds": _WINDOW_SECONDS,
            "aggregation": "duration-weighted mean",
        }

    def window_evidence(self, case: Case, windows: Windows) -> Iterator[Evidence]:
        """Yield the values of `WINDOW_MEASURES`, and warnings about what the model was fed."""
        device = windows.device or choose_device(self.device)
        batch = batch_limit(self.batch_size, device.partition(",")[0])
        settings = {**self.preprocessing(), "inference_batch_windows": batch}
        yield from values(
            {"checkpoint": self.checkpoint, "device": device, "preprocessing": settings}
        )
        yield Value("silent_windows", int(windows.silent.sum()))
        starts, stops = true_runs(windows.silent & ~windows.short)
        if len(starts):
            span = {
                "start_seconds": windows.starts[starts[0]],
                "end_seconds": windows.ends[stops[0] - 1],
            }
            count = with_verb(int(np.sum(stops - starts)), "silent window", "gets", "get")
            message = f"{count} a score that means nothing"
            is_ending = starts[0] == len(windows.starts) - 1  # as after many a good fade
            yield Finding("silent_window", "notice" if is_ending else "warning", message, **span)
        if windows.short[-1]:
            length = windows.ends[-1] - windows.starts[-1]
            message = (
                f"the last window has {length:.3g} s; under {SHORT_SECONDS:g} s its score is "
                "unreliable"
            )
            yield Finding(
                "short_window",
                "warning" if windows.short.all() else "notice",  # a tail has little weight
                message,
                start_seconds=windows.starts[-1],
                end_seconds=windows.ends[-1],
            )
        yield from downmix_findings(case)


class VariablePrecision(LearnedMetric):
    """A `LearnedMetric` whose model can give up digits for speed."""

    # `identity` names it unless it is float32, so that such runs compare with all earlier ones.
    precision = Option(
        "float32",
        "of the model's arithmetic; the shorter ones are faster, and move the values a little",
        choices=PRECISIONS,
        in_signature=False,
    )

    def identity(self) -> Mapping[str, str]:
        lowered = {} if self.precision == "float32" else {"precision": self.precision}
        return {**super().identity(), **lowered}
