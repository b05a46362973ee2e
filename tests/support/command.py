"""Running the built command, and other programs."""

import os
import select
import subprocess
from importlib.util import find_spec
from pathlib import Path

from support.waiting import PATIENCE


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
            timeout=PATIENCE,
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


def python_path():
    """The PYTHONPATH with which another interpreter imports the package that the tests do."""
    return str(Path(find_spec("pulseline").origin).parents[1])


def user_environment(command=None):
    """That of a user who has installed the package, and the command if it is given."""
    path = {"PATH": f"{command.binary.parent}:{os.environ['PATH']}"} if command else {}
    return os.environ | {"PYTHONPATH": python_path()} | path


def send(process, data):
    process.stdin.write(data)
    process.stdin.flush()


def receive(process, size):
    """The next `size` bytes of a running command's output."""
    data = b""
    while len(data) < size:
        assert select.select([process.stdout], [], [], PATIENCE)[0], f"only {len(data)} of {size} bytes came"
        more = os.read(process.stdout.fileno(), size - len(data))
        assert more, process.stderr.read()
        data += more
    return data


def tool(*words, stdin=None):
    """What ffmpeg or sox prints."""
    return subprocess.run([str(word) for word in words], input=stdin, capture_output=True, check=True).stdout
