"""Starts the `pulseline` command that a wheel brings.

This lies outside the package, since importing that would load NumPy before every run.
"""

import os
import signal
import sys


def main() -> None:
    program = os.path.join(os.path.dirname(__file__), "pulseline", "bin", "pulseline")
    if sys.platform == "win32":
        import subprocess

        # Windows cannot replace a process. Ctrl-C reaches both, and the command decides when to end.
        signal.signal(signal.SIGINT, lambda number, frame: None)
        sys.exit(subprocess.call([program + ".exe", *sys.argv[1:]]))
    # Python ignores these, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execv(program, sys.argv)
