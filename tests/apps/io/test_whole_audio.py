"""Audio is read whole, however it was recorded, joined or damaged."""

import struct
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.command import tool
from support.pipelines import identity
from support.signals import decoded, noise, save

RATE = 48000
TAGS = b"LIST\x10\0\0\0INFOINAM\4\0\0\0abc\0"


def encode(name, *flags, frames=24_000, rate=RATE, seed=0):
    """Loud noise and then a quiet tone, so that a variable rate varies. Returns the file's bytes."""
    x = noise(frames, seed=seed)
    x[frames // 4 :, 0] = 0.1 * np.sin(0.05 * np.arange(frames - frames // 4))
    tool("ffmpeg", "-y", "-f", "f32le", "-ar", rate, "-i", "-", *flags, name, stdin=x.tobytes())
    return Path(name).read_bytes()


@pytest.fixture
def read(pulseline):
    """The samples of a file, and the lines on standard error."""

    def call(name, content=None, status=0):
        if content is not None:
            Path(name).write_bytes(content)
        done = pulseline("run", identity(rate=RATE), name, "-o", "out.npy", status=status)
        return None if status else np.load("out.npy"), done.stderr.splitlines()

    return call


@pytest.mark.parametrize("name", ["in.mp3", "in.wav"])
def test_an_mp3_that_states_no_length_is_read_whole(read, name):
    encode(name, "-c:a", "libmp3lame", "-q:a", 2, *(["-write_xing", 0] if name == "in.mp3" else []))
    found, said = read(name)
    assert said == []
    assert_allclose(found, decoded(name), atol=1e-4)


def test_an_mp3_may_begin_in_the_middle_of_a_packet(read):
    content = encode("in.mp3", "-write_xing", 0, "-id3v2_version", 0)
    whole, _ = read("in.mp3")
    found, said = read("in.mp3", content[100:])
    assert said == [] and len(found) == len(whole) - 1152
    assert_allclose(found[-10_000:], whole[-10_000:], atol=1e-6)


@pytest.mark.parametrize(
    "conversion", ["a.mp3", "-write_id3v1 1 -metadata title=x a.mp3", "a.ogg", "a.opus", "a.flac", "a.wav"]
)
def test_joined_files_give_each_in_turn(read, conversion):
    *flags, name = conversion.split()
    parts = [encode(name, *flags, frames=frames, seed=frames) for frames in (9001, 5000)]
    parts.append(parts[-1])  # An Ogg's serial number then comes twice.
    expected = np.concatenate([read(name, part)[0] for part in parts])
    found, said = read(name, b"".join(parts))
    assert said == [] and len(found) == 19_001
    assert_allclose(found, expected, atol=1e-6)


@pytest.mark.parametrize("name", ["a.mp3", "a.ogg", "a.flac", "a.wav"])
def test_joined_files_of_two_rates_are_refused(read, name):
    _, said = read(name, encode(name, frames=5000) + encode(name, rate=32000), status=2)
    assert "at frame 5000" in said[0] and "32000 Hz" in said[0]


@pytest.mark.parametrize("name", ["a.mp3", "plain.mp3", "a.ogg", "a.opus", "a.flac"])
def test_damaged_audio_gives_what_can_be_read_and_one_warning(read, name):
    flags = {"plain.mp3": ["-write_xing", 0], "a.ogg": ["-page_duration", 50_000]}
    content = encode(name, *flags.get(name.replace("opus", "ogg"), []), frames=96_000)
    whole, _ = read(name)
    middle = len(content) * 2 // 3

    found, said = read(name, content[:middle] + bytes(600) + content[middle + 600 :])
    assert len(said) == 1 and "pulseline: warning" in said[0] and "damaged" in said[0]
    assert len(found) > 0.85 * len(whole)
    assert_array_equal(found[:10_000], whole[:10_000])

    found, said = read(name, content[:middle])
    assert len(said) == 1 and "pulseline: warning" in said[0] and "truncated" in said[0]
    assert len(found) > 10_000
    assert_array_equal(found, whole[: len(found)])


@pytest.mark.parametrize("name", ["a.caf", "a.w64"])
def test_other_truncated_containers_give_a_warning(read, name):
    found, said = read(name, encode(name)[:30_000])
    assert len(found) > 10_000 and len(said) == 1 and "truncated" in said[0]


def wav(samples, data_size, riff_size, after=b""):
    fields = (b"RIFF", riff_size, b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data", data_size)
    return struct.pack("<4sI8sIHHIIHH4sI", *fields) + samples.tobytes() + after


SAMPLES = (noise(3000) * 32768).astype("<i2")


@pytest.mark.parametrize("riff_size", [0, 8, 36, 6036, 2**32 - 1])
def test_a_wav_whose_size_was_left_at_zero_is_read_whole(pulseline, read, riff_size):
    for after in (b"", TAGS):
        found, said = read("in.wav", wav(SAMPLES, 0, riff_size, after))
        assert said == []
        assert_array_equal(found, SAMPLES / 32768)
    pulseline("run", identity(rate=RATE), "-", "-o", "piped.npy", stdin=wav(SAMPLES, 0, riff_size))
    assert_array_equal(np.load("piped.npy"), SAMPLES / 32768)


def test_a_compressed_wav_whose_size_was_left_at_zero_is_read_whole(read):
    content = encode("in.wav", "-c:a", "adpcm_ima_wav")
    whole, _ = read("in.wav")
    size = content.index(b"data") + 4
    assert_array_equal(read("in.wav", content[:size] + bytes(4) + content[size + 4 :])[0], whole)


def test_samples_after_the_last_update_of_the_header_are_read(read):
    found, said = read("in.wav", wav(SAMPLES, 2000, 2036))
    assert_array_equal(found, SAMPLES / 32768)
    assert len(said) == 1 and "more samples than its header counts" in said[0]


@pytest.mark.parametrize("frames", [0, 3000])
@pytest.mark.parametrize("after", [TAGS, TAGS + bytes(5000), TAGS + b"TAG" + bytes(125)])
def test_what_follows_the_samples_of_a_file_is_not_sound(read, frames, after):
    found, said = read("in.wav", wav(SAMPLES[:frames], 2 * frames, 36 + 2 * frames + len(TAGS), after))
    assert len(found) == frames
    assert [line for line in said if "too short" not in line] == []


@pytest.mark.parametrize("law", ["mulaw", "alaw"])
def test_telephone_audio_on_a_pipe(pulseline, law):
    raw = ["-f", law, "-ar", 8000, "-i", "-"]
    codes = bytes(range(256))
    expected = tool("ffmpeg", *raw, "-f", "f32le", "-", stdin=codes)
    as_wav = tool("ffmpeg", *raw, "-c:a", "copy", "-f", "wav", "-", stdin=codes)
    to_floats = ["run", identity(), "-", "-o", "-", "--output-format", "f32le"]
    assert pulseline(*to_floats, stdin=as_wav).stdout == expected
    assert pulseline(*to_floats, "--format", law, stdin=codes).stdout == expected
    written = pulseline("run", identity(), "-", "--format", law, "-o", "-", stdin=codes).stdout
    # Mu-law has two codes for zero.
    assert written == (codes.replace(b"\x7f", b"\xff") if law == "mulaw" else codes)


@pytest.mark.parametrize("flags", [[], ["--bits", 24]])
@pytest.mark.parametrize("source", ["in.npy", "in.csv"])
def test_sox_has_no_complaint_about_a_written_wav(pulseline, source, flags):
    x = save("in.npy", (1 + 2 * np.round(noise(1001) * 64)) / 128)
    np.savetxt("in.csv", x)
    pulseline("run", identity(), source, "-o", "out.wav", *flags)
    assert tool("sh", "-c", "sox out.wav -t f32 - 2>&1") == x.tobytes()
    assert struct.unpack("<I", Path("out.wav").read_bytes()[4:8])[0] + 8 == Path("out.wav").stat().st_size
