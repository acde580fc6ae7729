"""Accuracy of the tempo on produced music: python benchmarks/produced_tempo.py MUSIC SOUNDFONT

MUSIC holds the unpacked Debian packages fretsonfire-songs-muldjord, fretsonfire-songs-sectoid and
openttd-openmsx, whose MIDI files state each tempo. Needs fluidsynth and a General MIDI sound font.
Every third piece played no part in the choice of the estimator's constants.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import mido
from electronic import RATE, tempo_of, write_track
from harness import print_table

from music_eval import evaluate, open_audio
from music_eval.io.wav import write_wave

SECONDS, PIECES, SLOWEST, FASTEST = 30, 22, 70, 200


def stated_tempo(midi):
    """Return the one tempo of a piece in duple or triple time, or None."""
    messages = [message for track in midi.tracks for message in track]
    tempi = {round(mido.tempo2bpm(m.tempo), 1) for m in messages if m.type == "set_tempo"}
    simple = all(m.numerator <= 4 for m in messages if m.type == "time_signature")
    return tempi.pop() if len(tempi) == 1 and simple else None


def rock(music):
    """Yield three passages of each song: as released, and played slower and faster."""
    for number, notes in enumerate(sorted(music.glob("fretsonfire*/**/notes.mid"))):
        stems = [open_audio(notes.with_name(f"{name}.ogg")) for name in ("song", "guitar")]
        bpm, rate = stated_tempo(mido.MidiFile(notes, clip=True)), stems[0].sample_rate
        for start, speed in ((20, 1), (50, 0.84), (80, 1.05)):
            span = start * rate, round((start + SECONDS * speed) * rate)
            mix = sum(stem.read_padded(*span).mean(axis=0) for stem in stems) / 2
            yield number, bpm * speed, mix, round(rate * speed)


def rendered(music, font, folder):
    for number, path in enumerate(sorted(music.glob("openttd*/**/*.mid"))[:PIECES]):
        midi, now = mido.MidiFile(path, clip=True), 0.0
        if bpm := stated_tempo(midi):
            opening = mido.MidiFile(ticks_per_beat=1000)
            track = opening.add_track()
            for message in midi:
                if (now := now + message.time) < SECONDS + 10:
                    message = (
                        mido.Message("sysex", time=message.time) if message.is_meta else message
                    )
                    track.append(message.copy(time=round(2000 * message.time)))
            # fluidsynth plays on for as long as any note is held.
            track.extend(
                [mido.Message("control_change", channel=n, control=120) for n in range(16)]
            )
            opening.save(score := folder / "piece.mid")
            wave = score.with_suffix(".wav")
            command = ["fluidsynth", "-niq", "-R0", "-C0", "-r", "22050", "-F", wave, font, score]
            subprocess.run(command, check=True, capture_output=True, timeout=60)
            yield number, bpm, open_audio(wave).samples[10 * 22_050 :][: SECONDS * 22_050], 22_050


def electronic(folder):
    for seed in range(10):
        audio = open_audio(write_track(seed, folder / "track.ogg"))
        yield seed, tempo_of(seed), audio.read(15 * RATE, (15 + SECONDS) * RATE).T, RATE


def cases(music, font, folder):
    sets = {
        "rock": rock(music),
        "rendered MIDI": rendered(music, font, folder),
        "electronic": electronic(folder),
    }
    for name, pieces in sets.items():
        for count, (number, bpm, samples, rate) in enumerate(pieces):
            if SLOWEST <= bpm <= FASTEST:
                write_wave(path := folder / f"{name} {count}.wav", samples, rate)
                part = "unseen" if number % 3 == 2 else "seen"
                yield {
                    "id": path.stem,
                    "audio": str(path),
                    "tempo_bpm": bpm,
                    "labels": {"set": name, "part": part},
                }


def rows(listed):
    report = evaluate(listed, metrics="tempo_adherence")
    for label in ("set", "part"):
        for name in report.groups[label]:
            own = [result for result in report.results if name in result["labels"][label]]
            found = [result["metrics"].get("tempo_adherence", {}) for result in own]
            right, near = (
                sum(bool(f.get(path)) for f in found) for path in ("matches", "matches_folded")
            )
            warned = sum(bool(result["findings"]) for result in own)
            yield (
                f"tempo, {name}",
                f"of {len(own)}: {right} right, {near} right or an octave off, {warned} warned",
                "≥ 75 %; ≥ 95 %",
                right >= 0.75 * len(own) and near >= 0.95 * len(own),
            )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        print_table(rows(list(cases(Path(sys.argv[1]), sys.argv[2], Path(scratch)))))
