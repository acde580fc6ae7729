"""Findings on real generators, codecs and separators: python benchmarks/generators.py DEMOS

DEMOS holds a checkout of each repository below and in the test data's generated/README.md, in a
folder named OWNER+NAME. The second table counts the faults that clips.jsonl lists as seen.
"""

import json
import sys
from collections import Counter, defaultdict
from pathlib import Path

from harness import DATA

from music_eval import evaluate

# System → its files, for the repositories that the test data does not list.
MORE = {
    **{
        system: f"haoheliu+SemantiCodec/audio/{folder}/musdb_*.wav"
        for system, folder in {
            "dac-1.4k": "descript_codec_1_41kbps",
            "dac-6k": "descript_codec_6kbps",
            "encodec-3k": "encodec_24k_3kbps",
            "hifi-codec": "hifi-codec-2kbps",
            "semanticodec": "semanticodec_1_43_kbps",
            "musdb-originals": "groundtruth",
        }.items()
    },
    **{
        system: f"anonymous2732+music2latent2/{system}/*.mp3"
        for system in (
            *("musika", "latmusic", "mousaiv2", "mousaiv3"),
            *("music2latent", "music2latent2", "stableaudio"),
        )
    },
    "musiccaps-originals": "anonymous2732+music2latent2/real/*.mp3",
    "music-controlnet": "MusicControlNet+web/random_examples/*/*/gen_audio.mp3",
}
RATED = ("sgmsvs", "htdemucs", "melroformer_bigvgan", "melroformer_large")
# No threshold was chosen on these.
UNSEEN = (
    *("ace-step", "audioldm2", "dac-6k", "melroformer_large", "mousaiv3", "music-controlnet"),
    *("music2latent", "music2latent2", "musicgen-demo", "musicgen-large", "musicgen-medium"),
    *("semanticodec", "stableaudio", "tango"),
)
# Words of a label → the finding that answers it.
SEEN = {
    "tone": "steady_tone",
    "burst": "edge_burst",
    "splatter": "splatter",
    "pattern": "one_pattern",
    "level falls": "falls_away",
}
ORDINARY = {"cut_ending", "silence", "above_full_scale", "low_cutoff", "cutoff_drop"}


def listed(name):
    return map(json.loads, (DATA / "generated" / name).read_text("utf-8").splitlines())


def place(demos, row, key="path"):
    return demos / row["repository"].replace("/", "+") / row[key]


def clips(demos):
    """Yield (system, file, what was seen in it)."""
    for row in (
        *listed("clips.jsonl"),
        *(r for r in listed("ratings.jsonl") if r["system"] in RATED),
    ):
        yield row["system"], place(demos, row), row.get("seen", "")
    for system, pattern in MORE.items():
        yield from ((system, path, "") for path in sorted(demos.glob(pattern)))


def in_words(tally):
    return ", ".join(f"`{code}` {count}" for code, count in tally.most_common()) or "none"


def main(demos):
    found = list(clips(demos))
    report = evaluate(
        [
            {"id": str(number), "audio": path, "labels": {"system": system}}
            for number, (system, path, _) in enumerate(found)
        ]
    )
    totals, warnings, notices = Counter(), defaultdict(Counter), defaultdict(Counter)
    answers = defaultdict(list)
    for (system, _, seen), result in zip(found, report.results, strict=True):
        codes = [{f["code"] for f in result[key]} for key in ("findings", "notices")]
        totals[system] += 1
        warnings[system].update(sorted(codes[0]))
        notices[system].update(sorted(codes[1] - ORDINARY - {"clipping_detected"}))
        for words, code in SEEN.items():
            if words in seen:
                answers[code, system in UNSEEN].append(code in codes[0] | codes[1])
    print("| System | Clips | Warnings | Notices |\n|---|---|---|---|")
    for system in sorted(totals, key=lambda own: (own in UNSEEN, own)):
        cells = in_words(warnings[system]), in_words(notices[system])
        name = f"{system} (unseen)" if system in UNSEEN else system
        print(f"| {name} | {totals[system]} | {' | '.join(cells)} |")
    print("\n| Labelled fault | Found |\n|---|---|")
    for (code, unseen), hits in sorted(answers.items()):
        print(f"| `{code}`{' (unseen)' * unseen} | {sum(hits)} of {len(hits)} |")
    print(*(f"\n{f['severity']} {f['code']}: {f['message']}" for f in report.findings), sep="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
