"""Follows each tutorial from top to bottom in an empty folder, and checks the output that it shows.

A block whose paragraph says "save this as `NAME`" is written to that file, and a block of `text` is what the
command before it prints. There, "..." stands for anything.
"""

import re
import shlex
import subprocess
import sys
from itertools import filterfalse
from pathlib import Path

import pytest
from docs.elsewhere import is_exempt
from docs.pages import DEFAULT_ADDRESS, TUTORIALS, blocks_of
from support.command import user_environment


def file_name_of(block, page):
    paragraph = "\n".join(page.read_text().splitlines()[: block.line - 2]).split("\n\n")[-1]
    found = re.search(r"[Ss]ave this as\s`(.+?)`", paragraph)
    assert found, f"{block} must say what to save it as"
    return found[1]


def shows(printed, shown):
    pattern = ".*".join(re.escape(" ".join(part.split())) for part in shown.split("..."))
    return re.search(pattern, " ".join(printed.split()))


def output_of(pulseline, command):
    """Both streams, as a terminal shows them."""
    words = ["bash", "-c", f"exec 2>&1; {command}"]
    done = subprocess.run(words, env=user_environment(pulseline), capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, (command, done.stdout)
    return done.stdout


@pytest.mark.parametrize("page", TUTORIALS, ids=lambda page: page.name)
def test_a_tutorial_works_as_it_is_written(pulseline, serve, torch_python, page):
    python = torch_python if "import torch" in page.read_text() else sys.executable
    printed, daemon = "", None
    for block in blocks_of(page):
        if block.language == "text":
            assert shows(printed, block.text), (str(block), printed)
        elif block.language == "sh":
            for command in filterfalse(is_exempt, block.parts()):
                if command.startswith("pulseline serve"):
                    daemon = serve(*shlex.split(command, comments=True)[2:])
                    continue
                if DEFAULT_ADDRESS in command:
                    command = command.replace(DEFAULT_ADDRESS, f"127.0.0.1:{daemon.port}")
                else:
                    assert "://" not in command, "a test may talk only to its own daemon"
                printed = output_of(pulseline, re.sub("^python3", python, command))
        else:
            Path(file_name_of(block, page)).write_text(block.text)
