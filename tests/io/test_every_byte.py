"""Codec × stored, piped, joined, tagged and cut, against the frames that ffmpeg decodes."""

import struct
import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from music_eval import InputError, open_audio
from music_eval.core.files import OutputError
from music_eval.io.wav import wave_data, wave_header, write_wave
from tests.evidence import codes, measured, result_of
from tests.signals import RATE, melody, noise, tone

# Name → ffmpeg's arguments. The first group needs no ffmpeg to be read.
WITHOUT_FFMPEG = {
    "wav": "-f wav",
    "w64": "-f w64",
    "adpcm": "-c:a adpcm_ima_wav -f wav",
    "mp3 in wav": "-c:a libmp3lame -q:a 2 -f wav",
    "mp3 vbr": "-q:a 2 -f mp3",
    "mp3 cbr": "-b:a 128k -f mp3",
    "mp3 mono 22k": "-ac 1 -ar 22050 -q:a 4 -f mp3",
    "mp2": "-f mp2",
    "flac": "-f flac",
    "vorbis": "-c:a libvorbis -f ogg",
    "opus": "-c:a libopus -f ogg",
    "aiff": "-f aiff",
    "au": "-f au",
    "caf": "-c:a pcm_s16le -f caf",
}
CODECS = {
    **WITHOUT_FFMPEG,
    "aac": "-f adts",
    "m4a": "-c:a aac -movflags frag_keyframe+empty_moov -f mp4",
    "webm": "-c:a libopus -f webm",
    "wma": "-c:a wmav2 -f asf",
    "ac3": "-f ac3",
    "avi": "-c:a pcm_s16le -f avi",
    "ts": "-f mpegts",
    "tta": "-f tta",
    "wv": "-f wv",
}
ALWAYS_WHOLE_WHEN_JOINED = ("mp3 vbr", "mp3 cbr", "mp3 mono 22k", "mp2", "flac", "vorbis", "opus")
ID3V2 = b"ID3\4\0\0\0\0\1\0" + b"TIT2\0\0\0\2\0\0\0x".ljust(128, b"\0")
ID3V1 = b"TAG" + b"a title".ljust(125, b"\0")
APE_ITEM = struct.pack("<II", 1, 0) + b"Title\0x"
APE = APE_ITEM + b"APETAGEX" + struct.pack("<IIII8x", 2000, 32 + len(APE_ITEM), 1, 0)


@pytest.fixture(scope="module")
def ffmpeg(program, tmp_path_factory):
    folder, executable = tmp_path_factory.mktemp("codecs"), program("ffmpeg")
    # A dense start and a sparse rest: a length guessed from the first frame falls far short.
    write_wave(folder / "in.wav", np.vstack([noise(0.5), melody(3.5)]), RATE)

    def run(*arguments):
        command = [executable, "-v", "quiet", "-y", *arguments]
        return subprocess.run(command, capture_output=True, check=False).stdout

    class Ffmpeg:
        @staticmethod
        @cache
        def encode(arguments, piped=False):
            output = run(
                "-i", folder / "in.wav", *arguments.split(), "-" if piped else folder / "o"
            )
            return output if piped else (folder / "o").read_bytes()

        @staticmethod
        @cache
        def frames(content):
            (folder / "counted").write_bytes(content)
            # It cannot read back all that it pipes; then the frames are those that went in.
            return len(run("-i", folder / "counted", "-ac", "1", "-f", "u8", "-")) or 4 * RATE

    return Ffmpeg


@pytest.fixture(params=["both", "no ffmpeg", "no soundfile"])
def read(request, ffmpeg, tmp_path, monkeypatch):
    """Return (frames, severities) of some bytes, with one decoder or both."""

    def opened(content):
        (tmp_path / "audio").write_bytes(content)
        with monkeypatch.context() as patch:
            if request.param == "no ffmpeg":
                patch.setenv("PATH", str(tmp_path))
            if request.param == "no soundfile":
                patch.setitem(sys.modules, "soundfile", None)
            try:
                audio = open_audio(tmp_path / "audio")
            except InputError:
                return None, {"failure"}
        return audio.frames, {found.severity for found in audio.findings}

    opened.can_read = lambda codec: request.param != "no ffmpeg" or codec in WITHOUT_FFMPEG
    return opened


def close(frames, expected, codec):
    """Decoders agree exactly, except on the padding of a lossy codec's first and last block."""
    slack = 0 if codec.startswith(("wav", "flac", "aiff", "au", "caf", "mp2")) else 1200
    return frames is not None and abs(frames - expected) <= slack


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("tail", [b"", ID3V1, APE + ID3V1], ids=["plain", "id3v1", "ape"])
def test_a_stored_file_is_whole_and_quiet(ffmpeg, read, codec, tail):
    content = ffmpeg.encode(CODECS[codec])
    lead = ID3V2 if tail and codec.startswith(("mp3 v", "mp3 c", "flac", "aac", "tta")) else b""
    frames, severities = read(lead + content + tail)
    if read.can_read(codec):
        assert close(frames, ffmpeg.frames(content), codec)
    assert severities == (set() if read.can_read(codec) else {"failure"})


@pytest.mark.parametrize("codec", CODECS)
def test_a_piped_file_is_whole_or_fails(ffmpeg, read, codec):
    content = ffmpeg.encode(CODECS[codec], piped=True)
    frames, severities = read(content)
    if codec.startswith("mp3") and codec != "mp3 in wav":
        assert (frames, severities) == (ffmpeg.frames(content), set())
    assert "failure" in severities or close(frames, ffmpeg.frames(content), codec)
    assert "failure" not in severities or not read.can_read(codec) or codec in ("caf", "aiff")


@pytest.mark.parametrize("codec", CODECS)
@pytest.mark.parametrize("piped", [False, True], ids=["stored", "piped"])
def test_a_joined_file_is_whole_or_fails(ffmpeg, read, codec, piped):
    one = ffmpeg.encode(CODECS[codec], piped)
    frames, severities = read(one + one)
    if codec in ALWAYS_WHOLE_WHEN_JOINED:
        assert "failure" not in severities
    assert "failure" in severities or frames == pytest.approx(2 * ffmpeg.frames(one), abs=2400)


@pytest.mark.parametrize("codec", CODECS)
def test_a_cut_file_fails(ffmpeg, read, codec):
    content = ffmpeg.encode(CODECS[codec])
    assert "failure" in read(content[: len(content) // 2 + 77])[1]


@pytest.mark.parametrize("codec", CODECS)
def test_bytes_after_the_audio_fail(ffmpeg, read, codec):
    junk = np.random.default_rng(0).bytes(20_000)
    assert "failure" in read(ffmpeg.encode(CODECS[codec]) + junk)[1]


@pytest.mark.parametrize("codec", ["mp3 vbr", "vorbis", "flac"])
def test_a_damaged_middle_fails(ffmpeg, read, codec):
    content = ffmpeg.encode(CODECS[codec])
    half = len(content) // 2
    assert "failure" in read(content[:half] + bytes(6000) + content[half + 6000 :])[1]


def test_joined_streams_of_two_rates_fail_and_name_the_bytes(ffmpeg, tmp_path):
    first, second = (ffmpeg.encode(CODECS[codec]) for codec in ("mp3 vbr", "mp3 mono 22k"))
    (tmp_path / "a.mp3").write_bytes(first + second)
    (finding,) = open_audio(tmp_path / "a.mp3").findings
    assert (finding.code, finding.severity) == ("unread_bytes", "failure")


@pytest.mark.parametrize(
    ("rest", "expected"),
    [
        (wave_data(tone(1)), ["unread_bytes"]),
        (bytes(4 * RATE), ["unread_bytes"]),
        (b"data" + struct.pack("<I", 400) + wave_data(tone(1)[:100]), ["unread_bytes"]),
        (bytes(512), []),
        (b"LIST\3\0\0\0abcid3 \2\0\0\0ab", []),
        (b"cue \3\0\0\0abc\0smpl\2\0\0\0ab" + ID3V1, []),
    ],
    ids=["samples", "silence", "second data", "padding", "unpadded tag", "chunks"],
)
def test_what_follows_the_data_of_a_wave_file(tmp_path, rest, expected):
    (tmp_path / "a.wav").write_bytes(wave_header(RATE, 2, RATE) + wave_data(tone(1)) + rest)
    assert codes(result_of("integrity", audio=tmp_path / "a.wav")) == expected


@pytest.mark.parametrize("suffix", ["flac", "caf", "aiff"])
def test_stated_speakers_give_the_loudness_of_the_same_wave_file(program, tmp_path, suffix):
    samples = tone(1, channels=4) * [0.3, 0.3, 0.3, 1]
    raw = ["-f", "s16le", "-ar", str(RATE), "-channel_layout", "3.1", "-i", "-"]
    loudness = []
    for name in ("a.wav", f"a.{suffix}"):
        command = [program("ffmpeg"), "-v", "error", *raw, tmp_path / name]
        subprocess.run(command, input=wave_data(samples), check=True)
        found = measured("production_quality", audio=tmp_path / name)
        loudness.append(found["loudness.integrated_lufs"])
    assert loudness[1] == pytest.approx(loudness[0], abs=1e-4)


def test_tracks_that_are_absent_or_left_out_are_named(ffmpeg, program, tmp_path):
    (tmp_path / "two.mka").write_bytes(ffmpeg.encode("-map 0 -map 0 -c:a flac -f matroska"))
    assert [found.code for found in open_audio(tmp_path / "two.mka").findings] == ["unread_tracks"]
    picture = ["-f", "lavfi", "-i", "color=size=16x16:duration=0.1", "-c:v", "mpeg4"]
    subprocess.run([program("ffmpeg"), "-v", "error", *picture, tmp_path / "a.mp4"], check=True)
    with pytest.raises(InputError, match="has no audio track"):
        open_audio(tmp_path / "a.mp4")


def test_a_full_temporary_folder_is_not_blamed_on_the_input(ffmpeg, tmp_path, monkeypatch):
    def refuse(*_):
        raise OSError(28, "No space left on device")

    (tmp_path / "a.flac").write_bytes(ffmpeg.encode("-f flac"))
    monkeypatch.setattr("tempfile.SpooledTemporaryFile.write", refuse)
    with pytest.raises(OutputError, match=r"a temporary file \(see TMPDIR\): no space"):
        open_audio(tmp_path / "a.flac")


def test_real_music_as_stored_and_as_piped_mp3(data, program, tmp_path):
    def run(*arguments):
        command = [program("ffmpeg"), "-v", "error", "-i", *arguments, "-"]
        return subprocess.run(command, capture_output=True, check=True).stdout

    songs = [path for path in (data / "music").iterdir() if path.suffix not in (".json", ".md")]
    assert len(songs) == 10
    for song in songs:
        # ffmpeg stumbles over a picture that it piped itself, so it counts a copy without one.
        for name, more in (("piped.mp3", []), ("plain.mp3", ["-vn"])):
            (tmp_path / name).write_bytes(run(song, *more, "-t", "20", "-q:a", "2", "-f", "mp3"))
        for path, counted, slack in (
            (song, song, 1200),
            (tmp_path / "piped.mp3", tmp_path / "plain.mp3", 0),
        ):
            audio = open_audio(path)
            assert abs(audio.frames - len(run(counted, "-ac", "1", "-f", "u8"))) <= slack, song.name
            assert not audio.findings, song.name


@pytest.mark.parametrize("codec", ["vorbis", "opus"])
def test_a_second_track_in_ogg_is_told(ffmpeg, read, codec):
    frames, severities = read(ffmpeg.encode(f"-map 0 -map 0 {CODECS[codec]}"))
    assert close(frames, 4 * RATE, codec)
    assert severities == {"warning"}


@pytest.mark.parametrize("codec", ["aac", "ac3", "ts", "mp2", "vorbis"])
@pytest.mark.parametrize("change", ["-ar 32000", "-ac 1"])
def test_a_change_of_format_midway_is_never_converted(ffmpeg, read, codec, change):
    content = ffmpeg.encode(CODECS[codec]) + ffmpeg.encode(f"{change} {CODECS[codec]}")
    assert "failure" in read(content)[1]


@pytest.mark.parametrize("codec", ["-ac 1 -f wav", "-f wav", "-ac 1 -f w64"])
def test_the_header_of_an_appended_stream_is_not_taken_for_samples(ffmpeg, tmp_path, codec):
    (tmp_path / "a.wav").write_bytes(2 * ffmpeg.encode(codec, piped=True))
    audio = open_audio(tmp_path / "a.wav")
    assert audio.frames == 4 * RATE
    assert [found.code for found in audio.findings] == ["streamed_header", "unread_bytes"]
