"""The default Whisper in each precision: CPU time, memory, and the word error rate on real songs.

python benchmarks/lyrics_precision.py MANIFEST [PRECISION ...]

The manifest's cases need "audio" and "lyrics". Run it once before, so that the weights are fetched
and converted. Times are of the whole command on one thread.
"""

import sys
import tempfile

from harness import MUSIC_EVAL, print_table, run_once

from music_eval import load_manifest, load_report, open_audio


def rows(manifest, precisions):
    seconds = sum(open_audio(c.path("audio")).duration_seconds for c in load_manifest(manifest))
    rates = []
    for precision in precisions:
        with tempfile.TemporaryDirectory() as output:
            flags = ["--metrics", "lyrics_adherence", "--device", "cpu", "--jobs", "1"]
            flags += ["--no-cache", "--set", f"lyrics_adherence.precision={precision}"]
            cost = run_once([*MUSIC_EVAL, "evaluate", manifest, "--output", output, *flags])
            counts = [r["counts"]["lyrics_adherence.wer"] for r in load_report(output).results]
        errors, words = map(sum, zip(*counts, strict=True))
        rates.append(errors / words)
        each = ", ".join(f"{wrong / asked:.3f}" for wrong, asked in counts)
        result = (
            f"{cost.cpu_seconds / seconds:.2f} s a second of audio, {cost.peak_mb / 1000:.1f} GB, "
            f"WER {rates[-1]:.3f} over {words:.0f} words ({each})"
        )
        verdict = (f"WER within 0.02 of {precisions[0]}", abs(rates[-1] - rates[0]) <= 0.02)
        yield precision, result, *(verdict if len(rates) > 1 else ("", None))


if __name__ == "__main__":
    print_table(rows(sys.argv[1], sys.argv[2:] or ("float32", "bfloat16", "int8")))
