"""Optional packages: found without importing, imported late, and explained when absent."""

from __future__ import annotations

import importlib
import importlib.util
from typing import Any

from music_eval.core.errors import MissingExtraError

_USING_NUMBA = ("librosa", "laion_clap", "muq", "musecpeval")


def install_hint(extra: str) -> str:
    """Return how to get an extra. The project is not on PyPI, so its name alone will not do."""
    return f"install music-eval with [{extra}], e.g. pip install '.[{extra}]' in its clone"


def is_installed(module: str) -> bool:
    """Return whether a top-level module could be imported, without importing it."""
    try:
        return importlib.util.find_spec(module) is not None
    except (ImportError, ValueError):
        return False


def check_installed(module: str, extra: str, needed_by: str) -> None:
    """Raise `MissingExtraError` unless `module` is installed. Imports nothing."""
    if not is_installed(module):
        raise MissingExtraError(f"{needed_by} needs an extra: {install_hint(extra)}")


def require(module: str, extra: str, needed_by: str) -> Any:
    """Import an optional module when it is first needed.

    Parameters
    ----------
    module : its dotted name
    extra : the extra of music-eval that installs it
    needed_by : what to name in the error, such as ``metric "hum"``

    Returns
    -------
    The module.

    Raises
    ------
    MissingExtraError : if it is absent or fails to import; the message says how to install it
    """
    package = module.partition(".")[0]
    check_installed(package, extra, needed_by)
    try:
        if package in _USING_NUMBA and is_installed("numba"):
            from music_eval.core.compile_lock import take_turns_compiling

            take_turns_compiling()
        return importlib.import_module(module)
    except (ImportError, OSError, RuntimeError) as error:  # native libraries raise all three
        raise MissingExtraError(
            f"{needed_by} needs {module}, which fails to import ({error}): {install_hint(extra)}"
        ) from error


def package_version(distribution: str) -> str | None:
    """Return an installed distribution's version, or None."""
    from importlib import metadata

    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None
