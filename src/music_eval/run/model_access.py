"""How a metric reaches its shared models: through the cache, and from a worker by its parent."""

from __future__ import annotations

import hashlib
import pickle
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from music_eval.core.batches import Failure, Output
from music_eval.core.errors import UsageError
from music_eval.core.shared_model import Service, SharedModel
from music_eval.core.version import VERSION
from music_eval.run.cache import Cache
from music_eval.run.plugin_source import source_hashes


@dataclass(frozen=True)
class ModelCall:
    """What a worker sends in the middle of a case. With no `method`, it asks for the devices."""

    model: SharedModel
    method: str | None
    items: Mapping[bytes, bytes]


class ThroughParent:
    """Has the parent of this worker queue each call, and waits for the answer."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection
        self._checked: set[SharedModel] = set()

    def _check(self, model: SharedModel) -> None:
        """Refuse a description that would start a process of its own at every call."""
        try:
            if model in self._checked or pickle.loads(pickle.dumps(model)) == model:
                self._checked.add(model)
                return
            fault = "its arguments do not equal copies of themselves"
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            fault = str(error)
        raise UsageError(
            f"a shared model cannot be sent to its process ({fault}); define its loader at the top "
            "level of a module, and give it arguments that hash and compare by content"
        )

    def _ask(self, call: ModelCall) -> Any:
        self._check(call.model)
        self._connection.send(call)
        answer = self._connection.recv()
        if isinstance(answer, Failure):
            raise answer.as_error()
        return answer

    def devices(self, model: SharedModel) -> tuple[str, ...]:
        return self._ask(ModelCall(model, None, {}))

    def run(
        self, model: SharedModel, method: str, items: Mapping[bytes, bytes]
    ) -> dict[bytes, Output]:
        return self._ask(ModelCall(model, method, items))


def _described(model: SharedModel) -> list[object]:
    """Return what tells a model from another with the same `identity`, such as ``"1"``."""
    loader = [getattr(model.load, part, model.load) for part in ("__module__", "__qualname__")]
    # A checkpoint counts by its hash, so that its outputs outlive a move of its files.
    loader += source_hashes([model.load])
    return [*loader, *(getattr(part, "sha256", part) for part in model.arguments)]


class ThroughCache:
    """Keeps a service's outputs between runs, so that a new prompt does not rerun the audio."""

    def __init__(self, service: Service, cache: Cache) -> None:
        self._service, self._cache = service, cache

    def devices(self, model: SharedModel) -> tuple[str, ...]:
        return self._service.devices(model)

    def run(
        self, model: SharedModel, method: str, items: Mapping[bytes, bytes]
    ) -> dict[bytes, Output]:
        if model.identity is None:
            return self._service.run(model, method, items)
        prefix = ascii([VERSION, model.identity, *_described(model), method]).encode()
        places = {key: hashlib.sha256(prefix + key).digest() for key in items}
        outputs: dict[bytes, Output] = {
            key: pickle.dumps(array)
            for key, place in places.items()
            if (array := self._cache.get_array(place)) is not None
        }
        if new := {key: item for key, item in items.items() if key not in outputs}:
            for key, output in self._service.run(model, method, new).items():
                outputs[key] = output
                if not isinstance(output, Failure):
                    self._cache.put_array(places[key], pickle.loads(output))
        return outputs
