"""Finding probes, built in or installed."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from music_eval.charts.corruptions import CORRUPTIONS
from music_eval.core.case import Case
from music_eval.core.errors import UsageError, quoted
from music_eval.core.probe import Probe
from music_eval.core.registry import Registry

_BY_MODULE = {
    "dsp.probes": (
        "noise clipping dropout clicks lowpass bit_crush loop_collapse segment_shuffle "
        "truncation dead_channel detune polarity channel_swap"
    ),
    "dsp.generator_probes": (
        "interruption late_start padded_cut noise_collapse drone_collapse pitch_drift late_lowpass"
    ),
    "transcription.probes": (
        "onset_jitter global_shift octave_errors deletions insertions length_errors row_order"
    ),
    "separation.probes": "bleed missing_bands",
    "charts.probes": " ".join([*CORRUPTIONS, "colour_swap joint_shift late_hits"]),
}
_SHORT_NAMES = {name.partition("_")[0]: name for name in CORRUPTIONS}
BUILTIN_PROBES = {
    name: f"music_eval.{module}:"
    + (name.partition("_")[0] if name in CORRUPTIONS else name.title().replace("_", ""))
    for module, names in _BY_MODULE.items()
    for name in names.split()
}


def full_name(name: str) -> str:
    """Return a probe's name; ``C1`` stands for ``C1_timing_jitter``."""
    return _SHORT_NAMES.get(name, name)


def _checked(probe: Any) -> Probe:
    probe = probe() if isinstance(probe, type) else probe
    if (
        not isinstance(probe, Probe)
        or not probe.name
        or len(probe.doses) != (1 if probe.is_control else 3)
    ):
        name = getattr(probe, "name", None) or type(probe).__name__
        raise UsageError(
            f"the probe {quoted(name)} must subclass AudioProbe, NoteProbe or ChartProbe, "
            "with a name and three doses"
        )
    return probe


def choose_probes(asked: Iterable[Any] | None, cases: Sequence[Case]) -> list[Probe]:
    """Return the probes asked for, or else every built-in one that fits some case."""
    registry = Registry("probe", "music_eval.probes", BUILTIN_PROBES)
    probes = [
        _checked(registry.load(full_name(p)) if isinstance(p, str) else p)
        for p in asked or BUILTIN_PROBES
    ]
    fitting = {probe.name: probe for probe in probes if any(map(probe.covers, cases))}
    for probe in (probe for probe in probes if asked and probe.name not in fitting):
        raise UsageError(f'the probe "{probe.name}" applies to no case; it damages "{probe.field}"')
    if not fitting:
        raise UsageError("no probe applies: an audit needs audio, stems, notes or charts")
    return list(fitting.values())
