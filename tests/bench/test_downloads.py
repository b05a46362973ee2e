"""The benchmark takes a published file only with the right checksum, and says why when it has none."""

import hashlib
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from harness.faults import Unavailable
from models.files import Files
from models.published import PUBLISHED, InWheel, Published

CONTENT = b"weights"
CHECKSUM = hashlib.sha256(CONTENT).hexdigest()


@pytest.fixture
def publisher(monkeypatch):
    """Publishes `model.onnx` on loopback. It answers with `content`, or with 404 if that is None."""
    state = SimpleNamespace(content=CONTENT, requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests += 1
            self.send_response(200 if state.content else 404)
            self.end_headers()
            self.wfile.write(state.content or b"")

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        source = SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}/model.onnx")
        monkeypatch.setitem(PUBLISHED, "model.onnx", Published(source, "MIT", CHECKSUM))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield state
        server.shutdown()


@pytest.fixture
def files(tmp_path):
    return Files(tmp_path / "folder", tmp_path / "cache", tmp_path)


def test_a_file_is_downloaded_once_and_again_if_its_copy_is_damaged(publisher, files):
    assert files.path("model.onnx").read_bytes() == CONTENT
    files.path("model.onnx").write_bytes(CONTENT[:3])
    assert publisher.requests == 1
    assert files.path("model.onnx").read_bytes() == CONTENT
    assert publisher.requests == 2


@pytest.mark.parametrize(("content", "cause"), [(b"<html>", "another checksum"), (None, "Not Found")])
def test_a_failed_download_gives_its_cause_and_is_not_kept_or_repeated(
    publisher, files, tmp_path, content, cause
):
    publisher.content = content
    for _ in range(2):
        with pytest.raises(Unavailable, match=f"`model.onnx` could not be downloaded .*{cause}"):
            files.path("model.onnx")
    assert publisher.requests == 1
    assert not (tmp_path / "cache/model.onnx").exists()


def test_the_users_folder_comes_before_a_download(publisher, files, tmp_path):
    given = tmp_path / "folder/models/model.onnx"
    given.parent.mkdir(parents=True)
    given.write_bytes(b"my own export")
    assert files.path("model.onnx") == given
    assert publisher.requests == 0


def test_a_file_that_must_be_made_by_hand_is_not_downloaded(publisher, files, monkeypatch):
    source = PUBLISHED["model.onnx"].source
    monkeypatch.setitem(PUBLISHED, "model.onnx", Published(source, "MIT", CHECKSUM, by_hand="Export it"))
    with pytest.raises(Unavailable, match="FOLDER/models"):
        files.path("model.onnx")
    assert publisher.requests == 0


@pytest.mark.slow
def test_a_file_is_taken_from_its_wheel(files, tmp_path, monkeypatch):
    with zipfile.ZipFile(tmp_path / "maker-1.0-py3-none-any.whl", "w") as wheel:
        wheel.writestr("maker/model.onnx", CONTENT)
        wheel.writestr("maker-1.0.dist-info/METADATA", "Metadata-Version: 2.1\nName: maker\nVersion: 1.0\n")
        wheel.writestr("maker-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nTag: py3-none-any\n")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    source = InWheel("maker", "1.0", "maker/model.onnx")
    monkeypatch.setitem(PUBLISHED, "model.onnx", Published(source, "MIT", CHECKSUM))
    assert files.path("model.onnx").read_bytes() == CONTENT
