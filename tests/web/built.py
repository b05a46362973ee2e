"""What scripts/build-web makes, and ways to run it."""

import contextlib
import json
import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from support.paths import ROOT
from support.waiting import PATIENCE

PACKAGE = ROOT / "build/web/package"
SITE = ROOT / "build/web/site"

needs_web_build = pytest.mark.skipif(not PACKAGE.exists(), reason="scripts/test-web builds what this tests")

PRELUDE = """
import assert from "node:assert/strict";
import {readFileSync as read, writeFileSync as write} from "node:fs";
import {load} from "pulseline";
const open = (name, options) => load(read(name), {name, ...options});
const floats = (name) => new Float32Array(new Uint8Array(read(name)).buffer);
const tell = (value) => console.log(JSON.stringify(value));
"""


def install():
    """Makes the working directory a project that depends on the package."""
    shutil.copytree(PACKAGE, "node_modules/pulseline", dirs_exist_ok=True)
    Path("package.json").write_text('{"type": "module"}')


def call(*words):
    done = subprocess.run(words, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def in_node(script, **values):
    """Runs JavaScript that has the prelude's names and `values`, and returns what it told."""
    install()
    constants = "".join(f"const {name} = {json.dumps(value)};\n" for name, value in values.items())
    Path("script.js").write_text(PRELUDE + constants + script)
    return json.loads(call("node", "script.js") or "null")


def assert_equal_to_rounding(found, expected, tolerance=1e-5):
    found, expected = np.ravel(found), np.ravel(expected)
    assert found.shape == expected.shape and np.abs(expected).max() > 0
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


@contextlib.contextmanager
def serving(folder):
    """A plain static server, with no special headers. Its `requests` lists each method and path."""

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.requests.append((self.command, self.path))

        def log_error(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
