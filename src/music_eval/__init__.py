"""The test runner for music models. Names are imported on first use, so this import is instant.

__init__.pyi lists them, for type checkers and for this module alike.
"""

from __future__ import annotations

import importlib
import os
import re
from typing import Any

from music_eval.core.version import VERSION

__version__ = VERSION

with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as _stub:
    _MODULES = {
        name: module
        for module, name in re.findall(r"(?m)^from (\S+) import \(?\s*(\w+)", _stub.read())
    }
__all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'music_eval' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
