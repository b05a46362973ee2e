"""What systemd and root do for the daemon, done in the working directory by any user."""

import contextlib
import re
import select
import socket
import subprocess
from pathlib import Path

from support.waiting import PATIENCE, until


def configure(block):
    """Follows a recipe up to the start of the service, with `etc` for /etc. Returns the unit's ARGUMENTS."""
    Path("etc/default").mkdir(parents=True)
    for command in block.parts():
        if not command.startswith(("sudo apt ", "sudo systemctl ")):
            local = command.replace("sudo ", "").replace("/etc/", "etc/")
            assert not re.search(r"[ =]/", local), "a test may write only in its own folder"
            subprocess.run(["bash", "-o", "pipefail", "-c", local], check=True)
    return Path("etc/default/pulseline").read_text().removeprefix("ARGUMENTS=").strip()


class Service:
    def __init__(self, unit_file):
        self.unit = dict(re.findall(r"^(\w+)=(.*)$", unit_file.read_text(), re.MULTILINE))
        self.log_file = Path("service.log").resolve()

    @property
    def log(self):
        return self.log_file.read_text()

    @contextlib.contextmanager
    def running(self, arguments, environment):
        """From the daemon's word that it is ready. It gets a free port, and must stop cleanly."""
        assert self.unit["Type"] == "notify"
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as notices, self.log_file.open("w") as log:
            notices.bind("")
            variables = environment | {
                "STATE_DIRECTORY": "state",
                "ARGUMENTS": f"{arguments} --listen 127.0.0.1:0",
                "NOTIFY_SOCKET": "@" + notices.getsockname()[1:].decode(),
            }
            start = ["sh", "-c", f"exec {self.unit['ExecStart']}"]
            self.process = subprocess.Popen(start, env=variables, stderr=log)
            try:
                until(lambda: select.select([notices], [], [], 0)[0] or self.process.poll() is not None)
                assert self.process.poll() is None and notices.recv(100) == b"READY=1", self.log
                yield self
                self.process.terminate()
                assert self.process.wait(PATIENCE) == 0, self.log
            finally:
                self.process.kill()

    def reload(self):
        subprocess.run(
            self.unit["ExecReload"], shell=True, env={"MAINPID": str(self.process.pid)}, check=True
        )
