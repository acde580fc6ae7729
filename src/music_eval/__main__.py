"""``python -m music_eval``."""

import sys

from music_eval.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
