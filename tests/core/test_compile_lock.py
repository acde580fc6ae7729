import subprocess
import sys

import pytest

# A process of its own, so that nothing imported earlier can have set the lock up.
PROGRAM = """
import filelock, numba
from numba.core import event
from music_eval.core.compile_lock import lock_path
from music_eval.core.extras import require

def is_free():
    try:
        with filelock.FileLock(lock_path(), timeout=0):
            return True
    except filelock.Timeout:
        return False

seen = set()
class Watcher(event.Listener):
    def on_start(self, _): seen.add(is_free())
    on_end = on_start

require("librosa", "mir", "this test")
event.register("numba:compile", Watcher())
print(numba.njit(lambda x: x + 1)(1), seen, is_free())
"""


def test_no_other_process_can_compile_while_this_one_does(tmp_path, monkeypatch):
    pytest.importorskip("librosa")
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    printed = subprocess.check_output([sys.executable, "-c", PROGRAM], text=True, timeout=120)
    assert printed.strip() == "2 {False} True"
