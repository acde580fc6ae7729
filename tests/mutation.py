"""Run mutmut on a seeded sample of its mutants: python -m tests.mutation [COUNT] [SEED]."""

import contextlib
import json
import random
import subprocess
import sys
from pathlib import Path

FAILED = (1, 3)
# An endless loop ends this way, but so may a survivor on a busy machine.
TIMED_OUT = (36, 24, -24, 152, 255)


def exit_codes():
    """Return each mutant's exit code under the tests; None if it has not been run."""
    files = sorted(Path("mutants").rglob("*.meta"))
    return {k: v for f in files for k, v in json.loads(f.read_text())["exit_code_by_key"].items()}


def main(count=300, seed=0):
    # No mutant has this name, so mutmut stops once it has written them all.
    subprocess.run(["mutmut", "run", "none"], capture_output=True, check=False)
    sample = random.Random(seed).sample(sorted(exit_codes()), count)
    with contextlib.suppress(KeyboardInterrupt):
        subprocess.run(["mutmut", "run", *sample], stdout=subprocess.DEVNULL, check=True)
    codes = exit_codes()
    missed = sorted(name for name in sample if codes[name] not in FAILED + TIMED_OUT)
    slow = sorted(name for name in sample if codes[name] in TIMED_OUT)
    for name in missed + slow:
        print(name, "(timed out)" if name in slow else f"(exit code {codes[name]})")
    print(
        f"caught {count - len(missed) - len(slow)} of {count}, and {len(slow)} more timed out; "
        f"sampled from {len(codes)}; see mutmut show NAME"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
