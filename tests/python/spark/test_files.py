"""What `process_files` does with each file, without Spark."""

import csv
import os
from pathlib import Path

import numpy as np
import pytest
import soundfile
from python.spark.signals import BURSTS, LOWPASS, described, load, noise
from support.command import tool

import pulseline as pl
from pulseline.spark._files import prepare
from pulseline.spark._listing import find
from pulseline.spark._parcel import pack

FILTER = load(LOWPASS, rate=8000)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def record(name, frames=5000, channels=1, rate=8000, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(name, noise(frames, channels) / 5, rate, **options)
    return soundfile.read(name, dtype="float32", always_2d=True)[0]


def run(pipeline, glob="in", out="out"):
    batch, tasks, outcomes = prepare(glob, pack(pipeline), out)
    return {Path(each.path).name: each for each in outcomes + batch.run(tasks)}


def statuses(*args):
    return {name: outcome.status for name, outcome in run(*args).items()}


@pytest.mark.parametrize(
    "glob, names",
    [
        ("in", "a.wav B.FLAC"),
        ("in/", "a.wav B.FLAC"),
        ("in/*", "a.wav B.FLAC notes.txt"),
        ("in/a.wav", "a.wav"),
        ("in/*/*.wav", "[x]/e.wav day/c.wav"),
        ("in/**/*.wav", "a.wav [x]/e.wav day/c.wav day/late/d.wav"),
        ("in/d?y/**", "day/c.wav day/late/d.wav"),
        ("in/[x]", "e.wav"),
        ("*/a.wav", "in/a.wav"),
        ("file://{here}/in/[a-c].wav", "a.wav"),
        ("nowhere/*.wav", ""),
    ],
)
def test_patterns(glob, names, tmp_path):
    for name in [
        "a.wav",
        "B.FLAC",
        "notes.txt",
        "._a.wav",
        ".git/f.wav",
        "day/c.wav",
        "day/late/d.wav",
        "[x]/e.wav",
    ]:
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).touch()
    assert {str(name) for name in find(glob.format(here=tmp_path))[1]} == set(names.split())


@pytest.mark.parametrize(
    "nodes, channels, result",
    [
        (LOWPASS, 1, "a.wav"),
        (LOWPASS, 2, "a.wav"),
        ([{"op": "max_pool", "size": 100}], 2, "a.npy"),
        ([{"op": "stft", "size": 64, "hop": 16}], 1, "a.npy"),
        ([{"op": "stft", "size": 64, "hop": 16}], 2, "a.npy"),
        ([{"op": "global_max_pool"}], 1, "a.npy"),
    ],
)
def test_results_are_those_of_the_command(pulseline, nodes, channels, result):
    record("in/a.flac", 300_000, channels)
    load(nodes, rate=8000).save("p.json")
    pulseline("run", "p.json", "in", "-o", "theirs/", "--output-format", result[-3:])
    assert run("p.json")["a.flac"][1:] == ("done", str(Path("out", result).resolve()), None)
    read = np.load if result.endswith(".npy") else lambda path: soundfile.read(path)[0]
    np.testing.assert_array_equal(read(f"out/{result}"), read(f"theirs/{result}"), strict=True)


def test_events_become_a_table():
    pipeline, x = load([{"op": "mul", "value": 5}, *BURSTS], rate=8000), record("in/a.wav", 40_000, 2)
    run(pipeline)
    with open("out/a.csv") as file:
        rows = sorted(
            (int(row["frame"]), float(row["end"]), int(row["channel"])) for row in csv.DictReader(file)
        )
    assert rows and rows == [
        (start, end / 8000, channel) for start, end, _, channel in pipeline.run(x).tolist()
    ]


@pytest.mark.parametrize(
    "nodes, channels, expected",
    [
        ([], 2, [(10, 1), (50, 0)]),
        ([], ["left", "right"], [(10, 1), (50, 0)]),
        ([{"op": "conv", "weights": [[[1]], [[2]]]}], 1, [(10, 2), (10, 3), (50, 0), (50, 1)]),
    ],
)
def test_a_detector_of_several_channels_on_a_slow_signal(nodes, channels, expected):
    x = np.zeros((100, 2))
    x[10, 1], x[50, 0], x[70, 0] = 0.9, 0.8, np.nan
    Path("in").mkdir()
    soundfile.write("in/a.wav", x, 1000, "FLOAT")
    outcome = run(load([*nodes, {"op": "peaks", "height": 0.5}], channels))["a.wav"]
    assert outcome.message == "1 sample is NaN or infinite; the last finite value stood in for each"
    rows = csv.DictReader(Path(outcome.result).read_text().splitlines())
    assert [(int(row["frame"]), int(row["channel"])) for row in rows] == expected


def test_a_pipeline_takes_the_files_rate_if_it_has_none_or_resamples():
    x, description = record("in/a.wav", rate=16000), described(LOWPASS, rate=8000)
    run(pl.load(description, resample=True))
    y, rate = soundfile.read("out/a.wav", dtype="float32", always_2d=True)
    np.testing.assert_array_equal(y, pl.load(description, rate=16000, resample=True).run(x))
    assert rate == 8000
    run(pl.load({"inputs": {"x": {"channels": 1}}, "nodes": [{"op": "relu"}]}), out="bare")
    assert soundfile.info("bare/a.wav").samplerate == 16000


def test_bad_files_stop_no_other():
    for name in ["good.wav", "twin.wav", "twin.flac", "short.wav"]:
        record(f"in/{name}", channels=2)
    record("in/silent.wav", 0, 2)
    record("in/mono.wav")
    record("in/fast.wav", channels=2, rate=44100)
    os.truncate("in/short.wav", 4044)
    Path("in/text.wav").write_text("not audio")
    Path("in/empty.wav").touch()
    Path(os.fsdecode(b"in/caf\xe9.wav")).touch()
    outcomes = run(load(LOWPASS, 2, rate=8000))
    for name, status, message in [
        ("good.wav", "done", ""),
        ("silent.wav", "done", ""),
        ("short.wav", "done", "truncated after 1000 frames"),
        ("twin.wav", "failed", "the name of another file's"),
        ("mono.wav", "failed", "its frames are [1], and the pipeline takes [2]"),
        ("fast.wav", "failed", "its rate is 44100 Hz, and the pipeline's is 8000 Hz"),
        ("text.wav", "failed", "cannot read the file as audio"),
        ("caf\\xe9.wav", "failed", "check that its name is UTF-8"),
        ("empty.wav", "failed", "cannot read the file as audio"),
    ]:
        assert outcomes[name].status == status and message in (outcomes[name].message or ""), name
    assert sorted(os.listdir("out")) == [".pulseline.json", "good.wav", "short.wav", "silent.wav"]


@pytest.mark.parametrize(
    "name", ["plain.mp3", "cut.mp3", "joined.mp3", "joined.ogg", "joined.flac", "unsized.wav", "a.aiff"]
)
def test_audio_is_read_whole(pulseline, name):
    Path("in").mkdir()
    path, x = Path("in", name), np.float32(noise(24_000, 1) / 5)
    x[4000:] = 0  # A variable rate then varies.
    flags = ["-q:a", 2, "-write_xing", 0, "-id3v2_version", 0] if name in ("plain.mp3", "cut.mp3") else []
    tool("ffmpeg", "-f", "f32le", "-ar", 8000, "-i", "-", *flags, path, stdin=x.tobytes())
    content, copies = path.read_bytes(), 2 if name.startswith("joined") else 1
    if name == "unsized.wav":
        start = content.index(b"data") + 4
        content = content[:start] + bytes(4) + content[start + 4 :]
    path.write_bytes(content[100:] if name == "cut.mp3" else content * copies)
    load([{"op": "mul", "value": 1}], rate=8000).save("p.json")
    outcome = run("p.json")[name]
    assert (outcome.status, outcome.message) == ("done", None)
    y = soundfile.read(outcome.result, dtype="float32", always_2d=True)[0]
    assert len(y) >= copies * 24_000  # An MP3 with no header keeps its encoder's padding.
    pulseline("run", "p.json", path, "-o", "theirs.npy")
    np.testing.assert_array_equal(y, np.load("theirs.npy"))


def test_only_what_is_new_or_changed_runs_again():
    record("in/a.wav"), record("in/day/b.wav")
    arguments = FILTER, "in/**/*.wav", "in/out"
    assert statuses(*arguments) == {"a.wav": "done", "b.wav": "done"}
    record("in/c.wav")
    os.utime("in/out/day/b.wav", (0, 0))
    assert statuses(*arguments) == {"a.wav": "skipped", "b.wav": "done", "c.wav": "done"}


def test_a_folder_keeps_to_its_pipeline():
    record("in/a.wav")
    Path("out").mkdir()
    Path("out/.pulseline.json").write_bytes((Path(__file__).parent / "samples/version-1.json").read_bytes())
    assert statuses(FILTER) == {"a.wav": "done"}
    with pytest.raises(pl.Error, match="out: it has another pipeline's results"):
        run(load([{"op": "relu"}], rate=8000))


def test_bad_calls():
    record("in/a.wav")
    with pytest.raises(pl.Error, match="the inputs are in this folder"):
        run(FILTER, out="out/../in")
    with pytest.raises(pl.Error, match=r"in/\*.flac: no file matches"):
        run(FILTER, "in/*.flac")
    with pytest.raises(pl.Error, match="nfs://in/: .* give a path, or a URI"):
        run(FILTER, "nfs://in")
