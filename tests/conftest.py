"""Fixtures for the tests that drive the built command."""

import os
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent

# A shell's background job ignores Ctrl-C, and the programs that these tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Command:
    """The pulseline binary, run in a test's own folder."""

    def __init__(self, binary, folder):
        self.binary = binary
        self.folder = folder

    def __call__(self, *args, status=0, stdin=None, **options):
        """Runs to the end and checks the exit status. `stdout` is bytes if `stdin` is, and otherwise text."""
        done = subprocess.run(
            self.words(args),
            cwd=self.folder,
            input=stdin.encode() if isinstance(stdin, str) else stdin or b"",
            capture_output=True,
            timeout=120,
            **options,
        )
        done.stderr = done.stderr.decode(errors="replace")
        if not isinstance(stdin, bytes):
            done.stdout = done.stdout.decode()
        assert done.returncode == status, done.stderr
        return done

    def start(self, *args, **options):
        """Starts the command with a pipe on each standard stream, unless `options` say otherwise."""
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return subprocess.Popen(self.words(args), cwd=self.folder, **pipes | options)

    def words(self, args):
        return [str(word) for word in (self.binary, *args)]


@pytest.fixture
def pulseline(tmp_path, monkeypatch):
    """Runs the command: `pulseline("run", ..., status=2).stderr`. It and the test both work in `tmp_path`."""
    binary = Path(os.environ.get("PULSELINE", ROOT / "build/release/bin/pulseline")).resolve()
    if not binary.exists():
        pytest.fail(f"{binary} is not built; run scripts/build, or set PULSELINE")
    monkeypatch.chdir(tmp_path)
    return Command(binary, tmp_path)


@pytest.fixture(scope="session")
def torch_python():
    """An interpreter that can import PyTorch: Debian's own, or $PULSELINE_TORCH_PYTHON."""
    return os.environ.get("PULSELINE_TORCH_PYTHON", "/usr/bin/python3")
