"""Runs a plugin that has ``evaluate(entry, candidate, reference, config)`` as a metric."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from music_eval.core.case import Case, FieldError
from music_eval.core.evidence import Evidence, Finding, Value
from music_eval.core.metric import Metric
from music_eval.io.audio import Audio, open_audio
from music_eval.kinds.audio.dropout import Dropout
from music_eval.kinds.audio.signal.integrity import Integrity
from music_eval.kinds.audio.timmy.named_gates import DEFAULT_TOLERANCE_SECONDS, NAMES, TOLERANCE


@dataclass(frozen=True)
class MetricOutput:
    """What such a plugin returns. The numbers in `metrics` become measures without a direction."""

    metrics: Mapping[str, Any] = field(default_factory=dict)
    findings: Sequence[Finding] = ()
    dropouts: Sequence[Dropout] = ()


def _entry(case: Case) -> SimpleNamespace:
    audio, reference = case.path("audio"), case.path("reference")
    expectations = {name: case.expectations.get(name) for name in NAMES}
    expectations[TOLERANCE] = case.expectations.get(TOLERANCE, DEFAULT_TOLERANCE_SECONDS)
    return SimpleNamespace(
        id=case.id,
        prompt=case.prompt,
        negative_prompts=case.negative_prompts,
        seed=case.seed,
        labels=dict(case.labels),
        expectations=SimpleNamespace(**expectations),
        audio=audio and audio.resolve(),
        reference=reference and reference.resolve(),
    )


def _whole(audio: Audio) -> SimpleNamespace:
    return SimpleNamespace(
        samples=audio.samples,
        sample_rate=audio.sample_rate,
        channels=audio.channels,
        frames=audio.frames,
        duration_seconds=audio.duration_seconds,
        sample_width_bytes=audio.encoding.width_bytes,
        sample_format=audio.encoding.format,
    )


class EvaluatePlugin(Metric):
    """A plugin written for TIMMY; it declares no measures."""

    open_ended = True
    silence_dbfs = Integrity.silence_dbfs
    window_seconds = Integrity.window_seconds
    minimum_dropout_seconds = Integrity.minimum_dropout_seconds
    clip_threshold = Integrity.clip_threshold

    def __init__(self, plugin: Any) -> None:
        self.plugin = plugin
        self.name = getattr(plugin, "name", "")
        version = getattr(plugin, "version", None)
        self.version = None if version is None else str(version)

    def measure(self, case: Case) -> Iterator[Evidence]:
        candidate = _whole(case.load("audio", open_audio))
        reference, unreadable = None, None
        try:
            reference = _whole(case.load("reference", open_audio)) if "reference" in case else None
        except FieldError as error:
            unreadable = error
        output = self.plugin.evaluate(
            _entry(case), candidate, reference, SimpleNamespace(**self.option_values)
        )
        if not isinstance(output, MetricOutput):
            raise TypeError(f"evaluate() must return a MetricOutput, not {type(output).__name__}")
        yield from (Value(str(key), value) for key, value in output.metrics.items())
        yield from output.findings
        yield from output.dropouts
        if unreadable:
            yield Finding(
                "reference_unreadable", "failure", f"ran without its reference: {unreadable}"
            )


def adapted(plugin: Any) -> Metric | None:
    return EvaluatePlugin(plugin) if callable(getattr(plugin, "evaluate", None)) else None
