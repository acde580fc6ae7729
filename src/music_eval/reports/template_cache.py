"""Compiled templates, kept where Python keeps this package's byte-code and on the same terms.

Compiling them takes longer than writing a small report.
"""

from __future__ import annotations

import contextlib
import sys
from importlib.util import cache_from_source
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jinja2.bccache import Bucket, BytecodeCache


def template_cache(settings: str) -> BytecodeCache:
    """Return the cache of the environment that the module at `settings` makes.

    It never fails a page.
    """
    import jinja2

    compiled, status = Path(cache_from_source(settings)), Path(settings).stat()
    # Escaping is compiled into a template, so other settings must not find it.
    made_by = f"{jinja2.__version__} {status.st_size} {status.st_mtime_ns}\n"

    class Cache(jinja2.FileSystemBytecodeCache):
        def get_source_checksum(self, source: str) -> str:
            return super().get_source_checksum(made_by + source)

        def load_bytecode(self, bucket: Bucket) -> None:
            try:
                super().load_bytecode(bucket)
            except Exception:  # unpickling a damaged file can raise anything
                bucket.reset()

        def dump_bytecode(self, bucket: Bucket) -> None:
            if not sys.dont_write_bytecode:
                with contextlib.suppress(OSError):
                    super().dump_bytecode(bucket)

    return Cache(str(compiled.parent), f"{compiled.stem}.%s.jinja")
