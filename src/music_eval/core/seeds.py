"""Random numbers that follow from names, so that they repeat on any machine."""

from __future__ import annotations

import hashlib

import numpy as np


def generator_for(*names: object) -> np.random.Generator:
    """Return a generator seeded by the first 4 bytes of SHA-256 of the names, joined by ``|``."""
    digest = hashlib.sha256("|".join(map(str, names)).encode(errors="backslashreplace")).digest()
    return np.random.default_rng(int.from_bytes(digest[:4], "big"))
