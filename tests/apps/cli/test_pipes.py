"""Signals on standard input and output."""

import io
import struct
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.command import receive, send, tool
from support.pipelines import identity, smoothed, smoother
from support.signals import decoded, files, load_wav, noise, npy_bytes, save

RAW = "-f f32le -ar 8000 -ac 2 -i -"
WRITERS = {
    "ffmpeg 16": f"ffmpeg {RAW} -f wav -",
    "ffmpeg 24": f"ffmpeg {RAW} -c:a pcm_s24le -f wav -",
    "ffmpeg float": f"ffmpeg {RAW} -c:a pcm_f32le -f wav -",
    "ffmpeg rf64": f"ffmpeg {RAW} -rf64 always -f wav -",
    "sox 8": "sox -D -t f32 -r 8000 -c 2 - -b 8 -t wav -",
    "sox 24": "sox -t f32 -r 8000 -c 2 - -b 24 -t wav -",
    "sox float": "sox -t f32 -r 8000 -c 2 - -t wav -",
}


def exact_in_8_bits(frames, channels):
    return np.round(noise(frames, channels) * 128) / 128


def wav_header(data_bytes, tag=1):
    """Mono, 16 bits, 8000 Hz."""
    fields = (b"RIFF", 0xFFFFFFFF, b"WAVEfmt ", 16, tag, 1, 8000, 16000, 2, 16, b"data", data_bytes)
    return struct.pack("<4sI8sIHHIIHH4sI", *fields)


@pytest.mark.parametrize("writer", WRITERS)
def test_a_wav_of_unknown_length_is_read_to_its_end(pulseline, writer):
    x = exact_in_8_bits(50_001, 2)
    wav = tool(*WRITERS[writer].split(), stdin=x.tobytes())
    assert pulseline("run", identity(channels=2), "-", "-o", "out.npy", stdin=wav).stderr == ""
    assert_array_equal(np.load("out.npy"), x)

    Path("saved.wav").write_bytes(wav)
    assert pulseline("run", identity(channels=2), "saved.wav", "-o", "out.npy").stderr == ""
    assert_array_equal(np.load("out.npy"), x)


@pytest.mark.parametrize("reader", ["ffmpeg -i - -f f32le -", "sox -t wav - -t f32 -"])
@pytest.mark.parametrize("flags", [[], ["--bits", 16], ["--bits", 24]])
def test_other_tools_read_the_wav_on_standard_output(pulseline, reader, flags):
    x = save("in.wav", exact_in_8_bits(50_001, 2))
    wav = pulseline("run", identity(channels=2), "in.wav", "-o", "-", *flags, stdin=b"").stdout
    assert_array_equal(np.frombuffer(tool(*reader.split(), stdin=wav), "<f4"), x.ravel())


def test_redirected_files_are_complete(pulseline):
    x = save("in.wav", exact_in_8_bits(1000, 1))
    tool("sox", "-D", "in.wav", "-b", 16, "in.flac")
    with open("in.flac") as source, open("out.wav", "w") as target:
        subprocess.run(
            pulseline.words(["run", identity(), "-", "-o", "-"]), stdin=source, stdout=target, check=True
        )
    assert_array_equal(load_wav("out.wav")[1], x)


def test_what_follows_a_wavs_samples_is_not_sound(pulseline):
    pulseline("run", identity(), "-", "-o", "out.npy", stdin=wav_header(2) + b"\0\x40LIST\4\0\0\0INFO")
    assert np.load("out.npy").tolist() == [[0.5]]


def test_a_piped_wav_that_stops_short_gives_a_warning(pulseline):
    done = pulseline("run", identity(), "-", "-o", "out.npy", stdin=wav_header(100) + b"\0\x40\0")
    assert np.load("out.npy").tolist() == [[0.5]]
    assert "truncated" in done.stderr


def test_an_array_goes_through_both_pipes(pulseline):
    x = save("in.npy", noise(100_000))
    done = pulseline("run", smoother(), "-", "-o", "-", stdin=Path("in.npy").read_bytes())
    assert_allclose(np.load(io.BytesIO(done.stdout)), smoothed(x), atol=1e-6)


def test_flac_can_go_to_a_pipe(pulseline):
    x = save("in.npy", exact_in_8_bits(10_000, 1))
    done = pulseline("run", identity(), "in.npy", "-o", "-", "--output-format", "flac", stdin=b"")
    Path("out.flac").write_bytes(done.stdout)
    assert_array_equal(decoded("out.flac"), x)


@pytest.mark.parametrize(
    "kind", ["u8", "s8", "s16le", "s16be", "s24le", "s24be", "s32le", "f32le", "f32be", "f64le"]
)
def test_raw_samples_are_as_ffmpeg_has_them(pulseline, kind):
    x = exact_in_8_bits(1000, 2)
    raw = tool("ffmpeg", *RAW.split(), "-f", kind, "-", stdin=x.tobytes())
    done = pulseline(
        "run", identity(channels=2), "-", "--format", kind, "-o", "y=out.npy", "-o", "y=-", stdin=raw
    )
    assert_array_equal(np.load("out.npy"), x)
    assert done.stdout == raw


def test_raw_samples_that_end_within_a_frame_give_a_warning(pulseline):
    done = pulseline("run", identity(), "-", "--format", "s16le", "-o", "out.npy", stdin=b"\0\x40\0")
    assert np.load("out.npy").tolist() == [[0.5]]
    assert "1 byte into a frame" in done.stderr


def test_a_header_outranks_the_raw_format(pulseline):
    pulseline(
        "run", identity(), "-", "--format", "s16le", "-o", "out.npy", stdin=wav_header(2**31) + b"\0\x40"
    )
    assert np.load("out.npy").tolist() == [[0.5]]


@pytest.mark.parametrize(
    ("flags", "exchanges"),
    [
        (["--format", "s16le"], [(b"\0\x40\0", b"\0\x40"), (b"\x20", b"\0\x20")]),
        (["--output-format", "s16le"], [(wav_header(0xFFFFFFFF) + b"\0\x40", b"\0\x40"), (b"\1\2", b"\1\2")]),
        ([], [(b"level\n0.5\n1.5\n", b"y\n0.5\n1.5\n"), (b"2.5\n3", b"2.5\n"), (b".5\n", b"3.5\n")]),
    ],
)
def test_frames_pass_through_without_waiting_for_more(pulseline, flags, exchanges):
    with pulseline.start("run", identity(), "-", "-o", "-", "--pulse", 256, *flags) as process:
        for request, reply in exchanges:
            send(process, request)
            assert receive(process, len(reply)) == reply
        assert process.communicate() == (b"", b"")
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "nothing to read"),
        (b"\1\0\2\0", "--format s16le"),
        (wav_header(8)[:30], "truncated"),
        (wav_header(8, tag=17), "name the file"),
        (npy_bytes(noise(9))[:-4], "truncated after 8 of its 9 frames"),
        (npy_bytes(np.asfortranarray(noise(9, 2))), "Fortran order"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_pipe_is_refused_with_the_cause(pulseline, content, cause):
    message = pulseline("run", identity(), "-", "-o", "out.npy", stdin=content, status=2).stderr
    assert "standard input" in message and cause in message
    assert files() == ["pipeline.json"]
