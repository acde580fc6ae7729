"""An Ogg stream that decodes to fewer frames than it states: miscounted, or damaged."""

import re
import subprocess
from itertools import pairwise

import pytest

from music_eval import open_audio
from music_eval.io.wav import write_wave
from tests.signals import RATE, melody


@pytest.fixture(params=["libvorbis", "libopus"])
def pages(request, program, tmp_path):
    """Return the pages of 4 s of music, each of about 50 ms."""
    write_wave(tmp_path / "in.wav", melody(4), RATE)
    command = [program("ffmpeg"), "-v", "quiet", "-i", tmp_path / "in.wav", "-c:a", request.param]
    command += ["-page_duration", "50000", "-f", "ogg", "-"]
    content = subprocess.run(command, capture_output=True, check=True).stdout
    starts = [found.start() for found in re.finditer(b"OggS\0", content)]
    return [bytearray(content[a:b]) for a, b in pairwise([*starts, len(content)])]


def seal(page):
    """Set a page's checksum, bit by bit as RFC 3533 defines it."""
    page[22:26], remainder = bytes(4), 0
    for byte in page:
        remainder ^= byte << 24
        for _ in range(8):
            remainder = remainder << 1 ^ (0x104C11DB7 if remainder >> 31 else 0)
    page[22:26] = remainder.to_bytes(4, "little")


def codes_of(pages, folder):
    (folder / "audio.ogg").write_bytes(b"".join(pages))
    return [found.code for found in open_audio(folder / "audio.ogg").findings]


@pytest.mark.parametrize(("seconds", "codes"), [(0.05, []), (1, ["truncated"])])
def test_only_a_slight_overstatement_of_the_length_passes(pages, tmp_path, seconds, codes):
    stated = int.from_bytes(pages[-1][6:14], "little") + round(seconds * RATE)
    pages[-1][6:14] = stated.to_bytes(8, "little")
    seal(pages[-1])
    assert codes_of(pages, tmp_path) == codes


def test_a_short_page_that_is_lost_to_a_wrong_byte_fails(pages, tmp_path):
    assert codes_of(pages, tmp_path) == []
    pages[len(pages) // 2][-1] ^= 0xFF
    assert codes_of(pages, tmp_path) == ["truncated"]


def test_opus_with_uneven_time_stamps_is_whole(program, tmp_path):
    command = [program("ffmpeg"), "-v", "quiet", "-f", "lavfi", "-i", "sine=440:d=6:r=48000"]
    command += ["-af", "asetpts='PTS-if(gt(T,3),200,0)'", tmp_path / "a.opus"]
    subprocess.run(command, check=True)
    audio = open_audio(tmp_path / "a.opus")

    assert not audio.findings
    assert audio.duration_seconds == pytest.approx(6, abs=0.01)
