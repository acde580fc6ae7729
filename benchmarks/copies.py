"""Copy search on real music: python benchmarks/copies.py CORPUS UNRELATED [OPTION…].

CORPUS and UNRELATED are folders of mono WAV files at 11,025 Hz, so that no time goes into
decoding. UNRELATED hosts the passages, and its 30 s clips must match nothing. It needs ffmpeg with
rubberband. With --peers, it needs fpcalc, and audfprint from the package audfprint2.
"""

import argparse
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from harness import print_table  # first, since it limits numpy's threads

# isort: split
import numpy as np

from music_eval import evaluate, index_audio, open_audio, read_resampled
from music_eval.io.folders import is_audio_file
from music_eval.io.wav import write_wave
from music_eval.kinds.audio.copies.index import Index, Track, write_index
from music_eval.kinds.audio.copies.prints import BINS

RATE = 11_025
FILTERS = {
    "MP3 at 32 kbit/s": None,
    "equalised, with echo": [
        "bass=g=9,equalizer=f=1500:t=o:w=1.5:g=-12,aecho=0.8:0.7:45|70:0.4|0.3"
    ],
    "noise at 10 dB": None,
    "speed ±10 %": [f"asetrate={round(RATE * r)},aresample={RATE}" for r in (0.9, 1.1)],
    "tempo ±10 %": ["atempo=0.9", "atempo=1.1"],
    "pitch ±2 semitones": [f"rubberband=pitch={2 ** (n / 12)}" for n in (-2, 2)],
    "mixed with other music at 0 dB": None,
}


def audio_in(folder):
    return [
        path for path in sorted(Path(folder).rglob("*")) if path.is_file() and is_audio_file(path)
    ]


def mono(path, start=0, frames=None):
    audio = open_audio(path, in_memory=False)
    return read_resampled(audio, RATE, start, frames and start + frames, mono=True)[0]


def seconds_of(path):
    return open_audio(path, in_memory=False).duration_seconds


def ffmpeg(content, *options, source=("-f", "f32le", "-ar", RATE)):
    command = ["ffmpeg", "-v", "error", *source, "-i", "-", *options, "-"]
    return subprocess.run(
        list(map(str, command)), input=content, capture_output=True, check=True
    ).stdout


def damaged(passage, under, damage, number, random):
    if damage.startswith("MP3"):
        encoded = ffmpeg(passage.tobytes(), "-b:a", "32k", "-f", "mp3")
        decoded = np.frombuffer(ffmpeg(encoded, "-f", "f32le", source=()), np.float32)
        return decoded[1105:][: len(passage)]  # a piped MP3 cannot state its encoder's delay
    if damage.startswith("noise"):
        return passage + random.normal(0, passage.std() / 10**0.5, len(passage))
    if damage.startswith("mixed"):
        return passage + under * passage.std() / under.std()
    chain = FILTERS[damage][number % len(FILTERS[damage])]
    return np.frombuffer(ffmpeg(passage.tobytes(), "-af", chain, "-f", "f32le"), np.float32)


def excerpt(paths, seconds, random):
    """Return a file and a stretch of it, neither half of which is quieter than -50 dBFS."""
    while True:
        path = paths[random.integers(len(paths))]
        start = int(random.uniform(0, seconds_of(path) - seconds) * RATE)
        sound = mono(path, start, seconds * RATE)
        if min(part.std() for part in np.array_split(sound, seconds // 5)) > 10 ** (-50 / 20):
            return path, sound


def write_queries(folder, sources, hosts, count):
    """Yield (damage, file, source, start, end) for 10 s passages inside 30 s of other music."""
    random = np.random.default_rng(2)
    for damage in FILTERS:
        for number in range(count):
            (source, passage), (_, host) = excerpt(sources, 10, random), excerpt(hosts, 30, random)
            host, at = host * passage.std() / host.std(), int(random.uniform(2, 16) * RATE)
            passage = damaged(passage, host[at:][: len(passage)], damage, number, random)
            host[at:][: len(passage)] = passage
            write_wave(
                path := folder / f"{damage[:5]}-{number}.wav", host / np.abs(host).max(), RATE
            )
            yield damage, path, source, at / RATE, (at + len(passage)) / RATE


def write_unrelated(folder, hosts, most):
    clips = [(path, at) for path in hosts for at in range(0, int(seconds_of(path)) - 29, 30)]
    for number, (path, at) in enumerate(clips[:: max(1, len(clips) // most)]):
        write_wave(
            clip := folder / f"unrelated-{number}-{path.stem}.wav",
            mono(path, at * RATE, 30 * RATE),
            RATE,
        )
        yield clip


def ours(paths, index):
    """Return each file's matches, and the CPU seconds for one."""
    cases = [{"id": str(n), "audio": path} for n, path in enumerate(paths)]
    started = time.process_time()
    report = evaluate(cases, metrics="copies", options={"copies.corpus": index})
    cost = (time.process_time() - started) / len(paths)
    return [result["metrics"]["copies"].get("matches", []) for result in report.results], cost


def tenfold(index, path):
    """Stand in for more music with each print upside down, or moved by a third of its range."""

    def tracks():
        for variant in range(10):
            for number in range(len(index)):
                bits = np.unpackbits(index.print_of(number), axis=1)
                signs = np.roll(bits[:, :BINS], 41 * (variant // 2), axis=1)
                bits[:, :BINS] = signs[:, ::-1] if variant % 2 else signs
                name = index.track(number).name + "*" * variant
                yield Track(name, ""), np.packbits(bits, axis=1)

    return write_index(path, tracks()).path


def cpu():
    """Return the CPU seconds of this process and its children."""
    return sum(os.times()[:4])


def audfprint(program, corpus, queries, folder):
    """Return each query's sources, the costs of indexing and of all queries, and the size."""
    store, listing = folder / "peer.pklz", folder / "list.txt"

    def run(verb, paths, *options):
        listing.write_text("".join(f"{path}\n" for path in paths))
        command, started = [program, verb, listing, "--list", "-d", store, *options], cpu()
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        return done.stdout + done.stderr, cpu() - started

    _, indexing = run("new", corpus)
    log, searching = run("match", queries, "-N", "10", "-x", "3", "-v")
    sources = {}
    for query, source in re.findall(r"Matched (.*?\.wav) .*? as (.*?\.wav) at", log):
        sources.setdefault(query, []).append(Path(source))
    found = [sources.get(str(path), []) for path in queries]
    return found, indexing, searching, store.stat().st_size


def chromaprint(_, corpus, queries, folder):
    """Chromaprint has no search, so shared hashes vote, and 6 s must differ in under a fifth."""

    def hashes(path):
        command = ["fpcalc", "-raw", "-plain", "-length", "0", path]
        text = subprocess.run(command, capture_output=True, text=True, check=False).stdout
        return np.array(re.findall(r"\d+", text), np.uint32)

    started = cpu()
    prints = [hashes(path) for path in corpus]
    whole, ends = np.concatenate(prints), np.cumsum([len(own) for own in prints])
    order = np.argsort(whole >> 12)
    keys, indexed, found = whole[order] >> 12, cpu(), []
    for query in map(hashes, queries):
        spans = zip(
            *(np.searchsorted(keys, query >> 12, s) for s in ("left", "right")), strict=True
        )
        offsets = [order[low:high][:200] - at for at, (low, high) in enumerate(spans)]
        lines, votes = np.unique(np.concatenate(offsets), return_counts=True)
        found.append([])
        for line in lines[np.argsort(-votes)[:20]]:
            apart = whole.take(line + np.arange(len(query)), mode="clip") ^ query
            bits = np.unpackbits(apart.view(np.uint8)).reshape(-1, 32).mean(axis=1)
            if (means := np.convolve(bits, np.ones(48) / 48, "valid")).min() < 0.2:
                track = np.searchsorted(ends, line + means.argmin() + 24, "right")
                found[-1].append(corpus[min(track, len(corpus) - 1)])
    return found, indexed - started, cpu() - indexed, whole.nbytes


def share(work, hits, least):
    result = f"{sum(hits)} of {len(hits)} ({100 * np.mean(hits):.1f} %)"
    return (
        work,
        result,
        f"{least} %" if least else "",
        100 * np.mean(hits) >= least if least else None,
    )


def peer_rows(given, corpus, queries, unrelated, folder, hours):
    paths = [*(query[1] for query in queries), *unrelated]
    for peer in (audfprint, chromaprint):
        found, indexing, searching, size = peer(given.audfprint, corpus, paths, folder)
        for damage in FILTERS:
            hits = [q[2] in own for q, own in zip(queries, found, strict=False) if q[0] == damage]
            yield share(f"{peer.__name__}: {damage}", hits, None)
        yield share(f"{peer.__name__}: unrelated", list(map(bool, found[len(queries) :])), None)
        costs = (
            f"{indexing / hours:.1f} s, {size / hours / 1e6:.1f} MB; {searching / len(paths):.3f} s"
        )
        yield f"{peer.__name__}: indexing an hour; a 30 s query", costs, "", None


def codec_rows(codecs, originals, index):
    everything = []
    for folder in sorted(p for p in Path(codecs).iterdir() if p.is_dir() and p.name != "original"):
        paths = [path for path in audio_in(folder) if path.name in {own.name for own in originals}]
        found = zip(paths, ours(paths, index)[0], strict=True)
        hits = [any(Path(m["source"]).name == path.name for m in own) for path, own in found]
        everything += hits
        yield share(f"through {folder.name}", hits, None)
    yield share("through any of these neural codecs", everything, 85)


def rows(given, folder):
    corpus, hosts = (
        audio_in(given.corpus),
        [p for p in audio_in(given.unrelated) if seconds_of(p) > 31],
    )
    started = time.process_time()
    cases = [{"id": str(path), "audio": path} for path in corpus]
    index = index_audio(cases, output=folder / "corpus.index")
    hours = index.seconds / 3600
    cost, size = (time.process_time() - started) / hours, index.path.stat().st_size / hours / 1e6
    yield (
        f"indexing an hour, of {hours:.1f}",
        f"{cost:.2f} s, {size:.1f} MB",
        "5 s, 5 MB",
        max(cost, size) <= 5,
    )
    if given.codecs:
        originals = audio_in(Path(given.codecs, "original"))
        index_audio(originals, output=index.path)
        yield from codec_rows(given.codecs, originals, index)

    sources = [p for p in corpus if seconds_of(p) > 15 and not re.search(given.tuned_on, str(p))]
    queries = list(write_queries(folder, sources, hosts, given.count))
    found, cost = ours([query[1] for query in queries], index)
    for damage in FILTERS:
        hits, placed = [], []
        for (kind, _, source, start, end), matches in zip(queries, found, strict=True):
            if kind == damage:
                hits.append(bool(own := [m for m in matches if m["source"] == str(source)]))
                errors = [
                    max(abs(m["start_seconds"] - start), abs(m["end_seconds"] - end)) for m in own
                ]
                placed.append(min(errors, default=1) <= 0.5)
        is_mix = damage.startswith("mixed")
        yield share(f"{damage}: found", hits, 90 if is_mix else 98)
        yield share(f"{damage}: with both ends within 0.5 s", placed, None if is_mix else 98)
    yield "a 30 s query with a passage", f"{cost:.3f} s", "0.15 s", cost <= 0.15

    unrelated = list(write_unrelated(folder, hosts, given.most_unrelated))
    clips = [*unrelated, *(path for own in given.generated for path in audio_in(own))]
    matched = [(path, own) for path, own in zip(clips, ours(clips, index)[0], strict=True) if own]
    for path, own in matched:
        print(path.name, own[0])
    yield (
        "unrelated clips with a match",
        f"{len(matched)} of {len(clips)}",
        "under 1 in 500",
        500 * len(matched) < len(clips),
    )
    if given.tenfold:
        few = queries[:: max(1, len(queries) // 70)]
        large = tenfold(Index(index.path), folder / "tenfold.index")
        (_, small_cost), (found, cost) = (ours([q[1] for q in few], own) for own in (index, large))
        result = f"{cost:.3f} s, {cost / small_cost:.2f}×"
        yield "a query in a simulated tenfold corpus", result, "2×", cost <= 2 * small_cost
        hits = [
            any(m["source"] == str(q[2]) for m in own) for q, own in zip(few, found, strict=True)
        ]
        yield share("passages of all kinds found there", hits, None)
    if given.peers:
        yield from peer_rows(given, corpus, queries, unrelated, folder, hours)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("unrelated")
    parser.add_argument("--count", type=int, default=100, help="passages for each kind of damage")
    parser.add_argument("--most-unrelated", type=int, default=2000)
    parser.add_argument("--tuned-on", default="$^", help="no passage comes from paths like this")
    parser.add_argument("--codecs", help="original/, and a folder of the same names for each codec")
    parser.add_argument(
        "--generated", nargs="*", default=(), help="more folders that match nothing"
    )
    parser.add_argument("--tenfold", action="store_true")
    parser.add_argument("--peers", action="store_true")
    parser.add_argument("--audfprint", default="audfprint")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(parser.parse_args(), Path(scratch)))
