"""Installing a plugin for one test."""

import os

from tests.conftest import ROOT


def install(folder, entry_points, name="mine"):
    """Write a distribution into `folder`/site; return the environment of a process that has it."""
    info = folder / f"site/{name}-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
    (info / "entry_points.txt").write_text(entry_points)
    return {"PYTHONPATH": os.pathsep.join([str(info.parent), str(ROOT)])}
