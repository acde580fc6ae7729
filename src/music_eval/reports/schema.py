"""The version and JSON Schema of report.json."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

SCHEMA_VERSION = 2


def report_schema() -> dict[str, Any]:
    """Return the JSON Schema that every report.json of `evaluate` meets.

    Returns
    -------
    The schema as a dict, for a validator such as ``jsonschema``.
    """
    schema: dict[str, Any] = json.loads(Path(__file__).with_name("report.schema.json").read_bytes())
    return schema
