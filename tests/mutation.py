"""Run mutmut on a seeded sample of its mutants: python -m tests.mutation [COUNT] [SEED]."""

import contextlib
import json
import random
import subprocess
import sys
from pathlib import Path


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
    no_tests = 33
    missed = sorted(name for name in sample if codes[name] in (0, no_tests, None))
    print(*missed, sep="\n")
    print(
        f"caught {count - len(missed)} of {count}, sampled from {len(codes)}; see mutmut show NAME"
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
