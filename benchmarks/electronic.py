"""Loud, fast electronic music with hard stops, exact repeats and filter sweeps.

None of it is faulty, and all of it looks faulty to a careless detector. `write_track` sequences
a piece from a seed; `write_remaster` speeds up and limits a real recording.
"""

import subprocess

import numpy as np
from scipy import signal

from music_eval import open_audio
from music_eval.io.wav import write_wave

RATE = 44_100
# Steps of a bar of sixteen on which the kick and the snare fall.
PATTERNS = {
    "four on the floor": ((0, 4, 8, 12), (4, 12)),
    "two-step": ((0, 10), (4, 12)),
    "rock": ((0, 6, 8), (4, 12)),
}
# The parts of each section of eight bars.
FORM = (
    "kick hat",
    "kick hat bass sweep stop",
    "kick snare hat bass lead",
    "gated",
    "kick snare bass sweep stop",
    "kick snare hat bass lead",
)


def _filtered(sound, hz, kind):
    return signal.sosfilt(signal.butter(2, hz, kind, fs=RATE, output="sos"), sound)


def _shaped(sound, ramp):
    place = np.arange(len(sound))
    return sound * np.minimum(1, np.minimum(place + 1, place[::-1] + 1) / ramp)


def _saws(pitch, frames):
    hz = 440 * 2 ** ((pitch + np.array([[-0.08], [0], [0.08]]) - 69) / 12)
    saws = signal.sawtooth(2 * np.pi * hz * np.arange(frames) / RATE).mean(axis=0)
    return _shaped(_filtered(saws, 5000, "low"), 100)


def _drums(random):
    time, hiss = np.arange(RATE // 4) / RATE, random.standard_normal(RATE // 4)
    body = np.sin(2 * np.pi * 190 * time)
    return {
        "kick": np.sin(2 * np.pi * (48 * time - 3 * np.exp(-40 * time))) * np.exp(-16 * time),
        "snare": 0.4 * (_filtered(hiss, 900, "high") + body) * np.exp(-24 * time),
        "hat": 0.15 * _filtered(hiss, 7000, "high") * np.exp(-70 * time),
    }


def _section(parts, step, pattern, drums, random):
    sound, root = np.zeros(round(128 * step) + RATE), 33 + random.integers(5)
    tune = random.choice([0, 3, 5, 7, 10, 12], 64)
    steps = {"kick": pattern[0], "snare": pattern[1], "hat": range(0, 16, 2)}
    for count in range(128):
        hits = [drums[name] for name in drums if name in parts and count % 16 in steps[name]]
        if "bass" in parts and count % 4 == 2:
            hits.append(0.5 * _saws(root, int(1.8 * step)))
        if "lead" in parts and count % 2 == 0:
            hits.append(0.35 * _saws(root + 36 + tune[count // 2], int(1.9 * step)))
        if "gated" in parts and count % 8 not in (3, 7):
            hits += [
                0.3 * _saws(root + 24 + k + tune[count // 16], int(0.6 * step)) for k in (0, 7)
            ]
        for hit in hits:
            sound[round(count * step) :][: len(hit)] += hit
    sound = sound[: round(128 * step)]
    if "sweep" in parts:
        opened = np.linspace(0, 1, len(sound)) ** 3
        sound = (1 - opened) * _filtered(_filtered(sound, 400, "low"), 400, "low") + opened * sound
    if "stop" in parts:
        stop = round(random.choice([120, 124, 126]) * step)
        sound[:stop], sound[stop:] = _shaped(sound[:stop], random.choice([130, 220, 440])), 0
    return sound


def sequenced(seed, bpm):
    """Return 48 bars at this tempo, and a last hit that rings out."""
    random = np.random.default_rng(seed)
    pattern, drums = list(PATTERNS.values())[seed % len(PATTERNS)], _drums(random)
    sections = [_section(p.split(), 15 * RATE / bpm, pattern, drums, random) for p in FORM]
    crash = 0.2 * random.standard_normal(2 * RATE) * np.exp(-4 * np.arange(2 * RATE) / RATE)
    sound = np.concatenate([*sections, crash])
    return np.column_stack([sound, 0.9 * sound + 0.1 * np.roll(sound, 9)])


def _write_master(samples, rate, seed, path):
    """Limit the samples after a gain to -7, -5.5 or -4 dBFS RMS, and code them as Vorbis."""
    gain = 10 ** ((-7 + 1.5 * (seed % 3)) / 20) / np.sqrt(np.mean(np.square(samples)))
    write_wave(wave := path.with_suffix(".wav"), gain * samples, rate, floats=True)
    # Every second master is clipped a little as well, as the loudest releases are.
    chain = "aresample=44100,alimiter=attack=1:release=10:level=0"
    chain += ",volume=1.5dB,asoftclip=hard" * (seed % 2)
    subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", wave, "-af", chain, path], check=True
    )
    wave.unlink()
    return path


def tempo_of(seed):
    return 128 + 17 * seed % 73


def write_track(seed, path):
    return _write_master(sequenced(seed, tempo_of(seed)), RATE, seed, path)


def write_remaster(source, seed, path):
    """Write the last two minutes of a recording, a quarter faster and as loud as can be."""
    audio = open_audio(source)
    samples = audio.read(audio.frames - 120 * audio.sample_rate, audio.frames).T
    return _write_master(samples, round(1.25 * audio.sample_rate), seed, path)
