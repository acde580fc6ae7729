"""Names for the JSON objects whose keys only their author knows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

# One line of a manifest, or one row of a user's table, as it is being read or written.
Record = dict[str, Any]
# The same where it is only read.
Fields = Mapping[str, Any]
