"""Folders of files, and mono pipelines on files with several channels."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support.pipelines import identity, save_pipeline, smoothed, smoother
from support.signals import load_wav, noise, save


def names_in(folder):
    return sorted(path.name for path in Path(folder).iterdir())


@pytest.mark.parametrize("flags", [[], ["--threads", 3], ["--threads", 2, "--chunk", "random"]])
def test_each_channel_gets_the_bits_that_it_would_alone(pulseline, flags):
    x = save("in.wav", noise(40_001, 5))
    pulseline("run", smoother(), "in.wav", "-o", "out.wav", *flags)
    together = load_wav("out.wav")[1]
    assert_allclose(together, smoothed(x), atol=1e-6)
    save("one.npy", x[:, 3])
    pulseline("run", smoother(), "one.npy", "-o", "alone.npy")
    assert_array_equal(together[:, 3:4], np.load("alone.npy"))


def test_channels_come_before_the_outputs_own_axes(pulseline):
    x = save("in.npy", noise(10, 2))
    pipeline = save_pipeline([{"op": "conv", "weights": [[[1]], [[2]], [[4]]]}])
    pulseline("run", pipeline, "in.npy", "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), x[:, :, None] * np.float32([1, 2, 4]), strict=True)


def test_a_folder_gives_the_same_bits_on_any_number_of_threads(pulseline):
    signals = [save(f"in/{i}.npy", noise(1 + 1777 * i, 1 + i % 3, seed=i)) for i in range(50)]
    pulseline("run", smoother(), "in", "-o", "one")
    pulseline("run", smoother(), "in", "-o", "three", "--threads", 3)
    for i, x in enumerate(signals):
        assert_allclose(np.load(f"one/{i}.npy"), smoothed(x), atol=1e-6)
        assert Path(f"one/{i}.npy").read_bytes() == Path(f"three/{i}.npy").read_bytes()


def test_results_keep_each_files_format_and_rate(pulseline):
    save("in/a.wav", noise(10), rate=8000)
    save("in/b.wav", noise(10), rate=44100)
    save("in/c.npy", noise(10))
    for name in ["d.csv", "notes.md", ".hidden.wav"]:
        Path("in", name).write_text("1\n2\n")
    assert "skipped 1 file" in pulseline("run", identity(rate=None), "in", "-o", "out").stderr
    assert names_in("out") == ["a.wav", "b.wav", "c.npy", "d.csv"]
    assert [load_wav(f"out/{name}.wav")[0] for name in "ab"] == [8000, 44100]

    pulseline("run", identity(rate=None), "in/a.wav", "in/d.csv", "-o", "tables", "--output-format", "tsv")
    assert names_in("tables") == ["a.tsv", "d.tsv"]


def test_features_of_audio_are_written_as_arrays(pulseline):
    save("a.wav", noise(1000))
    pulseline("run", save_pipeline([{"op": "max_pool", "size": 80}]), "a.wav", "-o", "out/")
    assert np.load("out/a.npy").shape == (12, 1)


def test_bad_files_stop_no_others(pulseline):
    x = save("in/good.npy", noise(100_000))
    save("in/fast.wav", noise(10), rate=44100)
    Path("in/broken.wav").write_text("not audio")
    Path("in/late.csv").write_text("1\n" * 60_000 + "oops\n")
    done = pulseline("run", smoother(), "in", "absent.npy", "-o", "out", "--threads", 2, status=2)
    for part in ["fast.wav", "broken.wav", "late.csv: line 60001", "absent.npy", "4 of 5 files failed"]:
        assert part in done.stderr
    assert names_in("out") == ["good.npy"]
    assert_allclose(np.load("out/good.npy"), smoothed(x), atol=1e-6)


def test_no_result_replaces_another_or_an_input(pulseline):
    first, second = save("a/x.npy", noise(10)), save("b/x.npy", noise(10, seed=1))
    assert "one file" in pulseline("run", identity(), "a", "b", "-o", "out", status=2).stderr
    assert_array_equal(np.load("out/x.npy"), first)
    assert "replace an input" in pulseline("run", identity(), "a", "b", "-o", "b", status=2).stderr
    assert_array_equal(np.load("b/x.npy"), second)


def test_a_folder_needs_signals_and_a_folder_for_them(pulseline):
    Path("in").mkdir()
    assert "holds no audio" in pulseline("run", identity(), "in", "-o", "out", status=2).stderr
    assert "-o FOLDER/" in pulseline("run", identity(), "in", "-o", "out.wav", status=2).stderr


def test_a_folders_memory_does_not_grow_with_its_files(pulseline):
    pipeline = save_pipeline([{"op": "delay", "seconds": 1}, {"op": "tanh"}], rate=48000)

    def peak_kilobytes(stem, count):
        for i in range(count):
            save(f"{stem}in{count}/{stem}{i}.npy", noise(600 + i % 7))
        words = pulseline.words(["run", pipeline, f"{stem}in{count}", "-o", "out/", "--threads", 1])
        return int(subprocess.run(["time", "-f", "%M", *words], capture_output=True, check=True).stderr)

    # Whether the heap fragments depends on the lengths of the names.
    for stem in ("", "a-recording-with-a-long-name-"):
        assert peak_kilobytes(stem, 500) < peak_kilobytes(stem, 100) + 8000


def test_each_file_of_a_folder_lends_the_pipeline_its_rate(pulseline):
    save("room.wav", noise(50), rate=8000)
    pipeline = save_pipeline([{"op": "fir", "taps": "room.wav"}], inputs={"x": {"channels": 1}})
    for rate in (8000, 16000):
        save(f"in/{rate}.wav", noise(300), rate=rate)
    pulseline("run", pipeline, "in", "-o", "out/")
    for rate in (8000, 16000):
        pulseline("run", pipeline, f"in/{rate}.wav", "-o", "alone.wav")
        assert Path(f"out/{rate}.wav").read_bytes() == Path("alone.wav").read_bytes()
