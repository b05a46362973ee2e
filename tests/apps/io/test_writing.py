"""Each file that a command writes, against each way in which writing can go wrong."""

import ctypes
import json
import os
import resource
import shutil
from pathlib import Path

import numpy as np
import onnx
import pytest
from config.onnx.models import Model
from support.pipelines import identity, save_pipeline
from support.signals import noise, save
from support.waiting import PATIENCE

RECORDINGS = Path(__file__).parents[1] / "daemon/samples/record/echo"

RUN = "run pipeline.json in.npy"
FIT = "fit pipeline.json --input in.npy --target target.npy --steps 2 --threads 1"
# For each file that is written under out/, a command that writes it.
WRITERS = {
    "y.npy": f"{RUN} -o out/y.npy",
    "y.wav": f"{RUN} -o out/y.wav",
    "in.npy": f"{RUN} -o out/",
    "y.svg": f"{RUN} -o /dev/null --output-format f32le --plot out/y.svg",
    "y.state": f"{RUN} -o /dev/null --output-format f32le --save-state out/y.state",
    "y.json": f"{FIT} -o out/y.json",
    "y.safetensors": f"{FIT} -o out/y.json",
    "loss.svg": f"{FIT} -o out/y.json --plot out/loss.svg",
}
each_writer = pytest.mark.parametrize("name", WRITERS)


@pytest.fixture(autouse=True)
def inputs(pulseline):
    save("taps.npy", noise(1, 1, 5))
    save_pipeline([{"op": "conv", "weights": "taps.npy", "padding": "causal"}])
    save("target.npy", save("in.npy", noise(5000)) / 2)
    Path("out").mkdir()


def everything():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def fails(pulseline, words, **options):
    """The message of a command that must fail, and change no file."""
    before = everything()
    message = pulseline(*words.split(), **options).stderr
    assert everything() == before
    return message


def heed_permissions():
    """Even as root, by dropping the capability that overrides them."""
    capbset_drop, dac_override = 24, 1
    ctypes.CDLL(None).prctl(capbset_drop, dac_override, 0, 0, 0)


@each_writer
def test_a_full_disk(pulseline, name):
    Path("out", name).write_text("older")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50, 50))

    message = fails(pulseline, WRITERS[name], status=1, preexec_fn=limit_files)
    assert "error: out/" in message and "free some space" in message


@each_writer
@pytest.mark.parametrize(("locked", "cause"), [("out", "in the file's folder"), ("out/{}", "the file")])
def test_a_read_only_folder_or_file(pulseline, name, locked, cause):
    Path("out", name).write_text("older")
    Path(locked.format(name)).chmod(0o555)
    message = fails(pulseline, WRITERS[name], status=2, preexec_fn=heed_permissions)
    assert f"cannot write {cause} (Permission denied); choose a place" in message


@pytest.mark.parametrize("name", sorted(WRITERS.keys() - {"in.npy"}))
def test_a_missing_folder(pulseline, name):
    Path("out").rmdir()
    assert "create its folder first" in fails(pulseline, WRITERS[name], status=2)


@each_writer
@pytest.mark.parametrize("link", [os.symlink, os.link])
@pytest.mark.parametrize("read", ["in.npy", "pipeline.json", "taps.npy"])
def test_a_link_to_a_file_that_is_read(pulseline, name, link, read):
    link(Path(read).resolve(), f"out/{name}")
    message = fails(pulseline, WRITERS[name], status=2)
    assert f"out/{name}: this output would replace an input, {read};" in message


@pytest.mark.parametrize("read", ["model.onnx", "weights.bin", "pruned.npy", "changes.txt", "s.state"])
def test_an_output_that_names_any_other_file_that_is_read(pulseline, read):
    m = Model()
    model = onnx.load(m.save(m.Conv(m.input([1, 1, "T"]), m.noise(1, 1, 3))))
    onnx.save(model, "model.onnx", save_as_external_data=True, location="weights.bin", size_threshold=0)
    save("pruned.npy", noise(3))
    nodes = [
        {"name": "y", "op": "model", "file": "model.onnx"},
        {"name": "z", "op": "fir", "taps": "pruned.npy"},
    ]
    save_pipeline(nodes, outputs=["y", "z"])
    Path("changes.txt").touch()
    pulseline(*RUN.split(), "-o", "y.npy", "--save-state", "s.state")
    words = f"{RUN} --set-file changes.txt --load-state s.state --output-format npy -o {read}"
    assert f"{read}: this output would replace an input;" in fails(pulseline, words, status=2)


def test_a_replay_leaves_its_recording_whole(pulseline):
    take = next(shutil.copytree(RECORDINGS, Path("echo")).glob("2*"))
    for path in filter(Path.is_file, Path("echo").rglob("*")):
        for flags in [f"-o {path} --output-format npy", f"-o y.npy --save-state {path}"]:
            assert "would replace an input" in fails(pulseline, f"run {take} {flags}", status=2)


def test_a_remote_run_guards_what_it_reads_too(pulseline, serve):
    Path("token").write_text("secret")
    Path("changes.txt").touch()
    url = serve("pipeline.json", "--token-file", "token").url
    words = f"{RUN} --remote {url} --token-file token --set-file changes.txt --output-format npy -o"
    for read in ["pipeline.json", "in.npy", "token", "changes.txt"]:
        assert f"{read}: this output would replace" in fails(pulseline, f"{words} {read}", status=2)


def test_standard_output_may_not_be_the_input(pulseline):
    before = everything()
    with open("in.npy", "ab") as file, pulseline.start(*RUN.split(), "-o", "-", stdout=file) as process:
        assert process.wait(PATIENCE) == 2
        assert b"standard output: this output would replace an input, in.npy" in process.stderr.read()
    assert everything() == before


def test_a_link_to_a_file_to_come_is_kept(pulseline):
    Path("link.npy").symlink_to("out/y.npy")
    run = f"run {identity()} in.npy -o link.npy"
    assert "two results would go" in fails(pulseline, f"{run} -o y=out/y.npy", status=2)
    pulseline(*run.split())
    assert Path("link.npy").is_symlink()
    assert np.array_equal(np.load("out/y.npy"), np.load("in.npy"))


@pytest.mark.parametrize(
    "words",
    [
        f"{RUN} -o -",
        "inspect pipeline.json",
        "inspect pipeline.json --json",
        "verify pipeline.json",
        "bench pipeline.json --seconds 0.001",
        "ops --schema",
        "--help",
    ],
)
def test_standard_output_on_a_full_disk(pulseline, words):
    with open("/dev/full", "wb") as full, pulseline.start(*words.split(), stdout=full) as process:
        assert process.wait(PATIENCE) == 1
        assert b"standard output: writing failed (No space left on device); free" in process.stderr.read()


def test_a_fit_is_kept_though_its_summary_meets_a_closed_pipe(pulseline):
    reader, writer = os.pipe()
    os.close(reader)
    with pulseline.start(*WRITERS["y.json"].split(), stdout=writer) as process:
        os.close(writer)
        assert process.wait(PATIENCE) == 1
        assert b"standard output: writing failed (Broken pipe)" in process.stderr.read()
    assert "y.safetensors" in json.loads(Path("out/y.json").read_text())["nodes"][0]["weights"]


def test_a_pipes_temporary_file_names_its_own_folder(pulseline):
    message = fails(pulseline, f"{RUN} -o -", status=1, env={"TMPDIR": "missing"})
    assert "temporary file in missing (No such file or directory); set TMPDIR" in message
