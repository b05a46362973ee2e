"""What a daemon leaves on disk, and what the next one makes of it."""

import os
import shutil
import signal
import socket
from pathlib import Path

from apps.daemon.pipelines import gain
from support.pipelines import write
from support.waiting import PATIENCE, until

STATE = ("--state", "state")
SAMPLES = Path(__file__).parent / "samples"


def gains(daemon):
    return {entry["name"]: entry["parameters"]["gain"] for entry in daemon.json("GET", "/v1/pipelines")}


def test_what_was_put_or_deleted_survives_a_kill(serve):
    daemon = serve(write("p.json", gain(1)), *STATE)
    daemon.put("p", gain(2))
    daemon.put("q?pulse=7", gain(3), status=201)
    daemon.put("q", b"{", status=400)
    daemon.put("gone", gain(4), status=201)
    daemon.request("DELETE", "/v1/pipelines/gone", status=204)
    daemon.stop(signal.SIGKILL)
    daemon = serve("p.json", *STATE)
    assert gains(daemon) == {"p": 2, "q": 3}
    assert daemon.json("GET", "/v1/pipelines")[1]["pulse"] == 7


def test_the_operator_s_file_wins_once_it_is_edited_or_read_again(serve):
    files = write("edited.json", gain(1)), write("reread.json", gain(1))
    daemon = serve(*files, *STATE)
    daemon.put("reread", gain(2))
    daemon.process.send_signal(signal.SIGHUP)
    until(lambda: gains(daemon)["reread"] == 1)
    daemon.put("edited", gain(2))
    daemon.stop()
    write("edited.json", gain(5))
    assert gains(serve(*files, *STATE)) == {"edited": 5, "reread": 1}


def test_a_stored_pipeline_that_no_longer_loads_stops_nothing_else(serve):
    daemon = serve(write("p.json", gain()), *STATE)
    daemon.put("q", gain(3), status=201)
    daemon.stop()
    Path("state/.pipelines/damaged.put").write_text("damaged")
    daemon = serve("p.json", *STATE)
    assert gains(daemon) == {"p": 1, "q": 3} and "'damaged' was PUT, but does not load now" in daemon.log


def test_only_the_owner_can_read_state_and_recordings(serve):
    daemon = serve(write("p.json", gain()), *STATE, "--record", "record", preexec_fn=lambda: os.umask(0))
    daemon.put("q", gain(), status=201)
    daemon.open(key="k").send([1]).wait_for_values(1).cut()
    daemon.stop()
    paths = [path for name in ("state", "record") for path in (Path(name), *Path(name).rglob("*"))]
    assert {"k.state", "q.put", "input.f32le"} <= {path.name for path in paths}
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_a_start_tidies_up_and_leaves_other_files_alone(serve):
    shutil.copytree(SAMPLES / "state", "state")
    shutil.copytree(SAMPLES / "record", "record")
    drafts = [
        Path(folder, ".pulseline-0123abcd.part") for folder in ("state", "state/echo", "record/echo/files")
    ]
    own, checkpoint = Path("state/notes.part"), Path("state/echo/k.state")
    for path in *drafts, own, checkpoint:
        path.touch()
        path.chmod(0o644)
    serve(SAMPLES / "echo.json", *STATE, "--record", "record")
    assert not any(draft.exists() for draft in drafts)
    assert [path.stat().st_mode & 0o777 for path in (own, checkpoint)] == [0o644, 0o600]


def test_a_killed_daemon_s_posted_files_are_removed_and_a_running_one_s_are_not(serve, monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(Path("tmp").resolve()))
    first = serve(write("p.json", gain()))
    with socket.create_connection(("127.0.0.1", first.port), PATIENCE) as connection:
        connection.sendall(b"POST /v1/pipelines/p/run HTTP/1.1\r\nContent-Length: 9\r\n\r\n1\n")
        (draft,) = until(lambda: list(Path("tmp").glob("*/*")))
        serve("p.json")
        assert draft.exists()
        first.stop(signal.SIGKILL)
    serve("p.json")
    assert not any(Path("tmp").iterdir())
