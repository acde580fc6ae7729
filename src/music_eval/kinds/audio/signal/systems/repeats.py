"""Clips that hold the same audio."""

from __future__ import annotations

import hashlib
import json
from array import array
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from music_eval.core.arrays import IntArray
from music_eval.core.evidence import Finding
from music_eval.core.wording import with_verb
from music_eval.kinds.audio.signal.systems.clip import Clip

# Of a signature's 256 bits, unrelated clips differ in about 128.
_SAME_BITS, _RELATED_BITS = 16, 70
_WORDS = 8
_REMEMBERED = 200


class NewSounds:
    """Tells the clips whose music has not been seen lately, in any quality."""

    def __init__(self) -> None:
        self._recent: deque[tuple[int, str | None]] = deque(maxlen=_REMEMBERED)

    def admits(self, clip: Clip) -> bool:
        if clip.signature is None:
            return False
        bits, reference = int(clip.signature, 16), clip.sha256("reference")
        if any(
            (bits ^ other).bit_count() <= _RELATED_BITS or (reference and reference == its)
            for other, its in self._recent
        ):
            return False
        self._recent.append((bits, reference))
        return True


class Repeats:
    """Finds the same audio under different prompts or seeds, in 48 bytes a clip."""

    def __init__(self) -> None:
        self._signatures, self._requests, self._rows = bytearray(), bytearray(), array("q")

    def add(self, clip: Clip, row: int) -> None:
        request = clip.result["prompt"], clip.result["seed"]
        # Outputs that were given the same audio to keep or to follow may rightly be near.
        signature = clip.signature if len(clip.result["inputs"]) == 1 else clip.sha256("audio")
        if signature and request != (None, None):
            self._signatures += bytes.fromhex(signature)
            self._requests += hashlib.sha256(json.dumps(request).encode()).digest()[:8]
            self._rows.append(row)

    def _originals(self) -> IntArray:
        """Return for each clip an earlier one with the same audio and another request, or itself.

        Near signatures nearly always agree in one of their eight words.
        """
        words = np.frombuffer(self._signatures, np.uint32).reshape(-1, _WORDS)
        requests = np.frombuffer(self._requests, np.uint64)
        originals = np.arange(len(words))
        for column in words.T:
            _, firsts, groups = np.unique(column, return_index=True, return_inverse=True)
            earlier = firsts[groups]
            own = np.flatnonzero(requests != requests[earlier])
            differing = np.unpackbits((words[own] ^ words[earlier[own]]).view(np.uint8), axis=1)
            same = own[differing.sum(axis=1) <= _SAME_BITS]
            originals[same] = np.minimum(originals[same], earlier[same])
        return originals

    def findings(self, ids: Sequence[str]) -> Iterator[Finding]:
        if len(self._rows) < 2:
            return
        originals = self._originals()
        if len(repeats := np.flatnonzero(originals != np.arange(len(originals)))):
            one, other = (ids[self._rows[own]] for own in (repeats[0], originals[repeats[0]]))
            message = (
                f"{with_verb(len(repeats), 'clip', 'has', 'have')} the same audio as another with "
                f'a different prompt or seed, as "{one}" has that of "{other}"'
            )
            yield Finding("same_audio", "warning", message)
