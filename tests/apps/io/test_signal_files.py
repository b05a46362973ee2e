"""Arrays and audio files, in and out."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.command import tool
from support.pipelines import identity, smoother
from support.signals import decoded, files, load_wav, noise, save


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    "dtype", ["<f2", "<f4", ">f4", "<f8", ">f8", "i1", "u1", "<i2", ">u2", "<i4", ">i8", "<u8", "?"]
)
def test_any_array_keeps_its_values(pulseline, dtype, order):
    x = np.random.default_rng(0).uniform(0 if "u" in dtype else -100, 100, (20_000, 3, 2))
    x = save("in.npy", (x > 0 if dtype == "?" else x).astype(dtype, order=order))
    pulseline("run", identity(inputs={"x": {"shape": [3, 2]}}), "in.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), x.astype(np.float32), strict=True)


def test_a_one_dimensional_array_is_one_channel(pulseline):
    x = save("in.npy", noise(10).ravel())
    pulseline("run", identity(), "in.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), x[:, None], strict=True)


@pytest.mark.parametrize(
    ("array", "kept", "cause"),
    [
        (noise(100), 0, "empty"),
        (noise(100), 50, "truncated"),
        (noise(100), -1, "truncated"),
        (np.ones(9, complex), None, "complex"),
        (np.float32(1), None, "single number"),
        (np.ones((9, 0)), None, "no values"),
        (np.zeros(9, [("a", "f4")]), None, "named fields"),
    ],
)
def test_a_bad_array_is_refused_with_the_cause(pulseline, array, kept, cause):
    save("in.npy", array)
    Path("in.npy").write_bytes(Path("in.npy").read_bytes()[:kept])
    message = pulseline("run", identity(), "in.npy", "-o", "out.npy", status=2).stderr
    assert "in.npy" in message and cause in message
    assert "out.npy" not in files()


@pytest.mark.parametrize(
    "conversion",
    [
        "-b 8 in.wav",
        "-b 16 in.wav",
        "-b 16 -B in.wav",
        "-b 24 in.wav",
        "-b 32 -e signed in.wav",
        "-b 64 -e float in.wav",
        "-e u-law in.wav",
        "-b 24 in.flac",
        "-b 16 in.aiff",
        "-b 16 -t wav IN.WAV",
        "-b 16 -t flac no-extension",
    ],
)
def test_audio_is_read_as_sox_reads_it(pulseline, conversion):
    save("source.wav", noise(1000, 2))
    tool("sox", "source.wav", *conversion.split())
    name = conversion.split()[-1]
    pulseline("run", identity(channels=2), name, "-o", "out.npy")
    expected = np.frombuffer(tool("sox", name, "-t", "f64", "-L", "-"), "<f8").reshape(-1, 2)
    assert_allclose(np.load("out.npy"), expected, atol=1e-7)


@pytest.mark.parametrize("conversion", ["in.wav", "-rf64 always in.wav", "in.flac", "in.aiff", "in.au"])
def test_truncated_audio_gives_the_frames_it_has_and_a_warning(pulseline, conversion):
    save("source.wav", noise(50_000))
    tool("ffmpeg", "-i", "source.wav", "-sample_fmt", "s16", *conversion.split())
    name = conversion.split()[-1]
    assert pulseline("run", identity(), name, "-o", "out.npy").stderr == ""
    whole = decoded(name)
    Path(name).write_bytes(Path(name).read_bytes()[:60_001])
    assert "truncated" in pulseline("run", identity(), name, "-o", "out.npy").stderr
    found = np.load("out.npy")
    assert 25_000 < len(found) < 35_000
    assert_array_equal(found, whole[: len(found)])


@pytest.mark.parametrize("content", [b"", b"RIFF\x24\0\0\0WAVEfmt ", b"Not a sound of any kind"])
def test_a_file_that_is_not_audio_is_refused(pulseline, content):
    Path("in.wav").write_bytes(content)
    assert (
        "in.wav: cannot read the file as audio"
        in pulseline("run", identity(), "in.wav", "-o", "o.npy", status=2).stderr
    )


def test_a_wav_is_float32_and_does_not_clip(pulseline):
    x = save("in.npy", 10 * noise(100, 2))
    assert pulseline("run", identity(channels=2), "in.npy", "-o", "out.wav").stderr == ""
    assert load_wav("out.wav")[0] == 8000
    assert_array_equal(load_wav("out.wav")[1], x, strict=True)


@pytest.mark.parametrize(
    ("name", "bits"), [("o.wav", 16), ("o.wav", 24), ("o.flac", 16), ("o.flac", 24), ("o.aiff", 16)]
)
def test_integer_audio_rounds_and_warns_of_clipping(pulseline, name, bits):
    x = noise(20_000)
    x[:4, 0] = 1.5, -3, 1, -1
    save("in.npy", x)
    done = pulseline("run", identity(), "in.npy", "-o", name, "--bits", bits)
    scale = 2.0 ** (bits - 1)
    assert_array_equal(decoded(name), np.clip(np.round(x * scale), -scale, scale - 1) / scale)
    assert f"{name}: 2 samples clipped" in done.stderr


@pytest.mark.parametrize("name", ["out.ogg", "out.opus", "out.mp3", "out.au", "out.caf", "out.w64"])
def test_other_audio_formats_hold_the_same_tone(pulseline, name):
    x = save("in.npy", 0.5 * np.sin(np.arange(48_000)[:, None] * 0.05))
    pulseline("run", identity(rate=48000), "in.npy", "-o", name)
    assert pulseline("run", identity(rate=48000), name, "-o", "back.npy").stderr == ""
    assert_allclose(np.load("back.npy")[2000:46_000], x[2000:46_000], atol=0.05)


@pytest.mark.parametrize("name", ["out.wav", "out.flac", "out.csv"])
def test_a_file_of_no_frames_reads_back(pulseline, name):
    save("in.npy", noise(0))
    pulseline("run", identity(), "in.npy", "-o", name)
    pulseline("run", identity(), name, "-o", "back.npy")
    assert np.load("back.npy").shape == (0, 1)


def test_audio_cannot_hold_a_matrix(pulseline):
    save("in.npy", noise(5, 3, 2))
    done = pulseline(
        "run", identity(inputs={"x": {"shape": [3, 2], "rate": 8000}}), "in.npy", "-o", "o.wav", status=2
    )
    assert "[3, 2]" in done.stderr and ".npy" in done.stderr


@pytest.mark.parametrize(
    ("source", "target"), [("in.wav", "out.npy"), ("in.npy", "out.wav"), ("in.csv", "out.csv")]
)
def test_memory_does_not_grow_with_the_file(pulseline, source, target):
    def peak_kilobytes(frames):
        if source.endswith(".csv"):
            Path(source).write_text("0.125\n" * frames)
        else:
            save(source, noise(frames))
        words = pulseline.words(["run", smoother(), source, "-o", target, "--plot", "plot.svg"])
        return int(subprocess.run(["time", "-f", "%M", *words], capture_output=True, check=True).stderr)

    assert peak_kilobytes(3_000_000) < peak_kilobytes(200_000) + 2000


@pytest.mark.parametrize("name", [b"\xe4\xe4\xe4", b"<\x004"], ids=["not UTF-8", "with a NUL"])
def test_a_type_that_is_not_text_is_refused_with_the_remedy(pulseline, name):
    np.save("in.npy", np.zeros(4, "<f4"))
    Path("in.npy").write_bytes(Path("in.npy").read_bytes().replace(b"<f4", name))
    done = pulseline("run", identity(), "in.npy", "-o", "out.npy", status=2)
    assert "the array's type" in done.stderr and "save real numbers" in done.stderr
