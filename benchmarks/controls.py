"""Whether the true request beats wrong ones, on real outputs and on annotated music.

python benchmarks/controls.py outputs CLONES [KIND ...]
python benchmarks/controls.py music MUSIC SOUNDFONT [FOLDER]

CLONES holds the repositories of ../shared/data/generated/controls.jsonl, each as OWNER/NAME.
annotated_music.py describes MUSIC, and FOLDER keeps its excerpts. The requests of MusiConGen and
the curves of Music ControlNet are model-labelled.
"""

import json
import sys
import tempfile
from collections import defaultdict
from functools import cache
from pathlib import Path

from harness import DATA, print_table

import numpy as np  # isort: skip  (harness sets the number of threads)

from music_eval import make_case, open_audio
from music_eval.core.evidence import Finding, Value
from music_eval.core.registry import metric_registry

METRICS = {
    "chords": "chord_adherence",
    "melody": "melody_adherence",
    "beats": "beat_adherence",
    "dynamics": "dynamics_adherence",
    "accompanies": "accompaniment_fit",
    "original": "keep_adherence",
    "joins_seconds": "joins",
    "tempo_bpm": "tempo_adherence",
    "key": "key_adherence",
}
# The outputs on which constants were chosen. All others are held out.
SEEN_SYSTEMS = ("musicongen", "tango", "air-chord", "musicgen")
SEEN_FOLDERS = ("Crazytest", "samples2/", "examples/all/", "/internal/")
OTHERS = 4


def judge(audio, **request):
    """Return the values for one request, and under ``warns`` whether it drew a warning."""
    metric = metric_registry().load(METRICS[next(iter(request))])
    evidence = list(metric.measure(make_case({"id": "clip", "audio": audio, **request})))
    found = {item.path: item.value for item in evidence if isinstance(item, Value)}
    levels = [item.severity for item in evidence if isinstance(item, Finding)]
    return {**found, "warns": "warning" in levels, "notices": "notice" in levels}


@cache
def rows_of_controls():
    return [json.loads(line) for line in (DATA / "generated/controls.jsonl").open()]


def opened(clones, row, field="output"):
    audio = open_audio(clones / row["repository"] / row[field])
    first = round(row.get("output_offset", 0) * audio.sample_rate) if field == "output" else 0
    return open_audio((audio.read(first, audio.frames).T, audio.sample_rate)) if first else audio


def others(row, field):
    """Return a few rows of the same kind that ask for something else."""
    rows = {str(r[field]): r for r in rows_of_controls() if r["kind"] == row["kind"]}
    different = [other for other in rows.values() if other[field] != row[field]]
    picks = np.random.default_rng(len(row["output"])).permutation(len(different))
    return [different[at] for at in picks[:OTHERS]]


def requests(clones, row, seconds):
    """Yield the name of a control, its true request, and wrong ones besides those of `chance`."""

    def pulse(bpm, phase=0.0):
        return {"beats": (np.arange(phase, seconds * bpm / 60) * 60 / bpm).tolist()}

    def curve(levels):
        return {"dynamics": np.column_stack([np.linspace(0, seconds, len(levels)), levels])}

    def own_and_others(field, request):
        return request(row), [request(other) for other in others(row, field)]

    if "chords" in row:
        yield "timed chords", *own_and_others("chords", lambda r: {"chords": r["chords"]})
        yield "beats", pulse(row["bpm"]), [pulse(row["bpm"], 0.5), pulse(row["bpm"] * 1.12)]
    elif row["kind"] == "progression":
        yield "progression", {"chords": row["control_text"]}, []
    elif row["kind"] == "dynamics":
        # The demo asks for some shapes more than once, and those are not wrong.
        curves = [np.array(other["curve"]) for other in others(row, "curve")]
        unlike = [c for c in curves if np.corrcoef(c, row["curve"])[0, 1] < 0.9]
        yield "dynamics", curve(row["curve"]), list(map(curve, unlike))
    elif row["kind"] in ("melody", "accompaniment"):
        field = "melody" if row["kind"] == "melody" else "accompanies"
        own, guides = own_and_others("control", lambda r: {field: opened(clones, r, "control")})
        # The same holds for tunes.
        unlike = [guide for guide in guides if judge(own[field], **guide)["fit"] < 0.9]
        yield row["kind"], own, unlike
    elif "kept" in row:
        original, (start, end) = opened(clones, row, "control"), row["kept"][0]
        remade = [0, start] if start else [end + 0.1, end + 3.65]
        spans = [{"original": original, "keep_seconds": own} for own in (row["kept"], remade)]
        yield "kept spans", spans[0], spans[1:]


def mean(results, measure):
    return np.mean([found[measure] for found in results if measure in found])


def output_rows(clones, kinds):
    groups = defaultdict(list)
    for row in (row for row in rows_of_controls() if not kinds or row["kind"] in kinds):
        audio = opened(clones, row)
        is_seen = row["system"] in SEEN_SYSTEMS or any(f in row["output"] for f in SEEN_FOLDERS)
        for name, true, wrong in requests(clones, row, audio.duration_seconds):
            found, rivals = judge(audio, **true), [judge(audio, **request) for request in wrong]
            best = max((rival.get("fit", -1) for rival in rivals), default=-1)
            found["wins"] = found.get("above_chance", False) and found["fit"] > best
            found["caught"] = [rival["warns"] for rival in rivals]
            groups[name, row["system"], "seen" if is_seen else "held out"].append(found)
    for group, results in sorted(groups.items()):
        wins, warned = (sum(found[key] for found in results) for key in ("wins", "warns"))
        caught = [warns for found in results for warns in found["caught"]]
        text = (
            f"wins {wins} of {len(results)}, {warned} warn; fit {mean(results, 'fit'):.2f}, chance "
            f"{mean(results, 'chance'):.2f}; {sum(caught)} of {len(caught)} wrong requests warn"
        )
        yield ", ".join(group), text, "", None


def join_rows(songs):
    """Splice each recording halfway to another at the same level."""
    half, noticed = len(songs[0]) // 2, np.zeros(2, int)
    for song, other in zip(songs, [*songs[7:], *songs[:7]], strict=True):
        spliced = np.concatenate([song[:half], other[half:] * song.std() / other.std()])
        noticed += [judge((s, 44_100), joins_seconds=[15])["notices"] for s in (spliced, song)]
    text = f"of {len(songs)}: {noticed[0]} splices, and {noticed[1]} untouched"
    yield "joins that are noticed", text, "", None


def music_rows(music, font, folder):
    from annotated_music import annotated_cases

    groups, songs = defaultdict(list), []
    for case in annotated_cases(music, font, folder):
        audio = open_audio(case["audio"])
        if case["labels"]["set"].endswith("recordings") and audio.sample_rate == 44_100:
            songs.append(audio.read(0, audio.frames)[0])
        for field in METRICS.keys() & case.keys():
            groups[(field, *case["labels"].values())].append(judge(audio, **{field: case[field]}))
        if "beats" in case:
            late = np.convolve(case["beats"], [0.5, 0.5], "valid")
            groups["half a beat late", case["labels"]["part"]].append(judge(audio, beats=late))
    yield from join_rows(songs)
    counted = ("warns", "matches", "matches_folded", "matches_related")
    for group, results in sorted(groups.items()):
        keys = [key for key in counted if any(key in found for found in results)]
        counts = [f"{key} {sum(found.get(key, False) for found in results)}" for key in keys]
        yield ", ".join(group), f"of {len(results)}: {', '.join(counts)}", "", None


if __name__ == "__main__":
    mode, source, *rest = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        if mode == "outputs":
            print_table(output_rows(Path(source), rest))
        else:
            font, folder, *_ = *rest, scratch
            print_table(music_rows(Path(source), font, Path(folder)))
