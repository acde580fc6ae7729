"""The base of the set metrics that take their features from an encoder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from types import MappingProxyType
from typing import Any, TypeVar

from music_eval.core.case import Case
from music_eval.core.errors import UsageError, quoted
from music_eval.core.late import users_code
from music_eval.core.metric import Metric
from music_eval.core.options import Option
from music_eval.core.registry import instance
from music_eval.core.set_metric import SetMetric
from music_eval.kinds.audio.sets.encoders import Encoder, encoder_registry

E = TypeVar("E", bound="EncodedSetMetric")

# These pass to the encoder. They are declared here so that ``*.option`` reaches them.
_ENCODER_OPTIONS = ("checkpoint", "revision", "pooling", "device", "threads", "batch_size")
# --device and its like are for whichever metrics have such an option.
_RUNTIME_OPTIONS = ("device", "threads", "batch_size")


def load_encoder(encoder: object) -> Encoder:
    """Return an encoder, given its name, ``module:Class``, its class or itself."""
    found = encoder
    if isinstance(encoder, str):
        found = users_code(encoder) if ":" in encoder else encoder_registry().load(encoder)
    found = instance(found)
    if not isinstance(found, Encoder):
        raise UsageError(f"the encoder {quoted(encoder)} must subclass music_eval.Encoder")
    return found


def encoder_settings(signature: str) -> dict[str, str]:
    parts = (part.partition(":") for part in signature.split("|")[1:])
    return {f"encoder.{key}": value for key, _, value in parts}


class EncodedSetMetric(SetMetric):
    """Any option that it does not declare itself is passed to the encoder."""

    reads = ()

    encoder = Option("clap", "clap, muq, audiobox, a fadtk-… encoder, a plugin's, or MODULE:CLASS")
    checkpoint: Option[str | None] = Option(None, "the encoder's weights", in_signature=False)
    pooling: Option[str | None] = Option(
        None, "the encoder's pooling: mean or window", in_signature=False
    )
    device: Option[str | None] = Option(None, "where the encoder runs", in_signature=False)
    revision: Option[str | None] = Option(
        None, "the hub commit of those weights", in_signature=False
    )
    threads: Option[int | None] = Option(
        None, "the encoder's CPU threads", type=int, in_signature=False
    )
    batch_size: Option[int | None] = Option(
        None, "windows that the encoder takes at once", type=int, in_signature=False
    )

    _given_encoder: Encoder | None = None
    _passed_on: Mapping[str, object] = MappingProxyType({})

    def with_options(self: E, **options: object) -> E:
        own = {name: options.pop(name) for name in self.declared_options() if name in options}
        given = None if "encoder" in own else self._given_encoder
        if not isinstance(name := own.get("encoder", ""), str) or ":" in name:
            given = load_encoder(own["encoder"])
            own["encoder"] = given.name
        configured = super().with_options(**own)
        configured._given_encoder = given
        configured._passed_on = {**self._passed_on, **options}
        if options:
            configured._model  # noqa: B018  (a misspelt option is refused now)
        return configured

    @cached_property
    def _model(self) -> Encoder:
        encoder = self._given_encoder or load_encoder(self.encoder)
        options = {name: getattr(self, name) for name in _ENCODER_OPTIONS if getattr(self, name)}
        for name in set(_RUNTIME_OPTIONS).difference(encoder.declared_options()):
            options.pop(name, None)
        return encoder.with_options(**options, **self._passed_on)

    def extractor(self) -> Metric:
        return self._model

    def check(self, cases: Sequence[Case]) -> None:
        self._model.check(cases)

    def identity(self) -> Mapping[str, str]:
        return encoder_settings(self._model.signature)

    def provenance(self) -> Mapping[str, Any]:
        return {"encoder_signature": self._model.signature, **self._model.provenance()}
