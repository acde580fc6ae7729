"""Faults to plant in real recordings, written apart from the probes and the detectors.

Each changes samples of shape (frames, channels) in place, from frame `at` on.
"""

import subprocess

import numpy as np

from music_eval.io.wav import write_wave

HOLE_FILLS = ("zeros", "dither", "held")


def rms(samples):
    return float(np.sqrt(np.mean(np.square(samples))))


def hole(samples, at, frames, fill, random):
    gap = samples[at : at + frames]
    gap[:] = samples[at - 1] if fill == "held" else 0
    if fill == "dither":
        gap += random.triangular(-1, 0, 1, gap.shape) / 32768


def clipping(samples, at, frames, share):
    """Raise the level until this share of the samples is beyond full scale, and cut them off."""
    part = samples[at : at + frames]
    part[:] = np.clip(part / np.quantile(np.abs(part), 1 - share), -1, 1)


def _random_phases(part, magnitudes, random):
    """Fill `part` with steady noise of this spectrum, at the level that it had."""
    phases = np.exp(2j * np.pi * random.random(len(magnitudes)))
    sound = np.fft.irfft(magnitudes * phases, len(part))
    part[:] = np.clip(sound * rms(part) / rms(sound), -1, 1)[:, None]


def noise(samples, at, frames, slope, random):
    """A slope of 0 is white, 1 pink and 2 brown."""
    bins = np.maximum(np.arange(frames // 2 + 1), 400)
    _random_phases(samples[at : at + frames], bins ** (-slope / 2), random)


def drone(samples, at, frames, window, tones, random):
    """Freeze the spectrum of the `window` frames before: as shaped noise, or as steady tones."""
    frozen = np.abs(np.fft.rfft(samples[at - window : at].mean(axis=1) * np.hanning(window)))
    places = np.arange(len(frozen)) * frames / window
    magnitudes = np.interp(np.arange(frames // 2 + 1), places, frozen)
    if tones:
        peaks = 1 + np.flatnonzero((frozen[1:-1] > frozen[:-2]) & (frozen[1:-1] > frozen[2:]))
        magnitudes[:] = 0
        magnitudes[places[peaks].astype(int)] = frozen[peaks]
    _random_phases(samples[at : at + frames], magnitudes, random)


def loop(samples, at, frames, period, random):
    """Repeat the `period` frames before, under fresh noise 40 dB down."""
    looped = samples[at - period : at][np.arange(frames) % period]
    samples[at : at + frames] = looped + 0.01 * rms(looped) * random.standard_normal(looped.shape)


def drifted(samples, cents):
    """Return the samples played ever faster or slower, to end this many cents away."""
    places = np.cumsum(2 ** (np.linspace(0, cents, len(samples)) / 1200))
    places = places[places < len(samples) - 1]
    whole, part = places.astype(int), (places % 1).astype(np.float32)[:, None]
    return samples[whole] * (1 - part) + samples[whole + 1] * part


def through_mp3(samples, rate, path):
    """Write the samples as an MP3 file of 128 kbit/s, and return its path."""
    wave, coded = path.with_suffix(".wav"), path.with_suffix(".mp3")
    write_wave(wave, samples, rate, floats=True)
    subprocess.run(
        ["ffmpeg", "-nostdin", "-v", "error", "-y", "-i", wave, "-b:a", "128k", coded], check=True
    )
    wave.unlink()
    return coded


def _added(samples, sound, under_db):
    return samples + (sound * rms(samples) / rms(sound) * 10 ** (-under_db / 20))[:, None]


def with_tone(samples, rate, hz, under_db):
    return _added(samples, np.sin(2 * np.pi * hz * np.arange(len(samples)) / rate), under_db)


def with_comb(samples, rate, spacing_hz, under_db):
    """Add a pulse at the start of every frame."""
    pulses = np.arange(len(samples)) % round(rate / spacing_hz) == 0
    return _added(samples, pulses - pulses.mean(), under_db)


def with_hiss(samples, under_db, random):
    return _added(samples, random.standard_normal(len(samples)), under_db)


def with_spike(samples, rate, at):
    """Turn the music down to a peak of -14 dBFS, and add a ringing spike of 0.3 ms."""
    quiet = samples * (0.2 / np.abs(samples).max())
    return quiet + 0.75 * np.sinc((np.arange(len(samples)) - at) / (0.0003 * rate))[:, None]


def with_burst(samples, rate, at_end, random):
    """Turn the music down to a peak of -14 dBFS, and make 15 ms at one end loud noise."""
    quiet, frames = samples * (0.2 / np.abs(samples).max()), round(0.015 * rate)
    part = quiet[-frames:] if at_end else quiet[:frames]
    part[:] = random.uniform(-0.8, 0.8, (frames, 1))
    return quiet


def with_clicks(samples, rate, period_seconds):
    """Add a click as high as the peak wherever a chunk of this length would end."""
    clicked = samples.copy()
    clicked[round(period_seconds * rate) :: round(period_seconds * rate)] += np.abs(samples).max()
    return clicked


def through_rate(samples, rate, lower):
    """Return the samples after ffmpeg has resampled them to a lower rate and back."""
    layout = ["-f", "f32le", "-ar", str(rate), "-ac", str(samples.shape[1])]
    there_and_back = ["-af", f"aresample={lower},aresample={rate}"]
    done = subprocess.run(
        ["ffmpeg", "-v", "error", *layout, "-i", "-", *there_and_back, *layout, "-"],
        input=samples.astype("<f4").tobytes(),
        capture_output=True,
        check=True,
    )
    return np.frombuffer(done.stdout, "<f4").reshape(-1, samples.shape[1])
