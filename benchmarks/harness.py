"""What the benchmarks share: timing whole processes, and printing a table."""

import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("MUSIC_EVAL_DATA", ROOT.parent / "shared" / "data"))
MUSIC_EVAL = [sys.executable, "-m", "music_eval"]
ONE_THREAD = dict.fromkeys(("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1")
os.environ.update(ONE_THREAD)  # for what runs in this process too, if numpy is not loaded yet
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled, ours or a peer

# A child inherits its parent's peak memory, so a tiny process stands between us and the command.
_LAUNCHER = """
import os, sys
quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
pid = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet)
_, status, usage = os.wait4(pid, 0)
print(os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass(frozen=True)
class Cost:
    """CPU time includes the workers'; memory is that of the largest single process."""

    cpu_seconds: float
    wall_seconds: float
    peak_mb: float


def run_once(command, allowed=(0, 1)):
    started = time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-S", "-c", _LAUNCHER, *map(str, command)],
        env={**os.environ, **ONE_THREAD},
        capture_output=True,
        text=True,
        check=True,
    )
    code, cpu, peak = done.stdout.split()
    if int(code) not in allowed or "Traceback" in done.stderr:
        raise SystemExit(f"{command} exited {code}:\n{done.stderr}")
    per_mb = 1e6 if sys.platform == "darwin" else 1e6 / 1024
    return Cost(float(cpu), time.perf_counter() - started, int(peak) / per_mb)


def measure_in_turn(commands, repeats=3):
    """Return each command's least CPU and wall time, and its most memory.

    They take turns, so that a machine whose speed drifts favours none of them.
    """
    rounds = [[run_once(command) for command in commands] for _ in range(repeats)]
    return [
        Cost(
            min(cost.cpu_seconds for cost in costs),
            min(cost.wall_seconds for cost in costs),
            max(cost.peak_mb for cost in costs),
        )
        for costs in zip(*rounds, strict=True)
    ]


def measure(command, repeats=3):
    return measure_in_turn([command], repeats)[0]


def cpu_seconds(function, repeats=5):
    """Return the least CPU time of several calls in this process."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        times.append(time.process_time() - started)
    return min(times)


def print_table(rows):
    """Print (work, result, target, met) rows as Markdown, under the machine's description."""
    print(f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}\n")
    print("| Work | Result | Target | Met |\n|---|---|---|---|")
    for work, result, target, met in rows:
        print(
            f"| {work} | {result} | {target} | {'' if met is None else 'yes' if met else 'NO'} |",
            flush=True,
        )
