"""Runs the commands and the code that the docs show, as they are written there."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from docs.elsewhere import EXEMPTIONS, is_exempt
from docs.pages import BLOCKS, DEFAULT_ADDRESS
from support.command import user_environment
from support.paths import BUILD, ROOT
from support.pipelines import save_pipeline
from support.waiting import until

# Any other program might touch the machine, so it must be added here or exempted.
HARMLESS = {"pulseline", "curl", "dot", "ffmpeg", "kill", "sox"}
BROKER = "localhost:1883"

PYTHON_SETTING = """
import numpy as np
import pulseline
x = chunk = np.linspace(-1, 1, 1000)
chunks, play = np.split(x, [1, 300]), print
played = np.random.default_rng(0).uniform(-1, 1, 12_000)
heard = np.roll(played, 30) / 2
"""
TORCH_SETTING = """
import torch
module = torch.nn.Conv1d(1, 1, 3)
"""
CPP_SETTING = """
#include <pulseline/pulseline.hpp>
constexpr int frames = 100, capacity = 256;
float samples[frames], result[capacity];
float *in[] = {samples}, *out[] = {result};
struct { void report_latency(long) {} } host;
"""


def to_run(*languages):
    return [
        block for block in BLOCKS if block.language in languages and not all(map(is_exempt, block.parts()))
    ]


def by_page(language):
    """A page's later blocks may use what its earlier ones define."""
    blocks = to_run(language)
    pages = dict.fromkeys(block.page for block in blocks)
    return [pytest.param([block.text for block in blocks if block.page == page], id=page) for page in pages]


@pytest.fixture
def run(pulseline, workshop):
    """Runs a program in a fresh workshop. It must succeed, and pulseline must have nothing to warn of."""
    Path(".curlrc").write_text("fail-with-body\nnoproxy = *\n")
    environment = user_environment(pulseline) | {"CURL_HOME": "."}

    def call(*words):
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "errors": "replace"}
        done = subprocess.run(words, env=environment, timeout=600, **options)
        assert done.returncode == 0 and "pulseline: warning" not in done.stderr, (
            words,
            done.stdout,
            done.stderr,
        )

    return call


def programs_in(command):
    words = shlex.split(command.replace("\\\n", ""), comments=True)
    return {word for before, word in zip(["|", *words], words) if before in ("|", "&&", "||")}


@pytest.mark.parametrize("block", [block for block in to_run("sh") if BROKER not in block.text], ids=str)
def test_the_commands(run, serve, block):
    """A daemon takes a free port in place of the default one. Clients get the block's first, or a new one."""
    daemons = []
    for command in block.parts():
        if is_exempt(command):
            continue
        assert programs_in(command) <= HARMLESS, "give the reason for not running it, in elsewhere.py"
        command = command.replace("--listen 0.0.0.0:8700", "").replace("\\\n", "")
        assert not re.search("^pulseline live|--(listen|mqtt|capture)", command), "it would reach outside"
        if command.startswith("pulseline serve"):
            daemons.append(serve(*shlex.split(command, comments=True)[2:]))
            continue
        if DEFAULT_ADDRESS in command or "PID" in command:
            daemons = daemons or [serve("denoise.json")]
            command = command.replace(DEFAULT_ADDRESS, f"127.0.0.1:{daemons[0].port}")
            command = command.replace("PID", str(daemons[0].process.pid))
        else:
            assert "://" not in command, "a test may talk only to its own daemon"
        run("bash", "-o", "pipefail", "-c", command)


@pytest.mark.parametrize("block", [block for block in to_run("sh") if BROKER in block.text], ids=str)
def test_the_commands_for_a_broker(run, serve, broker, block):
    """A broker on a free port stands for the default one."""
    text = block.text.replace(BROKER, broker.start().address)
    text = re.sub("mosquitto_[ps]ub", rf"\g<0> -h 127.0.0.1 -p {broker.port}", text)
    serving, subscribing, publishing = replace(block, text=text).parts()
    daemon = serve(*shlex.split(serving)[2:])
    until(lambda: daemon.log.count(" is up") == 2)
    with (
        open("heard", "w") as heard,
        subprocess.Popen(shlex.split(subscribing)[:-1], stdout=heard) as subscriber,
    ):
        try:
            # Nothing tells when it has subscribed.
            until(lambda: run("bash", "-c", publishing) or "\n" in Path("heard").read_text())
        finally:
            subscriber.terminate()
    assert "/events/" in Path("heard").read_text() and "/errors/" not in Path("heard").read_text()


@pytest.mark.parametrize("block", to_run("json"), ids=str)
def test_the_pipelines_and_nodes(run, block):
    if '"nodes"' in block.text:
        Path("shown.json").write_text(block.text)
        run("pulseline", "verify", "shown.json")
        return
    for line in block.text.splitlines():
        run("pulseline", "verify", save_pipeline([json.loads(line)], rate=48000))


@pytest.mark.parametrize("texts", by_page("python"))
def test_the_python(run, torch_python, texts):
    with_torch = [text for text in texts if "torch" in text]
    run(
        sys.executable,
        "-W",
        "error",
        "-c",
        "".join([PYTHON_SETTING, *(t for t in texts if t not in with_torch)]),
    )
    if with_torch:
        run(torch_python, "-c", "".join([PYTHON_SETTING, TORCH_SETTING, *with_torch]))


@pytest.mark.parametrize("texts", by_page("cpp"))
def test_the_cpp(run, texts):
    Path("shown.cpp").write_text(f"{CPP_SETTING}int main() {{ {'{'.join(texts)} {'}' * len(texts)}")
    library = BUILD / "api/abi"
    run(
        "c++",
        "-std=c++20",
        "shown.cpp",
        f"-I{ROOT}/api/include",
        f"-L{library}",
        "-lpulseline",
        f"-Wl,-rpath,{library}",
    )
    run("./a.out")


def test_every_block_is_run_or_has_a_reason_not_to_be():
    """Plain text is a picture, a synopsis or a program's output."""
    assert to_run(*{block.language for block in BLOCKS} - {"sh", "json", "python", "cpp", "text", ""}) == []
    parts = [part for block in BLOCKS for part in block.parts()]
    for exemption in EXEMPTIONS:
        if exemption.covered_by and any(re.search(exemption.pattern, part) for part in parts):
            assert (ROOT / exemption.covered_by).exists(), exemption
